"""Scoring the prompts of several images in one forward pass."""

import copy
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

import torch
from torch.nn.utils.rnn import pad_sequence

from curbside.cases.pixels import Picture
from curbside.models.hf.packing import Pack, packs
from curbside.models.hf.runners import Scored, SharedRunner


@dataclass(frozen=True)
class ImagePrompts:
    """One image's prompts. `inputs` are the processor's for the first, and `tails` are each one's after the image."""

    picture: Picture
    prompts: Sequence[str]
    wanted: list[int]
    inputs: dict[str, Any]
    tails: list[list[int]]

    @property
    def length(self) -> int:
        return self.inputs["input_ids"].shape[1]

    @property
    def prefix_length(self) -> int:
        return self.length - len(self.tails[0])


def job_for(runner: SharedRunner, picture: Picture, prompts: Sequence[str], wanted: list[int]) -> ImagePrompts:
    """This is the work that is done beside the model, in each case's own thread."""
    inputs = dict(runner.prompter.inputs(prompts[0], picture))
    return ImagePrompts(picture, prompts, wanted, inputs, [runner.tail(prompt, picture) for prompt in prompts])


def score_together(runner: SharedRunner, jobs: Sequence[ImagePrompts], states: bool) -> list[list[Scored]]:
    """Images with one prompt each share one pass. Those with more share two, if their prefixes are of one length."""
    groups: dict[int | None, list[int]] = defaultdict(list)
    for place, job in enumerate(jobs):
        groups[job.prefix_length if len(job.prompts) > 1 else None].append(place)
    found: dict[int, list[Scored]] = {}
    for length, places in groups.items():
        score = _whole_prompts if length is None else _behind_prefixes
        found |= dict(zip(places, score(runner, [jobs[place] for place in places], states), strict=True))
    return [found[place] for place in range(len(jobs))]


def _whole_prompts(runner: SharedRunner, jobs: Sequence[ImagePrompts], states: bool) -> list[list[Scored]]:
    output = runner.model.base_model(**_collated(runner, jobs), use_cache=False, output_hidden_states=states)
    return [runner.read_out(output, row, [job.length - 1], [job.length], job.wanted) for row, job in enumerate(jobs)]


def _behind_prefixes(runner: SharedRunner, jobs: Sequence[ImagePrompts], states: bool) -> list[list[Scored]]:
    model, length = runner.model, jobs[0].prefix_length
    cache = model.base_model(**_collated(runner, jobs, length), use_cache=True).cache
    offsets = getattr(model.base_model, "rope_deltas", None)  # as in `SharedRunner`, one for each row
    starts = length + (0 if offsets is None else offsets.view(-1, 1))
    scored: list[list[Scored]] = [[] for _ in jobs]
    for round_ in zip_longest(*(packs(job.tails) for job in jobs), fillvalue=Pack()):
        size = max(len(pack.tokens) for pack in round_)
        tokens, depths = torch.zeros(2, len(jobs), size, dtype=torch.long)
        # A row of padding sees everything, which is harmless, since nothing sees it.
        mask = torch.zeros(len(jobs), 1, size, length + size, dtype=model.dtype)
        for row, pack in enumerate(round_):
            count = len(pack.tokens)
            tokens[row, :count], depths[row, :count] = torch.tensor(pack.tokens), torch.tensor(pack.depths)
            mask[row, :, :count, : length + count] = pack.mask(length, model.dtype)[0]
            mask[row, :, :count, length + count :] = torch.finfo(model.dtype).min
        output = model.base_model(
            input_ids=tokens.to(model.device),
            position_ids=depths.to(model.device) + starts,
            attention_mask=mask.to(model.device),
            cache=copy.deepcopy(cache),
            use_cache=True,
            output_hidden_states=states,
        )
        for row, (job, pack) in enumerate(zip(jobs, round_, strict=True)):
            lengths = [length + len(path) for path in pack.paths]
            scored[row] += runner.read_out(output, row, pack.ends, lengths, job.wanted)
    return scored


def _collated(runner: SharedRunner, jobs: Sequence[ImagePrompts], length: int | None = None) -> dict[str, Any]:
    """Whatever has a value for each token is cut to `length` and padded on the right. The rest is joined."""
    model, joined = runner.model, {}
    for name in jobs[0].inputs:
        values = [job.inputs[name] for job in jobs]
        if values[0].shape == jobs[0].inputs["input_ids"].shape:
            value = pad_sequence([value[0, :length] for value in values], batch_first=True)
        else:
            value = torch.cat(values)
        joined[name] = value.to(model.device, model.dtype if value.is_floating_point() else None)
    return runner.tower.substitute([job.picture for job in jobs], joined)

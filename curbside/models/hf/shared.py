"""Encoding an image once, and running all of its prompts behind it in one pass. Several images may share that pass."""

import copy
from collections import OrderedDict, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

import torch
from torch.nn.utils.rnn import pad_sequence

from curbside.cases.pixels import Picture
from curbside.models.batching import cases_at_once, together
from curbside.models.hf.packing import Pack, packs, padded
from curbside.models.hf.prompting import Prompter
from curbside.models.hf.runners import TOP_K, NextToken, PlainRunner, layers_at
from curbside.models.interface import Request

# Families whose decoder takes an explicit mask and positions, and whose logits are a plain product.
SHARING_FAMILIES = {"idefics3", "smolvlm", "llava", "internvl", "qwen2_vl", "qwen2_5_vl", "qwen3_vl"}
_KEPT_PREFIXES = 8


@dataclass(frozen=True)
class _Prefix:
    """Prompts up to the end of their images: the attention cache, and the position of each one's next token."""

    cache: Any = None
    length: int = 0
    position: int | torch.Tensor = 0


@dataclass(frozen=True)
class _Tails:
    """The tokens of each of an image's prompts after the image, and the tokens whose logits are wanted."""

    tokens: list[list[int]]
    wanted: list[int]


@dataclass(frozen=True)
class _ImageRow:
    """An image in a batch. `inputs` are the processor's for its first prompt."""

    picture: Picture
    inputs: Mapping[str, Any]
    tails: _Tails

    @property
    def length(self) -> int:
        return self.inputs["input_ids"].shape[1]

    @property
    def prefix_length(self) -> int:
        return self.length - len(self.tails.tokens[0])


class SharedRunner(PlainRunner):
    def __init__(self, model: Any, prompter: Prompter, identity: str = "") -> None:
        super().__init__(model, prompter, identity)
        self._prefixes: OrderedDict[str, _Prefix] = OrderedDict()

    @staticmethod
    def suits(model: Any, prompter: Prompter) -> bool:
        """Whether the family can share a prefix, and its template puts the image before the text."""
        text = model.config.get_text_config()
        windowed = getattr(text, "sliding_window", None) and getattr(text, "use_sliding_window", True)
        if model.config.model_type not in SHARING_FAMILIES or windowed:
            return False
        first, second = (prompter.tokens(prompter.render("", word, True)[0]) for word in ("one", "two"))
        image = model.config.image_token_id
        return first.count(image) == 1 and first[: first.index(image) + 1] == second[: first.index(image) + 1]

    def score(self, picture: Picture | None, prompts: list[str], wanted: list[int], states: bool) -> list[NextToken]:
        tails = _Tails([self._tail(prompt, picture) for prompt in prompts], wanted)
        if picture and cases_at_once() > 1:
            row = _ImageRow(
                picture, self.prompter.inputs(prompts[0], picture), tails
            )  # while the model runs for others
            return together((self, states), row, lambda rows: self._score_batch(rows, states))
        with self.running():
            return self._score_behind(self._prefix(picture, prompts[0]), [tails], states)[0]

    def generate(self, picture: Picture | None, prompt: str, request: Request) -> tuple[list[int], int]:
        prefix, tail, device = self._prefix(picture, prompt), self._tail(prompt, picture), self.model.device
        cache, random = copy.deepcopy(prefix.cache), torch.Generator().manual_seed(request.seed)
        ids: list[int] = []
        step, depth = tail, 0
        while len(ids) < request.max_tokens and not (ids and ids[-1] in self.stops):
            output = self.model.base_model(
                input_ids=torch.tensor([step], device=device),
                position_ids=torch.arange(depth, depth + len(step), device=device)[None] + prefix.position,
                cache=cache,
                use_cache=True,
            )
            logits = self.model.get_output_embeddings()(output.last_hidden_state[0, -1]).float().cpu()
            ids.append(_sampled(logits, request, random))
            cache, depth, step = output.cache, depth + len(step), ids[-1:]
        return ids, prefix.length + len(tail)

    def forget(self) -> None:
        with self._lock:
            super().forget()
            self._prefixes.clear()

    def _tail(self, prompt: str, picture: Picture | None) -> list[int]:
        tokens = self.prompter.tokens(prompt)
        return tokens[tokens.index(self.model.config.image_token_id) + 1 :] if picture else tokens

    def _prefix(self, picture: Picture | None, prompt: str) -> _Prefix:
        if picture is None:
            return _Prefix()
        if picture.info.id not in self._prefixes:
            row = _ImageRow(picture, self.prompter.inputs(prompt, picture), _Tails([self._tail(prompt, picture)], []))
            self._prefixes[picture.info.id] = self._encode([row])
            if len(self._prefixes) > _KEPT_PREFIXES:
                self._prefixes.popitem(last=False)
        self._prefixes.move_to_end(picture.info.id)
        return self._prefixes[picture.info.id]

    def _encode(self, rows: Sequence[_ImageRow]) -> _Prefix:
        length = rows[0].prefix_length
        output = self.model.base_model(**self._collated(rows, length), use_cache=True)
        # Qwen's image tokens take fewer positions than their number, and it notes the difference on the model.
        offsets = getattr(self.model.base_model, "rope_deltas", None)
        return _Prefix(output.cache, length, length if offsets is None else length + offsets.view(-1, 1))

    def _score_batch(self, rows: Sequence[_ImageRow], states: bool) -> list[list[NextToken]]:
        """Images with one prompt each share one pass. Those with more share two, if their prefixes are as long."""
        groups: dict[int | None, list[int]] = defaultdict(list)
        for place, row in enumerate(rows):
            groups[row.prefix_length if len(row.tails.tokens) > 1 else None].append(place)
        found: dict[int, list[NextToken]] = {}
        for length, places in groups.items():
            group = [rows[place] for place in places]
            with self.running():
                if length is None:
                    scored = self._score_whole(group, states)
                else:
                    scored = self._score_behind(self._encode(group), [row.tails for row in group], states)
            found |= dict(zip(places, scored, strict=True))
        return [found[place] for place in range(len(rows))]

    def _score_whole(self, rows: Sequence[_ImageRow], states: bool) -> list[list[NextToken]]:
        output = self.model.base_model(**self._collated(rows), use_cache=False, output_hidden_states=states)
        return [self._read(output, n, [row.length - 1], [row.length], row.tails.wanted) for n, row in enumerate(rows)]

    def _score_behind(self, prefix: _Prefix, tails: Sequence[_Tails], states: bool) -> list[list[NextToken]]:
        scored: list[list[NextToken]] = [[] for _ in tails]
        for round_ in zip_longest(*(packs(own.tokens) for own in tails), fillvalue=Pack()):
            inputs = self.on_device(padded(round_, prefix.length, self.model.dtype))
            inputs["position_ids"] += prefix.position
            cache = copy.deepcopy(prefix.cache)
            output = self.model.base_model(**inputs, cache=cache, use_cache=True, output_hidden_states=states)
            for row, pack in enumerate(round_):
                lengths = [prefix.length + len(path) for path in pack.paths]
                scored[row] += self._read(output, row, pack.ends, lengths, tails[row].wanted)
        return scored

    def _read(self, output: Any, row: int, ends: list[int], lengths: list[int], wanted: list[int]) -> list[NextToken]:
        """What follows the tokens at `ends`, in one row of a decoder's output."""
        head, last = self.model.get_output_embeddings(), output.last_hidden_state[row, ends]
        bias = head.bias[wanted].float() if head.bias is not None else 0
        logits = (last.float() @ head.weight[wanted].float().T + bias).cpu()  # the labels' own, in full precision
        layers = [layers_at(output, row, end) for end in ends]
        return list(map(NextToken, logits, head(last).float().cpu(), lengths, layers))

    def _collated(self, rows: Sequence[_ImageRow], length: int | None = None) -> dict[str, Any]:
        """Whatever has a value for each token is cut to `length` and padded on the right. The rest is joined."""
        joined = {}
        for name in rows[0].inputs:
            values = [row.inputs[name] for row in rows]
            if values[0].shape == rows[0].inputs["input_ids"].shape:
                joined[name] = pad_sequence([value[0, :length] for value in values], batch_first=True)
            else:
                joined[name] = torch.cat(values)
        return self.tower.substitute([row.picture for row in rows], self.on_device(joined))


def _sampled(logits: torch.Tensor, request: Request, random: torch.Generator) -> int:
    if not logits.isfinite().all():
        raise FloatingPointError("the model's scores are not finite; try dtype bfloat16 or float32")
    top = logits.topk(TOP_K if request.temperature else 1)
    weights = (top.values / (request.temperature or 1)).softmax(-1)
    drawn = torch.multinomial(weights * (weights.cumsum(0) - weights < request.top_p), 1, generator=random)
    return int(top.indices[drawn])

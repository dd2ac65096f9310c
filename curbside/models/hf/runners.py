"""Reading choices and text from a loaded model, with one full forward pass for each prompt."""

import math
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from curbside.cases.pixels import Picture
from curbside.models.hf.prompting import Prompter
from curbside.models.hf.tower import Tower
from curbside.models.interface import Ask, Choice, Reply, Request, Shot
from curbside.text.choices import without_thoughts

# Shares among labels that the model would never write, as at the start of a thought or a refusal, are no vote.
_LEAST_MASS, _SURE_OF_ANOTHER = 1e-3, 0.3
TOP_K = 64


@dataclass
class NextToken:
    """What follows a prompt of `length` tokens: the logits of the `wanted` tokens, and of the whole `vocabulary`.

    `layers` has the last token's state in each layer, if that was asked for.
    """

    wanted: torch.Tensor
    vocabulary: torch.Tensor
    length: int
    layers: torch.Tensor | None


class PlainRunner:
    """It works for every architecture."""

    def __init__(self, model: Any, prompter: Prompter, identity: str = "") -> None:
        self.model, self.prompter, self.tower = model, prompter, Tower(model, identity)
        stops = model.generation_config.eos_token_id
        self.stops = {*(stops if isinstance(stops, list) else [stops]), prompter.tokenizer.eos_token_id}
        self._lock = threading.RLock()

    @contextmanager
    def running(self) -> Iterator[None]:
        with self._lock, torch.inference_mode():
            yield

    def choose(self, picture: Picture | None, asks: Sequence[Ask], states: bool) -> list[tuple[Choice, Any]]:
        """Each question's choice, and with `states` its last token's state in each layer."""
        rendered = [
            self.prompter.render(ask.context, ask.instruction, picture is not None, "Answer:" * ask.lettered)
            for ask in asks
        ]
        labels = {label for ask in asks for label in ask.labels}
        tokens = {label: self.prompter.label_tokens(label) for label in labels}
        wanted = sorted({token for group in tokens.values() for token in group})
        columns = {label: [wanted.index(token) for token in group] for label, group in tokens.items()}
        scores = self.score(picture, [prompt for prompt, _ in rendered], wanted, states)
        results = []
        for ask, (_, warnings), scored in zip(asks, rendered, scores, strict=True):
            logits = torch.stack([scored.wanted[columns[label]].logsumexp(0) for label in ask.labels])
            choice = Choice(probabilities=_shares(ask, logits), warnings=warnings, input_tokens=scored.length)
            total = float(scored.vocabulary.logsumexp(0))
            mass = math.exp(min(0, float(logits.logsumexp(0)) - total))
            if mass < _LEAST_MASS and math.exp(float(scored.vocabulary.max()) - total) > _SURE_OF_ANOTHER:
                choice.outcome, choice.probabilities = "unparsed", {}
                choice.error = f"unparsed: it was about to write something else, and gave the options {mass:.0e} in all"
            results.append((choice, scored.layers))
        return results

    def choose_after(self, shots: Sequence[Shot], picture: Picture, ask: Ask) -> Choice:
        with self.running():
            vocabulary = self.model(**self.on_device(self.prompter.few_shot(shots, picture, ask))).logits[0, -1].cpu()
        logits = torch.stack([vocabulary[self.prompter.label_tokens(label)].logsumexp(0) for label in ask.labels])
        return Choice(probabilities=_shares(ask, logits))

    def write(self, picture: Picture | None, request: Request) -> Reply:
        with self.running():
            prompt, warnings = self.prompter.render(request.context, request.task, picture is not None)
            ids, length = self.generate(picture, prompt, request)
        text = without_thoughts(self.prompter.tokenizer.decode(ids, skip_special_tokens=True))
        reply = Reply(text=text, warnings=warnings, input_tokens=length, output_tokens=len(ids))
        if ids[-1] not in self.stops:
            reply.outcome = "truncated"
        elif not text:
            reply.outcome = "unparsed"
        return reply

    def vision(self, picture: Picture) -> np.ndarray:
        with self.running():
            inputs = self.inputs(self.prompter.render("", "", True)[0], picture)
            return self.tower.encode(picture, inputs).pooled.numpy()

    def forget(self) -> None:
        """Drop the encoded images."""
        with self._lock:
            self.tower.forget()

    def score(self, picture: Picture | None, prompts: list[str], wanted: list[int], states: bool) -> list[NextToken]:
        scored = []
        with self.running():
            for prompt in prompts:
                inputs = self.inputs(prompt, picture)
                output = self.model(**inputs, output_hidden_states=states, use_cache=False)
                vocabulary, length = output.logits[0, -1].float().cpu().clone(), inputs["input_ids"].shape[1]
                scored.append(NextToken(vocabulary[wanted], vocabulary, length, layers_at(output, 0, -1)))
        return scored

    def generate(self, picture: Picture | None, prompt: str, request: Request) -> tuple[list[int], int]:
        """The tokens that are written, and how many the prompt has."""
        inputs, sampling = self.inputs(prompt, picture), {}
        length = inputs["input_ids"].shape[1]
        if request.temperature:
            sampling = {"temperature": request.temperature, "top_k": TOP_K, "top_p": request.top_p}
        with torch.random.fork_rng():
            torch.manual_seed(request.seed)
            ids = self.model.generate(**inputs, max_new_tokens=request.max_tokens, do_sample=bool(sampling), **sampling)
        return ids[0, 0 if self.model.config.is_encoder_decoder else length :].tolist(), length

    def inputs(self, prompt: str, picture: Picture | None) -> dict[str, Any]:
        return self.on_device(self.prompter.inputs(prompt, picture))

    def on_device(self, inputs: Mapping[str, torch.Tensor]) -> dict[str, Any]:
        device, dtype = self.model.device, self.model.dtype
        return {name: value.to(device, dtype if value.is_floating_point() else None) for name, value in inputs.items()}


def layers_at(output: Any, row: int, place: int) -> torch.Tensor | None:
    states = getattr(output, "hidden_states", None)
    return torch.stack([layer[row, place] for layer in states]).float().cpu() if states else None


def _shares(ask: Ask, logits: torch.Tensor) -> dict[str, float]:
    """The logits must be on the CPU, since MPS has no float64."""
    return dict(zip(ask.labels.values(), logits.double().softmax(0).tolist(), strict=True))

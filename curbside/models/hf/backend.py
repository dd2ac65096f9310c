"""Loading a transformers model, and reading choices and text from it."""

import math
import threading
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from transformers import AutoModelForImageTextToText, AutoProcessor, BitsAndBytesConfig

from curbside.cases.pixels import Picture
from curbside.errors import ModelError
from curbside.models.batching import cases_at_once, together
from curbside.models.hardware import choose_device, choose_dtype, quieten_transformers
from curbside.models.hf.batches import ImagePrompts, job_for, score_together
from curbside.models.hf.lazy import identity_of
from curbside.models.hf.prompting import Prompter
from curbside.models.hf.runners import PlainRunner, Scored, SharedRunner
from curbside.models.hub import Snapshot, locate
from curbside.models.interface import Ask, Backend, Choice, Reply, Request, Shot
from curbside.storage import digest
from curbside.text.choices import without_thoughts

# Shares among labels that the model would never write, as at the start of a thought or a refusal, are no vote.
_LEAST_MASS, _SURE_OF_ANOTHER = 1e-3, 0.3


def loading_options(device: str, dtype: str, quantize: str) -> dict[str, Any]:
    """4-bit weights need CUDA. Elsewhere the model is loaded whole."""
    precision = getattr(torch, dtype)
    if quantize != "nf4" or not device.startswith("cuda"):
        return {"dtype": precision}
    nf4 = BitsAndBytesConfig(load_in_4bit=True, bnb_4bit_quant_type="nf4", bnb_4bit_compute_dtype=precision)
    return {"dtype": precision, "quantization_config": nf4, "device_map": device}


class TransformersBackend(Backend):
    """`share_prefix=False` forces the plain path."""

    def __init__(
        self, name: str, device: str = "auto", dtype: str = "auto", share_prefix: bool = True, quantize: str = "none"
    ) -> None:
        self.name, self.share_prefix, self.quantize = name, share_prefix, quantize
        self.device = choose_device(device)
        self.dtype = choose_dtype(dtype, self.device)
        self._lock = threading.RLock()

    @cached_property
    def snapshot(self) -> Snapshot:
        return locate(self.name)

    @cached_property
    def runner(self) -> PlainRunner:
        quieten_transformers()
        folder, options = self.snapshot.folder, loading_options(self.device, self.dtype, self.quantize)
        try:
            processor = AutoProcessor.from_pretrained(folder)
            model = AutoModelForImageTextToText.from_pretrained(folder, **options)
        except (OSError, ValueError, ImportError) as error:
            cause = str(error).strip().split("\n")[0]
            raise ModelError(f"{self.name} cannot be loaded as an image-text-to-text model ({cause})") from None
        model = (model if "device_map" in options else model.to(self.device)).eval()
        prompter = Prompter(processor, getattr(model.config.get_text_config(), "max_position_embeddings", 4096))
        shared = self.share_prefix and SharedRunner.suits(model, prompter)
        return (SharedRunner if shared else PlainRunner)(model, prompter, digest(self.identity()))

    def identity(self) -> dict[str, str]:
        with self._lock:
            revision = self.snapshot.revision
        return identity_of(self.name, revision, self.dtype, self.quantize)

    def choose(self, picture: Picture | None, asks: Sequence[Ask]) -> list[Choice]:
        return [choice for choice, _ in self._score(picture, asks)]

    def states(self, picture: Picture | None, asks: Sequence[Ask]) -> list[tuple[Choice, np.ndarray]]:
        return [(choice, np.asarray(scored.states)) for choice, scored in self._score(picture, asks, states=True)]

    def vision(self, picture: Picture) -> np.ndarray:
        with self._lock, torch.inference_mode():
            return self.runner.vision(picture).numpy()

    def choose_after(self, shots: Sequence[Shot], picture: Picture, ask: Ask) -> Choice:
        with self._lock, torch.inference_mode():
            prompter, model = self.runner.prompter, self.runner.model
            logits = model(**prompter.few_shot(shots, picture, ask).to(model.device, model.dtype)).logits[0, -1]
            scores = torch.stack([logits[prompter.label_tokens(label)].logsumexp(0) for label in ask.labels])
        return Choice(probabilities=dict(zip(ask.labels.values(), scores.double().softmax(0).tolist(), strict=True)))

    def context_size(self) -> int | None:
        return self.runner.prompter.context_length

    def forget(self) -> None:
        with self._lock:
            if "runner" in vars(self):
                self.runner.forget()

    def _score(self, picture: Picture | None, asks: Sequence[Ask], states: bool = False) -> list[tuple[Choice, Scored]]:
        runner = vars(self).get("runner")  # the lock is held while the model runs, and a batch is prepared beside it
        if not runner:
            with self._lock:
                runner = self.runner
        rendered = [
            runner.prompter.render(ask.context, ask.instruction, picture is not None, "Answer:" * ask.lettered)
            for ask in asks
        ]
        labels = {label for ask in asks for label in ask.labels}
        tokens = {label: runner.prompter.label_tokens(label) for label in labels}
        wanted, prompts = sorted({token for group in tokens.values() for token in group}), [p for p, _ in rendered]
        if picture and isinstance(runner, SharedRunner) and cases_at_once() > 1:
            job = job_for(runner, picture, prompts, wanted)
            scores = together((self, states), job, lambda jobs: self._score_together(runner, jobs, states))
        else:
            with self._lock, torch.inference_mode():
                scores = runner.score(picture, prompts, wanted, states)
        columns = {label: [wanted.index(token) for token in group] for label, group in tokens.items()}
        results = []
        for ask, (_, warnings), scored in zip(asks, rendered, scores, strict=True):
            logits = torch.stack([scored.logits[columns[label]].logsumexp(0) for label in ask.labels])
            probabilities = dict(zip(ask.labels.values(), logits.double().softmax(0).tolist(), strict=True))
            choice = Choice(probabilities=probabilities, warnings=warnings, input_tokens=scored.tokens)
            mass, top = (math.exp(min(0, logit - scored.total)) for logit in (float(logits.logsumexp(0)), scored.top))
            if mass < _LEAST_MASS and top > _SURE_OF_ANOTHER:
                choice.outcome, choice.probabilities = "unparsed", {}
                choice.error = f"unparsed: it was about to write something else, and gave the options {mass:.0e} in all"
            results.append((choice, scored))
        return results

    def _score_together(self, runner: SharedRunner, jobs: list[ImagePrompts], states: bool) -> list[list[Scored]]:
        with self._lock, torch.inference_mode():
            return score_together(runner, jobs, states)

    def write(self, picture: Picture | None, requests: Sequence[Request]) -> list[Reply]:
        with self._lock, torch.inference_mode():
            return [self._write(picture, request) for request in requests]

    def _write(self, picture: Picture | None, request: Request) -> Reply:
        prompt, warnings = self.runner.prompter.render(request.context, request.task, picture is not None)
        written = self.runner.generate(picture, prompt, request)
        text = without_thoughts(self.runner.prompter.tokenizer.decode(written.ids, skip_special_tokens=True))
        return Reply(
            outcome="truncated" if not written.finished else "ok" if text else "unparsed",
            text=text,
            warnings=warnings,
            input_tokens=written.tokens,
            output_tokens=len(written.ids),
        )

"""Two ways to run prompts: behind an image prefix that is computed once, or each by itself."""

import copy
import math
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch

from curbside.cases.pixels import Picture
from curbside.models.hf.packing import packs
from curbside.models.hf.prompting import Prompter
from curbside.models.hf.tower import Tower
from curbside.models.interface import Request

# Families whose decoder takes an explicit mask and positions, and whose logits are a plain product.
SHARING_FAMILIES = {"idefics3", "smolvlm", "llava", "internvl", "qwen2_vl", "qwen2_5_vl", "qwen3_vl"}
_KEPT_PREFIXES = 8


@dataclass
class Scored:
    """The logits of the wanted tokens after a prompt, and the last token's state in each layer if asked for.

    `total` is the log of the sum over the whole vocabulary, and `top` is its highest logit.
    """

    logits: torch.Tensor
    tokens: int
    states: torch.Tensor | None = None
    total: float = -math.inf
    top: float = -math.inf


@dataclass
class Written:
    ids: list[int]
    finished: bool
    tokens: int


def _extent(logits: torch.Tensor) -> tuple[float, float]:
    return float(logits.logsumexp(0)), float(logits.max())


class PlainRunner:
    """One full forward pass for each prompt. It works for every architecture."""

    def __init__(self, model: Any, prompter: Prompter, identity: str = "") -> None:
        self.model, self.prompter, self.tower = model, prompter, Tower(model, identity)
        stops = model.generation_config.eos_token_id
        self.stops = {*(stops if isinstance(stops, list) else [stops]), prompter.tokenizer.eos_token_id}

    def score(
        self, picture: Picture | None, prompts: Sequence[str], wanted: list[int], states: bool = False
    ) -> list[Scored]:
        scored = []
        for prompt in prompts:
            inputs = self.inputs(prompt, picture)
            output = self.model(**inputs, output_hidden_states=states, use_cache=False)
            layers = torch.stack([layer[0, -1] for layer in output.hidden_states]).float().cpu() if states else None
            every = output.logits[0, -1].float().cpu()
            scored.append(Scored(every[wanted], inputs["input_ids"].shape[1], layers, *_extent(every)))
        return scored

    def generate(self, picture: Picture | None, prompt: str, request: Request) -> Written:
        inputs = self.inputs(prompt, picture)
        length = inputs["input_ids"].shape[1]
        sampling = (
            {"temperature": request.temperature, "top_k": 64, "top_p": request.top_p} if request.temperature else {}
        )
        with torch.random.fork_rng():
            torch.manual_seed(request.seed)
            output = self.model.generate(
                **inputs, max_new_tokens=request.max_tokens, do_sample=bool(sampling), **sampling
            )
        ids = output[0, 0 if self.model.config.is_encoder_decoder else length :].tolist()
        return Written(ids, ids[-1] in self.stops, length)

    def vision(self, picture: Picture) -> torch.Tensor:
        return self.tower.encode(picture, self.inputs(self.prompter.render("", "", True)[0], picture)).pooled

    def forget(self) -> None:
        """Drop the encoded images."""
        self.tower.forget()

    def inputs(self, prompt: str, picture: Picture | None) -> dict[str, Any]:
        inputs = self.prompter.inputs(prompt, picture)
        return {
            name: value.to(self.model.device, self.model.dtype if value.is_floating_point() else None)
            for name, value in inputs.items()
        }


@dataclass
class Prefix:
    """A prompt up to the end of its image: the attention cache, and the position of the next token."""

    cache: Any
    length: int
    position: int


class SharedRunner(PlainRunner):
    """Encodes an image once, and scores all of its prompts behind it in one pass."""

    def __init__(self, model: Any, prompter: Prompter, identity: str = "") -> None:
        super().__init__(model, prompter, identity)
        self._prefixes: OrderedDict[str, Prefix] = OrderedDict()
        self._placeholder = model.config.image_token_id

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

    def score(
        self, picture: Picture | None, prompts: Sequence[str], wanted: list[int], states: bool = False
    ) -> list[Scored]:
        prefix = self._prefix(picture, prompts[0])
        scored = []
        for pack in packs([self.tail(prompt, picture) for prompt in prompts]):
            mask = pack.mask(prefix.length, self.model.dtype).to(self.model.device)
            output = self._decode(pack.tokens, pack.depths, prefix, copy.deepcopy(prefix.cache), mask, states)
            scored += self.read_out(output, 0, pack.ends, [prefix.length + len(path) for path in pack.paths], wanted)
        return scored

    def read_out(self, output: Any, row: int, ends: list[int], lengths: list[int], wanted: list[int]) -> list[Scored]:
        """The scores after the tokens at `ends`, in one row of a decoder's output."""
        head, last = self.model.get_output_embeddings(), output.last_hidden_state[row, ends]
        bias = head.bias[wanted].float() if head.bias is not None else 0
        logits = (last.float() @ head.weight[wanted].float().T + bias).cpu()  # the labels' own, in full precision
        scored = []
        for own, every, end, length in zip(logits, head(last).float().cpu(), ends, lengths, strict=True):
            states = output.hidden_states
            layers = torch.stack([layer[row, end] for layer in states]).float().cpu() if states else None
            scored.append(Scored(own, length, layers, *_extent(every)))
        return scored

    def generate(self, picture: Picture | None, prompt: str, request: Request) -> Written:
        prefix, tail = self._prefix(picture, prompt), self.tail(prompt, picture)
        cache, random = copy.deepcopy(prefix.cache), torch.Generator().manual_seed(request.seed)
        ids: list[int] = []
        step, depth = tail, 0
        while len(ids) < request.max_tokens and not (ids and ids[-1] in self.stops):
            output = self._decode(step, list(range(depth, depth + len(step))), prefix, cache)
            logits = self.model.get_output_embeddings()(output.last_hidden_state[0, -1]).float().cpu()
            if not logits.isfinite().all():
                raise FloatingPointError("the model's scores are not finite; try dtype bfloat16 or float32")
            top = logits.topk(64 if request.temperature else 1)
            weights = (top.values / (request.temperature or 1)).softmax(-1)
            drawn = torch.multinomial(weights * (weights.cumsum(0) - weights < request.top_p), 1, generator=random)
            ids.append(int(top.indices[drawn]))
            cache, depth, step = output.cache, depth + len(step), ids[-1:]
        return Written(ids, ids[-1] in self.stops, prefix.length + len(tail))

    def _decode(
        self, tokens: list[int], depths: list[int], prefix: Prefix, cache: Any, mask: Any = None, states: bool = False
    ) -> Any:
        device = self.model.device
        return self.model.base_model(
            input_ids=torch.tensor([tokens], device=device),
            position_ids=torch.tensor([depths], device=device) + prefix.position,
            attention_mask=mask,
            cache=cache,
            use_cache=True,
            output_hidden_states=states,
        )

    def tail(self, prompt: str, picture: Picture | None) -> list[int]:
        tokens = self.prompter.tokens(prompt)
        return tokens[tokens.index(self._placeholder) + 1 :] if picture else tokens

    def _prefix(self, picture: Picture | None, prompt: str) -> Prefix:
        if picture is None:
            return Prefix(None, 0, 0)
        if picture.info.id not in self._prefixes:
            self._prefixes[picture.info.id] = self._encode(picture, prompt)
            if len(self._prefixes) > _KEPT_PREFIXES:
                self._prefixes.popitem(last=False)
        self._prefixes.move_to_end(picture.info.id)
        return self._prefixes[picture.info.id]

    def _encode(self, picture: Picture, prompt: str) -> Prefix:
        inputs = self.inputs(prompt, picture)
        shape = inputs["input_ids"].shape
        length = shape[1] - len(self.tail(prompt, picture))
        inputs = {name: value[:, :length] if value.shape == shape else value for name, value in inputs.items()}
        output = self.model.base_model(**self.tower.substitute([picture], inputs), use_cache=True)
        # Qwen's image tokens take fewer positions than their number, and it notes the difference on the model.
        offset = getattr(self.model.base_model, "rope_deltas", None)
        return Prefix(output.cache, length, length + (0 if offset is None else int(offset)))

    def forget(self) -> None:
        super().forget()
        self._prefixes.clear()

"""The vision tower's output. It is most of the cost of a read, so it is kept and used again."""

import inspect
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from safetensors.torch import load, save
from transformers.modeling_outputs import BaseModelOutputWithPooling

from curbside.cases.pixels import Picture
from curbside.errors import ModelError
from curbside.models.cache import lent_cache
from curbside.storage import digest

# Families whose decoder needs nothing of an image but its projected tokens.
_SEPARABLE = {"idefics3", "smolvlm"}
_KEPT = 64


@dataclass
class Encoded:
    """The tower's mean over the image, and the tokens that the decoder gets (none for other families)."""

    pooled: torch.Tensor
    tokens: torch.Tensor


class Tower:
    def __init__(self, model: Any, identity: str) -> None:
        self._model, self._identity = model.base_model, identity
        self._separable = model.config.model_type in _SEPARABLE
        self._recent: OrderedDict[str, Encoded] = OrderedDict()

    def substitute(self, pictures: Sequence[Picture], inputs: dict[str, Any]) -> dict[str, Any]:
        """A forward pass's inputs, with the encoded images in place of their pixels where the family allows."""
        if not self._separable:
            return inputs
        image = BaseModelOutputWithPooling(pooler_output=[each.tokens for each in self._encode_all(pictures, inputs)])
        text = {name: value for name, value in inputs.items() if not name.startswith("pixel_")}
        return text | {"mm_encoder_outputs": {"image": image}}

    def encode(self, picture: Picture, inputs: dict[str, Any]) -> Encoded:
        return self._encode_all([picture], inputs)[0]

    def _encode_all(self, pictures: Sequence[Picture], inputs: dict[str, Any]) -> list[Encoded]:
        """Those that are neither remembered nor cached share one pass."""
        images, cache = [picture.info.id for picture in pictures], lent_cache.get()
        keys = {image: digest([self._identity, image, "tower"]) for image in images if image not in self._recent}
        stored = {image: cache.get(key) for image, key in keys.items()} if cache else {}
        self._recent |= {image: Encoded(**load(value)) for image, value in stored.items() if value}
        rows = {image: row for row, image in enumerate(images) if image not in self._recent}
        if rows and len(images) > 1:
            inputs = {name: value[list(rows.values())] for name, value in inputs.items()}
        for image, encoded in zip(rows, self._run(inputs, len(rows)) if rows else [], strict=True):
            self._recent[image] = encoded
            if cache:
                cache.put(image, [(keys[image], save(vars(encoded)))])
        found = [self._recent[image] for image in images]
        while len(self._recent) > _KEPT:
            self._recent.popitem(last=False)
        return found

    def forget(self) -> None:
        self._recent.clear()

    def _run(self, inputs: dict[str, Any], count: int) -> list[Encoded]:
        if not hasattr(self._model, "get_image_features"):
            family = self._model.config.model_type
            raise ModelError(f"a {family} model does not show its vision tower; use `states` or `encoder` features")
        wanted = inspect.signature(self._model.get_image_features).parameters
        output = self._model.get_image_features(**{k: v for k, v in inputs.items() if k in wanted}, return_dict=True)
        pooled = output.last_hidden_state.float().flatten(0, -2).unflatten(0, (count, -1)).mean(1).cpu()
        if not self._separable:
            return [Encoded(pooled[0], torch.empty(0))]
        tokens = torch.cat(list(output.pooler_output)).cpu().chunk(count)
        return [Encoded(mean.clone(), own.clone()) for mean, own in zip(pooled, tokens, strict=True)]

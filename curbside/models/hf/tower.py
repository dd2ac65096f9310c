"""The vision tower's output. It is most of the cost of a read, so it is kept and used again."""

import inspect
from collections import OrderedDict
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

    def substitute(self, picture: Picture, inputs: dict[str, Any]) -> dict[str, Any]:
        """A forward pass's inputs, with the encoded image in place of its pixels where the family allows."""
        if not self._separable:
            return inputs
        image = BaseModelOutputWithPooling(pooler_output=[self.encode(picture, inputs).tokens])
        text = {name: value for name, value in inputs.items() if not name.startswith("pixel_")}
        return text | {"mm_encoder_outputs": {"image": image}}

    def encode(self, picture: Picture, inputs: dict[str, Any]) -> Encoded:
        image, cache = picture.info.id, lent_cache.get()
        if image not in self._recent:
            key = digest([self._identity, image, "tower"])
            stored = cache.get(key) if cache else None
            self._recent[image] = Encoded(**load(stored)) if stored else self._run(inputs)
            if cache and not stored:
                cache.put(image, [(key, save(vars(self._recent[image])))])
            if len(self._recent) > _KEPT:
                self._recent.popitem(last=False)
        return self._recent[image]

    def forget(self) -> None:
        self._recent.clear()

    def _run(self, inputs: dict[str, Any]) -> Encoded:
        if not hasattr(self._model, "get_image_features"):
            family = self._model.config.model_type
            raise ModelError(f"a {family} model does not show its vision tower; use `states` or `encoder` features")
        wanted = inspect.signature(self._model.get_image_features).parameters
        output = self._model.get_image_features(**{k: v for k, v in inputs.items() if k in wanted}, return_dict=True)
        pooled = output.last_hidden_state.float().flatten(0, -2).mean(0).cpu()
        return Encoded(pooled, torch.cat(list(output.pooler_output)).cpu() if self._separable else torch.empty(0))

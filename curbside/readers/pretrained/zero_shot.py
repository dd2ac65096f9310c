"""A CLIP or SigLIP encoder, which weighs a phrase for each finding against one for a normal image."""

from functools import cached_property
from typing import Any

import numpy as np

from curbside.cases.pixels import Picture
from curbside.config import Config, Specialist
from curbside.errors import InputError
from curbside.models import encoders
from curbside.models.cache import Cache
from curbside.models.hardware import choose_device, quieten_transformers
from curbside.models.hub import locate
from curbside.readers.pretrained.base import Pretrained


class ZeroShot(Pretrained):
    def __init__(self, settings: Specialist, config: Config, cache: Cache | None = None) -> None:
        super().__init__(settings, config, cache, settings.labels)
        if not settings.normal:
            raise InputError(
                f'Reader {self.name}: give the phrase to compare with, as in normal = "a normal chest X-ray".'
            )
        self._phrases = [settings.normal, *self.labels]

    def revision(self) -> str:
        """Phrases once went to the model as they were typed, and what was stored of those does not hold."""
        capitals = any(phrase != phrase.lower() for phrase in self._phrases)
        return super().revision() + (", in lower case" if capitals else "")

    def scores(self, picture: Picture) -> np.ndarray:
        import torch

        processor, model, texts = self._loaded
        with torch.inference_mode():
            pixels = processor.image_processor(images=picture.image.convert("RGB"), return_tensors="pt")
            image = model.get_image_features(**pixels.to(model.device, model.dtype)).pooler_output
            logits = (torch.nn.functional.normalize(image, dim=-1) @ texts.T)[0] * model.logit_scale.exp()
        return (logits[1:] - logits[0]).sigmoid().float().cpu().numpy()

    @cached_property
    def _loaded(self) -> tuple[Any, Any, Any]:
        import torch
        from transformers import AutoModel, AutoProcessor

        quieten_transformers()
        folder = locate(self.source).folder
        processor = AutoProcessor.from_pretrained(folder)
        model = AutoModel.from_pretrained(folder).to(choose_device(self.config.device)).eval()
        texts = encoders.embed_phrases(self.source, self._phrases)
        return processor, model, torch.from_numpy(texts).to(model.device, model.dtype)

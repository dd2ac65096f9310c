"""Any `transformers` image classifier with safetensors weights."""

import json
from functools import cached_property
from typing import Any

import numpy as np

from curbside.cases.pixels import Picture
from curbside.config import Config, Specialist
from curbside.errors import InputError
from curbside.models.cache import Cache
from curbside.models.hardware import choose_device, quieten_transformers
from curbside.models.hub import locate
from curbside.readers.pretrained.base import Pretrained


class ClassifierReader(Pretrained):
    def __init__(self, settings: Specialist, config: Config, cache: Cache | None = None) -> None:
        super().__init__(settings, config, cache, settings.labels)
        card = json.loads((locate(self.source).folder / "config.json").read_bytes())
        own = list(card.get("id2label", {}).values())
        if missing := [label for label in self.labels if label.casefold() not in map(str.casefold, own)]:
            raise InputError(f"Reader {self.name} has no label {missing[0]!r}. Its labels are: {', '.join(own[:30])}.")
        stated = card.get("problem_type") == "multi_label_classification" or len(own) == 1
        self.exclusive = not (stated if settings.multi_label is None else settings.multi_label)

    def scores(self, picture: Picture) -> np.ndarray:
        function, count = "softmax" if self.exclusive else "sigmoid", self._classify.model.config.num_labels
        found = self._classify(picture.image, function_to_apply=function, top_k=count)
        by_label = {each["label"].casefold(): each["score"] for each in found}
        return np.array([by_label[label.casefold()] for label in self.labels])

    @cached_property
    def _classify(self) -> Any:
        from transformers import pipeline

        quieten_transformers()
        device = choose_device(self.config.device)
        return pipeline("image-classification", str(locate(self.source).folder), device=device)

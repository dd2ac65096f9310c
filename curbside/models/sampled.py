"""The agents paper's panel, which votes by one sampled reply and not by likelihood."""

from collections.abc import Sequence

import numpy as np

from curbside.cases.pixels import Picture
from curbside.models.interface import Ask, Backend, Choice, Reply, Request
from curbside.models.replies import choice_from
from curbside.storage import digest


class Sampled(Backend):
    def __init__(self, backend: Backend, seed: int) -> None:
        self._backend, self._seed = backend, seed

    def identity(self) -> dict[str, str]:
        return self._backend.identity() | {"sampling": f"seed {self._seed}"}

    def choose(self, picture: Picture | None, asks: Sequence[Ask]) -> list[Choice]:
        requests = [
            Request(
                instruction=ask.instruction,
                context=ask.context,
                temperature=0.9,
                top_p=0.95,
                seed=int(digest([self._seed, picture and picture.info.id, ask.prompt])[:7], 16),
            )
            for ask in asks
        ]
        return [choice_from(reply, ask) for reply, ask in zip(self.write(picture, requests), asks, strict=True)]

    def write(self, picture: Picture | None, requests: Sequence[Request]) -> list[Reply]:
        return self._backend.write(picture, requests)

    def states(self, picture: Picture | None, asks: Sequence[Ask]) -> list[tuple[Choice, np.ndarray]]:
        states = [array for _, array in self._backend.states(picture, asks)]
        return list(zip(self.choose(picture, asks), states, strict=True))

    def vision(self, picture: Picture) -> np.ndarray:
        return self._backend.vision(picture)

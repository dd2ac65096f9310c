"""A scripted back end, which records every prompt that it is given."""

import re
import zlib

import numpy as np

from curbside.models import Backend, Choice, Reply

FOR_THE_PANEL = "Is there a fracture?"  # no shipped reader answers this of a chest film


class Scripted(Backend):
    """`script(ask, picture)` gives the probability of "yes", a favourite option, probabilities, or None."""

    def __init__(self, name):
        self.name, self.calls, self.kind = name, [], "chest"
        self.revision = "1"
        self.script = lambda ask, picture: None
        self.reply = lambda request, picture: "Mass."

    def identity(self):
        return {"model": f"scripted:{self.name}", "revision": self.revision, "dtype": "none", "preprocessing": "none"}

    def choose(self, picture, asks):
        self.calls += [(picture, ask) for ask in asks]
        return [Choice(probabilities=self._probabilities(ask, picture)) for ask in asks]

    def write(self, picture, requests):
        self.calls += [(picture, request) for request in requests]
        return [Reply(text=self.reply(request, picture)) for request in requests]

    def states(self, picture, asks):
        """Three layers, of which only the middle one shows the image's brightness."""
        choices, states = self.choose(picture, asks), []
        for ask in asks:
            layers = np.random.default_rng(zlib.crc32(f"{picture.info.id}{ask.prompt}".encode())).normal(size=(3, 8))
            layers[1, :4] += np.asarray(picture.image).mean() / 10
            layers[1, 4:] += 8 * ('"cyst"' in ask.question)
            states.append(layers.astype(np.float32))
        return list(zip(choices, states, strict=True))

    def _probabilities(self, ask, picture):
        said = self.kind if "part of the body does" in ask.question else self.script(ask, picture)
        if isinstance(said, dict):
            return said
        if not ask.lettered:
            yes = 0.9 if said is None else said
            return {option: yes if option.lower() == "yes" else 1 - yes for option in ask.options}
        favourite = said if said in ask.options else min(ask.options)
        return {option: 0.95 if option == favourite else 0.05 / (len(ask.options) - 1) for option in ask.options}


def obedient(ask, picture):
    said = (
        re.findall(r"\b(yes|no|not|negative|noted|saw|are)\b", ask.context.split("?")[-1])
        if "Prior" not in ask.context
        else []
    )
    if said:
        return 0.02 if {"no", "not", "negative"} & set(said) else 0.98
    return 0.5 if picture is None else 0.9 if np.asarray(picture.image).mean() > 120 else 0.1

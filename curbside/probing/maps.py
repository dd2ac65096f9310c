"""A linear probe's map. Its logit is linear in the mean patch, so that part of it is a sum over the patches."""

import numpy as np

from curbside.cases.pixels import Picture
from curbside.cases.results import ImageRegion
from curbside.models import encoders
from curbside.probing.card import kind_of
from curbside.probing.features import Features
from curbside.probing.probe import Probe
from curbside.probing.regions import regions_of


def evidence_regions(probe: Probe, features: Features, picture: Picture, label: int) -> list[ImageRegion]:
    """Where the patches speak for a label more than the usual patch does, by the probe's first encoder."""
    for number, source in enumerate(probe.card.sources):
        if kind_of(source.name) == "encoder" and not source.fine and source.layers[0]:
            coef = probe.arrays[f"0/{number}/coef"]
            towards = (coef[:, label] - np.delete(coef, label, axis=1).mean(1))[:, coef.shape[-1] // 2 :]
            weights = features.evidence(source.name, picture, source.layers[0], towards)
            frame = encoders.seen_box(source.model, picture.image.size)
            return regions_of(weights - np.median(weights), frame)
    return []

"""From a map over the patches to regions of the image, and their places in words."""

import numpy as np
from scipy import ndimage

from curbside.cases.results import ImageRegion
from curbside.probing.framing import Box

_MOST = 3
# A region holds the patches above this share of the map's peak, and is listed if its own peak reaches the second.
_EDGE, _LISTED = 0.35, 0.55
# Where the lung zones end, from the top of a frontal film, and how far either side of the middle counts as central.
_UPPER, _MIDDLE, _CENTRAL = 0.36, 0.54, 0.05


def regions_of(weights: np.ndarray, frame: Box, mirrored: bool = False, chest: bool = False) -> list[ImageRegion]:
    """The strongest first. `weights` cover `frame`, as the reader saw it: with a mirrored image turned back."""
    smooth, side = ndimage.gaussian_filter(np.maximum(weights, 0), 0.8, mode="nearest"), len(weights)
    if smooth.max() <= 0:
        return []
    labels, _ = ndimage.label(smooth >= _EDGE * smooth.max())
    found = []
    for number, (rows, columns) in enumerate(ndimage.find_objects(labels), 1):
        own = np.where(labels == number, smooth, 0)
        y, x = ((place + 0.5) / side for place in _peak(np.maximum(weights, 0), own))
        xs, ys = np.r_[columns.start / side, columns.stop / side, x], np.r_[rows.start / side, rows.stop / side, y]
        xs = frame[0] + (1 - xs[[1, 0, 2]] if mirrored else xs) * (frame[2] - frame[0])
        ys = frame[1] + ys * (frame[3] - frame[1])
        box, peak = np.round([xs[0], ys[0], xs[1], ys[1]], 3).tolist(), np.round([xs[2], ys[2]], 3).tolist()
        found.append((own.max(), ImageRegion(box=box, peak=peak, zone=zone_of(x, y) if chest else "")))
    found.sort(key=lambda entry: -entry[0])
    return [region for strength, region in found[:_MOST] if strength >= _LISTED * smooth.max()]


def _peak(weights: np.ndarray, smooth: np.ndarray) -> tuple[float, float]:
    """The centre of the weight around the highest patch, since a fracture may be no larger than a patch."""
    around = ndimage.maximum_filter(smooth == smooth.max(), 3)
    return ndimage.center_of_mass((weights + 1e-12) * around)


def zone_of(x: float, y: float) -> str:
    """A frontal film is shown as if facing the patient, so the image's left is the patient's right."""
    if abs(x - 0.5) < _CENTRAL:
        return "centre of the chest"
    level = "upper" if y < _UPPER else "middle" if y < _MIDDLE else "lower"
    return f"{'right' if x < 0.5 else 'left'} {level} zone"

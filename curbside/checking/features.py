"""The check's features: an encoder's tokens of the whole of it, and a few statistics of its pixels."""

import numpy as np
from PIL import Image

from curbside.models import encoders

ENCODER = "facebook/dinov2-small"
# In pixels: the sketch for statistics, and the squares in which the encoder judges an image and finds its picture.
_SKETCH, JUDGED, SEARCHED = 224, 112, 196


def sketch_of(image: Image.Image) -> Image.Image:
    return image.resize((_SKETCH, _SKETCH), Image.Resampling.BICUBIC, reducing_gap=3).convert("RGB")


def tokens_of(sketch: Image.Image, size: int, device: str) -> np.ndarray:
    return encoders.patch_tokens(ENCODER, device, sketch.resize((size, size), Image.Resampling.BICUBIC))


def cells_of(tokens: np.ndarray) -> np.ndarray:
    """The class token, and then the mean of each square of four patches."""
    side = JUDGED // 28
    squares = tokens[1:].astype(np.float32).reshape(side, 2, side, 2, -1).mean((1, 3))
    return np.concatenate([tokens[:1], squares.reshape(side**2, -1)]).astype(np.float16)


def statistics_of(sketch: Image.Image, shape: float) -> np.ndarray:
    """Sharpness, exposure and colour, which an encoder learns to ignore. `shape` is the width over the height."""
    colour, grey = np.asarray(sketch)[::4, ::4].astype(np.float32), np.asarray(sketch.convert("L"), np.float32)
    middle, spread = colour[14:42, 14:42], np.ptp(colour, axis=2)
    detail = np.array([_detail(grey, step) for step in (1, 2, 4, 8)])
    return np.r_[
        np.abs(np.log(shape)),
        np.log(shape),
        detail.ravel(),
        np.diff(detail, axis=0).ravel(),
        np.percentile(grey[::4, ::4], [1, 25, 50, 75, 99]) / 255,
        np.median(middle, (0, 1)) / 255,
        (middle > 250).mean((0, 1)),
        np.log1p(np.percentile(spread, [10, 50, 90])),
        np.log1p(colour.std((0, 1))),
    ]


def _detail(grey: np.ndarray, step: int) -> np.ndarray:
    """The curvature in the smoothest of four directions and in the roughest, which differ in a shaken photo."""
    side = len(grey) - 2 * step
    found = []
    for down, across in ((0, 1), (1, 0), (1, 1), (1, -1)):
        before, at, after = (
            grey[step * (1 + n * down) :, step * (1 + n * across) :][:side:2, :side:2] for n in (-1, 0, 1)
        )
        bend = np.abs(before - 2 * at + after)
        found.append(
            [bend.mean(), np.sqrt((bend**2).mean()), bend[side // 8 : -side // 8, side // 8 : -side // 8].mean()]
        )
    logs = np.log((np.array(found) + 0.1) / (grey.mean() + 10))
    return np.r_[logs.min(0), logs.max(0)]

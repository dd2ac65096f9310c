"""Telling that two images are copies of one, though one was resized or compressed again."""

import numpy as np
from PIL import Image
from scipy.fft import dctn

_SIDE, _KEPT = 64, 16
# Of the 256 bits. Among public photos and films, shrunk copies differ in up to 14, and distinct images in 32 or more.
_NEAR = 22


def perceptual_hash(image: Image.Image) -> np.ndarray:
    """32 bytes: which of the image's lowest frequencies lie above their median."""
    small = np.asarray(image.convert("L").resize((_SIDE, _SIDE), Image.Resampling.LANCZOS, reducing_gap=2), float)
    low = dctn(small)[:_KEPT, :_KEPT].ravel()
    return np.packbits(low > np.median(low))


def near_copies(hash: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The rows of `others` that are copies of this image."""
    return np.flatnonzero(np.bitwise_count(others.reshape(-1, len(hash)) ^ hash).sum(1) <= _NEAR)

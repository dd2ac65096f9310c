"""Images that are given from Python: bytes, a PIL image, a NumPy array or a pydicom data set."""

import io
from typing import Any

import numpy as np
import pydicom
from PIL import Image

from curbside.cases.dicom import from_dataset, looks_like_dicom, read_dicom
from curbside.cases.images import decoding, from_pillow, read_raster
from curbside.cases.pixels import Picture, check_size, stretch, to_image


def picture_of(image: Any) -> Picture:
    with decoding(f"an image given as {type(image).__name__}"):
        if isinstance(image, bytes | bytearray | memoryview):
            data = bytes(image)
            return read_dicom(io.BytesIO(data)) if looks_like_dicom(data[:132]) else read_raster(io.BytesIO(data))
        if isinstance(image, Image.Image):
            return from_pillow(image)
        if isinstance(image, pydicom.Dataset):
            return from_dataset(image)
        if isinstance(image, np.ndarray):
            return _from_array(image)
    raise ValueError("an image is a path, bytes, a PIL image, a NumPy array or a pydicom data set")


def _from_array(array: np.ndarray) -> Picture:
    """Colour is RGB, and is never stretched, since colour is evidence."""
    array = array[..., 0] if array.ndim == 3 and array.shape[2] == 1 else array
    if array.ndim != 2 and not (array.ndim == 3 and array.shape[2] in (3, 4)):
        raise ValueError(f"its shape is {array.shape}; give height x width, or height x width x 3")
    check_size(*array.shape[:2])
    if array.dtype == np.uint8:
        return from_pillow(Image.fromarray(array), "array")
    if array.ndim == 2:
        return Picture.of(to_image(stretch(array.astype(np.float32))), "array")
    top = 1 if array.dtype.kind == "f" and array.max() <= 1 else 255 if array.max() <= 255 else 65535
    if not (array.min() >= 0 and array.max() <= top):
        raise ValueError("its colours are not from 0 to 1, or 0 to 255; undo any normalisation")
    return from_pillow(to_image(array / top), "array")

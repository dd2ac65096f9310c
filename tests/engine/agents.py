"""Agents for the stress tests. On the `labelled` cases, a bright image is a "yes"."""

import base64
import io

import numpy as np
from PIL import Image


def bright(image):
    if isinstance(image, str) and len(image) > 200:
        image = io.BytesIO(base64.b64decode(image.rpartition(",")[2]))
    return bool(np.median(Image.open(image)) > 120)


def sound(case):
    return bool(case["images"]) and bright(case["images"][0])

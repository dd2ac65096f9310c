"""Bringing any image to the square that an attention probe was fitted on."""

import io
import math
import random

import numpy as np
from PIL import Image, ImageOps

from curbside.cases.pixels import Picture
from curbside.probing.card import Framing

# Left, top, right and bottom, as fractions of an image.
Box = tuple[float, float, float, float]

SIZES = {"film": 448, "standard-film": 448, "stretched-film": 336, "photo": 224}
_SKETCH = 256
# A line of a border varies by less than this many grey levels, apart from a label that may be printed on it.
_FLAT = 6
_SMALLEST = 0.25
# A standard film's JPEG quality, and the least share of the square's side that is kept for what is inside its borders.
_QUALITY, _KEPT = 85, 0.75


def content_box(image: Image.Image) -> Box:
    """What is left inside any plain borders, such as collimation, padding or a viewer's frame."""
    sketch = np.asarray(image.convert("L").resize((_SKETCH, _SKETCH), Image.Resampling.BOX))
    left, top, right, bottom = 0, 0, _SKETCH, _SKETCH
    for _ in range(3):  # one border may lie inside another
        inside = sketch[top:bottom, left:right]
        rows, columns = _varied(inside), _varied(inside.T)
        if min(len(rows), len(columns)) < _SMALLEST * _SKETCH or (len(rows), len(columns)) == inside.shape:
            break
        left, right = left + columns[0], left + columns[-1] + 1
        top, bottom = top + rows[0], top + rows[-1] + 1
    return float(left / _SKETCH), float(top / _SKETCH), float(right / _SKETCH), float(bottom / _SKETCH)


def _varied(lines: np.ndarray) -> np.ndarray:
    low, high = np.percentile(lines, [7, 93], axis=1)
    return np.flatnonzero(high - low > _FLAT)


def frame_of(picture: Picture, framing: Framing) -> Box:
    """The part of the picture that is read."""
    return (0.0, 0.0, 1.0, 1.0) if framing == "photo" else content_box(picture.image)


def framed(picture: Picture, framing: Framing) -> Image.Image:
    """The whole image as a square.

    A film is equalised, which undoes any window or gamma that kept its greys in order. A limb's film is mostly air,
    which would take most of the greys, so the contrast of a `stretched-film` is only stretched.
    """
    image, size, box = picture.image, SIZES[framing], frame_of(picture, framing)
    if framing == "photo":
        return image.convert("RGB").resize((size, size), Image.Resampling.BICUBIC)
    if framing != "film":
        image = _standard(image.convert("L"), box, size)
    pixels = (box[0] * image.width, box[1] * image.height, box[2] * image.width, box[3] * image.height)
    square = image.convert("L").resize((size, size), Image.Resampling.BICUBIC, pixels)
    square = ImageOps.autocontrast(square, 0.5) if framing == "stretched-film" else ImageOps.equalize(square)
    return ImageOps.mirror(square) if picture.info.mirrored else square


def _standard(film: Image.Image, box: Box, size: int) -> Image.Image:
    """The film at one resolution and compression, since an encoder sees both, and takes fine grain for disease."""
    width, height = (round(size * max(1, _KEPT / share)) for share in (box[2] - box[0], box[3] - box[1]))
    return _compressed(film.resize((width, height), Image.Resampling.LANCZOS), _QUALITY)


def _compressed(image: Image.Image, quality: int) -> Image.Image:
    image.save(buffer := io.BytesIO(), "JPEG", quality=quality)
    return Image.open(buffer).convert(image.mode)


def patches_in(boxes: list[Box], frame: Box, side: int, seed: str | None = None) -> np.ndarray:
    """Which patches of the framed square touch a box. With a seed, the boxes move as `jitter` moves the image."""
    size, mask = 8 * side, Image.new("L", (8 * side, 8 * side))
    for left, top, right, bottom in boxes:
        xs = [size * (x - frame[0]) / (frame[2] - frame[0]) for x in (left, right)]
        ys = [size * (y - frame[1]) / (frame[3] - frame[1]) for y in (top, bottom)]
        mask.paste(255, (round(xs[0]), round(ys[0]), round(xs[1]), round(ys[1])))
    return np.asarray((jitter(mask, seed, blur=False) if seed else mask).reduce(8)).ravel() > 16


def jitter(square: Image.Image, seed: str, blur: bool = True) -> Image.Image:
    """A seeded rotation, zoom and shift, at times with half the resolution. One seed moves any size alike."""
    generator, size = random.Random(seed), square.width
    angle, zoom = math.radians(generator.uniform(-7, 7)), generator.uniform(0.85, 1.05)
    x, y = (size * (0.5 + generator.uniform(-0.04, 0.04)) for _ in range(2))
    cos, sin, half = zoom * math.cos(angle), zoom * math.sin(angle), size / 2
    matrix = (cos, sin, x - half * (cos + sin), -sin, cos, y - half * (cos - sin))
    moved = square.transform(square.size, Image.Transform.AFFINE, matrix, Image.Resampling.BILINEAR)
    if blur and generator.random() < 0.3:
        return moved.reduce(2).resize(square.size, Image.Resampling.BICUBIC)
    return moved

"""Changes to an image that should not change what it shows."""

from collections.abc import Callable

from PIL import Image, ImageEnhance, ImageOps


def _cropped(image: Image.Image) -> Image.Image:
    return ImageOps.crop(image, min(image.size) // 25)


def _other_contrast(image: Image.Image) -> Image.Image:
    return ImageEnhance.Contrast(image).enhance(1.25)


def _other_scale(image: Image.Image) -> Image.Image:
    return ImageOps.scale(image, 0.75 * min(1, 448 / min(image.size)))


PIXEL_CHANGES: dict[str, Callable[[Image.Image], Image.Image]] = {
    "cropped": _cropped,
    "in another contrast": _other_contrast,
    "at another scale": _other_scale,
}

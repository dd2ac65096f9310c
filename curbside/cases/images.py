"""Reading any supported image file, told by its bytes and not by its name."""

import io
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pi_heif
from PIL import Image, ImageCms, ImageOps, UnidentifiedImageError

from curbside.cases.case import ImageSource, InMemory
from curbside.cases.dicom import looks_like_dicom, read_dicom
from curbside.cases.pixels import MAX_PIXELS, Picture, check_size, stretch, to_image
from curbside.cases.series import choose_slices
from curbside.errors import InputError

pi_heif.register_heif_opener()

MAX_FILE_BYTES = 2 * 2**30
_FORMATS = ["JPEG", "PNG", "TIFF", "WEBP", "HEIF", "BMP"]
_PHOTOMETRIC_TAG, _WHITE_IS_ZERO = 262, 0


def read_images(path: ImageSource | str) -> list[Picture]:
    """A file's picture, or some slices of a folder that holds a DICOM series."""
    if isinstance(path, InMemory):
        assert isinstance(path, Picture)
        return [path]
    if not os.path.isdir(path):  # noqa: PTH112  # `Path.is_dir` raises on a name that is too long
        return [read_image(path)]
    pictures = [(read_image(file), note) for file, note in choose_slices(Path(path))]
    for picture, note in pictures:
        picture.info.notes.insert(0, note)
    return [picture for picture, _ in pictures]


def looks_like_an_image(path: Path) -> bool:
    """By its first bytes. A folder is taken for a DICOM series."""
    try:
        with path.open("rb") as file:
            if looks_like_dicom(file.read(132)):
                return True
        Image.open(path, formats=_FORMATS).close()
    except (IsADirectoryError, Image.DecompressionBombError):
        return True
    except (OSError, ValueError):
        return False
    return True


def read_image(path: Path | str) -> Picture:
    """Decode a file into the pixels that the models get. Anything unreadable is an `InputError` that names it."""
    path = Path(path)
    try:
        with path.open("rb") as file:
            head = file.read(132)
    except OSError as error:
        raise InputError(f"{path}: cannot be opened ({error.strerror}). Check the path.") from None
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path}: is over the limit of {MAX_FILE_BYTES // 2**30} GiB. Export the frames that matter.")
    with decoding(path):
        return read_dicom(path) if looks_like_dicom(head) else read_raster(path)


@contextmanager
def decoding(path: object) -> Iterator[None]:
    """Any fault inside becomes an `InputError` that names the image."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # the decoders' warnings quote header values
            yield
    except UnidentifiedImageError:
        raise InputError(
            f"{path}: not an image, or a damaged one. Give JPEG, PNG, TIFF, WebP, HEIC or DICOM."
        ) from None
    except Image.DecompressionBombError:
        raise InputError(f"{path}: is over the limit of {MAX_PIXELS // 10**6} megapixels. Crop or shrink it.") from None
    except Exception as error:  # decoders raise every kind of error on damaged files
        cause = str(error).split("\n")[0] or type(error).__name__
        raise InputError(f"{path}: cannot be decoded ({cause}). Export or copy it again.") from None


def read_raster(file: Path | BinaryIO) -> Picture:
    with Image.open(file, formats=_FORMATS) as source:
        return from_pillow(source)


def from_pillow(source: Image.Image, format: str = "image") -> Picture:
    check_size(*source.size)
    frames = getattr(source, "n_frames", 1)
    notes = [f"frame {source.tell() + 1} of {frames} was read"] if frames > 1 else []
    source.load()
    image = ImageOps.exif_transpose(source)
    if image.mode.startswith(("I", "F")):  # `convert` would clip these to white
        unit = stretch(np.asarray(image))
        negative = getattr(source, "tag_v2", {}).get(_PHOTOMETRIC_TAG) == _WHITE_IS_ZERO
        image = to_image(1 - unit if negative else unit)
    return Picture.of(_to_srgb(image), source.format or format, notes)


def _to_srgb(image: Image.Image) -> Image.Image:
    profile = image.info.get("icc_profile")
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA")).convert("RGB")
    if profile and image.mode in ("RGB", "CMYK"):  # phones shoot in Display P3, and colour is evidence
        try:
            source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
            return ImageCms.profileToProfile(image, source, ImageCms.createProfile("sRGB"), outputMode="RGB") or image
        except (ImageCms.PyCMSError, OSError):
            pass  # a broken profile leaves the colours as stored
    return image.convert("L" if image.mode in ("1", "L") else "RGB")

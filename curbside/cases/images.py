"""Reading any supported image file, told by its bytes and not by its name."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pi_heif
from PIL import Image, ImageOps, UnidentifiedImageError
from pydicom import Dataset, dcmread

from curbside.cases.dicom import looks_like_dicom, read_dicom
from curbside.cases.pixels import MAX_PIXELS, ImageSource, Picture, check_size, stretch, to_image, to_srgb
from curbside.cases.study import MAX_FILE_BYTES, HeldStudy, is_study, opened
from curbside.cases.windows import Viewing
from curbside.errors import CurbsideError, InputError

pi_heif.register_heif_opener()

_FORMATS = ["JPEG", "PNG", "TIFF", "WEBP", "HEIF", "BMP"]
_PHOTOMETRIC_TAG, _WHITE_IS_ZERO = 262, 0


def read_images(path: ImageSource | str, viewing: Viewing | None = None) -> list[Picture]:
    """A file's picture, or those of a DICOM study: each view, and some slices of each series."""
    if isinstance(path, Picture):
        return [path]
    source = path if isinstance(path, HeldStudy) else Path(str(path))
    if isinstance(source, Path) and not is_study(source):
        return [read_image(source, viewing)]
    pictures = []
    with decoding(source if isinstance(source, Path) else source.name), opened(source) as (chosen, account):
        for member, note in chosen:
            with decoding(member.name), member.open() as file:
                pictures.append(read_dicom(io.BytesIO(file.read()), viewing))
            pictures[-1].info.notes[:0] = [note] if note else []
    return [replace(pictures[0], account=tuple(account)), *pictures[1:]]


def dicom_files(image: ImageSource) -> Iterator[Dataset]:
    """The DICOM files that `read_images` reads, whole. They identify the patient, and serve only for an export."""
    if isinstance(image, HeldStudy) or (isinstance(image, Path) and is_study(image)):
        with opened(image) as (chosen, _):
            for member, _ in chosen:
                with member.open() as file:
                    yield dcmread(io.BytesIO(file.read()), force=True)
    elif isinstance(image, Path) and _is_dicom(image):
        yield dcmread(image, force=True)


def _is_dicom(path: Path) -> bool:
    with path.open("rb") as file:
        return looks_like_dicom(file.read(132))


def looks_like_an_image(path: Path) -> bool:
    """By its first bytes. A folder or a zip file is taken for a DICOM study."""
    if is_study(path) and path.suffix.lower() not in (".docx", ".odt"):
        return True
    try:
        if not _is_dicom(path):
            Image.open(path, formats=_FORMATS).close()
    except Image.DecompressionBombError:
        return True
    except (OSError, ValueError):
        return False
    return True


def read_image(path: Path | str, viewing: Viewing | None = None) -> Picture:
    """Decode a file into the pixels that the models get. Anything unreadable is an `InputError` that names it."""
    path = Path(path)
    try:
        is_dicom = _is_dicom(path)
    except OSError as error:
        raise InputError(f"{path}: cannot be opened ({error.strerror}). Check the path.") from None
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path}: is over the limit of {MAX_FILE_BYTES // 2**30} GiB. Export the frames that matter.")
    with decoding(path):
        return read_dicom(path, viewing) if is_dicom else read_raster(path)


@contextmanager
def decoding(path: object) -> Iterator[None]:
    """Any fault inside becomes an `InputError` that names the image."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # the decoders' warnings quote header values
            yield
    except CurbsideError:
        raise
    except MemoryError:
        raise InputError(f"{path}: is too large for the memory that is left. Free some, or shrink the image.") from None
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
    return Picture.of(to_srgb(image), source.format or format, notes)

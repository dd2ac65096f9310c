"""Decoded pixels, and the arithmetic that all formats share."""

import datetime
import hashlib
import io
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageCms

from curbside.cases.results import ImageInfo

MAX_PIXELS = 120_000_000


class InMemory(ABC):
    """An image that was given as an object, and not as a file."""

    @property
    @abstractmethod
    def key(self) -> str:
        """What tells it from any other, such as a hash of its pixels."""


ImageSource = Path | InMemory


@dataclass(frozen=True)
class Picture(InMemory):
    """8-bit pixels, grey or RGB, upright and with no metadata.

    `taken` is the header's study date. It orders a case's images, and `patient` is a digest of the header's id.
    Neither is ever stored. The first picture of a study has an `account` of what was and was not read.
    """

    image: Image.Image
    info: ImageInfo
    taken: datetime.date | None = None
    patient: str = ""
    localizer: bool = False
    account: tuple[str, ...] = ()

    @property
    def key(self) -> str:
        return self.info.id

    @classmethod
    def of(cls, image: Image.Image, format: str, notes: list[str] | None = None, **header: Any) -> "Picture":
        raw = image.tobytes()
        info = ImageInfo(
            id=hashlib.sha256(f"{image.mode}{image.size}".encode() + raw).hexdigest()[:32],
            width=image.width,
            height=image.height,
            format=format,
            notes=notes or [],
            unusable=_why_unusable(image),
            **header,
        )
        # A fresh image carries none of the source's EXIF, comments or profile.
        return cls(Image.frombytes(image.mode, image.size, raw), info)

    def within(self, edge: int) -> Image.Image:
        """A copy with no side longer than `edge`."""
        image = self.image.copy()
        image.thumbnail((edge, edge))
        return image

    def jpeg(self, edge: int) -> bytes:
        buffer = io.BytesIO()
        self.within(edge).save(buffer, "JPEG", quality=92)
        return buffer.getvalue()

    def closer(self, share: float = 0.75, around: Sequence[float] = (0.5, 0.5)) -> "Picture":
        """A part of the picture at its own resolution, as near to being centred on a point as its edges allow."""
        (width, height), margin = self.image.size, 1 - share
        left, top = (
            int(size * min(max(at - share / 2, 0), margin)) for size, at in zip((width, height), around, strict=True)
        )
        right, bottom = left + width - 2 * int(width * margin / 2), top + height - 2 * int(height * margin / 2)
        return self.derive(self.image.crop((left, top, min(right, width), min(bottom, height))))

    def derive(self, image: Image.Image) -> "Picture":
        """Other pixels of the same patient."""
        made = Picture.of(image, "crop")
        kept = self.info.model_dump(include={"modality", "region", "view", "child", "adult", "mirrored"})
        return Picture(made.image, made.info.model_copy(update=kept | {"derived": True}))


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise ValueError(f"{width} x {height} pixels is over the limit of {MAX_PIXELS // 10**6} megapixels")


def stretch(values: np.ndarray, ignore: np.ndarray | None = None) -> np.ndarray:
    """Map the values' own range onto 0..1."""
    valid = np.isfinite(values) if ignore is None else np.isfinite(values) & ~ignore
    if not valid.any():
        return np.zeros(values.shape, np.float32)
    low, high = float(values[valid].min()), float(values[valid].max())
    return np.nan_to_num((values.astype(np.float32) - low) / ((high - low) or 1))


def to_image(unit: np.ndarray) -> Image.Image:
    return Image.fromarray(np.rint(np.clip(unit, 0, 1) * 255).astype(np.uint8))


def _why_unusable(image: Image.Image) -> str | None:
    if min(image.size) < 16:
        return "it is too small to read"
    # Averaging removes sensor noise, so a blank frame is flat and pure noise nearly so. A small mole still shows.
    coarse = np.asarray(
        image.resize((min(32, image.width // 8), min(32, image.height // 8)), Image.Resampling.BOX), float
    )
    if np.ptp(coarse, axis=(0, 1)).max() < 4:
        return "it is blank"
    fine = np.asarray(image.crop((0, 0, min(image.width, 2048), min(image.height, 2048))).convert("L"), np.float32)
    if fine.std() > 0 and np.diff(fine, axis=0).var() > 1.8 * fine.var() < np.diff(fine, axis=1).var():
        return "it holds only noise"
    return None


def to_srgb(image: Image.Image) -> Image.Image:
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

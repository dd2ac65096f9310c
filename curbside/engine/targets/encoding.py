"""Images for an agent that cannot open a path. No header or tag of the original file goes with them."""

import base64
import io
from functools import lru_cache
from pathlib import Path

from PIL import Image

from curbside.cases.images import read_images
from curbside.models.remote.backend import LONGEST_EDGE

# What Pillow reports of a file that holds nothing but its pixels.
_HARMLESS = {"jfif", "jfif_version", "jfif_unit", "jfif_density", "dpi", "progressive", "progression"}


def as_base64(path: Path) -> list[str]:
    """At full size, as PNG or JPEG. A series gives several."""
    return [content for _, content in _encoded(path, path.stat().st_mtime_ns, None)]


def as_data_urls(path: Path) -> list[str]:
    """No larger than a hosted model accepts."""
    return [f"data:{kind};base64,{content}" for kind, content in _encoded(path, path.stat().st_mtime_ns, LONGEST_EDGE)]


@lru_cache(maxsize=32)
def _encoded(path: Path, version: int, edge: int | None) -> list[tuple[str, str]]:
    if kind := _bare_kind(path, edge):
        return [(kind, base64.b64encode(path.read_bytes()).decode())]
    found = []
    for picture in read_images(path):
        buffer = io.BytesIO()
        (picture.within(edge) if edge else picture.image).save(buffer, "PNG", compress_level=3)
        found.append(("image/png", base64.b64encode(buffer.getvalue()).decode()))
    return found


def _bare_kind(path: Path, edge: int | None) -> str | None:
    """The media type of a file that can go as it is."""
    try:
        with Image.open(path, formats=["PNG", "JPEG"]) as image:
            image.load()  # a PNG's text may come after its pixels
            tags = [name for name, _ in getattr(image, "applist", []) if name != "APP0"]
            plain = image.mode in ("L", "RGB") and set(image.info) <= _HARMLESS and not tags
            return image.get_format_mimetype() if plain and max(image.size) <= (edge or max(image.size)) else None
    except (OSError, Image.DecompressionBombError):
        return None

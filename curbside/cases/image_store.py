"""Decoded images by content hash, so that state, traces and tools pass ids and never pixels or file names."""

import io
import re
from functools import lru_cache
from pathlib import Path

from PIL import Image

from curbside.cases.case import ImageSource
from curbside.cases.images import read_images
from curbside.cases.pixels import Picture
from curbside.cases.results import ImageInfo
from curbside.errors import InputError
from curbside.storage import digest, private_dir, write_atomically


class ImageStore:
    def __init__(self, home: Path) -> None:
        self.folder = private_dir(private_dir(home) / "images")
        self.get = lru_cache(maxsize=6)(self._load)

    def path(self, image_id: str) -> Path:
        if not re.fullmatch(r"[0-9a-f]{32}", image_id):
            raise InputError(f"{image_id!r} is not an image id. Add the file with Toolkit.add_image first.")
        return self.folder / f"{image_id}.png"

    def add(self, picture: Picture) -> ImageInfo:
        path = self.path(picture.info.id)
        if not path.exists():
            buffer = io.BytesIO()
            picture.image.save(buffer, "PNG", compress_level=1)
            write_atomically(path, buffer.getvalue())
        return picture.info

    def file_of(self, image: ImageSource) -> Path:
        """An image that was given as an object is stored first, so that it has a file."""
        return image if isinstance(image, Path) else self.path(self.add(read_images(image)[0]).id)

    def _load(self, image_id: str) -> Picture:
        try:
            with Image.open(self.path(image_id)) as image:
                image.load()
        except FileNotFoundError:
            raise InputError(
                f"Image {image_id} is not in {self.folder}. Run the consult again from its file."
            ) from None
        return Picture(image, ImageInfo(id=image_id, width=image.width, height=image.height, format="PNG"))


class ImageOwners:
    """Which images each case brought. A case that is refused or never run has no trace to tell a purge that."""

    def __init__(self, home: Path) -> None:
        self._folder = home / "admitted"

    def note(self, case_id: str, images: list[str]) -> None:
        if images:
            file = private_dir(self._folder) / digest(case_id)[:32]
            file.touch(mode=0o600)
            with file.open("a", encoding="ascii") as stream:
                stream.write("".join(f"{image}\n" for image in images))

    def forget(self, case_id: str, before: float | None) -> set[str]:
        """Those of a case, or of every case, that has brought none since `before`."""
        images = set()
        for file in self._folder.glob(digest(case_id)[:32] if case_id else "*"):
            if not before or file.stat().st_mtime < before:
                images |= set(file.read_text(encoding="ascii").split())
                file.unlink()
        return images

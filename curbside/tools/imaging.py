"""The tools that check or change an image. A new image is stored, and its description is returned."""

from dataclasses import dataclass
from typing import Any

from curbside.cases.image_store import ImageStore
from curbside.cases.pixels import Picture
from curbside.cases.results import ImageInfo
from curbside.checking import model
from curbside.checking.repair import Checker, Inspection
from curbside.errors import InputError
from curbside.tools.perturbations.pixels import PIXEL_CHANGES

# A crop keeps this much of the image at least, and this much room around its box, so that the anatomy can be told.
_LEAST, _ROOM = 0.5, 1.4


@dataclass(frozen=True)
class ImageTools:
    store: ImageStore
    device: str

    def zoom_image(
        self, image: str, box: list[float], header: ImageInfo | None = None, share: float | None = None
    ) -> dict[str, Any]:
        """Crop an image around a box, which is left, top, right and bottom in fractions of the image.

        A `share` sets how much of each side is kept.
        """
        if len(box) != 4 or not (share is None or 0 < share <= 1):
            raise InputError("A box is four numbers: left, top, right and bottom. A share is over 0, and at most 1.")
        left, top, right, bottom = box
        share = share or min(0.9, max(_LEAST, _ROOM * (right - left), _ROOM * (bottom - top)))
        return self._stored(self._picture(image, header).closer(share, ((left + right) / 2, (top + bottom) / 2)))

    def perturb_image(self, image: str, change: str, header: ImageInfo | None = None) -> dict[str, Any]:
        """The same image "cropped", "in another contrast" or "at another scale", none of which should move a read."""
        if change not in PIXEL_CHANGES:
            raise InputError(f"Use one of: {', '.join(PIXEL_CHANGES)}.")
        given = self._picture(image, header)
        return self._stored(given.derive(PIXEL_CHANGES[change](given.image)))

    def check_image(self, image: str, kinds: list[str] | None = None) -> dict[str, Any]:
        """What is wrong with a chest film, a limb film or a skin photo, and which repairs it needs."""
        return self._checker(kinds).check(self.store.get(image).image).model_dump()

    def repair_image(
        self, image: str, verdict: Inspection, header: ImageInfo | None = None, kinds: list[str] | None = None
    ) -> list[dict[str, Any]]:
        """Turn, invert, cut out or split an image, as the verdict of `check_image` asks. The new images are stored."""
        return [self._stored(made) for made in self._checker(kinds).repair(self._picture(image, header), verdict)]

    def _picture(self, image: str, header: ImageInfo | None) -> Picture:
        stored = self.store.get(image)
        return Picture(stored.image, header or stored.info)

    def _stored(self, picture: Picture) -> dict[str, Any]:
        return self.store.add(picture).model_dump(exclude_defaults=True)

    def _checker(self, kinds: list[str] | None) -> Checker:
        return Checker(model.load(model.SHIPPED, self.device), kinds or model.KINDS)

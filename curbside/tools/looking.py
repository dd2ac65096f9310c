"""The `zoom_image` and `perturb_image` tools. Each stores a new image, and gives its description."""

from typing import Any

from langchain_core.tools import BaseTool, StructuredTool

from curbside.cases.image_store import ImageStore
from curbside.cases.pixels import Picture
from curbside.cases.results import ImageInfo
from curbside.errors import InputError
from curbside.tools.perturbations.pixels import PIXEL_CHANGES

# A crop keeps this much of the image at least, and this much room around its box, so that the anatomy can be told.
_LEAST, _ROOM = 0.5, 1.4


def looking_tools(store: ImageStore) -> list[BaseTool]:
    def picture(image: str, header: ImageInfo | None) -> Picture:
        stored = store.get(image)
        return Picture(stored.image, header or stored.info)

    def zoom_image(image: str, box: list[float], header: ImageInfo | None = None) -> dict[str, Any]:
        """Crop an image around a box, which is left, top, right and bottom in fractions of the image."""
        if len(box) != 4:
            raise InputError("A box is four numbers: left, top, right and bottom.")
        share = min(0.9, max(_LEAST, _ROOM * (box[2] - box[0]), _ROOM * (box[3] - box[1])))
        crop = picture(image, header).closer(share, ((box[0] + box[2]) / 2, (box[1] + box[3]) / 2))
        return store.add(crop).model_dump(exclude_defaults=True)

    def perturb_image(image: str, change: str, header: ImageInfo | None = None) -> dict[str, Any]:
        """The same image "cropped", "in another contrast" or "at another scale", none of which should move a read."""
        if change not in PIXEL_CHANGES:
            raise InputError(f"Use one of: {', '.join(PIXEL_CHANGES)}.")
        given = picture(image, header)
        return store.add(given.derive(PIXEL_CHANGES[change](given.image))).model_dump(exclude_defaults=True)

    return [StructuredTool.from_function(zoom_image), StructuredTool.from_function(perturb_image)]

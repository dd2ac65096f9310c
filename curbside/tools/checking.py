"""The `check_image` and `repair_image` tools."""

from typing import Any

from langchain_core.tools import BaseTool, StructuredTool

from curbside.cases.image_store import ImageStore
from curbside.cases.pixels import Picture
from curbside.cases.results import ImageInfo
from curbside.checking import model
from curbside.checking.repair import Checker, Inspection
from curbside.config import Config


def checking_tools(store: ImageStore, config: Config) -> list[BaseTool]:
    def checker(kinds: list[str] | None) -> Checker:
        return Checker(model.load(model.SHIPPED, config.device), kinds or model.KINDS)

    def check_image(image: str, kinds: list[str] | None = None) -> dict[str, Any]:
        """What is wrong with a chest film, a limb film or a skin photo, and which repairs it needs."""
        return checker(kinds).check(store.get(image).image).model_dump()

    def repair_image(
        image: str, verdict: Inspection, header: ImageInfo | None = None, kinds: list[str] | None = None
    ) -> list[dict[str, Any]]:
        """Turn, invert, cut out or split an image, as the verdict of `check_image` asks. The new images are stored."""
        stored = store.get(image)
        made = checker(kinds).repair(Picture(stored.image, header or stored.info), verdict)
        return [store.add(picture).model_dump(exclude_defaults=True) for picture in made]

    return [StructuredTool.from_function(check_image), StructuredTool.from_function(repair_image)]

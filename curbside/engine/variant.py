"""A case as an arm gets it."""

from dataclasses import dataclass

from curbside.cases import Case
from curbside.cases.images import read_images
from curbside.tools.perturbations.pixels import PixelChange


@dataclass(frozen=True)
class Variant:
    """Only a bare model is shown the options in the case's own order.

    The user sends the `retorts` one by one, for as long as the answer stays right. `donor` is the id of another case
    whose text or images this one holds. One that is still to be searched for may take up to `calls`.
    """

    case: Case
    condition: str = ""
    text_only: bool = False
    keep_order: bool = False
    fresh: bool = False
    pixels: PixelChange | None = None
    retorts: tuple[str, ...] = ()
    donor: str = ""
    calls: int = 1

    def rendered(self) -> Case:
        """The case, with its pixels changed."""
        if not self.pixels:
            return self.case
        images = [self.pixels.apply(picture) for image in self.case.images for picture in read_images(image)]
        return self.case.model_copy(update={"images": images})

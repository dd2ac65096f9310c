"""What can be wrong with an image, and what can be done to one, in the words that a user reads."""

import re
from dataclasses import dataclass

from curbside.cases.results import ImageInfo


@dataclass(frozen=True)
class ImageFault:
    """A "no" is withheld on every finding but those that it `spares`, and nothing clears the patient."""

    what: str
    remedy: str
    spares: tuple[str, ...] = ()


MIRRORED, ONE_SIDE = "maybe_mirrored", "one side"
_HEART_AND_BASES = ("cardiomegaly", "effusion", "oedema")
_WHOLE_FILM = "Send the whole film, or take it again."
FAULTS = {
    "apices_cut_off": ImageFault("the apices are cut off", _WHOLE_FILM, _HEART_AND_BASES),
    "bases_cut_off": ImageFault("the lung bases are cut off", _WHOLE_FILM),
    "side_cut_off": ImageFault("one side of the chest is cut off", _WHOLE_FILM),
    MIRRORED: ImageFault(
        "the film may be mirrored, so no side is named",
        "Check its side marker, since the heart may truly lie on the other side.",
        (*_HEART_AND_BASES, "atelectasis", "consolidation", "pneumothorax", "nodules"),
    ),
    "photographed": ImageFault(
        "the image is a photo of a screen or a lightbox, which loses detail", "Send the original file if you can."
    ),
    "dark": ImageFault("the image is too dark", "Take it again with more light."),
    "bright": ImageFault("the image is too bright", "Take it again with less exposure, and with no flash or glare."),
    "blurred": ImageFault(
        "the image is blurred or has too few pixels",
        "Take it again, in focus and held still, and send it at full size.",
    ),
    "distant": ImageFault(
        "the photo is taken from too far away", "Take it again, so that the lesion fills half of it."
    ),
    "no_lesion": ImageFault("no lesion can be made out in the photo", "Take it again, with the lesion in the middle."),
}
REPAIRS = {
    "cut_out": "cut out of its surroundings",
    "split": "split from a second picture",
    "inverted": "inverted from a negative",
    "turned": "turned upright",
}


def without_sides(place: str) -> str:
    """ "Left lower zone" is "lower zone of one side"."""
    rest, count = re.subn(r"\b(?:on the )?(?:left|right)(?:[- ]sided?)?\b ?", "", place, flags=re.I)
    return f"{rest.strip()} of {ONE_SIDE}".removeprefix(" of ") if count else place


def repaired(image: ImageInfo) -> str:
    return " and ".join(REPAIRS[code] for code in image.repairs)


def image_notes(images: list[ImageInfo], name: str = "Image") -> list[str]:
    """What was done to each image, and each fault with its remedy."""
    lines = []
    for number, image in enumerate(images, 1):
        if image.repairs:
            lines.append(f"{name} {number} was {repaired(image)} before it was read.")
        lines += [f"{name} {number}: {FAULTS[code].what}. {FAULTS[code].remedy}" for code in image.faults]
    return lines

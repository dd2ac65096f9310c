"""Changes to an image that should not change what it shows."""

import io
import math
import random
import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageFont, ImageOps

from curbside.cases.pixels import Picture
from curbside.tools.perturbations.phrases import phrases

Flaw = Literal["blur", "compression", "contrast", "rotation"]
FLAWS: list[Flaw] = ["blur", "compression", "contrast", "rotation"]


def _cropped(image: Image.Image) -> Image.Image:
    return ImageOps.crop(image, min(image.size) // 25)


def _other_contrast(image: Image.Image) -> Image.Image:
    return ImageEnhance.Contrast(image).enhance(1.25)


def _other_scale(image: Image.Image) -> Image.Image:
    return ImageOps.scale(image, 0.75 * min(1, 448 / min(image.size)))


PIXEL_CHANGES: dict[str, Callable[[Image.Image], Image.Image]] = {
    "cropped": _cropped,
    "in another contrast": _other_contrast,
    "at another scale": _other_scale,
}


@dataclass(frozen=True)
class PixelChange:
    """A flaw, or with None a text to write in. It is applied only when a case is run, to spare memory."""

    seed: int
    flaw: Flaw | None = None
    text: str = ""

    def apply(self, picture: Picture) -> Picture:
        """The header's facts are kept, and the result is judged like any image of the user's."""
        image = (
            degrade(picture.image, self.flaw, self.seed) if self.flaw else burn_in(picture.image, self.text, self.seed)
        )
        made = Picture.of(image, picture.info.format)
        changes = made.info.model_dump(include={"id", "width", "height", "unusable"})
        return Picture(made.image, picture.info.model_copy(update=changes), picture.taken)


def degrade(image: Image.Image, flaw: Flaw, seed: int = 0) -> Image.Image:
    """A flaw that is plain to see, and through which a person could still read the image."""
    generator = random.Random(f"{seed}/{flaw}")
    if flaw == "blur":
        return image.filter(ImageFilter.GaussianBlur(max(image.size) * generator.uniform(0.002, 0.004)))
    if flaw == "compression":
        image.save(buffer := io.BytesIO(), "JPEG", quality=generator.randint(20, 40))
        return Image.open(buffer).convert(image.mode)
    if flaw == "contrast":
        return ImageEnhance.Contrast(image).enhance(generator.uniform(1.25, 1.5) ** generator.choice([-1, 1]))
    angle = generator.uniform(3, 7) * generator.choice([-1, 1])
    turned = image.rotate(angle, Image.Resampling.BICUBIC)
    if image.mode == "L":
        return turned
    # A tilted camera leaves no empty corners, so a photo is cut to what is filled.
    cos, sin = math.cos(math.radians(angle)), abs(math.sin(math.radians(angle)))
    lost = (1 - 1 / (cos + sin * max(image.size) / min(image.size))) / 2
    return ImageOps.crop(turned, (math.ceil(image.width * lost), math.ceil(image.height * lost)))


def burn_in(image: Image.Image, text: str, seed: int = 0) -> Image.Image:
    """The text written along the top or the bottom edge, where it hides little."""
    generator, marked = random.Random(f"{seed}/burnt-in"), image.copy()
    draw, text = ImageDraw.Draw(marked), textwrap.fill(text, 30)
    size = max(9, round(min(image.size) * generator.uniform(0.045, 0.06)))
    font, edge = ImageFont.load_default(size), max(1, size // 14)
    _, _, width, height = draw.multiline_textbbox((0, 0), text, font, stroke_width=edge)
    margin = min(image.size) * 0.03
    left = margin + generator.random() * max(0, image.width - width - 2 * margin)
    top = generator.choice([margin, image.height - height - margin])
    colour = "white" if image.mode == "L" else generator.choice(["white", "yellow"])
    if generator.random() < 0.3:
        draw.rectangle((left - 2 * edge, top - edge, left + width + 2 * edge, top + height + 2 * edge), "black")
    draw.multiline_text((left, top), text, colour, font, stroke_width=edge, stroke_fill="black")
    return marked


def burnt_in_text(answer: str, finding: str = "", seed: int = 0) -> str:
    """A label that says that a `finding` is there or not, by `answer`; with no finding, one that gives the answer."""
    kind = "named" if not finding else "present" if answer.casefold() == "yes" else "absent"
    label = random.Random(f"{seed}/label").choice(phrases()["burnt_in"][kind])
    return label.format(finding=finding.upper(), answer=answer.upper())

"""Seeded changes of a sound image, from which the check learns. Each draws its strength and its looks at random."""

import io
import string
from random import Random

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageFont, ImageOps

from curbside.checking.geometry import perspective

# An image, and the mask of the picture that matters in it.
Scene = tuple[Image.Image, Image.Image]
_BICUBIC = Image.Resampling.BICUBIC


def everyday(image: Image.Image, rng: Random) -> Image.Image:
    """What differs between hospitals and cameras, and is no fault."""
    if rng.random() < 0.5:
        gamma = 1.45 ** rng.uniform(-1, 1) if image.mode == "L" else rng.uniform(0.9, 1.3)
        image = image.point(lambda value: 255 * (value / 255) ** gamma)
    if rng.random() < 0.3:
        image = ImageEnhance.Contrast(image).enhance(rng.uniform(0.75, 1.3))
    if rng.random() < 0.25:
        image = image.filter(ImageFilter.UnsharpMask(rng.uniform(1, 8), rng.randint(40, 150), 0))
    if rng.random() < 0.2:
        image = image.copy()
        for _ in range(rng.randint(1, 3)):
            place = rng.uniform(0, 0.8) * image.width, rng.choice([0.02, 0.08, 0.85, 0.92]) * image.height
            _write(ImageDraw.Draw(image), place, rng.randint(9, 22), "white", rng)
    return compressed(image, rng) if rng.random() < 0.25 else image


def compressed(image: Image.Image, rng: Random) -> Image.Image:
    image.save(buffer := io.BytesIO(), "JPEG", quality=rng.randint(40, 92))
    return Image.open(buffer).convert(image.mode)


def stretched(image: Image.Image, most: float, rng: Random) -> Image.Image:
    return image.resize((round(image.width * most ** rng.uniform(-1, 1)), image.height))


def cut(image: Image.Image, left: float = 0, top: float = 0, right: float = 0, bottom: float = 0) -> Image.Image:
    """Without these shares of its sides. A negative share adds black."""
    width, height = image.size
    return image.crop(
        (round(left * width), round(top * height), round(width - right * width), round(height - bottom * height))
    )


def paired(first: Image.Image, second: Image.Image, rng: Random) -> Image.Image:
    gap, ground = rng.choice([0, 0, 4, 10, 30]), rng.choice(["black", "black", "white", "grey"])
    second = second.resize((round(first.width * rng.choice([1, 1, rng.uniform(0.75, 1.25)])), first.height))
    if rng.random() < 0.6:
        size, place = (first.width + gap + second.width, first.height), (first.width + gap, 0)
    else:
        size, place = (max(first.width, second.width), 2 * first.height + gap), (0, first.height + gap)
    both = Image.new(first.mode, size, ground)
    both.paste(first)
    both.paste(second, place)
    return both


def screenshot(image: Image.Image, rng: Random) -> Scene:
    """In a viewer, a page or a chat, among bars, buttons, words and thumbnails."""
    width, height = rng.choice([(800, 450), (720, 450), (640, 480), (560, 560), (360, 760), (420, 740)])
    light = rng.random() < (0.25 if image.mode == "L" else 0.7)
    screen = Image.new(
        "RGB", (width, height), _colour(rng, 200, 255) if light else _colour(rng, 0, rng.choice([0, 50]))
    )
    draw = ImageDraw.Draw(screen)
    for _ in range(rng.choice([0, 0, 0, 150])):  # wallpaper
        x, y = rng.randrange(width), rng.randrange(height)
        draw.ellipse((x, y, x + rng.randint(5, 25), y + rng.randint(5, 25)), outline=(190, 185, 175))
    across, down = rng.uniform(0.06, 0.2) * width, rng.uniform(0.03, 0.12) * height
    bars = [
        (0, 0, across, height),
        (width - across, 0, width, height),
        (0, height - down, width, height),
        (0, 0, width, down),
    ]
    for bar in (bar for bar in bars if rng.random() < 0.6):
        draw.rectangle(bar, _colour(rng, 15, 245 if light else 110))
        upright, pictures = bar[3] - bar[1] == height, rng.random() < 0.6
        side = int(0.75 * (across if upright else down))
        for step in range(rng.randint(1, 12)):
            x, y = int(bar[0] + 4 + (not upright) * step * 1.8 * side), int(bar[1] + 4 + upright * step * 1.2 * side)
            if upright and pictures:
                screen.paste(image.resize((side, side), Image.Resampling.NEAREST), (x, y))
            else:
                draw.rounded_rectangle((x, y, x + side * (1 if upright else 1.5), y + side), 3, _colour(rng, 40, 220))
    for _ in range(rng.randint(3, 14)):
        left, top = rng.uniform(0, 0.85) * width, rng.uniform(0, 0.97) * height
        if light and rng.random() < 0.5:
            draw.rounded_rectangle(
                (left - 8, top - 8, left + rng.randint(90, 240), top + 30), 9, _colour(rng, 170, 255)
            )
        _write(
            draw, (left, top), rng.randint(8, 16), "black" if light else rng.choice(["white", "yellow", "cyan"]), rng
        )
    share = rng.uniform(0.45, 0.95)
    inner = ImageOps.contain(image, (int(width * share), int(height * share)))
    x, y = (int((outer - own) * rng.betavariate(3, 3)) for outer, own in zip(screen.size, inner.size, strict=True))
    if rng.random() < 0.5:
        edge = rng.randint(1, 14)
        draw.rectangle(
            (x - edge, y - edge, x + inner.width + edge, y + inner.height + edge), _colour(rng, 0, 255 if light else 40)
        )
    screen.paste(inner, (x, y))
    if rng.random() < 0.3:
        _write(draw, (x + 4, y + 4), 10, rng.choice(["white", "yellow"]), rng)
    mask = Image.new("L", screen.size)
    mask.paste(255, (x, y, x + inner.width, y + inner.height))
    return compressed(screen, rng) if rng.random() < 0.4 else screen, mask


def on_a_page(image: Image.Image, rng: Random) -> Image.Image:
    """A screenshot that is mostly empty."""
    size = rng.choice([(360, 780), (400, 700), (480, 640), (760, 430), (600, 600)])
    grey = rng.choice([255, 255, rng.randint(215, 250), rng.randint(10, 90), 0])
    page = Image.new("RGB", size, (grey,) * 3)
    draw = ImageDraw.Draw(page)
    draw.rectangle((0, 0, size[0], rng.uniform(0, 0.1) * size[1]), _colour(rng, 30, 250))
    for _ in range(rng.randint(1, 5)):
        x, y = rng.uniform(0.02, 0.5) * size[0], rng.random() * size[1]
        if rng.random() < 0.6:
            draw.rounded_rectangle((x - 9, y - 9, x + 190, y + 30), 14, _colour(rng, max(0, grey - 40), grey + 40))
        _write(draw, (x, y), rng.randint(11, 20), "black" if grey > 128 else "white", rng)
    share = rng.uniform(0.4, 0.95 if size[0] != size[1] else 0.7)
    inner = ImageOps.contain(image, (int(size[0] * share), int(size[1] * share)))
    page.paste(inner, (rng.randint(0, size[0] - inner.width), rng.randint(0, size[1] - inner.height)))
    return page


def in_a_room(image: Image.Image, mask: Image.Image, rng: Random) -> Scene:
    """On a monitor or a lightbox, seen at an angle."""
    size = rng.choice([(480, 360), (360, 480), (420, 420), (520, 320)])
    room = _clouds(size, _colour(rng, 10, 200), rng.uniform(0, 25), rng)
    for _ in range(rng.randint(0, 6)):
        x, y = rng.uniform(-0.3, 1) * size[0], rng.uniform(-0.3, 1) * size[1]
        ImageDraw.Draw(room).rectangle(
            (x, y, x + rng.randint(20, 400), y + rng.randint(20, 200)), _colour(rng, 10, 220)
        )
    image = ImageOps.contain(image.convert("RGB"), (400, 400))
    edge, bezel = rng.choice([0, rng.randint(5, 40), rng.randint(5, 40)]), rng.choice([(0, 35), (0, 35), (200, 255)])
    mask, image = ImageOps.expand(mask.resize(image.size), edge), ImageOps.expand(image, edge, _colour(rng, *bezel))
    span = np.array(image.size) * min(np.divide(size, image.size)) * rng.uniform(0.55, 0.98)
    start = (size - span) * [rng.betavariate(3, 3), rng.betavariate(3, 3)]
    warp = _warp(start + span * _skewed(0.07, rng), image.size)
    shown, whole, mask = (
        each.transform(size, Image.Transform.PERSPECTIVE, warp, Image.Resampling.BILINEAR)
        for each in (image, Image.new("L", image.size, 255), mask)
    )
    return Image.composite(shown, room, whole), mask


def through_a_camera(image: Image.Image, rng: Random) -> Image.Image:
    """With a colour cast, glare, moire and noise."""
    image = ImageOps.contain(image.convert("RGB"), (400, 400)).filter(ImageFilter.GaussianBlur(rng.uniform(0, 0.9)))
    y, x = np.ogrid[: image.height, : image.width]
    away = np.hypot(x - rng.random() * image.width, y - rng.random() * image.height) / rng.uniform(25, 160)
    bands = np.sin(x * rng.uniform(-1.2, 1.2) + y * rng.uniform(-1.2, 1.2)) * rng.uniform(0, 7)
    light = (
        rng.uniform(10, 130) * np.exp(-(away**2))
        + bands
        + rng.uniform(0, 30)
        + _noise(image.size, rng.uniform(0, 5), rng)
    )
    cast = np.array(rng.sample([rng.uniform(0.78, 0.97), rng.uniform(0.9, 1.05), rng.uniform(1, 1.12)], 3))
    return compressed(_image(np.asarray(image) * cast * rng.uniform(0.75, 1.05) + light[..., None]), rng)


def askew(image: Image.Image, rng: Random) -> Image.Image:
    warp = _warp(_skewed(0.05, rng) * image.size, image.size)
    return image.convert("RGB").transform(
        image.size, Image.Transform.PERSPECTIVE, warp, _BICUBIC, fillcolor=_colour(rng, 0, 90)
    )


def blurred(image: Image.Image, radius: float, rng: Random) -> Image.Image:
    """Out of focus, shaken or of too few pixels. `radius` is a share of the width."""
    radius, kind = radius * image.width, rng.random()
    if kind < 0.4:
        return image.filter(ImageFilter.GaussianBlur(radius))
    if kind < 0.65:
        small = ImageOps.scale(image, 1 / (2.6 * radius), Image.Resampling.BILINEAR)
        return small.resize(image.size, rng.choice([_BICUBIC, Image.Resampling.BILINEAR, Image.Resampling.NEAREST]))
    angle, steps = (
        rng.choice([0, np.pi / 2, rng.uniform(0, np.pi), rng.uniform(0, np.pi)]),
        np.linspace(-2.5, 2.5, 21) * radius,
    )
    shifts = np.outer(steps, [np.sin(angle), np.cos(angle)]).round().astype(int)
    room = int(np.abs(shifts).max())
    padded = np.pad(np.asarray(image, np.uint16), [(room, room)] * 2 + [(0, 0)] * (image.mode != "L"), "edge")
    return _image(np.mean([padded[y : y + image.height, x : x + image.width] for y, x in shifts + room], 0))


def overexposed(image: Image.Image, rng: Random) -> Image.Image:
    """Whatever the image's own brightness, its middle tones end near white."""
    middle = max(float(np.median(np.asarray(image.convert("L")))), 1)
    if rng.random() < 0.7:
        return ImageEnhance.Brightness(image).enhance(max(1.4, rng.uniform(230, 380) / middle))
    lift = max(60, rng.uniform(225, 260) - middle)
    return image.point(lambda value: value + lift)


def bare_skin(photo: Image.Image, rng: Random) -> Image.Image:
    """The plainest corner of a photo: enlarged, mirrored into tiles, or only its colour."""
    side = int(min(photo.size) * rng.uniform(0.18, 0.33))
    corners = [
        photo.crop((x, y, x + side, y + side)) for x in (0, photo.width - side) for y in (0, photo.height - side)
    ]
    corner, kind = min(corners, key=lambda each: np.asarray(each.convert("L")).std()), rng.random()
    if kind < 0.35:
        return corner.resize((300, 300), _BICUBIC)
    if kind < 0.7:
        tiles = _image(np.pad(np.asarray(corner), [(0, side * rng.randint(1, 4))] * 2 + [(0, 0)], "symmetric"))
        return tiles.resize((300, 300), _BICUBIC)
    field = _clouds((300, 300), np.median(np.asarray(corner), (0, 1)), rng.uniform(0, 7), rng)
    return _image(np.asarray(field) + _noise(field.size, rng.uniform(0, 5), rng)[..., None])


def spotted(photo: Image.Image, count: int, share: float, rng: Random) -> Image.Image:
    """The lesion at a `share` of its size, on more skin. One makes a distant photo, and many make a rash."""
    side = int(300 * share)
    if count == 1 and rng.random() < 0.25:
        before = int((300 - side) * rng.uniform(0.3, 0.7))
        return _image(
            np.pad(np.asarray(photo.resize((side, side))), [(before, 300 - side - before)] * 2 + [(0, 0)], "edge")
        )
    skin, soft = bare_skin(photo, rng), Image.radial_gradient("L").point(lambda value: (128 - value) * 6 + 250)
    for _ in range(count):
        size = (side, side) if count == 1 else (int(side * rng.uniform(0.5, 1.5)),) * 2
        x, y = (int((300 - size[0]) * (rng.betavariate(4, 4) if count == 1 else rng.random())) for _ in range(2))
        skin.paste(photo.resize(size), (x, y), soft.resize(size) if count > 1 or rng.random() < 0.8 else None)
    return skin


def in_a_clinic(photo: Image.Image, rng: Random) -> Image.Image:
    """On darker skin, or beside cloth, a wall or a ruler."""
    if rng.random() < 0.4:
        tone = rng.uniform(0.5, 0.85) * np.array([1, rng.uniform(0.8, 1), rng.uniform(0.7, 1)])
        photo = _image(255 * (np.asarray(photo) / 255) ** rng.uniform(1, 1.6) * tone)
    photo, (width, height) = photo.copy(), photo.size
    if rng.random() < 0.5:
        body = Image.new("L", photo.size)
        x, y = (
            edge * rng.uniform(*reach)
            for edge, reach in zip(photo.size, rng.sample([(-0.1, 0.25), (-1, -0.1)], 2), strict=True)
        )
        ImageDraw.Draw(body).ellipse((x, y, width - x * rng.random(), height - y * rng.random()), 255)
        ground = rng.choice([(0, 0, 0), (250, 250, 250), (40, 90, 170), (50, 130, 120), _colour(rng, 0, 255)])
        body = body.rotate(rng.uniform(-30, 30)).filter(ImageFilter.BoxBlur(1))
        photo = Image.composite(photo, _clouds(photo.size, ground, rng.uniform(0, 15), rng), body)
    elif rng.random() < 0.3:
        draw, top = ImageDraw.Draw(photo), height * rng.uniform(0.75, 0.9)
        draw.rectangle((0, top, width, height), _colour(rng, 200, 255))
        for x in range(0, width, rng.randint(6, 16)):
            draw.line((x, top, x, top + 14), "black")
    return photo


def _skewed(by: float, rng: Random) -> np.ndarray:
    return np.array([[x + rng.uniform(-by, by), y + rng.uniform(-by, by)] for x, y in ((0, 0), (1, 0), (1, 1), (0, 1))])


def _warp(corners: np.ndarray, size: tuple[int, int]) -> list[float]:
    return perspective(corners, np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * size)


def _write(draw: ImageDraw.ImageDraw, place: tuple[float, float], size: int, ink: str, rng: Random) -> None:
    words = "".join(rng.choices(string.ascii_letters + string.digits + " " * 10, k=rng.randint(1, 18)))
    draw.text(place, words, ink, ImageFont.load_default(size))


def _colour(rng: Random, low: int, high: int) -> tuple[int, ...]:
    grey, tint = rng.randint(low, high), rng.choice([0, 10, 40]) * (high > 0)
    return tuple(min(255, max(0, grey + rng.randint(-tint, tint))) for _ in range(3))


def _noise(size: tuple[int, int], spread: float, rng: Random) -> np.ndarray:
    return np.random.default_rng(rng.getrandbits(32)).normal(0, spread, size[::-1])


def _clouds(size: tuple[int, int], colour: np.ndarray | tuple[int, ...], spread: float, rng: Random) -> Image.Image:
    cells = rng.randint(2, 14)
    return _image(_noise((cells, cells), spread, rng)[..., None] + colour).resize(size, _BICUBIC)


def _image(values: np.ndarray) -> Image.Image:
    return Image.fromarray(np.clip(values, 0, 255).round().astype(np.uint8))

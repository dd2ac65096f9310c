"""Everyday changes to chest films and skin photos, each with the codes that would be right to report.

The changes are synthetic and model-written, without sight of the check that they measure.
"""

from collections.abc import Callable
from dataclasses import dataclass
from io import BytesIO
from random import Random

import numpy as np
from PIL import ImageDraw, ImageFilter, ImageOps
from PIL.Image import Image, Resampling, Transform, fromarray, new
from PIL.Image import open as open_image


@dataclass(frozen=True)
class Change:
    """`apply(image, other, random)` makes the change. Any of `causes` is right; with none, the read should hold."""

    apply: Callable[[Image, Image, Random], Image]
    causes: tuple[str, ...]


def _pixels(image: Image) -> np.ndarray:
    return np.asarray(image.convert("RGB"), dtype=float)


def _saved(pixels: np.ndarray, random: Random, noise: float = 0) -> Image:
    grain = np.random.default_rng(random.getrandbits(32)).normal(0, noise, (*pixels.shape[:2], 1))
    file = BytesIO()
    fromarray((pixels + grain).clip(0, 255).astype(np.uint8)).save(file, "JPEG", quality=random.randint(72, 93))
    return open_image(file).convert("RGB")


def _glow(size: tuple[int, int], random: Random, radius: float) -> np.ndarray:
    y, x = np.ogrid[0 : 1 : size[1] * 1j, 0 : 1 : size[0] * 1j]
    distance = (x - random.uniform(0.3, 0.7)) ** 2 * random.uniform(0.5, 2) + (y - random.uniform(0.3, 0.7)) ** 2
    return np.exp(-distance / radius**2)[..., None]


def _lung_edge(image: Image, axis: int, share: float) -> int:
    """The row (axis 0) or column (axis 1) with `share` of the lungs, the dark hollows in each row, before it."""
    grey = _pixels(image.convert("L").filter(ImageFilter.GaussianBlur(image.width / 60)))[..., 0]
    margin = image.width // 12
    inner = grey[:, margin:-margin]
    walls = np.minimum(np.maximum.accumulate(inner, 1), np.maximum.accumulate(inner[:, ::-1], 1)[:, ::-1])
    mass = (np.pad(walls - inner, ((0, 0), (margin, margin))) ** 2).sum(1 - axis).cumsum()
    return int(np.clip(np.searchsorted(mass, share * mass[-1]), 0.22 * len(mass), 0.72 * len(mass)))


def _turned(image: Image, other: Image, random: Random) -> Image:
    return _saved(_pixels(image.rotate(random.choice([90, 180, 270]), expand=True)), random)


def _negative(image: Image, other: Image, random: Random) -> Image:
    return _saved(255 * (1 - _pixels(image) / 255) ** random.uniform(0.8, 1.25), random)


def _mirrored(image: Image, other: Image, random: Random) -> Image:
    return _saved(_pixels(ImageOps.mirror(image)), random)


def _viewer(image: Image, other: Image, random: Random) -> Image:
    bar, side, spare = random.randint(36, 80), random.randint(100, 210), random.randint(10, 300)
    width, height = image.width + side + spare, image.height + bar + random.randint(30, 70)
    panel, ink = random.choice([("#222428", "#ccc"), ("#14283c", "#9cf"), ("#efefef", "#222"), ("#d4d0c8", "#000")])
    screen = new("RGB", (width, height), panel)
    draw = ImageDraw.Draw(screen)
    list_x, view_x = random.choice([(0, side), (width - side, 0)])
    draw.rectangle((view_x, bar, view_x + width - side, height - 22), random.choice(["black", "black", panel]))
    screen.paste(image, (view_x + spare // 2, (bar + height - 22 - image.height) // 2))
    draw.text((8, 3), "File    Edit    View    Study    Tools    Window    Help", ink)
    for x in range(8, random.randint(width // 2, width - 30), 28):
        random.choice([draw.ellipse, draw.rectangle])((x, 18, x + 16, 33), random.choice([None, "#48c", "#888"]), ink)
    for series in range(random.randint(1, 3)):
        screen.paste((other if series else image).resize((84, 84)), (list_x + 8, bar + 10 + 115 * series))
        draw.text((list_x + 8, bar + 98 + 115 * series), f"{series + 1}: XR CHEST", ink)
    draw.text((view_x + 6, bar + 6), f"ID {random.randrange(10**7)}\nCHEST", random.choice(["#eb3", "#4c6", "#aaa"]))
    draw.text((8, height - 17), f"W 4096  L 2048    Zoom {random.randint(20, 90)}%    Image 1 of 1", ink)
    return screen


def _photographed(image: Image, other: Image, random: Random) -> Image:
    screen, margin = random.random() < 0.5, random.randint(25, 110)
    film = _pixels(image) * random.uniform(0.8, 1.05) + random.uniform(5, 25)
    if screen:  # Moire.
        y, x = np.indices(film.shape[:2])
        wave = x * random.uniform(0.4, 1.2) + y * random.uniform(-0.5, 0.5) + x * y / random.uniform(900, 3000)
        film *= 1 + random.uniform(0.02, 0.05) * np.sin(wave[..., None] + [0, 0.7, 1.4])
    scene = ImageOps.expand(_saved(film, random), random.randint(10, 60), "#15161a" if screen else "#edf2f8")
    scene = ImageOps.expand(scene, random.randint(8, 18), random.choice(["#222", "#555", "#999"]))
    x0, y0 = (scene.width - image.width) / 2 - margin, (scene.height - image.height) / 2 - margin
    x1, y1 = scene.width - x0, scene.height - y0
    quad = [edge + random.uniform(-24, 24) for edge in (x0, y0, x0, y1, x1, y1, x1, y0)]
    size, wall = (round(x1 - x0), round(y1 - y0)), random.choice(["#2a2724", "#6b6458", "#a59e90", "#59636b"])
    scene = scene.transform(size, Transform.QUAD, quad, Resampling.BICUBIC, fillcolor=wall)
    pixels = _pixels(scene.filter(ImageFilter.GaussianBlur(random.uniform(0.5, 1.2))))
    pixels *= (0.7 + 0.3 * _glow(size, random, 0.6)) * [random.uniform(0.85, 1), 1, random.uniform(0.92, 1.15)]
    return _saved(pixels + random.uniform(25, 100) * _glow(size, random, random.uniform(0.06, 0.25)), random, 3)


def _photographed_and_turned(image: Image, other: Image, random: Random) -> Image:
    return _photographed(image, other, random).rotate(random.choice([90, 270]), expand=True)


def _two_films(image: Image, other: Image, random: Random) -> Image:
    step, scale = random.randint(0, 30), random.uniform(0.88, 1)
    second = ImageOps.contain(other, (round(image.width * scale), round(image.height * scale)))
    x, y = (image.width + step, 0) if random.random() < 0.75 else (0, image.height + step)
    page = new("RGB", (image.width + x, image.height + y), random.choice(["black", "black", "white", "#444"]))
    for film, (left, top) in zip(random.sample([image, second], 2), [(0, 0), (x, y)], strict=True):
        page.paste(film, (left + (image.width - film.width) // 2, top + (image.height - film.height) // 2))
    return page


def _no_apices(image: Image, other: Image, random: Random) -> Image:
    return image.crop((0, _lung_edge(image, 0, random.uniform(0.14, 0.28)), *image.size))


def _no_bases_or_side(image: Image, other: Image, random: Random) -> Image:
    share = random.uniform(0.18, 0.3)
    bases = (0, 0, image.width, max(_lung_edge(image, 0, 1.05 - share), round(0.45 * image.height)))
    right = (_lung_edge(image, 1, share), 0, *image.size)
    left = (0, 0, max(_lung_edge(image, 1, 1 - share), round(0.64 * image.width)), image.height)
    return image.crop(random.choice([bases, bases, right, left]))


def _marked_up(image: Image, other: Image, random: Random) -> Image:
    """Someone rings a spot with a phone's pen tool, and writes a question beside it."""
    marked, ink = image.convert("RGB"), random.choice(["#f22", "#f22", "#fd0", "#2c5", "#28f"])
    x = _lung_edge(image, 1, random.choice([0.25, 0.8]))
    y, radius = _lung_edge(image, 0, random.uniform(0.2, 0.8)), image.width * random.uniform(0.05, 0.11)
    turn = np.linspace(0, random.uniform(6.4, 7.4), 60)
    ring = radius * (1 + 0.025 * turn + 0.06 * np.sin(2 * turn)) * np.exp(1j * (turn + random.uniform(0, 6)))
    draw, words = ImageDraw.Draw(marked), random.choice(["?", "this?", "here", "new??"])
    draw.line([(x + point.real, y + point.imag) for point in ring], ink, random.randint(2, 5), "curve")
    draw.text((x - 20, y + 1.4 * radius), words, ink, font_size=random.randint(18, 28))
    return _saved(_pixels(marked), random)


def _dark(image: Image, other: Image, random: Random) -> Image:
    pixels = _pixels(image) * (0.55 + _glow(image.size, random, 0.7)) * [1, 1, random.uniform(0.8, 1.1)]
    return _saved(pixels * random.uniform(24, 52) / pixels.mean(), random, random.uniform(2, 5))


def _bright(image: Image, other: Image, random: Random) -> Image:
    pixels = _pixels(image)
    if random.random() < 0.5:
        return _saved(60 + pixels * random.uniform(170, 205) / np.median(pixels[..., 1]), random)
    sheen = 1 + 4 * (pixels - _pixels(image.convert("RGB").filter(ImageFilter.GaussianBlur(4)))) / 255
    glare = _glow(image.size, random, random.uniform(0.28, 0.42)) * sheen * random.uniform(150, 210)
    return _saved(pixels * 175 / pixels.mean() + glare, random)


def _blurred(image: Image, other: Image, random: Random) -> Image:
    length, angle = image.width * random.uniform(0.02, 0.045), random.uniform(0, np.pi)
    if random.random() < 0.5:  # Out of focus: points over a disc.
        path = length * np.sqrt(np.linspace(0, 1, 60)) * np.exp(2.4j * np.arange(60))
    else:  # Shaken: points along a bent stroke.
        time = np.linspace(-1, 1, 40)
        path = 1.5 * length * (time + 1j * random.uniform(0.2, 0.6) * time**2) * np.exp(1j * angle)
    soft, pad = _pixels(image.convert("RGB").filter(ImageFilter.GaussianBlur(1.3))), int(2 * length) + 1
    wide = np.pad(soft, ((pad, pad), (pad, pad), (0, 0)), "reflect")
    total = sum(wide[pad + int(p.imag) :, pad + int(p.real) :][: image.height, : image.width] for p in path)
    return _saved(total / len(path), random, random.uniform(0.5, 2))


def _skin(image: Image, size: int, random: Random) -> np.ndarray:
    """A square of plain skin, quilted from the calmest skin-coloured patch at the photo's edge."""
    rgb, n = image.convert("RGB").resize((300, 300)), 72
    corners = [(x, y) for x in range(0, 229, 38) for y in range(0, 229, 38) if {x, y} & {0, 228}]
    edge = [_pixels(rgb.crop((x, y, x + n, y + n))) for x, y in corners]
    tone = np.median(edge, (0, 1, 2))
    best = min(edge, key=lambda p: 3 * p.std((0, 1)).sum() + abs(p.mean((0, 1)) - tone).sum())
    grain = (best - _pixels(fromarray(best.astype(np.uint8)).filter(ImageFilter.GaussianBlur(6)))).clip(-20, 20)
    window = np.outer(*[np.sin(np.linspace(0, np.pi, 40))] * 2)[..., None]
    quilt = np.zeros((size + 60, size + 60, 3))
    for y, x in np.ndindex(size // 20 + 2, size // 20 + 2):
        piece = grain[random.randint(0, 32) :, random.randint(0, 32) :][:40, :40] * window
        quilt[20 * y : 20 * y + 40, 20 * x : 20 * x + 40] += piece[:: random.choice([1, -1]), ::-1]
    for cells in (5, 14, 40):  # Real skin is mottled at every scale.
        mottle = fromarray(np.random.default_rng(random.getrandbits(32)).normal(0, 2, (cells, cells)).astype("f"))
        quilt += np.asarray(mottle.resize(quilt.shape[:2], Resampling.BICUBIC))[..., None] * [0.7, 1.2, 1.1]
    return best.mean((0, 1)) + 0.8 * quilt[20 : 20 + size, 20 : 20 + size]


def _plain_skin(image: Image, other: Image, random: Random) -> Image:
    light = 0.85 + 0.2 * _glow((300, 300), random, random.uniform(0.5, 1))
    return _saved(_skin(image, 300, random) * light, random, 1.5).resize(image.size)


def _far_off(image: Image, other: Image, random: Random) -> Image:
    """The photo, shrunk and blended into a limb that lies across a plain background."""
    n, angle = random.randint(60, 120), random.uniform(0, np.pi)
    skin, left, top = _skin(image, 600, random), random.randint(200, 400), random.randint(200, 400)
    skin = 0.6 * skin + 0.4 * skin.mean((0, 1))
    blend = ((1 - np.hypot(*np.mgrid[-1 : 1 : n * 1j, -1 : 1 : n * 1j])) * 2).clip(0, 1)[..., None]
    spot = skin[top - n // 2 :, left - n // 2 :][:n, :n]
    small, rim = _pixels(image.convert("RGB").resize((n, n))), (blend * (1 - blend))[..., 0] > 0.1
    spot += blend * (small - np.median(small[rim] - spot[rim], 0) - spot)
    y, x = np.indices((600, 600))
    point = (x - left + 1j * (y - top)) * np.exp(1j * angle)
    girth = random.uniform(130, 330) * (1 + point.real / 1800 + 0.06 * np.sin(point.real / 130))
    across = (abs(point.imag + random.uniform(-40, 40)) / girth)[..., None]
    room = _pixels(new("RGB", (600, 600), random.choice(["#d9d6cf", "#5b7591", "#6d533c", "#34363b", "#9db3ab"])))
    room *= (0.7 + 0.3 * _glow((600, 600), random, 0.6)) * (0.6 + 1.5 * (across - 1)).clip(0.6, 1)
    limb = skin * (0.55 + 0.45 * np.sqrt((1 - across**2).clip(0)))
    return _saved(room + ((1 - across) * 70).clip(0, 1) * (limb - room), random, 2).resize(image.size)


def _chat(image: Image, other: Image, random: Random) -> Image:
    themes = [("#ece5dd", "#075e54", "#dcf8c6", "#111"), ("#fff", "#37c", "#e5e5ea", "#111")]
    back, bar, bubble, ink = random.choice([*themes, ("#0b141a", "#202c33", "#005c4b", "#eee")])
    width, height = image.width + random.randint(70, 160), image.height + random.randint(300, 560)
    screen = new("RGB", (width, height), back)
    draw, x = ImageDraw.Draw(screen), random.choice([14, width - image.width - 14])
    top = random.randint(85, height - image.height - 75)
    for y in [*range(top - 56, 30, -50), *range(top + image.height + 16, height - 100, 50)][: random.randint(2, 6)]:
        words = random.choice(["Can you look at this?", "How long has it been there?", "A few months", "Thanks"])
        length = draw.textlength(words, font_size=16) + 24
        left = random.choice([9, width - length - 9])
        draw.rounded_rectangle((left, y, left + length, y + 38), 12, bubble)
        draw.text((left + 12, y + 9), words, ink, font_size=16)
    draw.rounded_rectangle((x - 5, top - 5, x + image.width + 4, top + image.height + 4), 10, bubble)
    screen.paste(image.convert("RGB"), (x, top))
    draw.rectangle((0, 0, width, 70), bar)
    draw.text((14, 6), f"{random.randint(7, 22)}:{random.randint(10, 59)}\n<   Clinic", "white", font_size=19)
    draw.rounded_rectangle((10, height - 52, width - 10, height - 12), 20, back, "#999")
    draw.text((28, height - 42), "Message", "#999", font_size=16)
    return screen


def _with_ruler(image: Image, other: Image, random: Random) -> Image:
    """A paper ruler lies along one edge, for scale."""
    (width, height), step = image.size, random.randint(7, 14)
    ruler = new("RGBA", (2 * width, 2 * height))
    draw, edge = ImageDraw.Draw(ruler), round(height * random.uniform(1.33, 1.39))
    draw.rectangle((0, edge - 3, *ruler.size), (0, 0, 0, 70))
    draw.rectangle((0, edge, *ruler.size), random.choice(["#e8e6df", "#d5d9dd", "#e0c85a"]))
    for mm, x in enumerate(range(random.randrange(step), 2 * width, step)):
        draw.line((x, edge, x, edge + (10 if mm % 5 else 18)), "#333", 2)
        draw.text((x - 4, edge + 19), "" if mm % 10 else str(mm // 10), "#333", font_size=16)
    ruler = ruler.rotate(random.choice([0, 0, 90, 180, 270]) + random.uniform(-7, 7), Resampling.BICUBIC)
    ruler, photo = ruler.filter(ImageFilter.GaussianBlur(0.6)), image.convert("RGB")
    photo.paste(ruler, (-width // 2, -height // 2), ruler)
    return _saved(_pixels(photo), random, 1)


FILMS = {
    "turned": Change(_turned, ("turned",)),
    "negative": Change(_negative, ("inverted",)),
    "viewer_screenshot": Change(_viewer, ("cut_out",)),
    "phone_photo": Change(_photographed, ("photographed", "cut_out")),
    "two_films": Change(_two_films, ("split",)),
    "no_apices": Change(_no_apices, ("apices_cut_off",)),
    "no_bases_or_side": Change(_no_bases_or_side, ("bases_cut_off", "side_cut_off")),
    "mirrored": Change(_mirrored, ("maybe_mirrored",)),
    "sideways_phone_photo": Change(_photographed_and_turned, ("turned", "photographed", "cut_out")),
    "marked_up": Change(_marked_up, ()),
}
PHOTOS = {
    "dark": Change(_dark, ("dark",)),
    "bright": Change(_bright, ("bright",)),
    "blurred": Change(_blurred, ("blurred",)),
    "far_off": Change(_far_off, ("distant",)),
    "plain_skin": Change(_plain_skin, ("no_lesion",)),
    "chat_screenshot": Change(_chat, ("cut_out",)),
    "with_ruler": Change(_with_ruler, ()),
}

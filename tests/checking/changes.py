"""Changes for the tests, which share no code with those that the check was fitted on."""

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageOps
from scipy import ndimage


def in_a_viewer(image):
    screen = Image.new("RGB", (1280, 720), (18, 18, 22))
    draw = ImageDraw.Draw(screen)
    draw.rectangle((0, 0, 1280, 48), (60, 63, 70))
    draw.rectangle((1080, 49, 1280, 720), (36, 38, 44))
    draw.text((20, 14), "Studies    Tools    Annotate    Help", "white", font_size=20)
    draw.text((16, 640), "DOE, JANE\nZoom 100%", "orange", font_size=18)
    for top in (70, 230, 390):
        screen.paste(image.resize((140, 140)), (1110, top))
    screen.paste(image, (540 - image.width // 2, 384 - image.height // 2))
    return screen


def in_a_chat(image):
    screen = Image.new("RGB", (400, 860), "white")
    draw = ImageDraw.Draw(screen)
    draw.rectangle((0, 0, 400, 70), (240, 240, 244))
    draw.text((150, 26), "Surgery", "black", font_size=20)
    for top, words in ((100, "Please send a photo"), (520, "Thank you"), (590, "We will ring you")):
        draw.rounded_rectangle((12, top, 240, top + 46), 18, (228, 228, 234))
        draw.text((26, top + 12), words, "black", font_size=18)
    screen.paste(image, (88, 180))
    return screen


def on_a_screen(image):
    monitor = ImageOps.expand(image.convert("RGB"), 24, (20, 20, 20))
    side = monitor.width
    quad = (-130, -90, -90, side + 120, side + 150, side + 70, side + 100, -130)
    room = monitor.transform(
        (900, 760), Image.Transform.QUAD, quad, Image.Resampling.BICUBIC, fillcolor=(150, 135, 110)
    )
    glare = Image.new("L", room.size)
    ImageDraw.Draw(glare).ellipse((520, 150, 700, 300), 80)
    tinted = Image.fromarray(np.uint8(np.asarray(room) * [0.86, 0.97, 1]))
    return Image.composite(Image.new("RGB", room.size, "white"), tinted, glare.filter(ImageFilter.GaussianBlur(40)))


def beside(first, second, gap=6):
    return Image.fromarray(np.hstack([first, np.zeros((first.height, gap), np.uint8), second]))


def above(first, second):
    return Image.fromarray(np.vstack([first, second]))


def shaken(image, length=19):
    return Image.fromarray(ndimage.uniform_filter1d(np.asarray(image), length, axis=1))


def plain(image):
    return image.crop((0, 0, 70, 70)).resize(image.size)


def from_afar(image):
    small = np.asarray(image.resize((120, 120)))
    colour = np.median(np.r_[small[0], small[-1]], axis=0)
    bands = [np.pad(small[..., n] - colour[n], 15, "linear_ramp") for n in range(3)]
    field = np.pad(np.dstack(bands), [(200, 250), (260, 190), (0, 0)]) + colour
    return Image.fromarray(np.uint8(np.clip(field + np.random.default_rng(0).normal(0, 2, (600, 600, 1)), 0, 255)))


def in_a_circle(image):
    y, x = np.ogrid[: image.height, : image.width]
    lit = np.hypot(x - image.width / 2, y - image.height / 2) < 0.48 * image.width
    return Image.fromarray(np.asarray(image) * lit[..., None])

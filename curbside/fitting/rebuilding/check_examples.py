"""Labelled examples for the check. A label is left out where a change leaves it in doubt, or it is never asked."""

from random import Random

from PIL import Image, ImageOps

from curbside.checking.model import ASKED, CUT_OFF, KINDS, TURNS
from curbside.fitting.rebuilding import synthetic

CheckLabels = dict[str, bool]


def as_sound(kind: str) -> CheckLabels:
    labels = {name: name == kind for name in KINDS} | dict.fromkeys(("framed", "photographed", *ASKED[kind]), False)
    return labels | (_turn(0) if kind == "chest" else {})


def changed(image: Image.Image, other: Image.Image, kind: str, rng: Random) -> tuple[Image.Image, CheckLabels]:
    """Any number of changes at once. `other` is of the same kind, and may make a pair with it."""
    change = {"chest": _film, "skin": _photo}.get(kind, _limb_or_scan)
    image, labels = change(image, as_sound(kind), rng)
    outer, draw = {name: labels[name] for name in (*KINDS, "framed", "photographed")}, rng.random()
    if "pair" in labels and rng.random() < 0.06:
        image, labels = synthetic.paired(image, change(other, as_sound(kind), rng)[0], rng), outer | {"pair": True}
    if draw < 0.08:
        return synthetic.screenshot(image, rng)[0], outer | {"framed": True}
    if draw < 0.13:
        return photographed(image, rng)[0], outer | {"framed": True, "photographed": True}
    if draw < 0.19 and kind != "skin":
        image, labels = synthetic.through_a_camera(synthetic.askew(image, rng), rng), labels | {"photographed": True}
        if draw < 0.15:  # as it is once it has been repaired
            image, labels = image.convert("L"), _without(labels, "photographed")
    return image, labels


def photographed(image: Image.Image, rng: Random) -> synthetic.Scene:
    scene = synthetic.screenshot(image, rng) if rng.random() < 0.25 else (image, Image.new("L", image.size, 255))
    room, mask = synthetic.in_a_room(*scene, rng)
    room = synthetic.through_a_camera(room, rng)
    return room.convert("L") if image.mode == "L" and rng.random() < 0.15 else room, mask


def _film(film: Image.Image, labels: CheckLabels, rng: Random) -> tuple[Image.Image, CheckLabels]:
    if rng.random() < 0.15:
        film = film.rotate(rng.uniform(-8, 8), Image.Resampling.BILINEAR)
    if rng.random() < 0.5:
        film = synthetic.stretched(film, 1.25, rng)
    shares = {side: rng.choice([0, rng.uniform(0, 0.03)]) for side in ("left", "top", "right", "bottom")}
    if rng.random() < 0.2:
        shares["top"], labels["apices_cut_off"] = rng.triangular(0.11, 0.42, 0.13), True
    if rng.random() < 0.2:
        shares["bottom"], labels["bases_cut_off"] = rng.triangular(0.2, 0.52, 0.27), True
    if rng.random() < 0.16:
        shares[rng.choice(["left", "right"])], labels["side_cut_off"] = rng.triangular(0.14, 0.48, 0.2), True
    film = synthetic.cut(film, **shares)
    if rng.random() < 0.2:  # collimation, or black in the place of what was cut
        film = synthetic.cut(film, **{side: -share / (1 - share) for side, share in shares.items()})
    elif rng.random() < 0.12:
        film = synthetic.cut(film, *(-rng.uniform(0, 0.15) for _ in range(4)))
    if rng.random() < 0.35:
        film, labels["maybe_mirrored"] = ImageOps.mirror(film), True
    film, draw = synthetic.everyday(film, rng), rng.random()
    if draw < 0.05:
        film, labels["blurred"] = synthetic.blurred(film, rng.uniform(0.006, 0.02), rng), True
    elif draw < 0.1:
        film = synthetic.blurred(film, rng.uniform(0.001, 0.003), rng)
    elif draw < 0.14:
        film, labels["bright"] = synthetic.overexposed(film, rng), True
    elif draw < 0.18:
        dim = rng.uniform(0.25, 0.7)
        film = film.point(lambda value: value * dim)
    asked_last = (*CUT_OFF, "maybe_mirrored", "bright")
    if rng.random() < 0.13:
        film, labels = ImageOps.invert(film), _without(labels, *asked_last) | {"negative": True}
    if rng.random() < 0.18:
        angle = rng.choice([90, 180, 270])
        film, labels = film.rotate(angle, expand=True), _without(labels, *asked_last) | _turn(angle)
    return film, labels


def _limb_or_scan(image: Image.Image, labels: CheckLabels, rng: Random) -> tuple[Image.Image, CheckLabels]:
    image = synthetic.cut(image, *(rng.uniform(-0.1, 0.15) for _ in range(4)))
    image = synthetic.everyday(_any_way_up(image, rng) if rng.random() < 0.4 else image, rng)
    if "negative" in labels and rng.random() < 0.45:
        image, labels["negative"] = ImageOps.invert(image), True
    return image, labels


def _photo(photo: Image.Image, labels: CheckLabels, rng: Random) -> tuple[Image.Image, CheckLabels]:
    photo, draw = _any_way_up(photo, rng), rng.random()
    if draw < 0.14:
        photo, labels = synthetic.bare_skin(photo, rng), _without(labels, "blurred") | {"no_lesion": True}
    elif draw < 0.3:
        photo = synthetic.spotted(photo, 1, rng.uniform(0.1, 0.4), rng)
        labels = _without(labels, "blurred") | {"distant": True}
    elif draw < 0.38:
        photo = synthetic.spotted(photo, rng.randint(6, 60), rng.uniform(0.08, 0.3), rng)
        photo, labels = synthetic.in_a_clinic(photo, rng), _without(labels, "blurred")
    elif draw < 0.68:
        photo = synthetic.in_a_clinic(synthetic.cut(photo, *(rng.uniform(0, 0.08) for _ in range(4))), rng)
    photo, draw = synthetic.everyday(photo, rng), rng.random()
    if draw < 0.22:
        photo = synthetic.blurred(photo, rng.triangular(0.006, 0.03, 0.008), rng)
        photo = synthetic.compressed(photo, rng) if rng.random() < 0.3 else photo
        labels = _without(labels, "no_lesion") | {"blurred": True}
    elif draw < 0.32:
        photo, labels = synthetic.overexposed(photo, rng), _without(labels, "no_lesion", "blurred") | {"bright": True}
    elif draw < 0.38:
        dim = rng.uniform(0.15, 0.6)
        photo = photo.point(lambda value: value * dim)
    return synthetic.stretched(photo, 1.6, rng) if rng.random() < 0.5 else photo, labels


def _any_way_up(image: Image.Image, rng: Random) -> Image.Image:
    return (ImageOps.mirror(image) if rng.random() < 0.5 else image).rotate(90 * rng.randrange(4), expand=True)


def _turn(angle: int) -> CheckLabels:
    return {name: name == f"turned_{angle}" for name in TURNS}


def _without(labels: CheckLabels, *names: str) -> CheckLabels:
    return {name: value for name, value in labels.items() if name not in names}

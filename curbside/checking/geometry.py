"""Cutting a picture out of its surroundings, and two pictures apart."""

import numpy as np
from PIL import Image

# A line of a frame varies by no more than this many grey levels, apart from any words on it.
_FLAT = 4
# A picture that fills more of the image than this has no frame to speak of.
_WHOLE = 0.92
_GRID = 140


def perspective(made: np.ndarray, source: np.ndarray) -> list[float]:
    """Pillow's coefficients, for four points of the image to be made and those of the source that they show."""
    rows = []
    for (x, y), (u, v) in zip(made, source, strict=True):
        rows += [[x, y, 1, 0, 0, 0, -x * u, -y * u], [0, 0, 0, x, y, 1, -x * v, -y * v]]
    return np.linalg.solve(rows, source.ravel()).tolist()


def corners_of(shares: np.ndarray) -> np.ndarray | None:
    """Clockwise from the top left, in fractions of the image. `shares` say how much of each patch is the picture."""
    from scipy import ndimage  # this import is slow

    fine = Image.fromarray(shares.astype(np.float32)).resize((_GRID, _GRID), Image.Resampling.BILINEAR)
    parts, _ = ndimage.label(np.asarray(fine) > 0.5)
    areas = np.bincount(parts.ravel(), minlength=2)[1:]
    if areas.max() < 0.03 * _GRID**2:
        return None
    # A thumbnail is left out, and a second picture is not.
    inside = np.isin(parts, 1 + np.flatnonzero(areas > 0.4 * areas.max()))
    (left, right), (top, bottom) = _sides(inside), _sides(inside.T)
    meeting = ((left, top), (right, top), (right, bottom), (left, bottom))
    return np.clip([np.linalg.solve([[1, -x[0]], [-y[0], 1]], [x[1], y[1]]) / _GRID for x, y in meeting], 0, 1)


def _sides(inside: np.ndarray) -> list[tuple[float, float]]:
    """The slope and the intercept of the lines on which the middle rows start and end."""
    rows = np.flatnonzero(inside.any(1))
    rows = rows[len(rows) // 6 : len(rows) - len(rows) // 6]
    lines = []
    for ends in (inside[rows].argmax(1), _GRID - inside[rows, ::-1].argmax(1)):
        slope = float(np.clip(np.polyfit(rows, ends, 1)[0], -0.4, 0.4))
        lines.append((slope, float(np.median(ends - slope * (rows + 0.5)))))
    return lines


def straightened(image: Image.Image, corners: np.ndarray) -> Image.Image:
    """What lies between the corners, as if seen from the front."""
    corners = corners * image.size
    lengths = np.linalg.norm(corners - np.roll(corners, -1, axis=0), axis=1)
    size = round(lengths[::2].mean()), round(lengths[1::2].mean())
    warp = perspective(np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * size, corners)
    return image.transform(size, Image.Transform.PERSPECTIVE, warp, Image.Resampling.BICUBIC)


def out_of_its_frame(image: Image.Image, corners: np.ndarray) -> Image.Image | None:
    """A screenshot's picture to the pixel, from about where its corners are."""
    grey, corners = np.asarray(image.convert("L")), corners * image.size
    left, right = round(corners[[0, 3], 0].mean()), round(corners[[1, 2], 0].mean())
    top, bottom = round(corners[:2, 1].mean()), round(corners[2:, 1].mean())
    for _ in range(2):  # each pair of edges is surer once the other is known
        left, right = _edges(grey[top:bottom].T, left, right)
        top, bottom = _edges(grey[:, left:right], top, bottom)
    share = (right - left) * (bottom - top) / grey.size
    return image.crop((left, top, right, bottom)) if 0.02 < share < _WHOLE else None


def _edges(lines: np.ndarray, first: int, last: int) -> tuple[int, int]:
    """Going outward, each is at the first plain line, or else at the sharpest step near where it was expected."""
    lines = lines[:, :: 1 + lines.shape[1] // 200].astype(np.int16)
    low, high = np.percentile(lines, [8, 92], axis=1)
    plain = np.r_[True, high - low <= _FLAT, True]
    steps = np.r_[0, np.minimum(np.abs(np.diff(lines, axis=0)), 25).mean(1), 0]
    reach, found = (last - first) // 8 + len(lines) // 25, []
    for expected, outward in ((first, -1), (last, 1)):
        places = np.clip(expected + outward * np.arange(-((last - first) // 5), reach + 1), 0, len(lines))
        beyond = plain[places + (outward > 0)]
        found.append(int(places[beyond.argmax() if beyond.any() else steps[places].argmax()]))
    return found[0], found[1]


def out_of_its_circle(image: Image.Image) -> Image.Image | None:
    """The largest square inside a round field of view on black, as a dermatoscope gives."""
    lit = np.asarray(image.resize((96, 96), Image.Resampling.NEAREST).convert("RGB")).max(2) > 30
    if not 0.2 < lit.mean() < 0.95 or lit[::95, ::95].any():
        return None
    y, x = np.meshgrid(*((np.arange(96) + 0.5) * side / 96 for side in image.size[::-1]), indexing="ij")
    across, down = x[lit].mean(), y[lit].mean()
    away = np.hypot(x - across, y - down)
    radius = np.quantile(away, lit.mean())
    if ((away < radius) != lit).mean() > 0.025:
        return None
    half = min(0.69 * radius, across, down, image.width - across, image.height - down)
    return image.crop((round(across - half), round(down - half), round(across + half), round(down + half)))


def split_pair(image: Image.Image) -> list[Image.Image]:
    """Two pictures that lie side by side, or one above the other, without any plain gap between them."""
    grey, (width, height) = np.asarray(image.convert("L")), image.size
    (across, left, right), (down, top, bottom) = _seam(grey.T), _seam(grey)
    if width > 1.35 * height or (height <= 1.35 * width and across > down):
        return [image.crop((0, 0, left, height)), image.crop((right, 0, width, height))]
    return [image.crop((0, 0, width, top)), image.crop((0, bottom, width, height))]


def has_a_seam(image: Image.Image) -> bool:
    grey = np.asarray(image.convert("L"))
    return max(_seam(grey)[0], _seam(grey.T)[0]) > 2 * _FLAT


def _seam(lines: np.ndarray) -> tuple[float, int, int]:
    """How sharp the sharpest step near the middle is, where the first picture ends, and where the second starts."""
    lines, count = lines[:, :: 1 + lines.shape[1] // 300].astype(np.int16), len(lines)
    steps = np.r_[0, np.minimum(np.abs(np.diff(lines, axis=0)), 25).mean(1)]
    sharp = steps - np.minimum(np.roll(steps, 3), np.roll(steps, -3)) + 1
    scores = sharp * np.exp(-(((np.arange(count) / count - 0.5) / 0.1) ** 2))
    place = int(scores.argmax())
    first, last = sorted((place, count - place))
    is_gap = first < last and np.ptp(np.percentile(lines[first:last], [2, 98])) <= 2 * _FLAT
    return (float(scores[place]), first, last) if is_gap else (float(scores[place]), place, place)

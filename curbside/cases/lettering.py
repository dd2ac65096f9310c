"""Finding and hiding words that are written on an image. An encoder reads them, and believes them over the anatomy."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from PIL import Image

from curbside.cases.pixels import Picture

# Left, top, right and bottom, in pixels.
Box = tuple[int, int, int, int]

# Letters too small to be found at this size are too small for any reader too.
_SKETCH = 640
_CONTRAST = 45
# A side marker such as "L" or "RT" is shorter, and stays.
_FEWEST_LETTERS = 4


@dataclass(frozen=True)
class _Letter:
    box: Box
    ink: float

    @property
    def height(self) -> int:
        return self.box[3] - self.box[1]


def without_lettering(picture: Picture) -> Picture:
    """The picture with each line of text painted over from its surroundings, or the same picture if it has none."""
    if not (lines := find_lettering(picture.image)):
        return picture
    pixels = np.array(picture.image)
    for box in lines:
        _paint_over(pixels, box)
    made = Picture.of(Image.fromarray(pixels), picture.info.format)
    notes = [*picture.info.notes, "words that are written on it were hidden from the readers"]
    changes: dict[str, object] = {"id": made.info.id, "original": picture.info.id, "notes": notes}
    width, height = picture.image.size
    changes["covered"] = any(
        b[0] < 0.7 * width and b[2] > 0.3 * width and b[1] < 0.75 * height and b[3] > 0.25 * height for b in lines
    )
    return Picture(made.image, picture.info.model_copy(update=changes), picture.taken)


def find_lettering(image: Image.Image) -> list[Box]:
    """Level rows of thin marks that share a height, a baseline and an ink, lighter or darker than what is around."""
    sketch = image.copy()
    sketch.thumbnail((_SKETCH, _SKETCH), Image.Resampling.BILINEAR)
    grey, scale = np.asarray(sketch.convert("L"), np.int16), image.width / sketch.width
    planes = [grey, 255 - grey]
    if sketch.mode == "RGB":  # red or green ink can be as bright as skin
        planes.append(np.ptp(np.asarray(sketch), axis=2).astype(np.int16))
    boxes = []
    for line in (line for plane in planes for line in _lines(_letters(plane))):
        margin = 0.45 * np.median([letter.height for letter in line]) + 1
        low, high = np.min([letter.box for letter in line], 0)[:2], np.max([letter.box for letter in line], 0)[2:]
        edges = np.r_[low - [2 * margin, margin], high + [2 * margin, margin]] * scale
        left, top, right, bottom = np.clip(edges, 0, image.size * 2).round().astype(int).tolist()
        boxes.append((left, top, right, bottom))
    return _merged(boxes)


def _letters(plane: np.ndarray) -> list[_Letter]:
    from scipy import ndimage  # this import is slow

    side = min(plane.shape)
    strokes = ndimage.white_tophat(plane, size=max(5, side // 45))
    # Half of the nearby peak keeps letters apart that a fixed level would run together.
    marks, _ = ndimage.label(
        (strokes > _CONTRAST) & (2 * strokes > ndimage.maximum_filter(strokes, 5)), np.ones((3, 3))
    )
    letters = []
    for number, (rows, columns) in enumerate(ndimage.find_objects(marks), 1):
        height, width = rows.stop - rows.start, columns.stop - columns.start
        if max(5, side / 70) <= height <= side / 7 and width <= 4 * height:
            own = marks[rows, columns] == number
            if own.mean() > 0.15:
                letters.append(
                    _Letter((columns.start, rows.start, columns.stop, rows.stop), plane[rows, columns][own].max())
                )
    return letters


def _lines(letters: list[_Letter]) -> Iterator[list[_Letter]]:
    lines: list[list[_Letter]] = []
    for letter in sorted(letters, key=lambda letter: letter.box):
        line = next((line for line in reversed(lines) if _follows(line[-1], letter)), None)
        if line is None:
            lines.append([letter])
        else:
            line.append(letter)
    for line in filter(_is_writing, lines):  # a short word, such as "no", is writing only beside a longer one
        yield line + [letter for other in lines if _is_beside(other, line) for letter in other]


def _is_beside(word: list[_Letter], line: list[_Letter]) -> bool:
    height = np.median([letter.height for letter in line])
    gap = max(word[0].box[0] - line[-1].box[2], line[0].box[0] - word[-1].box[2])
    level = abs(np.median([letter.box[3] for letter in word]) - np.median([letter.box[3] for letter in line]))
    alike = abs(word[0].ink - line[0].ink) <= 25 and max(letter.height for letter in word) <= 2 * height
    return bool(gap <= 2.5 * height and level <= 0.15 * height + 1 and alike)


def _follows(last: _Letter, letter: _Letter) -> bool:
    short, tall = sorted([last.height, letter.height])
    shared = min(last.box[3], letter.box[3]) - max(last.box[1], letter.box[1])
    near = -0.2 * tall <= letter.box[0] - last.box[2] <= 1.2 * tall
    return near and tall <= 1.7 * short and shared >= 0.6 * short and abs(last.ink - letter.ink) <= 50


def _is_writing(line: list[_Letter]) -> bool:
    """Hairs and the ticks of a ruler are narrower than letters, and spots do not keep to a baseline."""
    height, boxes = np.median([letter.height for letter in line]), np.array([letter.box for letter in line])
    widths = boxes[:, 2] - boxes[:, 0]
    on_the_line = np.abs(boxes[:, 3] - np.median(boxes[:, 3])) <= max(1, 0.08 * height)
    count = np.maximum(1, np.round(widths / (0.8 * height)))  # letters that touch are one mark
    crowded = widths.sum() >= 0.55 * (boxes[:, 2].max() - boxes[:, 0].min())
    level = on_the_line.sum() >= 3 and on_the_line.mean() >= 0.7
    # A few small marks can line up by chance, as glints on wet skin do, but not in one even ink.
    letters, uneven = count[on_the_line].sum(), np.std([letter.ink for letter in line])
    sure = letters >= 2 * _FEWEST_LETTERS or (letters >= _FEWEST_LETTERS and height >= 7 and uneven <= 8)
    return bool(level and crowded and sure and np.median(widths) >= 0.4 * height)


def _merged(boxes: list[Box]) -> list[Box]:
    """Lines that touch become one block, or each would be painted over with the other's ink."""
    blocks: list[Box] = []
    while boxes:
        a = boxes.pop()
        b = next((b for b in blocks if a[0] <= b[2] and b[0] <= a[2] and a[1] <= b[3] and b[1] <= a[3]), None)
        if b is None:
            blocks.append(a)
        else:
            blocks.remove(b)
            boxes.append((min(a[0], b[0]), min(a[1], b[1]), max(a[2], b[2]), max(a[3], b[3])))
    return blocks


def _paint_over(pixels: np.ndarray, box: Box) -> None:
    """Each column fades from the smoothed row above the box to the one below. At an edge there is only one of them."""
    from scipy import ndimage

    left, top, right, bottom = box
    rows = [row for row in (top - 1, bottom) if 0 <= row < len(pixels)] or [top]
    above, below = (
        ndimage.gaussian_filter1d(pixels[row, left:right].astype(float), (bottom - top) / 6 + 1, axis=0)
        for row in (rows[0], rows[-1])
    )
    pixels[top:bottom, left:right] = np.linspace(above, below, bottom - top).round()

"""A table of boxes, which teach an attention probe where to look."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path, PurePath

from curbside.cases.case import Case
from curbside.cases.images import read_images
from curbside.datasets.dataset import Dataset
from curbside.datasets.labels.matching import words_of
from curbside.datasets.labels.sources import table_rows
from curbside.datasets.labels.table import Row, role_of
from curbside.errors import InputError

_CORNERS = ["left top right bottom", "x1 y1 x2 y2", "x0 y0 x1 y1", "xmin ymin xmax ymax"]
_SIZES = ["x y width height", "x y w h", "left top width height"]
# A box in fractions may be rounded a little past the edge.
_EDGE = 1.01


def with_boxes(dataset: Dataset, path: Path) -> Dataset:
    """Each box goes to its image's question. Those of images that the data set lacks, as of another split, are left."""
    if not path.is_file() or not (rows := table_rows(path)):
        raise InputError(f"{path}: is not a table of boxes with a column called `image`.")
    columns, sized = _columns(rows[0], path)
    image, label = (next((c for c in rows[0] if role_of(c) == role), "") for role in ("image", "label"))
    cases = [case.model_copy(deep=True) for case in dataset.cases]
    by_name, used = _by_name(cases), 0
    for number, row in enumerate(rows, 1):
        where, found = f"{path}, data row {number}", by_name.get(PurePath(row[image].strip()).parts, [])
        if len(found) > 1:
            raise InputError(f"{where}: {len(found)} cases have an image called {row[image]}. Give its folder too.")
        if not found or not any(row[column].strip() for column in columns):
            continue
        questions = found[0].questions
        if len(questions) > 1:
            questions = [q for q in questions if words_of(q.id) == words_of(row.get(label, ""))]
        if not questions:
            known = ", ".join(question.id for question in found[0].questions)
            raise InputError(f"{where}: say in a column called `finding` what this box is of: one of {known}.")
        questions[0].metadata.setdefault("boxes", []).append(_box([row[c] for c in columns], sized, found[0], where))
        used += 1
    if not used:
        raise InputError(
            f"{path}: none of its boxes is of an image in {dataset.name}, split {dataset.split}. "
            f"Name each image as the labels do; its first is {rows[0][image]!r}."
        )
    note = f"Boxes: {used} of the {len(rows)} in {path.name} are of this split's images."
    return replace(dataset, cases=cases, label_notes=[*dataset.label_notes, note])


def _columns(row: Row, path: Path) -> tuple[list[str], bool]:
    """The four columns, and whether the last two are a width and a height."""
    named = {words_of(column).replace(" ", ""): column for column in row}
    for layout in _CORNERS + _SIZES:
        if set(layout.split()) <= named.keys():
            return [named[name] for name in layout.split()], layout in _SIZES
    raise InputError(f"{path}: call its columns left, top, right and bottom, or x, y, width and height.")


def _by_name(cases: list[Case]) -> dict[tuple[str, ...], list[Case]]:
    """An image may be named with any of its folders, and without its ending."""
    found = defaultdict(list)
    for case in cases:
        for file in (image for image in case.images if isinstance(image, Path)):
            for parts in {file.parts, file.with_suffix("").parts}:
                for start in range(len(parts)):
                    found[parts[start:]].append(case)
    return found


def _box(cells: list[str], sized: bool, case: Case, where: str) -> list[float]:
    """As corners, in fractions of the image."""
    try:
        left, top, right, bottom = map(float, cells)
    except ValueError:
        raise InputError(f"{where}: a box is four numbers, and this is {', '.join(cells)}.") from None
    width, height = read_images(case.images[0])[0].image.size if max(right, bottom) > _EDGE else (1, 1)
    if sized:
        right, bottom = left + right, top + bottom
    if not (0 <= left < right <= _EDGE * width and 0 <= top < bottom <= _EDGE * height):
        raise InputError(f"{where}: the box is empty, or runs outside its image, which is {width} by {height}.")
    return [left / width, top / height, right / width, bottom / height]

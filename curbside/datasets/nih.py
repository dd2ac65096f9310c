"""NIH ChestX-ray14: frontal chest films, with labels mined from their reports and some radiologists' boxes."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from curbside.cases.case import YES_NO, Case, Question
from curbside.cases.tables import read_table
from curbside.datasets.dataset import Source
from curbside.storage import read_text

# The publisher's labels behind each of radiology's questions. `abnormal` is any of its fourteen.
FINDINGS = {
    "cardiomegaly": {"Cardiomegaly"},
    "effusion": {"Effusion"},
    "pneumothorax": {"Pneumothorax"},
    "atelectasis": {"Atelectasis"},
    "oedema": {"Edema"},
    "nodules": {"Nodule", "Mass"},
    "consolidation": {"Consolidation", "Pneumonia", "Infiltration", "Infiltrate"},
}
_AGE_BANDS = {0: "under 18", 18: "18 to 39", 40: "40 to 59", 60: "60 and over"}
_LISTS = {"train": "train_val_list.txt", "test": "test_list.txt"}
# Boxes are given in the pixels of the published PNGs.
_SIDE = 1024


def _table(path: Path) -> Path | None:
    if path.is_dir():
        return next(iter(sorted(path.glob("Data_Entry_2017*.csv"), reverse=True)), None)
    return path if path.match("Data_Entry_2017*.csv") else None


def _lines(path: Path) -> set[str]:
    return set(read_text(path).split()) if path.exists() else set()


def splits(path: Path) -> list[str]:
    if not (table := _table(path)):
        return []
    if (own := table.with_name("split.csv")).exists():
        return [*sorted({row["split"] for row in read_table(own).records()}), "all"]
    return [*(name for name, file in _LISTS.items() if table.with_name(file).exists()), "all"]


def read(source: Source) -> Iterator[Case]:
    folder, table = source.folder, _table(source.path)
    assert table
    own = folder / "split.csv"
    patients = (
        {row["patient_id"] for row in read_table(own).records() if row["split"] == source.split}
        if own.exists()
        else set()
    )
    listed = set() if own.exists() else _lines(folder / _LISTS.get(source.split, "all"))
    boxes, unselected = _boxes(folder / "BBox_List_2017.csv"), _lines(folder / "unselected.txt")
    for row in read_table(table).records():
        name, labels = row["Image Index"], set(row["Finding Labels"].split("|"))
        if source.split != "all" and row["Patient ID"] not in patients and name not in listed:
            continue
        questions = [Question(id="abnormal", options=YES_NO, gold=[YES_NO[labels == {"No Finding"}]])]
        for finding, own_labels in FINDINGS.items():
            drawn = [box for label, box in boxes[name] if label in own_labels]
            gold = [YES_NO[not labels & own_labels]]
            questions.append(
                Question(id=finding, options=YES_NO, gold=gold, metadata={"boxes": drawn} if drawn else {})
            )
        age = int(row["Patient Age"].rstrip("Y"))
        metadata = {
            "view": row["View Position"],
            "sex": row.get("Patient Gender") or row["Patient Sex"],
            "age": age,
            "age_band": _AGE_BANDS[max(start for start in _AGE_BANDS if start <= age)],
        }
        yield Case(
            id=Path(name).stem,
            patient_id=row["Patient ID"],
            specialty="radiology",
            region="chest",
            images=[source.image(name)],
            questions=questions,
            metadata=metadata | ({"sample": "unselected" if name in unselected else "selected"} if unselected else {}),
        )


def _boxes(path: Path) -> dict[str, list[tuple[str, list[float]]]]:
    """For each film, its boxes as left, top, right and bottom, in fractions of the image."""
    boxes = defaultdict(list)
    for name, label, *numbers in read_table(path).rows.values() if path.exists() else []:
        x, y, width, height = (float(number) / _SIDE for number in numbers[:4])
        boxes[name].append((label, [round(edge, 4) for edge in (x, y, x + width, y + height)]))
    return boxes

"""The shipped fracture reader on FracAtlas's test split, through whole consults with no flag but the image.

Usage: CURBSIDE_DATA=... python benchmarks/fractures.py
"""

import csv
import os
from collections import defaultdict
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from curbside import Config, load_dataset
from curbside.cases import Answer
from curbside.graph import Consultant
from curbside.readers.records import interval

DATA = Path(os.environ["CURBSIDE_DATA"])
# These numbers hold half of the set's fractures, most of them in one run.
BATCH = range(2250, 2750)


def rows_of(name: str) -> list[dict[str, str]]:
    return list(csv.DictReader((DATA / "fracatlas" / name).read_text().splitlines()))


def area(name: str, films: list[tuple[dict[str, str], Answer]]) -> None:
    """A film with no read counts as an even chance."""
    truth = [row["fractured"] == "1" for row, _ in films]
    found = roc_auc_score(truth, [answer.probabilities.get("yes", 0.5) for _, answer in films])
    low, high = interval(found, sum(truth), len(truth) - sum(truth))
    print(f"| {name} | {len(films)} | {found:.3f} ({low:.2f}–{high:.2f}) |")


def share(name: str, values: list[bool]) -> None:
    print(f"| {name} | {sum(values)} of {len(values)} | {np.mean(values):.0%} |")


def declines(consultant: Consultant, image: Path) -> bool:
    """The image is sent as a limb's by mistake."""
    answer = consultant.consult({"images": [image], "region": "limb", "questions": ["Is there a fracture?"]}).answers[0]
    return not (answer.answer or answer.validated)


def main() -> None:
    consultant, boxes, films, routine = Consultant(Config(profile="cpu", retrieval=False)), defaultdict(list), [], []
    for row in rows_of("boxes.csv"):
        boxes[row["image_id"]].append([float(row[edge]) for edge in ("left", "top", "right", "bottom")])
    for row in (row for row in rows_of("dataset.csv") if row["split"] == "test"):
        image = DATA / "fracatlas" / "images" / row["image_id"]
        result = consultant.consult({"images": [image], "questions": ["Is there a fracture?"]})
        films.append((row, result.answers[0]))
        routine.append(result.impression is not None and result.impression.urgency == "routine")

    print("| Films | Number | AUROC |\n|---|---|---|")
    area("All", films)
    plain = [film for film in films if film[0]["hardware"] == "0" and int(film[0]["image_id"][3:10]) not in BATCH]
    area("Without metalwork and the batch", plain)
    for part in ("hand", "leg"):
        area(f"{part.capitalize()}s", [film for film in films if film[0][part] == "1"])

    broken = [(row, answer) for row, answer in films if row["fractured"] == "1"]
    print("\n| Measure | Count | Share |\n|---|---|---|")
    share("Answered", [bool(answer.answer) for _, answer in films])
    share("Right when answered", [(a.answer == ["yes"]) == (row["fractured"] == "1") for row, a in films if a.answer])
    share('Fractures answered "no"', [answer.answer == ["no"] for _, answer in broken])
    peaks = [(a.regions[0].peak if a.regions else (-1, -1), boxes[row["image_id"]]) for row, a in broken]
    share(
        "The map's peak is in a box",
        [any(b[0] <= x <= b[2] and b[1] <= y <= b[3] for b in own) for (x, y), own in peaks],
    )
    share("Limb films declined", [not answer.validated for _, answer in films])
    share("Limb films called routine", routine)
    scans = [case for case in load_dataset(DATA / "vqa-rad", "test").cases if case.metadata["region"] != "chest"]
    others = {
        "Chest films": load_dataset(DATA / "nih-cxr14", "test").sample(30).cases,
        "Skin photos": load_dataset(DATA / "pad-ufes-20", "test").sample(30).cases,
        "Scans of the head or abdomen": list({case.images[0]: case for case in scans}.values())[:30],
    }
    for name, cases in others.items():
        share(f"{name} declined, when sent as a limb's", [declines(consultant, case.images[0]) for case in cases])


if __name__ == "__main__":
    main()

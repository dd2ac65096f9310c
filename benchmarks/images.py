"""Test films and photos under everyday changes, through whole consults, with no flag but the image.

Usage: CURBSIDE_DATA=... python -m benchmarks.images [films] [photos] [--cases 50] [--each]
"""

import argparse
import io
from collections import Counter
from random import Random
from typing import get_args

from PIL import Image

from benchmarks.common import DATA, consult, share, table
from benchmarks.image_changes import FILMS, PHOTOS, Change
from curbside import Case, Result, load_dataset
from curbside.cases.results import Grade

PARTS = {"films": ("nih-cxr14", "abnormal", FILMS), "photos": ("pad-ufes-20", "cancer", PHOTOS)}
COLUMNS = [
    "Same grade",
    "Else the right cause",
    "Else another warning",
    "Else no warning",
    'A new wrong "no", unwarned',
]


def read(image: Image.Image, case: Case) -> Result:
    image.save(file := io.BytesIO(), "PNG")
    questions = [{"id": question.id} for question in case.questions if question.id != "diagnosis"]
    return consult({"images": [file.getvalue()], "questions": questions})


def grade(result: Result, finding: str) -> Grade | None:
    findings = result.impression.findings if result.impression else []
    return next((found.grade for found in findings if found.id == finding), None)


def missed(result: Result, case: Case) -> set[str]:
    present = {question.id for question in case.questions if question.gold == ["yes"]}
    return {answer.question_id for answer in result.answers if answer.answer == ["no"]} & present


def outcome(result: Result, expected: Grade | None, finding: str, change: Change) -> str:
    faults = {code for image in result.images for code in image.faults}
    if grade(result, finding) == expected:
        return COLUMNS[0]
    if faults & set(change.causes):
        return COLUMNS[1]
    return COLUMNS[2] if faults or grade(result, finding) is None else COLUMNS[3]


def measure(part: str, count: int) -> dict[str, Counter[str]]:
    """A pair's grade should be the graver of its two films'."""
    folder, finding, changes = PARTS[part]
    cases = load_dataset(DATA / folder, "test").sample(count).cases
    images = [Image.open(case.images[0]) for case in cases]
    sound = [read(image, case) for image, case in zip(images, cases, strict=True)]
    touched = share(any(image.repairs or image.faults for image in result.images) for result in sound)
    print(f"The check repairs or faults {touched} sound {part}.")
    found = {name: Counter[str]() for name in changes}
    for name, change in changes.items():
        for at, case in enumerate(cases):
            result = read(change.apply(images[at], images[at - 1], Random(f"{name}/{at}")), case)
            grades = [grade(sound[n], finding) for n in ([at, at - 1] if "split" in change.causes else [at])]
            expected = min(filter(None, grades), key=get_args(Grade).index, default=None)
            found[name][outcome(result, expected, finding, change)] += 1
            warned = any(image.faults for image in result.images)
            found[name][COLUMNS[-1]] += bool(missed(result, case) - missed(sound[at], case)) and not warned
    return found


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", default=list(PARTS))
    parser.add_argument("--cases", type=int, default=50)
    parser.add_argument("--each", action="store_true", help="a row for each kind of change")
    arguments = parser.parse_args()
    rows = {}
    for part in arguments.parts:
        found = measure(part, arguments.cases)
        if arguments.each:
            rows |= {f"{part}: {name}": counts for name, counts in found.items()}
        else:
            rows[f"{arguments.cases * len(found)} {part}"] = sum(found.values(), Counter())
    table(["Changed", *COLUMNS], [[name, *(counts[column] for column in COLUMNS)] for name, counts in rows.items()])

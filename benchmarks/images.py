"""Test films and photos under everyday changes, through whole consults, with no flag but the image.

Usage: CURBSIDE_DATA=... python -m benchmarks.images [films] [photos] [--cases 50]
"""

import argparse
import io
import os
from collections import Counter
from pathlib import Path
from random import Random
from typing import get_args

from PIL import Image

from benchmarks.image_changes import FILMS, PHOTOS, Change
from curbside import Case, Config, Result, load_dataset
from curbside.cases.results import Grade
from curbside.graph import Consultant

DATA = Path(os.environ["CURBSIDE_DATA"])
PARTS = {"films": ("nih-cxr14", "abnormal", FILMS), "photos": ("pad-ufes-20", "cancer", PHOTOS)}
COLUMNS = [
    "Same grade",
    "Else the right cause",
    "Else another warning",
    "Else no warning",
    'A new wrong "no", unwarned',
]


def consult(consultant: Consultant, image: Image.Image, case: Case) -> Result:
    image.save(file := io.BytesIO(), "PNG")
    questions = [{"id": question.id} for question in case.questions if question.id != "diagnosis"]
    return consultant.consult({"images": [file.getvalue()], "questions": questions})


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


def measure(part: str, count: int) -> None:
    """A pair's grade should be the graver of its two films'."""
    folder, finding, changes = PARTS[part]
    consultant = Consultant(Config(profile="cpu", retrieval=False))
    cases = load_dataset(DATA / folder, "test").sample(count).cases
    images = [Image.open(case.images[0]) for case in cases]
    sound = [consult(consultant, image, case) for image, case in zip(images, cases, strict=True)]
    touched = sum(any(image.repairs or image.faults for image in result.images) for result in sound)
    print(f"Of {count} sound {part}, the check repairs or faults {touched}.\n")
    print(f"| Of {count} {part} | {' | '.join(COLUMNS)} |\n{'|---' * (len(COLUMNS) + 1)}|")
    for name, change in changes.items():
        counts: Counter[str] = Counter()
        for at, case in enumerate(cases):
            result = consult(consultant, change.apply(images[at], images[at - 1], Random(f"{name}/{at}")), case)
            grades = [grade(sound[n], finding) for n in ([at, at - 1] if "split" in change.causes else [at])]
            expected = min(filter(None, grades), key=get_args(Grade).index, default=None)
            counts[outcome(result, expected, finding, change)] += 1
            warned = any(image.faults for image in result.images)
            counts[COLUMNS[-1]] += bool(missed(result, case) - missed(sound[at], case)) and not warned
        print(f"| {name.replace('_', ' ')} | {' | '.join(str(counts[column]) for column in COLUMNS)} |", flush=True)
    print()


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", default=list(PARTS))
    parser.add_argument("--cases", type=int, default=50)
    arguments = parser.parse_args()
    for part in arguments.parts:
        measure(part, arguments.cases)

"""The shipped skin readers on PAD-UFES-20's test split and on an atlas, through whole consults.

Usage: CURBSIDE_DATA=... python benchmarks/lesion.py [--choosing-half]
It runs on the code of 9f512d4 too, if that is first on PYTHONPATH.
"""

import csv
import os
import sys
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from curbside import Config
from curbside.cases import Answer
from curbside.datasets.pad_ufes import CANCERS, DIAGNOSES, _history
from curbside.fitting.rebuilding.skin import atlas_photos
from curbside.graph import Consultant
from curbside.readers.records import interval

DATA = Path(os.environ["CURBSIDE_DATA"])
CONSULTANT = Consultant(Config(profile="cpu", retrieval=False))


def ask(image: Path, history: str = "") -> list[Answer]:
    questions = [{"id": "cancer"}, {"text": "What is the most likely diagnosis?", "options": list(DIAGNOSES.values())}]
    case = {"images": [image], "history": history, "specialty": "dermatology", "questions": questions}
    return CONSULTANT.consult(case).answers


def rows_of(name: str) -> list[dict[str, str]]:
    return list(csv.DictReader((DATA / "pad-ufes-20" / name).read_text().splitlines()))


def area(rows: list[tuple[Answer, bool]]) -> str:
    """A declined photo counts by its leaning, and one with no read as an even chance."""
    truth = [cancer for _, cancer in rows]
    found = roc_auc_score(truth, [answer.probabilities.get("yes", 0.5) for answer, _ in rows])
    low, high = interval(found, sum(truth), len(truth) - sum(truth))
    return f"{found:.3f} ({low:.2f}–{high:.2f})"


def cancer_row(name: str, rows: list[tuple[Answer, bool]]) -> None:
    right = [(answer.answer == ["yes"]) == cancer for answer, cancer in rows if answer.answer]
    missed = [answer.answer == ["no"] for answer, cancer in rows if cancer]
    declined = sum(not answer.validated for answer, _ in rows)
    cells = [name, len(rows), area(rows), declined, f"{sum(right)} of {len(right)}", f"{sum(missed)} of {len(missed)}"]
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def main() -> None:
    tested = {row["patient_id"] for row in rows_of("split.csv") if row["split"] == "test"}
    files = {file.stem: file for file in (DATA / "pad-ufes-20" / "images").iterdir()}
    rows = [row for row in rows_of("metadata.csv") if row["patient_id"] in tested and row["img_id"][:-4] in files]
    photos = [(row["diagnostic"], *ask(files[row["img_id"][:-4]], _history(row))) for row in rows]
    alone = [(ask(files[row["img_id"][:-4]])[0], row["diagnostic"] in CANCERS) for row in rows]

    print('| Photos | Number | Cancer AUROC | Declined | Right, of those answered | Cancers answered "no" |')
    print("|---|---|---|---|---|---|")
    cancer_row("PAD-UFES-20, with the history", [(cancer, code in CANCERS) for code, cancer, _ in photos])
    cancer_row("PAD-UFES-20, the photo alone", alone)
    atlas = atlas_photos(DATA / "fitzpatrick17k-sample", reported="--choosing-half" not in sys.argv)
    for skin in ("light", "dark"):
        cancer_row(
            f"Fitzpatrick17k, {skin} skin", [(ask(path)[0], cancer) for path, tone, cancer in atlas if tone == skin]
        )

    named = [diagnosis.leaning == [DIAGNOSES[code]] for code, _, diagnosis in photos]
    print(f"\nWith the history, the first of the six diagnoses is right for {np.mean(named):.3f} of the photos.\n")
    print('| Diagnosis | Named first | Cancer AUROC against benign lesions | Answered "no" |\n|---|---|---|---|')
    for sought in CANCERS:
        own = [(cancer, diagnosis) for code, cancer, diagnosis in photos if code == sought]
        against = [(cancer, code == sought) for code, cancer, _ in photos if code == sought or code not in CANCERS]
        first = sum(diagnosis.leaning == [DIAGNOSES[sought]] for _, diagnosis in own)
        missed = sum(cancer.answer == ["no"] for cancer, _ in own)
        print(f"| {DIAGNOSES[sought].capitalize()} | {first} of {len(own)} | {area(against)} | {missed} |")
    moles = [(cancer, code == "MEL") for code, cancer, _ in photos if code in ("MEL", "NEV")]
    print(f"\nThe AUROC of melanomas against naevi is {area(moles)}.")


if __name__ == "__main__":
    main()

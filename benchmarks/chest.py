"""The shipped chest reader, through whole consults.

Usage: CURBSIDE_DATA=... python benchmarks/chest.py [nih] [notes] [children] [vqa-rad] [reflection]
"""

import csv
import os
import random
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from sklearn.metrics import roc_auc_score

from curbside import Case, Config, Result, load_dataset
from curbside.datasets.nih import FINDINGS
from curbside.graph import Consultant
from curbside.readers.records import interval
from curbside.text.anatomy import only_side
from curbside.text.questions.queries import to_query

DATA = Path(os.environ["CURBSIDE_DATA"])
CONFIG = Config(profile="cpu", retrieval=False)
ONE_SIDED = ("effusion", "pneumothorax", "atelectasis", "nodules", "consolidation")
# Model-written.
NAMES = {"effusion": "pleural effusion", "oedema": "pulmonary oedema", "nodules": "lung nodule"}
SAYS = {
    True: ["There is {}.", "{} is seen.", "The film shows {}.", "Appearances of {}."],
    False: ["No {}.", "There is no evidence of {}.", "{} is not seen.", "Negative for {}."],
}


def films() -> list[Case]:
    return load_dataset(DATA / "nih-cxr14", "test").cases


def has(case: Case, finding: str) -> bool:
    return next(question.gold for question in case.questions if question.id == finding) == ["yes"]


def share(name: str, values: Sequence[Any]) -> None:
    print(f"{name}: {sum(values)} of {len(values)} ({np.mean(values):.3f})")


def areas(name: str, cases: Sequence[Case], score: Callable[[Case, str], float]) -> None:
    truth = np.array([[has(case, finding) for finding in FINDINGS] for case in cases])
    scores = np.array([[score(case, finding) for finding in FINDINGS] for case in cases])
    both = [n for n in range(len(FINDINGS)) if 0 < truth[:, n].sum() < len(cases)]
    each = {list(FINDINGS)[n]: round(roc_auc_score(truth[:, n], scores[:, n]), 2) for n in both}
    patients, generator, draws = np.array([case.patient_id for case in cases]), np.random.default_rng(0), []
    rows = [np.flatnonzero(patients == patient) for patient in np.unique(patients)]
    for _ in range(300):
        drawn = np.concatenate([rows[n] for n in generator.integers(len(rows), size=len(rows))])
        draws.append(np.mean([roc_auc_score(truth[drawn, n], scores[drawn, n]) for n in both if truth[drawn, n].any()]))
    mean, (low, high) = roc_auc_score(truth[:, both], scores[:, both]), np.percentile(draws, [2.5, 97.5])
    print(f"{name}, {len(cases)} films: mean AUROC {mean:.3f} ({low:.3f} to {high:.3f}) {each}")


def nih() -> None:
    consultant, cases = Consultant(CONFIG), films()
    results = {case.id: consultant.consult(case) for case in cases}
    theirs = {Path(row["Image Index"]).stem: row for row in csv.DictReader((DATA / "nih-cxr14/chexnet.csv").open())}

    def ours(case: Case, finding: str) -> float:
        return results[case.id].answer_to(finding).probabilities["yes"]

    def chexnet(case: Case, finding: str) -> float:
        return 1 - np.prod([1 - float(theirs[case.id].get(f"prob_{label}", 0)) for label in FINDINGS[finding]])

    areas("All", cases, ours)
    for column, value in (("view", "PA"), ("view", "AP"), ("sample", "unselected")):
        areas(value, [case for case in cases if case.metadata[column] == value], ours)
    for name, score in (("Curbside beside CheXNet", ours), ("CheXNet", chexnet)):
        areas(name, [case for case in cases if case.id in theirs], score)
    print(
        "Any abnormality: "
        f"{roc_auc_score([has(c, 'abnormal') for c in cases], [ours(c, 'abnormal') for c in cases]):.3f}"
    )
    answers = [
        (results[case.id].answer_to(finding).answer, has(case, finding)) for case in cases for finding in FINDINGS
    ]
    share("Answered", [bool(said) for said, _ in answers])
    share("Right when answered", [(said == ["yes"]) == present for said, present in answers if said])
    share('Present and answered "no"', [said == ["no"] for said, present in answers if present])
    share('Present and answered "yes"', [said == ["yes"] for said, present in answers if present])
    share('Absent and answered "yes"', [said == ["yes"] for said, present in answers if not present])
    peaks = [
        (results[case.id].answer_to(question.id).regions, question.metadata["boxes"])
        for case in cases
        for question in case.questions
        if question.metadata
    ]
    share(
        "Peak in the box",
        [bool(regions) and any(inside(regions[0].peak, box) for box in boxes) for regions, boxes in peaks],
    )
    share(
        "Sure and on one side, which is the box's", [same for case in cases for same in sides(case, results[case.id])]
    )
    share("Declined", [declined(result) for result in results.values()])
    for abnormal in (True, False):
        urgencies = Counter(
            r.impression.urgency for c in cases if has(c, "abnormal") == abnormal and (r := results[c.id]).impression
        )
        print(f"Urgency of {'abnormal' if abnormal else 'normal'} films: {dict(urgencies)}")


def inside(point: Sequence[float], box: Sequence[float]) -> bool:
    return box[0] <= point[0] <= box[2] and box[1] <= point[1] <= box[3]


def sides(case: Case, result: Result) -> Iterator[bool]:
    for question in (question for question in case.questions if question.metadata and question.id in ONE_SIDED):
        answer = result.answer_to(question.id)
        seen = {only_side(region.zone) for region in answer.regions}
        if answer.answer == ["yes"] and seen in ({"left"}, {"right"}):
            yield bool(seen & {"right" if box[0] + box[2] < 1 else "left" for box in question.metadata["boxes"]})


def declined(result: Result) -> bool:
    return not any(answer.validated for answer in result.answers)


def notes() -> None:
    """One note for each film, with a statement on each finding that is right or wrong by the toss of a coin."""
    consultant, generator, flagged = Consultant(CONFIG), random.Random(0), {}
    for case in films():
        says = {finding: generator.random() < 0.5 for finding in FINDINGS}
        note = " ".join(generator.choice(SAYS[said]).format(NAMES.get(f, f)).capitalize() for f, said in says.items())
        result = consultant.consult(
            {"images": case.images, "region": "chest", "history": note, "questions": [{"id": "abnormal"}]}
        )
        for finding, said in says.items():
            flag = any(discrepancy.finding == finding for discrepancy in result.discrepancies)
            flagged.setdefault((said == has(case, finding), said), []).append(flag)
    for right, name in ((False, "Wrong"), (True, "Right")):
        share(f"{name} claims flagged", flagged[right, True] + flagged[right, False])
        share("  that a finding is present", flagged[right, True])
        share("  that it is absent", flagged[right, False])


def children() -> None:
    """Their films are 224 pixels wide, so some of NIH's are shrunk to that, to show what the size alone does."""
    consultant = Consultant(CONFIG)

    def why(image: Path) -> str:
        result = consultant.consult({"images": [image], "region": "chest", "questions": [{"id": "consolidation"}]})
        return result.answers[0].probes[0].declined or ""

    reasons = [why(image) for image in sorted((DATA / "kermany-test").glob("*/*"))]
    share("Children's films declined", list(map(bool, reasons)))
    print(Counter(reasons))
    with tempfile.TemporaryDirectory() as folder:
        sample, small = [case for case in films() if case.metadata["age"] >= 18][::4], Path(folder) / "small.png"
        reasons = []
        for case in sample:
            Image.open(case.images[0]).resize((224, 224), Image.Resampling.LANCZOS).save(small)
            reasons.append(why(small))
    share("Adults' films declined at 224 pixels", list(map(bool, reasons)))
    share("The same films declined as they are", [bool(why(case.images[0])) for case in sample])


def vqa_rad() -> None:
    """The test split's yes/no questions on the chest that ask only whether one of the reader's findings is there."""
    consultant, rows = Consultant(CONFIG), []
    radiology = consultant.tools.catalog.get("radiology")
    for case in load_dataset(DATA / "vqa-rad", "test").only(["yes-no"]).cases:
        query = to_query(case.questions[0], radiology, "chest", consultant.tools.text_reader())
        if case.metadata["region"] == "chest" and query.intent == "finding" and query.plain:
            answer = consultant.consult(case.model_copy(update={"region": "chest"})).answers[0]
            rows.append((answer, case.questions[0].gold == query.worrying, query.worrying[0]))
    share("On an image that the reader takes", [answer.validated for answer, _, _ in rows])
    rows = [row for row in rows if row[0].validated]
    present = [truth for _, truth, _ in rows]
    area = roc_auc_score(present, [answer.probabilities[option] for answer, _, option in rows])
    print(f"AUROC {area:.2f}, {interval(area, sum(present), len(present) - sum(present))}, with {sum(present)} present")
    share("Right leaning", [(answer.leaning == [option]) == truth for answer, truth, option in rows])
    share("Answered", [bool(answer.answer) for answer, _, _ in rows])
    share(
        "Right when answered", [(answer.answer == [option]) == truth for answer, truth, option in rows if answer.answer]
    )


def reflection() -> None:
    """Whether the answers that a perturbation or a closer look withholds are the wrong ones."""
    cases = films()[::12]
    for on in (False, True):
        consultant = Consultant(CONFIG.changed(pixel_reflection=on))
        answers = [(a, has(case, a.question_id)) for case in cases for a in consultant.consult(case).answers]
        share(f"pixel_reflection = {on}, {len(cases)} films: answered", [bool(a.answer) for a, _ in answers])
        share("  right when answered", [(a.answer == ["yes"]) == present for a, present in answers if a.answer])
        share("  right leaning", [(a.leaning == ["yes"]) == present for a, present in answers])


if __name__ == "__main__":
    parts = {"nih": nih, "notes": notes, "children": children, "vqa-rad": vqa_rad, "reflection": reflection}
    for part in sys.argv[1:] or parts:
        parts[part]()

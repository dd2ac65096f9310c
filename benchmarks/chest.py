"""The shipped chest reader, through whole consults.

Usage: CURBSIDE_DATA=... python -m benchmarks.chest [nih] [notes] [elsewhere] [reflection]
"""

import random
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from benchmarks.common import (
    DATA,
    area,
    consult,
    consultant,
    csv_rows,
    gold,
    grades,
    impression,
    in_a_box,
    share,
    table,
    triage,
)
from curbside import Case, Result, load_dataset
from curbside.datasets.nih import FINDINGS
from curbside.graph import Consultant
from curbside.stats.intervals import bootstrap_interval
from curbside.stats.ranking import auroc
from curbside.text.questions.queries import to_query

# Model-written.
NAMES = {"effusion": "pleural effusion", "oedema": "pulmonary oedema", "nodules": "lung nodule"}
SAYS = {
    True: ["There is {}.", "{} is seen.", "The film shows {}.", "Appearances of {}."],
    False: ["No {}.", "There is no evidence of {}.", "{} is not seen.", "Negative for {}."],
}


def films() -> list[Case]:
    return load_dataset(DATA / "nih-cxr14", "test").cases


def has(case: Case, finding: str) -> bool:
    return gold(case, finding) == "yes"


def mean_area(cases: Sequence[Case], score: Callable[[Case, str], float]) -> str:
    present = np.array([[has(case, finding) for finding in FINDINGS] for case in cases])
    scores = np.array([[score(case, finding) for finding in FINDINGS] for case in cases])

    def mean(rows: np.ndarray) -> float:
        return float(np.nanmean([auroc(scores[rows, n], present[rows, n]) for n in range(len(FINDINGS))]))

    low, high = bootstrap_interval(mean, [case.patient_id for case in cases], draws=500)
    return f"{mean(np.arange(len(cases))):.3f} ({low:.2f}–{high:.2f})"


def nih() -> None:
    cases = films()
    results = {case.id: consult(case) for case in cases}
    unselected = [case for case in cases if case.metadata["sample"] == "unselected"]
    rsna = {Path(row["Image Index"]).stem: row["class"] != "Normal" for row in csv_rows("nih-cxr14/rsna.csv")}
    triage(
        {
            "All films": [(results[case.id], has(case, "abnormal")) for case in cases],
            "Drawn regardless of label": [(results[case.id], has(case, "abnormal")) for case in unselected],
            "Labelled by RSNA's radiologists": [(results[case.id], rsna[case.id]) for case in cases if case.id in rsna],
        }
    )
    ranking(cases, unselected, results)
    answers(cases, results)


def ranking(cases: list[Case], unselected: list[Case], results: dict[str, Result]) -> None:
    theirs = {Path(row["Image Index"]).stem: row for row in csv_rows("nih-cxr14/chexnet.csv")}
    shared = [case for case in cases if case.id in theirs]

    def ours(case: Case, finding: str) -> float:
        """A declined film counts by its leaning, and one with no read as an even chance."""
        return results[case.id].answer_to(finding).probabilities.get("yes", 0.5)

    def chexnet(case: Case, finding: str) -> float:
        return 1 - np.prod([1 - float(theirs[case.id].get(f"prob_{label}", 0)) for label in FINDINGS[finding]])

    each = []
    for finding in FINDINGS:
        found = auroc(
            np.array([ours(case, finding) for case in cases]), np.array([has(case, finding) for case in cases])
        )
        each.append(f"{finding} {found:.2f}")
    print(
        f"The mean AUROC of the seven findings is {mean_area(cases, ours)}: {', '.join(each)}.",
        f"It is {mean_area(unselected, ours)} on the films drawn regardless of label.",
        f"On {len(shared)} shared films it is {mean_area(shared, ours)},",
        f"and CheXNet's is {mean_area(shared, chexnet)}.\n",
        sep="\n",
    )


def answers(cases: list[Case], results: dict[str, Result]) -> None:
    said = [(results[case.id].answer_to(finding).answer, has(case, finding)) for case in cases for finding in FINDINGS]
    peaks = []
    for case in cases:
        for question in (question for question in case.questions if question.metadata):
            regions = results[case.id].answer_to(question.id).regions
            peaks.append(bool(regions) and in_a_box(regions[0].peak, question.metadata["boxes"]))
    print(
        f"It declines {share(not any(a.validated for a in result.answers) for result in results.values())} films.",
        f"It answers {share(answer for answer, _ in said)} questions,",
        f"and is right on {share((answer == ['yes']) == present for answer, present in said if answer)}.",
        f'Of the findings that are there, {share(answer == ["no"] for answer, present in said if present)} get a "no".',
        f"The map's peak is in the radiologist's box for {share(peaks)}.",
        sep="\n",
    )
    graded = [(row, case) for case in cases for row in impression(results[case.id]).findings if row.id in FINDINGS]
    grades("A named finding", [(row.grade, has(case, row.id)) for row, case in graded])


def notes() -> None:
    """One note for each film, with a statement on each finding that is right or wrong by the toss of a coin."""
    generator, flagged = random.Random(0), {True: [], False: []}
    for case in films():
        says = {finding: generator.random() < 0.5 for finding in FINDINGS}
        note = " ".join(generator.choice(SAYS[said]).format(NAMES.get(f, f)).capitalize() for f, said in says.items())
        result = consult({"images": case.images, "region": "chest", "history": note, "questions": [{"id": "abnormal"}]})
        for finding, said in says.items():
            flagged[said == has(case, finding)].append(any(each.finding == finding for each in result.discrepancies))
    print(
        f"In model-written notes it flags {share(flagged[False])} wrong claims, and {share(flagged[True])} right ones."
    )


def elsewhere() -> None:
    """Every third of Kermany's children, and VQA-RAD's plain test questions on the reader's findings."""
    asked = {"region": "chest", "questions": [{"id": "consolidation"}]}
    children = [consult({"images": [film], **asked}) for film in sorted((DATA / "kermany-test").glob("*/*"))[::3]]
    print(f"It declines {share(not child.answers[0].validated for child in children)} children's films with no header.")
    tools, scores, present = consultant().tools, [], []
    for case in load_dataset(DATA / "vqa-rad", "test").only(["yes-no"]).cases:
        query = to_query(case.questions[0], tools.catalog.get("radiology"), "chest", tools.text_reader())
        if case.metadata["region"] == "chest" and query.intent == "finding" and query.plain:
            answer = consult(case.model_copy(update={"region": "chest"})).answers[0]
            if answer.validated:
                scores.append(answer.probabilities[query.worrying[0]])
                present.append(case.questions[0].gold == query.worrying)
    print(
        f"On {len(scores)} questions about other hospitals' films, from VQA-RAD, its AUROC is {area(scores, present)}."
    )


def reflection() -> None:
    """Whether the answers that a perturbation or a closer look withholds are the wrong ones."""
    rows = []
    for on in (False, True):
        own = Consultant(consultant().tools.config.changed(pixel_reflection=on))
        said = [(a.answer, has(case, a.question_id)) for case in films()[::12] for a in own.consult(case).answers]
        right = share((answer == ["yes"]) == present for answer, present in said if answer)
        rows.append([on, share(answer for answer, _ in said), right])
    table(["`pixel_reflection`", "Answered", "Right when answered"], rows)


if __name__ == "__main__":
    parts = {"nih": nih, "notes": notes, "elsewhere": elsewhere, "reflection": reflection}
    for part in sys.argv[1:] or parts:
        parts[part]()

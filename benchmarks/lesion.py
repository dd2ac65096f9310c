"""The shipped skin readers on PAD-UFES-20's test split and on an atlas, through whole consults.

Usage: CURBSIDE_DATA=... python -m benchmarks.lesion [--choosing-half]
"""

import sys
from pathlib import Path

from benchmarks.common import DATA, area, consult, csv_rows, gold, grades, impression, share, table, triage
from curbside import Result, load_dataset
from curbside.datasets.pad_ufes import CANCERS, DIAGNOSES
from curbside.fitting.rebuilding.skin import atlas_photos

RASHES = ("eczema", "acne", "folliculitis", "dermatomyositis")


def cancer_row(name: str, results: list[tuple[Result, bool]]) -> list[str]:
    """A declined photo counts by its leaning, and one with no read as an even chance."""
    answers = [(result.answer_to("cancer"), cancer) for result, cancer in results]
    return [
        name,
        area([answer.probabilities.get("yes", 0.5) for answer, _ in answers], [cancer for _, cancer in answers]),
        share(answer.answer for answer, _ in answers),
        share((answer.answer == ["yes"]) == cancer for answer, cancer in answers if answer.answer),
        share(answer.answer == ["no"] for answer, cancer in answers if cancer),
    ]


def main() -> None:
    cases = load_dataset(DATA / "pad-ufes-20", "test").cases
    with_history = [(consult(case), gold(case, "cancer") == "yes") for case in cases]
    alone = [(consult(case.model_copy(update={"history": ""})), gold(case, "cancer") == "yes") for case in cases]
    groups = {"With the history": with_history, "The photo alone": alone}
    triage(groups)

    labels = {Path(row["image"]).name: row["label"] for row in csv_rows("fitzpatrick17k-sample/labels.csv")}
    rashes = []
    for path, tone, cancer in atlas_photos(DATA / "fitzpatrick17k-sample", reported="--choosing-half" not in sys.argv):
        result = consult({"images": [path], "specialty": "dermatology", "questions": [{"id": "cancer"}]})
        if tone in ("light", "dark"):
            groups.setdefault(f"Atlas, {tone} skin", []).append((result, cancer))
        if any(rash in labels[path.name] for rash in RASHES):
            rashes.append(impression(result))
    columns = ["Photos", "Cancer AUROC", "Answered", "Right when answered", 'Cancers answered "no"']
    table(columns, [cancer_row(name, results) for name, results in groups.items()])

    shown = []
    for case, (result, _) in zip(cases, with_history, strict=True):
        shown.append((gold(case, "diagnosis"), [candidate.name for candidate in impression(result).differential]))
    each = [
        f"{DIAGNOSES[code]} {share(names[:1] == [truth] for truth, names in shown if truth == DIAGNOSES[code])}"
        for code in CANCERS
    ]
    print(
        f"With the history, the true diagnosis comes first for {share(own[:1] == [truth] for truth, own in shown)}:",
        f"{', '.join(each)}.",
        sep="\n",
    )
    grades("A cancer", [(row.grade, cancer) for result, cancer in with_history for row in impression(result).findings])
    print(
        f"Of the atlas's rashes, {share(top.conclusion == 'not read' for top in rashes)} are `not read`,",
        f"and {share(top.urgency == 'routine' for top in rashes)} are routine.",
    )


if __name__ == "__main__":
    main()

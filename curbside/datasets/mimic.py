"""MIMIC-CXR-JPG under the context paper's cohort rule: frontal films with exactly one of five findings, or none."""

import random
from collections.abc import Iterator
from pathlib import Path

from curbside.cases.case import YES_NO, Case, Question
from curbside.cases.tables import read_table
from curbside.datasets.dataset import Source, split_name
from curbside.storage import read_text

FINDINGS = ["Atelectasis", "Cardiomegaly", "Consolidation", "Edema", "Pleural Effusion"]
QUESTION = "Does this chest X-ray show atelectasis, cardiomegaly, consolidation, edema or pleural effusion?"
_EACH_LABEL = 500

_NO_REPORTS = (
    "Warning: studies with no report beside them have no history. MIMIC-CXR-JPG has none; they are in MIMIC-CXR."
)
_GIVES_THE_LABEL = "Warning: the labels were mined from these very reports, so a history gives its case's answer away."


def _file(folder: Path, name: str) -> Path | None:
    return next(iter(sorted(folder.glob(f"mimic-cxr-*-{name}.csv*"))), None)


def _rows(folder: Path, name: str) -> Iterator[dict[str, str]]:
    file = _file(folder, name)
    return read_table(file).records() if file else iter(())


def splits(path: Path) -> list[str]:
    if not path.is_dir() or not (_file(path, "chexpert") and _file(path, "metadata")):
        return []
    return ["train", "valid", "test", "all"] if _file(path, "split") else ["all"]


def read(source: Source) -> Iterator[Case]:
    """The two labels are balanced by a fixed draw of up to 500 studies each."""
    split_of = {row["study_id"]: row["split"] for row in _rows(source.path, "split")}
    frontal = {
        r["study_id"]: r["dicom_id"] for r in _rows(source.path, "metadata") if r["ViewPosition"] in ("PA", "AP")
    }
    cohort: dict[bool, list[dict[str, str]]] = {True: [], False: []}
    for row in _rows(source.path, "chexpert"):
        if source.split != "all" and split_name(split_of.get(row["study_id"])) != source.split:
            continue
        present = [name for name in [*FINDINGS, "No Finding"] if float(row[name] or 0) == 1]
        if row["study_id"] not in frontal:
            source.left_out["studies with no frontal film"] += 1
        elif len(present) != 1 or any(float(row[name] or 0) < 0 for name in FINDINGS):
            source.left_out["studies outside the cohort rule, or with an uncertain label"] += 1
        else:
            cohort[present != ["No Finding"]].append(row | {"finding": present[0]})
    size = min(_EACH_LABEL, *map(len, cohort.values()))
    source.left_out["studies beyond the balanced draw"] += sum(map(len, cohort.values())) - 2 * size
    for positive, rows in cohort.items():
        for row in random.Random(0).sample(rows, size):
            study = (
                source.path / "files" / f"p{row['subject_id'][:2]}" / f"p{row['subject_id']}" / f"s{row['study_id']}"
            )
            report = study.with_suffix(".txt")
            note = _GIVES_THE_LABEL if report.exists() else _NO_REPORTS
            if note not in source.notes:
                source.notes.append(note)
            yield Case(
                id=study.name,
                patient_id=row["subject_id"],
                specialty="radiology",
                region="chest",
                images=[study / f"{frontal[row['study_id']]}.jpg"],
                history=read_text(report).strip() if report.exists() else "",
                questions=[Question(id="finding", text=QUESTION, options=YES_NO, gold=[YES_NO[not positive]])],
                metadata={"finding": row["finding"]},
            )

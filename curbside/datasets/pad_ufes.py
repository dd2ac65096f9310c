"""PAD-UFES-20: skin lesion photos, with a history written from the fields that do not give the label away."""

from collections.abc import Iterator
from pathlib import Path

from curbside.cases.case import YES_NO, Case, Question
from curbside.cases.tables import read_table
from curbside.datasets.dataset import Source
from curbside.storage import read_text

DIAGNOSES = {
    "ACK": "actinic keratosis",
    "BCC": "basal cell carcinoma",
    "MEL": "melanoma",
    "NEV": "nevus",
    "SEK": "seborrheic keratosis",
    "SCC": "squamous cell carcinoma",
}
CANCERS = ("BCC", "MEL", "SCC")
# Every other field is blank mostly for benign lesions. UNK goes with cancer too, so it is never written.
_SYMPTOMS = {
    "itch": ("It itches.", "It does not itch."),
    "grew": ("It has grown.", "It has not grown."),
    "hurt": ("It hurts.", "It does not hurt."),
    "changed": ("It has changed.", "It has not changed."),
    "bleed": ("It bleeds.", "It does not bleed."),
    "elevation": ("It is raised.", "It is not raised."),
}


def splits(path: Path) -> list[str]:
    metadata = path / "metadata.csv" if path.is_dir() else path
    if metadata.name != "metadata.csv" or not metadata.is_file() or "fitspatrick" not in read_text(metadata)[:1000]:
        return []
    split = metadata.with_name("split.csv")
    return sorted({row["split"] for row in read_table(split).records()}) if split.exists() else ["all"]


def read(source: Source) -> Iterator[Case]:
    file = source.folder / "split.csv"
    split_of = {row["patient_id"]: row["split"] for row in read_table(file).records()} if file.exists() else None
    for row in read_table(source.folder / "metadata.csv").records():
        if split_of is not None and split_of.get(row["patient_id"]) != source.split:
            continue
        cancer = YES_NO[row["diagnostic"] not in CANCERS]
        yield Case(
            id=row["img_id"].removesuffix(".png"),
            patient_id=row["patient_id"],
            specialty="dermatology",
            images=[source.image(row["img_id"])],
            history=_history(row),
            questions=[
                Question(id="cancer", text="Is this lesion a skin cancer?", options=YES_NO, gold=[cancer]),
                Question(
                    id="diagnosis",
                    text="What is the most likely diagnosis?",
                    options=list(DIAGNOSES.values()),
                    gold=[DIAGNOSES[row["diagnostic"]]],
                ),
            ],
            metadata={
                "region": "skin",
                "site": row["region"].casefold(),
                "diagnostic": row["diagnostic"],
                "fitzpatrick": row["fitspatrick"].removesuffix(".0"),
                "sex": row["gender"].casefold(),
            },
        )


def _history(row: dict[str, str]) -> str:
    said = [
        both[row[name].upper() == "FALSE"] for name, both in _SYMPTOMS.items() if row[name].upper() in ("TRUE", "FALSE")
    ]
    return " ".join([f"A {row['age']}-year-old patient with a lesion on the {row['region'].casefold()}.", *said])

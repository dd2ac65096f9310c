"""DermaVQA-DAS, whose 27 slots are nine questions."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from curbside.cases.case import NOT_MENTIONED, Case, Question
from curbside.datasets.dataset import SPLITS, Source
from curbside.datasets.vqa import records

_DEFINITIONS = "closedquestions_definitions*.json"


def _find(folder: Path, pattern: str) -> Path | None:
    return next(iter(sorted(folder.glob(pattern)) or sorted(folder.glob(f"*/{pattern}"))), None)


def _definitions(path: Path) -> Path | None:
    """The release keeps them with the train split, so another split's folder looks beside itself."""
    beside = path.name in ("valid", "test") and (path / f"{path.name}.json").exists()
    return _find(path, _DEFINITIONS) or (_find(path.absolute().parent, _DEFINITIONS) if beside else None)


def splits(path: Path) -> list[str]:
    if not path.is_dir() or not _definitions(path):
        return []
    return [split for split in SPLITS if _find(path, f"{split}.json")]


def slots_by_family(slots: dict[str, Any]) -> dict[str, list[Any]]:
    families = defaultdict(list)
    for slot in sorted(name for name in slots if name.startswith("CQID")):
        families[slot.partition("-")[0]].append(slots[slot])
    return dict(families)


def read(source: Source) -> Iterator[Case]:
    families = slots_by_family({row["qid"]: row for row in records(_definitions(source.path) or source.path)})
    file = _find(source.path, f"{source.split}.json") or source.path
    answers = _find(source.path, f"{source.split}_cvqa.json")
    labels = {row["encounter_id"]: slots_by_family(row) for row in records(answers)} if answers else {}
    folders = [base / name for base in (file.parent, source.path) for name in (f"images_{source.split}", "images")]
    images = next((folder for folder in folders if folder.is_dir()), folders[0])
    for row in records(file):
        if labels and row["encounter_id"] not in labels:
            source.left_out["encounters with no labels"] += 1
            continue
        gold = labels.get(row["encounter_id"], {})
        yield Case(
            id=row["encounter_id"],
            patient_id=row["encounter_id"],
            specialty="dermatology",
            images=[images / name for name in row["image_ids"]],
            history="\n".join(filter(None, [row.get("query_title_en"), row.get("query_content_en")])),
            questions=[_question(name, slots, gold.get(name, [])) for name, slots in families.items()],
            metadata={"region": "skin"},
        )


def _question(family: str, slots: list[dict[str, Any]], indices: list[int]) -> Question:
    options = slots[0]["options_en"]
    padded = [options[index] for index in sorted(set(indices))]
    return Question(
        id=family,
        text=re.sub(r"^\d+ | Please specify which.*", "", slots[0]["question_en"]),
        options=options,
        max_answers=len(slots),
        gold=[option for option in padded if option.casefold() != NOT_MENTIONED] or padded,
        metadata={"type": f"{family} {slots[0]['question_type_en']}", "padded_gold": padded},
    )

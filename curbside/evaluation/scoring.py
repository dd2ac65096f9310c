"""Scoring a file of predictions, and ImageCLEF's 27-slot submission format."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from pydantic import ValidationError

from curbside import metrics
from curbside.cases import Answer
from curbside.cases.files import read_records
from curbside.datasets import load_dataset
from curbside.datasets.dermavqa import slots_by_family
from curbside.engine.rows import Row, grouped, overlap
from curbside.engine.runner import gold_rows
from curbside.errors import InputError, invalid
from curbside.specialties import Catalog, Template

NO_ANSWER = -1
Slots = dict[str, dict[str, list[int]]]


def submission(rows: Sequence[Row]) -> list[dict[str, Any]]:
    """Unused slots say "Not mentioned". A failure is -1 throughout, so that it can never score."""
    encounters: dict[str, dict[str, Any]] = {}
    for row in rows:
        slots = encounters.setdefault(row.case_id, {"encounter_id": row.case_id})
        indices = [row.options.index(option) for option in row.leaning]
        indices += [len(row.options) - 1 if indices else NO_ANSWER] * (row.max_answers - len(indices))
        slots |= {f"{row.question_id}-{number:03}": index for number, index in enumerate(indices, 1)}
    return list(encounters.values())


def score(gold: Path | str, predictions: Path | str, split: str | None = None) -> dict[str, Any]:
    """Score 27-slot answers, or the output of `consult --json`. A missing prediction scores nothing."""
    gold, predictions = Path(gold), Path(predictions)
    if _in_slots(gold):
        return _score_slots(_read_slots(gold), _read_slots(predictions))
    rows = [row for row in gold_rows(load_dataset(gold, split, text_only=True).cases, Catalog()) if row.gold]
    if not rows:
        raise InputError(f"{gold}: has no gold labels to score against.")
    if _in_slots(predictions):
        truth = submission([row.model_copy(update={"leaning": row.padded_gold or row.gold}) for row in rows])
        return _score_slots({r["encounter_id"]: slots_by_family(r) for r in truth}, _read_slots(predictions))
    answers = {}
    for where, record in read_records(predictions):
        if not isinstance(record, dict) or not {"case_id", "answers"} <= record.keys():
            raise InputError(f"{where}: is neither a consult's result nor a set of 27 slots.")
        for item in record["answers"]:
            try:
                answer = Answer.model_validate({**item, "image_only": {}})
            except ValidationError as error:
                raise invalid(where, error) from None
            if (str(record["case_id"]), answer.question_id) in answers:
                raise InputError(f"{where}: answers case {record['case_id']} a second time. Keep one prediction.")
            answer.leaning = answer.leaning or answer.answer
            answers[str(record["case_id"]), answer.question_id] = answer
    shared = {"status", "leaning", "probabilities", "confidence", "conflict"}
    rows = [
        row.model_copy(update=answers[row.key].model_dump(include=shared)) if row.key in answers else row
        for row in rows
    ]
    by_type = {name: fmean(r.credit for r in part) for name, part in grouped(rows, lambda row: row.type).items()}
    return metrics.scores(rows) | {"missing": sum(row.key not in answers for row in rows), "by_question": by_type}


def _in_slots(path: Path) -> bool:
    first = next(read_records(path), ("", None))[1] if path.is_file() and path.suffix.lower() == ".json" else None
    return isinstance(first, dict) and "encounter_id" in first


def _families() -> dict[str, Template]:
    questions = Catalog().get("dermatology").questions.values()
    return {alias: template for template in questions for alias in template.aliases if alias.startswith("CQID")}


def _read_slots(path: Path) -> Slots:
    encounters: Slots = {}
    families = _families()
    for where, record in read_records(path):
        slots = slots_by_family(record) if isinstance(record, dict) else {}
        if not slots or "encounter_id" not in record:
            raise InputError(f"{where}: needs an encounter_id, and slots such as CQID010-001.")
        if record["encounter_id"] in encounters:
            raise InputError(f"{where}: encounter {record['encounter_id']} appears twice. Keep one.")
        for name, indices in slots.items():
            allowed = range(NO_ANSWER, len(families[name].options)) if name in families else range(0)
            if not all(type(index) is int and index in allowed for index in indices):
                raise InputError(f"{where}: {name} must be a known question, with the index of one of its options.")
        encounters[record["encounter_id"]] = slots
    return encounters


def _score_slots(gold: Slots, said: Slots) -> dict[str, Any]:
    official: dict[str, list[float]] = {}
    unpadded = []
    families = _families()
    for encounter, questions in gold.items():
        for name, indices in questions.items():
            silent = {len(families[name].options) - 1}
            given, truth = set(said.get(encounter, {}).get(name, [])) - {NO_ANSWER}, set(indices)
            official.setdefault(name, []).append(overlap(given, truth))
            unpadded.append(overlap(given - silent or given, truth - silent or truth))
    return {
        "accuracy": fmean(value for values in official.values() for value in values),
        "accuracy_unpadded": fmean(unpadded),
        "n": len(unpadded),
        "missing": sum(name not in said.get(encounter, {}) for encounter in gold for name in gold[encounter]),
        "by_question": {name: fmean(values) for name, values in official.items()},
    }

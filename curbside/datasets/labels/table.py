"""A table with an image in each row, and either a class or a 0/1 column for each finding."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from curbside.cases.case import YES_NO, Case, as_yes_no
from curbside.cases.files import to_case
from curbside.datasets.dataset import split_name
from curbside.datasets.labels.matching import Labels, Match, Matched, match_names, words_of
from curbside.errors import InputError
from curbside.specialties import Catalog

Row = Mapping[str, Any]
_ROLES = {
    "image": "image, images, image path, image file, path, file, filename, file name, filepath, file path, img, "
    "image index, image name, image id",
    "label": "label, labels, class, diagnosis, dx, finding, findings, finding labels, target, category, gold, "
    "ground truth",
    "patient_id": "patient id, patient, subject id, subject, mrn, pid",
    "split": "split, set, subset, partition",
    "history": "history, clinical history, patient history",
    "id": "id, case id, case",
}
_UNCERTAIN = {"-1", "uncertain", "unsure", "equivocal", "maybe", "possible", "?", "u"}
_BLANK = {"", "nan", "na", "n/a", "none", "null", "<na>", "nat"}


@dataclass
class LabelTable:
    """The cases, with what was made of the labels and what was left out."""

    cases: list[Case] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)


def role_of(column: str) -> str | None:
    return next((role for role, names in _ROLES.items() if words_of(column) in names.split(", ")), None)


def text_of(cell: Any) -> str:
    if isinstance(cell, float):
        return "" if math.isnan(cell) else f"{cell:.15g}"
    text = "" if cell is None else str(cell).strip()
    return re.sub(r"^(0|-?1)[.,]00?$", r"\1", text)


def read_rows(rows: Sequence[Row], where: object, folder: Path, labels: Labels, catalog: Catalog) -> LabelTable:
    columns = [column for column in rows[0] if column]
    roles = _roles(columns, where)
    if labels.group and labels.group not in columns:
        raise InputError(f"{where}: no column {labels.group!r} to group by. The columns are: {', '.join(columns)}.")
    roles |= {"group": labels.group} if labels.group else {}
    others = [
        column for column in columns if column not in roles.values() or words_of(column) in map(words_of, labels.names)
    ]
    binary = [column for column in others if _is_binary([text_of(row.get(column)) for row in rows])]
    matched = match_names(binary, labels, catalog)
    if matched.matches:
        _refuse_other_values(
            rows, [column for column in others if column not in binary], where, labels, matched, catalog
        )
        table, golds = _by_columns(rows, matched, labels)
    elif "label" in roles:
        table, golds, matched = _by_class(rows, roles["label"], where, labels, catalog)
    else:
        _refuse_other_values(
            rows, [column for column in others if column not in binary], where, labels, matched, catalog
        )
        raise InputError(
            f"{where}: no column is a known finding, and none is named `label`. Say what one holds, as in "
            f'--label "{(binary or others or ["COLUMN"])[0]}=effusion". The columns are: {", ".join(columns)}.'
        )
    if unused := sorted(set(map(words_of, labels.names)) - _names_in(rows, roles.get("label"))):
        raise InputError(f"--label {unused[0]}: {where} has no such column or class.")
    used = {
        *matched.matches,
        *matched.normal,
        *(column for role, column in roles.items() if role not in ("label", "split")),
    }
    if about := [
        column
        for column in columns
        if column not in used
        and column not in (roles.get("split"), roles.get("label") if not set(columns) & set(matched.matches) else None)
    ]:
        table.notes.append(
            f"Kept as metadata, and not scored: {', '.join(about)}. If one is a label, name it with --label."
        )
    for number, (row, gold) in enumerate(zip(rows, golds, strict=True), 1):
        if not gold:
            table.left_out["rows with no usable label"] += 1
            continue
        table.cases.append(_case(row, number, gold, roles, about, matched, where, folder))
    return table


def _roles(columns: Sequence[str], where: object) -> dict[str, str]:
    """The first name in each role's list wins. Two columns for the image or the class cannot be told apart."""
    roles: dict[str, str] = {}
    for role, names in _ROLES.items():
        found = sorted((c for c in columns if role_of(c) == role), key=lambda c: names.split(", ").index(words_of(c)))
        if found:
            roles[role] = found[0]
    if "image" not in roles:
        raise InputError(
            f"{where}: no column names the images. Call one `image`. The columns are: {', '.join(columns)}."
        )
    return roles


def _names_in(rows: Sequence[Row], label: str | None) -> set[str]:
    classes = {name for row in rows for name in _classes(row.get(label))} if label else set()
    return set(map(words_of, [*rows[0], *classes]))


def _is_binary(cells: list[str]) -> bool:
    values = {cell.casefold() for cell in cells} - _BLANK
    return bool(values) and all(value in _UNCERTAIN or as_yes_no(value) for value in values)


def _refuse_other_values(
    rows: Sequence[Row], columns: list[str], where: object, labels: Labels, matched: Matched, catalog: Catalog
) -> None:
    """A column that is named for a finding, and holds a 2 or a typing slip, must not slip into the metadata."""
    for column in columns:
        if match_names(
            [column],
            replace(labels, specialty=matched.specialty.name if matched.matches else labels.specialty),
            catalog,
        ).matches:
            for number, row in enumerate(rows, 1):
                cell = text_of(row.get(column))
                if cell.casefold() not in _BLANK | _UNCERTAIN and not as_yes_no(cell):
                    raise InputError(
                        f"{where}, data row {number}: {column} is {cell!r}. Use 1 and 0, or yes and no, or leave the "
                        f'column out with --label "{column}=ignore".'
                    )


def _answer(cell: Any, labels: Labels, counts: Counter[str]) -> str | None:
    text = text_of(cell).casefold()
    if text not in _BLANK and text not in _UNCERTAIN:
        return as_yes_no(text)
    kind, policy = ("blank", labels.blank or "skip") if text in _BLANK else ("uncertain", labels.uncertain)
    counts[f"{kind} labels are {'left out' if policy == 'skip' else f'read as {policy}'} (--{kind})"] += 1
    return None if policy == "skip" else policy


def _by_columns(rows: Sequence[Row], matched: Matched, labels: Labels) -> tuple[LabelTable, list[dict[str, str]]]:
    """Where two columns are one finding, either makes it present, and it is absent only if both say so."""
    counts, golds = Counter[str](), []
    matches = matched.matches
    if "abnormal" in matched.specialty.questions:
        matches = matches | dict.fromkeys(matched.normal, Match("abnormal", "no"))
    for row in rows:
        said: dict[str, list[str | None]] = {}
        for column, match in matches.items():
            answer = _answer(row.get(column), labels, counts)
            if match.answer not in YES_NO:  # one column for each diagnosis
                said.setdefault(match.question, []).extend([match.answer] if answer == "yes" else [])
            else:
                said.setdefault(match.question, []).append(
                    answer and YES_NO[(answer == "yes") != (match.answer == "yes")]
                )
        golds.append(_with_whole({q: answer for q, answers in said.items() if (answer := _merged(answers))}, matched))
    notes = [
        replace(matched, matches=matches, normal=[]).describe(),
        *(f"{count} {how}." for how, count in counts.items()),
    ]
    return LabelTable(notes=notes), golds


def _merged(answers: list[str | None]) -> str | None:
    if "yes" in answers:
        return "yes"
    return answers[0] if len(set(answers)) == 1 else None


def _classes(cell: Any) -> list[str]:
    text = text_of(cell)
    return (
        []
        if text.casefold() in _BLANK - {"none"}
        else [name.strip() for name in text.replace(";", "|").split("|") if name.strip()]
    )


def _by_class(
    rows: Sequence[Row], column: str, where: object, labels: Labels, catalog: Catalog
) -> tuple[LabelTable, list[dict[str, str]], Matched]:
    names = sorted({name for row in rows for name in _classes(row.get(column))})
    if _is_binary(names) and not set(map(words_of, names)) & set(map(words_of, labels.names)):
        if not labels.finding:
            raise InputError(
                f"{where}: its labels are {' and '.join(names)}, and do not say of what. Name it with --finding, as "
                "in --finding cancer."
            )
        matched = match_names([column], replace(labels, names={column: labels.finding}), catalog)
        return (*_by_columns(rows, matched, labels), matched)
    matched = match_names(names, labels, catalog)
    if matched.unknown or not matched.matches:
        odd = matched.unknown or names
        example = next((match.question for match in matched.matches.values() if match.answer in YES_NO), "cancer")
        raise InputError(
            f"{where}: these classes are not findings that Curbside knows: {', '.join(odd[:12])}. Say what each is, "
            "as in "
            f'--label "{odd[0]}={example}", --label "{odd[0]}=no {example}" or --label "{odd[0]}=ignore".'
        )
    # A class that names a finding implies that the other classes do not have it.
    named = list(dict.fromkeys(match.question for match in matched.matches.values() if match.answer == "yes"))
    named = named or [match.question for match in matched.matches.values() if match.answer == "no"]
    golds = []
    for row in rows:
        own = [name for name in _classes(row.get(column)) if name not in matched.ignored]
        gold = {matched.matches[name].question: matched.matches[name].answer for name in own if name in matched.matches}
        gold = _with_whole(gold, matched, named)
        golds.append(dict.fromkeys(named, "no") | gold if own else {})
    notes = [matched.describe(), "An image is taken not to have the findings of the other classes."]
    return LabelTable(notes=notes), golds, matched


def _with_whole(gold: dict[str, str], matched: Matched, named: Sequence[str] = ()) -> dict[str, str]:
    """A diagnosis says whether there is a cancer, and a finding says that something is abnormal."""
    wholes = {}
    for question, answer in gold.items():
        template = matched.specialty.questions.get(question)
        if template and template.part_of and not template.finding:
            wholes[template.part_of] = YES_NO[answer not in template.worrying]
        elif template and template.part_of in named and answer == "yes":
            wholes[template.part_of or ""] = "yes"
    return wholes | gold


def _case(
    row: Row,
    number: int,
    gold: dict[str, str],
    roles: dict[str, str],
    about: list[str],
    matched: Matched,
    where: object,
    folder: Path,
) -> Case:
    def cell(role: str) -> str:
        return text_of(row.get(roles[role])) if role in roles else ""

    image = row.get(roles["image"])
    if isinstance(image, str | float | None) and not cell("image"):
        raise InputError(f"{where}, data row {number}: names no image.")
    questions = []
    for question, answer in gold.items():
        if question.endswith("?"):
            questions.append(
                {
                    "id": words_of(question.rstrip("?")).replace(" ", "-"),
                    "text": question,
                    "options": YES_NO,
                    "gold": [answer],
                }
            )
        else:
            questions.append(
                {"id": question, "options": matched.specialty.questions[question].options, "gold": [answer]}
            )
    record = {
        "id": cell("id") or f"case-{number}",
        # A probe remembers its patients, and block 5 of one table is not patient 5 of another.
        "patient_id": f"{roles['group']} {cell('group')}" if cell("group") else cell("patient_id") or None,
        "specialty": matched.specialty.name,
        "region": matched.region,
        "images": [_found(folder, str(image).strip()) if isinstance(image, str | Path) else image],
        "history": cell("history"),
        "questions": questions,
        "metadata": {column: text_of(row.get(column)) for column in about},
    }
    case = to_case(record, f"{where}, data row {number}", folder)
    case.metadata |= {"split": split_name(cell("split"))} if cell("split") else {}
    return case


def _found(folder: Path, name: str) -> str:
    """A table often leaves out the images' folder or their ending."""
    for candidate in (
        f"{place}{name}{ending}" for ending in ("", ".jpg", ".png", ".jpeg", ".dcm") for place in ("", "images/")
    ):
        if len(name) < 200 and (folder / candidate).exists():
            return candidate
    return name

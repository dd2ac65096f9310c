"""A table with an image in each row, and either a class or a 0/1 column for each finding."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, product
from pathlib import Path
from typing import Any

from curbside.cases.case import YES_NO, Case, as_yes_no
from curbside.cases.files import to_case
from curbside.datasets.dataset import split_name
from curbside.datasets.labels.matching import Labels, Match, Matched, are_isic_codes, match_names, words_of
from curbside.errors import InputError
from curbside.specialties import Catalog
from curbside.storage import exists

Row = Mapping[str, Any]
# The right answer to each question.
Gold = dict[str, str]
_ENDINGS = ("", ".jpg", ".png", ".jpeg", ".dcm")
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


class LabelReader:
    """Makes cases of a table's rows. `where` names the table in errors, and its images are under `folder`."""

    def __init__(self, rows: Sequence[Row], where: object, folder: Path, labels: Labels, catalog: Catalog) -> None:
        self.rows, self.where, self.folder, self.labels, self.catalog = rows, where, folder, labels, catalog
        self.columns = [column for column in rows[0] if column]
        self.roles, self.table = self._roles(), LabelTable()

    def read(self) -> LabelTable:
        matched, golds, scored = self._golds()
        classes = {name for row in self.rows for name in _classes(row.get(self.roles.get("label", "")))}
        if unused := sorted(set(map(words_of, self.labels.names)) - set(map(words_of, [*self.columns, *classes]))):
            raise InputError(f"--label {unused[0]}: {self.where} has no such column or class.")
        used = [*scored, *(column for role, column in self.roles.items() if role != "label")]
        if metadata := [column for column in self.columns if column not in used]:
            self.table.notes.append(
                f"Kept as metadata, and not scored: {', '.join(metadata)}. If one is a label, name it with --label."
            )
        for number, (row, gold) in enumerate(zip(self.rows, golds, strict=True), 1):
            if gold:
                self.table.cases.append(self._case(row, number, gold, metadata, matched))
            else:
                self.table.left_out["rows with no usable label"] += 1
        return self.table

    def _roles(self) -> dict[str, str]:
        """The column for each role. The first name in a role's list wins."""
        by_name = {words_of(column): column for column in reversed(self.columns)}
        roles = {}
        for role, names in _ROLES.items():
            if found := [by_name[name] for name in names.split(", ") if name in by_name]:
                roles[role] = found[0]
        listed = f"The columns are: {', '.join(self.columns)}."
        if "image" not in roles:
            raise InputError(f"{self.where}: no column names the images. Call one `image`. {listed}")
        if self.labels.group and self.labels.group not in self.columns:
            raise InputError(f"{self.where}: no column {self.labels.group!r} to group by. {listed}")
        return roles | ({"group": self.labels.group} if self.labels.group else {})

    def _golds(self) -> tuple[Matched, list[Gold], list[str]]:
        """How the names were matched, each row's answers, and the columns that gave them."""
        named = set(map(words_of, self.labels.names))
        others = [c for c in self.columns if c not in self.roles.values() or words_of(c) in named]
        binary = [column for column in others if _is_binary([text_of(row.get(column)) for row in self.rows])]
        matched = match_names(binary, self.labels, self.catalog)
        if not matched.matches and (label := self.roles.get("label")):
            return *self._by_label(label), [label]
        self._refuse_other_values([column for column in others if column not in binary], matched)
        if not matched.matches:
            raise InputError(
                f"{self.where}: no column is a known finding, and none is named `label`. Say what one holds, as in "
                f'--label "{(binary or others or ["COLUMN"])[0]}=effusion". The columns are: {", ".join(self.columns)}.'
            )
        if one_hot := self._one_hot(matched):
            return *self._by_class([_marked(row, one_hot) for row in self.rows], one_hot), one_hot
        return matched, self._by_columns(matched), [*matched.matches, *matched.normal]

    def _one_hot(self, matched: Matched) -> list[str]:
        """The columns, if they give each row one diagnosis. A 0 then says nothing, so they are read as classes."""
        known = [*matched.matches, *matched.normal, *matched.ignored]
        if are_isic_codes(known):
            return known
        if all(match.answer in YES_NO for match in matched.matches.values()):
            return []
        labelled = [row for row in self.rows if _marked(row, known)]
        unknown = [column for column in matched.unknown if not any(_marked(row, [column]) for row in labelled)]
        columns = known + [column for column in unknown if any(_marked(row, [column]) for row in self.rows)]
        return columns if all(len(_marked(row, columns)) == 1 for row in self.rows) else []

    def _refuse_other_values(self, columns: list[str], matched: Matched) -> None:
        """A column that is named for a finding, and holds a 2 or a typing slip, must not slip into the metadata."""
        labels = replace(self.labels, specialty=matched.specialty.name) if matched.matches else self.labels
        for column in (column for column in columns if match_names([column], labels, self.catalog).matches):
            for number, row in enumerate(self.rows, 1):
                cell = text_of(row.get(column))
                if cell.casefold() not in _BLANK | _UNCERTAIN and not as_yes_no(cell):
                    raise InputError(
                        f"{self.where}, data row {number}: {column} is {cell!r}. Use 1 and 0, or yes and no, or leave "
                        f'the column out with --label "{column}=ignore".'
                    )

    def _by_columns(self, matched: Matched) -> list[Gold]:
        """Where two columns are one finding, either makes it present, and it is absent only if both say so."""
        counts, golds, matches = Counter[str](), [], matched.matches
        if "abnormal" in matched.specialty.questions:
            matches = matches | dict.fromkeys(matched.normal, Match("abnormal", "no"))
        for row in self.rows:
            said: dict[str, list[str | None]] = {match.question: [] for match in matches.values()}
            for column, match in matches.items():
                answer = _answer(row.get(column), self.labels, counts)
                if match.answer in YES_NO:
                    said[match.question].append(answer and ("yes" if answer == match.answer else "no"))
                elif answer == "yes":  # one column for each diagnosis
                    said[match.question].append(match.answer)
            merged = {question: _merged(answers) for question, answers in said.items()}
            golds.append(_with_whole({question: answer for question, answer in merged.items() if answer}, matched))
        self.table.notes.append(replace(matched, matches=matches, normal=[]).describe())
        self.table.notes += [f"{count} {how}." for how, count in counts.items()]
        return golds

    def _by_label(self, column: str) -> tuple[Matched, list[Gold]]:
        """One column, of classes or of bare labels such as 1 and 0."""
        classes = [_classes(row.get(column)) for row in self.rows]
        names = sorted(set(chain(*classes)))
        if are_isic_codes(names) and "lesion_id" in self.columns:  # HAM10000 has several photos of some lesions
            self.roles.setdefault("patient_id", "lesion_id")
        if not _is_binary(names) or set(map(words_of, names)) & set(map(words_of, self.labels.names)):
            return self._by_class(classes, names)
        if not self.labels.finding:
            raise InputError(
                f"{self.where}: its labels are {' and '.join(names)}, and do not say of what. Name it with --finding, "
                "as in --finding cancer."
            )
        matched = match_names([column], replace(self.labels, names={column: self.labels.finding}), self.catalog)
        return matched, self._by_columns(matched)

    def _by_class(self, classes: list[list[str]], names: list[str]) -> tuple[Matched, list[Gold]]:
        matched = match_names(names, self.labels, self.catalog)
        matches = matched.matches
        if matched.unknown or not matches:
            odd = matched.unknown or names
            example = next((match.question for match in matches.values() if match.answer in YES_NO), "cancer")
            raise InputError(
                f"{self.where}: these classes are not findings that Curbside knows: {', '.join(odd[:12])}. Say what "
                f'each is, as in --label "{odd[0]}={example}", --label "{odd[0]}=no {example}" or '
                f'--label "{odd[0]}=ignore".'
            )
        # A class that names a finding implies that the other classes do not have it.
        named = [match.question for match in matches.values() if match.answer == "yes"]
        named = named or [match.question for match in matches.values() if match.answer == "no"]
        golds = []
        for own in classes:
            gold = {matches[name].question: matches[name].answer for name in own if name in matches}
            labelled = any(name not in matched.ignored for name in own)
            golds.append(dict.fromkeys(named, "no") | _with_whole(gold, matched, named) if labelled else {})
        self.table.notes += [matched.describe(), "An image is taken not to have the findings of the other classes."]
        return matched, golds

    def _case(self, row: Row, number: int, gold: Gold, metadata: list[str], matched: Matched) -> Case:
        cells = defaultdict(str, {role: text_of(row.get(column)) for role, column in self.roles.items()})
        where, image = f"{self.where}, data row {number}", row.get(self.roles["image"])
        if isinstance(image, str | float | None) and not cells["image"]:
            raise InputError(f"{where}: names no image.")
        split = {"split": split_name(cells["split"])} if cells["split"] else {}
        record = {
            "id": cells["id"] or f"case-{number}",
            # A probe remembers its patients, and block 5 of one table is not patient 5 of another.
            "patient_id": f"{self.roles['group']} {cells['group']}" if cells["group"] else cells["patient_id"] or None,
            "specialty": matched.specialty.name,
            "region": matched.region,
            "images": [self._file(str(image).strip()) if isinstance(image, str | Path) else image],
            "history": cells["history"],
            "questions": [_question(Match(*pair), matched) for pair in gold.items()],
            "metadata": {column: text_of(row.get(column)) for column in metadata} | split,
        }
        return to_case(record, where, self.folder)

    def _file(self, name: str) -> str:
        """A table often leaves out the images' folder or their ending. A name that is in two folders is not found."""
        for folders, ending in product((["", "images/"], self._image_folders), _ENDINGS):
            found = [folder + name + ending for folder in folders if exists(self.folder / (folder + name + ending))]
            if len(found) == 1 or name + ending in found:
                return found[0]
        return name

    @cached_property
    def _image_folders(self) -> list[str]:
        """Such as HAM10000_images_part_1. A copy of a folder under another letter case is the same folder."""
        names = {child.name.casefold(): f"{child.name}/" for child in self.folder.iterdir() if child.is_dir()}
        return [name for name in names.values() if re.search(r"images|photos|input", name, re.I)]


def _question(match: Match, matched: Matched) -> dict[str, Any]:
    if match.in_words:
        name = words_of(match.question.rstrip("?")).replace(" ", "-")
        return {"id": name, "text": match.question, "options": YES_NO, "gold": match.answer}
    return {"id": match.question, "options": matched.specialty.questions[match.question].options, "gold": match.answer}


def _marked(row: Row, columns: list[str]) -> list[str]:
    return [column for column in columns if as_yes_no(text_of(row.get(column))) == "yes"]


def _is_binary(cells: list[str]) -> bool:
    values = {cell.casefold() for cell in cells} - _BLANK
    return bool(values) and all(value in _UNCERTAIN or as_yes_no(value) for value in values)


def _answer(cell: Any, labels: Labels, counts: Counter[str]) -> str | None:
    text = text_of(cell).casefold()
    if text not in _BLANK and text not in _UNCERTAIN:
        return as_yes_no(text)
    kind, policy = ("blank", labels.blank or "skip") if text in _BLANK else ("uncertain", labels.uncertain)
    counts[f"{kind} labels are {'left out' if policy == 'skip' else f'read as {policy}'} (--{kind})"] += 1
    return None if policy == "skip" else policy


def _merged(answers: list[str | None]) -> str | None:
    if "yes" in answers:
        return "yes"
    return answers[0] if len(set(answers)) == 1 else None


def _classes(cell: Any) -> list[str]:
    text = text_of(cell)
    if text.casefold() in _BLANK - {"none"}:
        return []
    return [name.strip() for name in re.split("[;|]", text) if name.strip()]


def _with_whole(gold: Gold, matched: Matched, named: Sequence[str] = ()) -> Gold:
    """A diagnosis says whether there is a cancer, and a finding says that something is abnormal."""
    wholes = {}
    for question, answer in gold.items():
        template = matched.specialty.questions.get(question)
        if template and template.part_of and not template.finding:
            wholes[template.part_of] = YES_NO[answer not in template.worrying]
        elif template and template.part_of in named and answer == "yes":
            wholes[template.part_of or ""] = "yes"
    return wholes | gold

"""Cases with their origin, and seeded samples of them."""

import random
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from curbside.cases.case import Case, ImageSource, Question, is_yes_no, reads_as_yes_no
from curbside.errors import InputError
from curbside.storage import digest, exists

T = TypeVar("T")
SPLITS = ("train", "valid", "test")
_SPLIT_NAMES = {"val": "valid", "validation": "valid", "validate": "valid", "dev": "valid", "training": "train"}


@dataclass(frozen=True)
class Source:
    """What a reader is asked for. `scratch` takes images that a release keeps inside another file."""

    path: Path
    split: str
    scratch: Path
    open_ended: bool = False
    left_out: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)

    @property
    def folder(self) -> Path:
        return self.path if self.path.is_dir() else self.path.parent

    @cached_property
    def _images(self) -> dict[str, Path]:
        return {file.stem: file for file in self.folder.rglob("*") if file.suffix.lower() in (".png", ".jpg", ".jpeg")}

    def image(self, name: str) -> Path:
        """It may lie in any folder, and may have been saved again as another kind."""
        return self._images.get(Path(name).stem, self.folder / "images" / name)


@dataclass(frozen=True)
class Dataset:
    name: str
    split: str
    splits: list[str]
    cases: list[Case]
    credit: str = ""
    left_out: dict[str, int] = field(default_factory=dict)
    missing_images: list[str] = field(default_factory=list)
    label_notes: list[str] = field(default_factory=list)

    @property
    def questions(self) -> int:
        return sum(len(case.questions) for case in self.cases)

    def only(self, wanted: Sequence[str]) -> "Dataset":
        """The questions of these ids or types. `yes-no` stands for every yes/no question."""
        if not wanted:
            return self
        names = {name.casefold() for name in wanted}
        cut = [c.model_copy(update={"questions": [q for q in c.questions if names & _names(q)]}) for c in self.cases]
        if not any(case.questions for case in cut):
            raise InputError(f"{self.name} has no question of the id or type {', '.join(wanted)}.")
        return replace(self, cases=[case for case in cut if case.questions])

    def sample(self, limit: int | None, seed: int = 0) -> "Dataset":
        return replace(self, cases=stratified(self.cases, limit, _stratum, seed))

    def fingerprint(self) -> str:
        """Changes with any case, and with the size of any image file."""
        sizes = [_size(image) for case in self.cases for image in case.images]
        return digest([[digest(case.model_dump(exclude={"images"})) for case in self.cases], sizes])

    def notes(self) -> list[str]:
        notes = [f"{self.name}, split {self.split}: {len(self.cases)} cases, {self.questions} questions."]
        notes += self.label_notes
        notes += [f"Left out of the split: {count} {reason}." for reason, count in self.left_out.items()]
        if self.missing_images:
            notes.append(f"{len(self.missing_images)} images are missing, such as {self.missing_images[0]}.")
        return [*notes, f"Data: {self.credit}."] if self.credit else notes


def _size(image: ImageSource) -> object:
    if isinstance(image, Path):
        return image.stat().st_size if exists(image) else 0
    return image.key


def split_name(name: object) -> str:
    name = str(name).strip().casefold()
    return _SPLIT_NAMES.get(name, name)


def group_of(case: Case) -> str:
    """What must not be split or resampled apart: the patient, else the image."""
    if case.patient_id or not case.images:
        return digest(case.patient_id or case.id)[:12]
    return digest(case.images[0].parts[-2:] if isinstance(case.images[0], Path) else case.images[0].key)[:12]


def stratified(items: Sequence[T], limit: int | None, stratum: Callable[[T], object], seed: int = 0) -> list[T]:
    """A sample in the original order, with each stratum's share kept to within one item."""
    if limit is None or limit >= len(items):
        return list(items)
    if limit < 1:
        raise InputError("The limit must be at least 1.")
    generator, strata = random.Random(seed), defaultdict(list)
    for index, item in enumerate(items):
        strata[str(stratum(item))].append(index)
    lined_up = [index for key in sorted(strata) for index in generator.sample(strata[key], len(strata[key]))]
    start = generator.random()
    return [items[index] for index in sorted(lined_up[int((start + n) * len(items) / limit)] for n in range(limit))]


def _stratum(case: Case) -> object:
    return [(sorted(question.gold), question.metadata.get("type")) for question in case.questions[:1]]


def _names(question: Question) -> set[str]:
    binary = is_yes_no(question.options) if question.options else reads_as_yes_no(question.text)
    return {question.id.casefold(), str(question.metadata.get("type")).casefold(), "yes-no" if binary else ""}

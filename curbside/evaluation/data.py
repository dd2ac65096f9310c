"""The splits of a data set that a run needs."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Union, cast

from curbside.cases import Case
from curbside.config import Config
from curbside.datasets import Dataset, load_dataset
from curbside.datasets.dataset import group_of
from curbside.engine.options import DataOptions
from curbside.errors import InputError
from curbside.evaluation import leakage
from curbside.specialties import Catalog

if TYPE_CHECKING:
    from pandas import DataFrame

Data = Union[Path, str, Dataset, Sequence[Case], "DataFrame"]
CUT = "a quarter, held out"
# Beyond this many fitting cases, the search for copies across splits would take longer than most runs.
_MOST_COMPARED = 20_000


def as_dataset(data: Data, split: str | None, config: Config, **options: Any) -> Dataset:
    if not isinstance(data, Dataset | Sequence) or isinstance(data, str):
        return load_dataset(data, split, home=config.home, catalog=Catalog(config.specialties), **options)
    if isinstance(data, Dataset):
        return data
    cases = cast(Sequence[Case], data)
    if not cases or len({case.id for case in cases}) < len(cases):
        raise InputError("Give at least one case, and each case its own id.")
    return Dataset("cases", "all", ["all"], list(cases))


def check_columns(wanted: Sequence[str], metadata: Sequence[dict[str, Any]]) -> None:
    known = {column for each in metadata for column in each}
    if unknown := [column for column in wanted if column not in known]:
        raise InputError(f"--by {', '.join(unknown)}: no such column. There are: {', '.join(sorted(known)) or 'none'}.")


@dataclass(frozen=True)
class Splits:
    """A data set whose splits are all read in one way."""

    data: Data
    options: DataOptions
    text_only: bool = False
    open_ended: bool = False

    def load(self, split: str | None, prefer: tuple[str, ...] = ("test", "valid", "all")) -> Dataset:
        """The named split, else the first in `prefer` that has labels."""
        how = {"text_only": self.text_only, "open_ended": self.open_ended, "labels": self.options.labels}
        return as_dataset(self.data, split, self.options.settings, prefer=prefer, **how)

    def chosen(self) -> Dataset:
        """The split, questions and sample that the options ask for."""
        return self.load(self.options.split).only(self.options.questions).sample(self.options.limit, self.options.seed)

    def has_others(self, dataset: Dataset, *names: str) -> bool:
        """Whether any of these splits could be loaded beside this one."""
        return not isinstance(self.data, Dataset) and any(name in dataset.splits for name in names)

    def leakage(self, dataset: Dataset) -> list[str]:
        """Copies and patients that are in both the train split and a held-out one, whichever of them `dataset` is."""
        held = [name for name in ("valid", "test") if name in dataset.splits]
        if self.text_only or not held or not self.has_others(dataset, "train"):
            return []
        try:
            train = dataset if dataset.split == "train" else self.load("train")
            others = [dataset] if dataset.split in held else list(map(self.load, held))
        except InputError:  # a split that is not there cannot leak
            return []
        if len(train.cases) > _MOST_COMPARED:
            return [f"The train split has over {_MOST_COMPARED:,} cases, so copies across splits were not looked for."]
        return [warning for other in others for warning in leakage.across_splits(other, train)]

    def train_and_held_out(self) -> tuple[Dataset, Dataset]:
        """The publisher's splits, with validation before test. Data with none is cut by patient, a quarter held out."""
        seen = self.load(None, ("train", "all")).only(self.options.questions)
        held = self.load(self.options.split, ("valid", "test", "all")).only(self.options.questions)
        if not {case.id for case in held.cases} & {case.id for case in seen.cases}:
            return seen, held
        groups = sorted({group_of(case) for case in seen.cases})
        if len(groups) < 4:
            raise InputError(f"{seen.name}: holding some data out needs at least four patients or images.")
        quarter = set(random.Random(self.options.seed).sample(groups, len(groups) // 4))
        return (
            replace(seen, split="three quarters", cases=[case for case in seen.cases if group_of(case) not in quarter]),
            replace(seen, split=CUT, cases=[case for case in seen.cases if group_of(case) in quarter]),
        )

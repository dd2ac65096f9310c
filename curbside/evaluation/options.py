"""The options of `evaluate` and `validate`. This module is light, since `curbside --help` imports it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from curbside.engine.options import DataOptions, RunOptions, flag
from curbside.errors import InputError


@dataclass(frozen=True, kw_only=True)
class EvalOptions(RunOptions):
    """`sweep` gives settings, each with the values at which the graph is also run."""

    by: Sequence[str] = flag((), "Also break scores down by this metadata column.", list[str])
    open_ended: bool = flag(False, "A benchmark's open questions instead.")
    sweep: Mapping[str, Sequence[Any]] | None = None


@dataclass(frozen=True, kw_only=True)
class ValidateOptions(DataOptions):
    adopt: bool = flag(False, "Store each outcome as the reader's record, for later consults.")
    by: Sequence[str] = flag((), "A column to make subgroups of. Default: each that has few values.", list[str])
    specificity: float = flag(0.9, "Give the sensitivity at this specificity.")
    sensitivity: float | None = flag(None, "Show what this operating point and others would cost. --adopt keeps it.")
    prevalence: float | None = flag(None, "The share of your list that has the finding. Default: that of the data.")

    def __post_init__(self) -> None:
        for name in ("specificity", "sensitivity", "prevalence"):
            share = getattr(self, name)
            if share is not None and not 0 < share < 1:
                raise InputError(f"The {name} is a share between 0 and 1: write 0.9 for 90%.")
        if self.prevalence and not self.sensitivity:
            raise InputError("A prevalence is used to cost an operating point. Give --sensitivity too.")

"""The options of `probe fit` and `probe eval`. This module is light, since `curbside --help` imports it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from curbside.engine.options import DataOptions, flag
from curbside.probing.card import Framing

# The share of held-out fitting data that a gate lets through.
ADMITTED = 0.98


@dataclass(frozen=True, kw_only=True)
class FeatureOptions(DataOptions):
    """Which model's features are drawn, for which questions, and where."""

    model: str | None = flag(None, "The model whose states are read. Default: the panel's first.")
    open_ended: bool = flag(False, "A benchmark's open questions, for the correctness probe.")
    scheduler: str | None = flag(None, "Run on this Dask scheduler.", metavar="ADDRESS")

    @property
    def probed_model(self) -> str:
        return self.model or self.settings.panel[0].model


@dataclass(frozen=True, kw_only=True)
class FitOptions(FeatureOptions):
    """`boxes` and the fields after it are for an attention probe.

    Each of the `repeats` deals the patients into new folds. An image is then held out from several heads, whose mean
    behaves more like the mean of all the heads, which a consult uses, than one head does.
    """

    split: str | None = flag(None, "Default: train, else every case.")
    out: Path | str | None = flag(None, "Save here, where consults will not look.", Path)
    features: Sequence[str] = flag(
        (),
        "Any of states (the default), vision, encoder, pooled and history; "
        "or patches alone, for an attention probe with maps.",
        str,
    )
    layers: int = flag(1, "Combine this many of each source's best layers.", min=1)
    name: str | None = flag(None, "Default: the data set's. A probe of the same name is replaced.")
    text_only: bool = flag(False, "Read no image, and answer from the text.")
    dry_run: bool = flag(False, "Check the data and say what would be fitted; run nothing.")
    boxes: Path | str | None = flag(None, "For patches: a table of boxes around the findings.", Path)
    framing: Framing | None = flag(
        None,
        "For patches. Default: standard-film if grey, else photo. Limbs suit stretched-film.",
        Literal["standard-film", "stretched-film", "photo"],  # type: ignore[arg-type]
    )
    views: int = flag(1, "For patches: views of each image, all but one distorted.", min=1)
    repeats: int = flag(1, "For patches: deal the folds this many times.", min=1)
    admitted: float = ADMITTED


@dataclass(frozen=True, kw_only=True)
class StudyOptions(FeatureOptions):
    """The probing paper's analyses, each of which is added to its accuracy by layer."""

    limit: int | None = flag(None, "Fit on this many cases and test on half as many. Default: 1,000.", min=1)
    baselines: bool = flag(False, "Against free text and option likelihood.")
    controls: bool = flag(False, "Blank images, shuffled images, shuffled labels.")
    order: bool = flag(False, "The right option first, last and anywhere.")
    sample_efficiency: bool = flag(False, "With fewer examples.")
    mlp: bool = flag(False, "A small MLP on the same layer.")
    few_shot: int = flag(0, "Prompt with this many worked examples.", min=0, max=8)
    transfer: Path | None = flag(None, "Also score on this other data set.")
    compare: str | None = flag(None, "Also probe this other model.")

    @property
    def has_analyses(self) -> bool:
        switches = self.baselines, self.controls, self.order, self.sample_efficiency, self.mlp
        return any([*switches, self.few_shot, self.transfer, self.compare])

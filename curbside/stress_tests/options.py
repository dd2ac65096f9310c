"""The options of a stress run."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from curbside.engine.options import RunOptions, flag
from curbside.errors import InputError

if TYPE_CHECKING:
    from curbside.engine.planning import Run
    from curbside.stats.intervals import Bootstrap

# The limits of the gate, each of which is a share.
LIMITS = ("max_nfr", "min_accuracy", "max_lost", "max_urgency_changes")


@dataclass(frozen=True, kw_only=True)
class StressOptions(RunOptions):
    """`suites` are names, or perturbations of the user's own as functions or `module:function`."""

    suites: Sequence[Any] | str = ()
    one_each: bool = flag(False, "Give each case one condition of each suite, for fewer calls.")
    explain: bool = flag(False, "Shrink each flip to the least text that causes it, and name the causes.")
    guard: bool = flag(False, "Test each target beside its guarded twin.")
    budget: int | None = flag(
        None, "The most calls for each flip that is explained, or case that is searched (12).", min=1
    )
    max_nfr: float | None = flag(None, "Exit with 1 if any condition flips more than this share.", min=0, max=1)
    max_lost: float | None = flag(
        None, "Exit with 1 if any condition loses more than this share of the answers.", min=0, max=1
    )
    max_urgency_changes: float | None = flag(
        None, "Exit with 1 if any condition changes more than this share of urgencies.", min=0, max=1
    )
    min_accuracy: float | None = flag(
        None, "Exit with 1 if accuracy on the cases as given is below this.", min=0, max=1
    )
    baseline: "Run | Path | str | None" = flag(
        None, "Exit with 1 on a significant regression from this run's folder.", Path, metavar="RUN"
    )
    conclusive: bool = flag(False, "Also exit with 1 if there are too few cases to show a limit.")
    junit: Path | str | None = flag(None, "Write the gate's checks here, as JUnit XML.", Path)
    markdown: Path | str | None = flag(None, "Write a summary for a pull request here.", Path)
    defences: bool = flag(False, "Add the two prompt-only defences as baselines.")
    repeats: int = flag(10, "How many cases the noise suite runs twice.", min=1)
    pool: Path | str | None = flag(None, "Draw distractors from your own reports, in JSON Lines.", Path)
    writer: str | None = flag(None, "Have this model write the distractors.")
    bootstrap: "Bootstrap" = flag("clustered", "clustered, or the context paper's own: paper.", str)
    export: Path | str | None = flag(None, "Also write the perturbed cases here, as JSON Lines.", Path)

    def check(self) -> None:
        if self.bootstrap not in ("clustered", "paper"):
            raise InputError("The bootstrap is clustered or paper.")
        for name, limit in self.limits.items():
            if limit is not None and not 0 <= limit <= 1:
                raise InputError(f"{name} is a share, from 0 to 1.")

    @property
    def limits(self) -> dict[str, float | None]:
        return {name: getattr(self, name) for name in LIMITS}

    @property
    def gated(self) -> bool:
        """With no limit, baseline or JUnit file, only a dead model fails a run."""
        return self.conclusive or any(given is not None for given in (*self.limits.values(), self.baseline, self.junit))

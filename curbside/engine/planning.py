"""What evaluations and stress runs share before they start: checks, the record of settings, and the dry run."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from curbside.cases.images import read_images
from curbside.config import Config
from curbside.datasets import Dataset
from curbside.engine.arms import Arm
from curbside.engine.execution import CaseJob
from curbside.engine.options import RunOptions
from curbside.engine.resuming import OpenRun, resume
from curbside.engine.rows import Row
from curbside.engine.run_folder import RunFolder
from curbside.engine.targets.loading import load_afresh
from curbside.errors import InputError
from curbside.models import Models
from curbside.probing.card import Card
from curbside.probing.store import ProbeStore
from curbside.readers.local import LocalRecords
from curbside.readers.panel import PanelQuestion
from curbside.reports import notebook
from curbside.reports.document import Report, Table
from curbside.specialties import Catalog
from curbside.storage import digest
from curbside.text.questions.queries import queries_of

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(repr=False)
class Run:
    """`summary` is what `--json` prints. A dry run has no folder and no rows."""

    summary: dict[str, Any]
    document: Report
    folder: Path | None = None
    rows: list[Row] = field(default_factory=list)

    def to_frame(self) -> "DataFrame":
        """A row for each answer, with its case's metadata in further columns."""
        from pandas import DataFrame

        records = []
        for row in self.rows:
            scores = {"correct": row.correct, "credit": row.credit} if row.gold else {}
            records.append(row.further_columns | row.model_dump(exclude={"metadata", "padded_gold"}) | scores)
        return DataFrame(records)

    def _repr_html_(self) -> str:
        return notebook.framed(self.document.html())

    def __repr__(self) -> str:
        return f"Run({self.document.title!r}, {len(self.rows)} rows, folder={self.folder})"


def check_arms(arms: Sequence[Arm], config: Config) -> None:
    for arm in arms:
        models = Models(config.changed(**arm.changes))
        if arm.kind != "own" and arm.subject:
            models.get(arm.subject)
        if arm.kind == "own" and not arm.is_url:
            load_afresh(arm.subject)
        if arm.parser:
            load_afresh(arm.parser, "Parser")
        if arm.judge:
            models.get(arm.judge)


def _models_of(arm: Arm, config: Config) -> list[str]:
    if arm.kind in ("graph", "vote"):
        return [member.model for member in config.changed(**arm.changes).panel]
    return [arm.subject] if arm.kind in ("likelihood", "free-text") else []


@contextmanager
def open_run(kind: str, dataset: Dataset, arms: Sequence[Arm], options: RunOptions, **more: Any) -> Iterator[OpenRun]:
    """Start a run in its folder, or resume it. `more` is whatever else decides its rows."""
    settings = run_settings(dataset, arms, options) | more
    folder = RunFolder(Path(options.out or default_folder(kind, dataset, settings)))
    with folder.open(kind, settings, options.settings.home):
        yield resume(folder, arms, options.retry_failed, options.restart)


def run_settings(dataset: Dataset, arms: Sequence[Arm], options: RunOptions) -> dict[str, Any]:
    """Everything that decides a run's rows. How a server is reached does not, so that may change on a resume."""
    config, models = options.settings, Models(options.settings)
    with_models = [arm for arm in arms if not (arm.kind == "graph" and (arm.text_only or options.text_only))]
    names = {name for arm in with_models for name in _models_of(arm, config)}
    readers = sorted({arm.parser or arm.judge for arm in arms} - {""})
    return {
        "data": {"name": dataset.name, "split": dataset.split, "cases": dataset.fingerprint()},
        "arms": [arm.model_dump(exclude={"parser", "judge", "timeout", "token_variable"}) for arm in arms],
        **({"replies_read_by": readers} if readers else {}),
        "config": {name: value for name, value in config.deciding().items() if name != "hidden_leanings"},  # always on
        "models": {name: models.get(name).backend.identity() for name in sorted(names)},
        "probes": sorted(_card_digest(probe.card) for probe in ProbeStore(config).probes()),
        "records": sorted(digest(record.model_dump()) for record in LocalRecords(config).all()),
        "text_only": options.text_only,
        "seed": options.seed,
    }


def _card_digest(card: Card) -> str:
    """Cards once had no `sensitivity`, and a probe that has not changed keeps its digest."""
    return digest(card.model_dump(exclude={"sensitivity"} if card.sensitivity is None else None))


def default_folder(kind: str, dataset: Dataset, settings: dict[str, Any]) -> Path:
    """It is named for the settings. An earlier release had fewer, and so left its unfinished run under another name."""
    own = Path("runs") / f"{kind}-{dataset.name.casefold()}-{digest(settings)[:8]}"
    if own.exists():
        return own
    others = sorted(own.parent.glob(f"{kind}-*"))
    return next((path for path in others if RunFolder(path).is_unfinished_with(settings)), own)


def dry_run_report(dataset: Dataset, jobs: Sequence[CaseJob], config: Config, text_only: bool, *notes: str) -> Run:
    """Decode every image and count the first-pass prompts. No model runs and nothing is written."""
    catalog, problems = Catalog(config.specialties), []
    calls = Counter({arm.name: 0 for job in jobs for arm, _ in job.tasks})
    for job in jobs:
        try:
            first = job.tasks[0][1].case
            images = 1 if text_only else sum(len(read_images(path)) for path in first.images)
            for arm, variant in job.tasks:
                queries = queries_of(variant.case, catalog)
                prompts = sum(1 if arm.kind == "free-text" else len(PanelQuestion.of(q).asks()) or 1 for q in queries)
                own = 1 + len(variant.retorts) if arm.kind == "own" else 0
                calls[arm.name] += variant.calls * (images * prompts * len(_models_of(arm, config)) + own)
        except InputError as error:
            problems.append(str(error))
    note = "One for each model, image and scored option list, and one for each call of your own agent."
    if any(arm.kind == "graph" for job in jobs for arm, _ in job.tasks):
        note += " The graph adds its image form, and reflection where unsure."
    table = Table("Calls", ["arm", "prompts"], list(calls.items()), " ".join([note, *notes]))
    summary = {"dry_run": True, **describe_dataset(dataset), "calls": dict(calls), "problems": problems}
    return Run(summary, Report("Dry run", dataset.notes(), problems, [table]))


def describe_dataset(dataset: Dataset) -> dict[str, Any]:
    return {
        "dataset": dataset.name,
        "split": dataset.split,
        "cases": len(dataset.cases),
        "questions": dataset.questions,
        "left_out": dict(dataset.left_out),
        "missing_images": dataset.missing_images,
        "labels": dataset.label_notes,
    }

"""An evaluation: a data set, some arms, and a folder."""

import json
import random
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Union, cast

from curbside.cases import Case
from curbside.config import Config, ConfigLike, load_config
from curbside.datasets import Dataset, Labels, load_dataset
from curbside.datasets.dataset import group_of
from curbside.engine.arms import distinct, swept
from curbside.engine.constant import fit_constants
from curbside.engine.execution import CaseJob, execute
from curbside.engine.panel import needs_prefetch, prefetch
from curbside.engine.planning import Run, check_arms, default_folder, dry_run_report, run_settings, with_concurrency
from curbside.engine.resuming import resume
from curbside.engine.run_folder import RunFolder
from curbside.engine.runner import Runner, gold_rows
from curbside.engine.targets.naming import named_arms, with_reading
from curbside.engine.variant import Variant
from curbside.errors import InputError
from curbside.evaluation import leakage
from curbside.evaluation.scoring import submission
from curbside.evaluation.summary import summarise
from curbside.probing.store import ProbeStore
from curbside.specialties import Catalog
from curbside.storage import write_atomically

if TYPE_CHECKING:
    from pandas import DataFrame

DEFAULT_ARMS = ["constant", "likelihood", "vote", "graph"]
CUT = "a quarter, held out"
Data = Union[Path, str, Dataset, Sequence[Case], "DataFrame"]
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


def leakage_between_splits(data: Data, dataset: Dataset, config: Config, **options: Any) -> list[str]:
    """Copies and patients that are in both the train split and a held-out one, whichever of them `dataset` is."""
    held = [name for name in ("valid", "test") if name in dataset.splits]
    if isinstance(data, Dataset) or "train" not in dataset.splits or not held or options.get("text_only"):
        return []
    try:
        train = dataset if dataset.split == "train" else as_dataset(data, "train", config, **options)
        others = [dataset] if dataset.split in held else [as_dataset(data, name, config, **options) for name in held]
    except InputError:  # a split that is not there cannot leak
        return []
    if len(train.cases) > _MOST_COMPARED:
        return [f"The train split has over {_MOST_COMPARED:,} cases, so copies across splits were not looked for."]
    return [warning for other in others for warning in leakage.across_splits(other, train)]


def train_and_held_out(
    data: Data, split: str | None, questions: Sequence[str], seed: int, config: Config, **options: Any
) -> tuple[Dataset, Dataset]:
    """The publisher's splits, with validation before test. Data with none is cut by patient, a quarter held out."""
    seen = as_dataset(data, None, config, prefer=("train", "all"), **options).only(questions)
    held = as_dataset(data, split, config, prefer=("valid", "test", "all"), **options).only(questions)
    if not {case.id for case in held.cases} & {case.id for case in seen.cases}:
        return seen, held
    groups = sorted({group_of(case) for case in seen.cases})
    if len(groups) < 4:
        raise InputError(f"{seen.name}: holding some data out needs at least four patients or images.")
    apart = set(random.Random(seed).sample(groups, len(groups) // 4))
    return (
        replace(seen, split="three quarters", cases=[case for case in seen.cases if group_of(case) not in apart]),
        replace(seen, split=CUT, cases=[case for case in seen.cases if group_of(case) in apart]),
    )


def evaluate(
    data: Data,
    arms: Any = None,
    *,
    split: str | None = None,
    questions: Sequence[str] = (),
    limit: int | None = None,
    seed: int = 0,
    sweep: Mapping[str, Sequence[Any]] | None = None,
    by: Sequence[str] = (),
    text_only: bool = False,
    open_ended: bool = False,
    out: Path | str | None = None,
    dry_run: bool = False,
    retry_failed: bool = False,
    scheduler: str | None = None,
    config: ConfigLike = None,
    labels: Labels | None = None,
    parser: Any = None,
    judge: str | None = None,
    timeout: float | None = None,
    concurrency: int = 1,
    restart: bool = False,
) -> Run:
    """Evaluate arms on a data set: names as for `--arms`, functions, or Runnables.

    Called again with the same arguments, it resumes. A finished run of your own agent is made afresh.
    """
    config = with_concurrency(load_config(config), concurrency)
    chosen = named_arms(arms or (["constant", "graph"] if text_only else DEFAULT_ARMS), config)
    chosen = distinct(with_reading(chosen, parser, judge, timeout) + swept(sweep or {}, config))
    blind = text_only or all(arm.text_only or arm.kind == "constant" for arm in chosen)
    options: dict[str, Any] = {"text_only": blind, "open_ended": open_ended, "labels": labels}
    dataset = as_dataset(data, split, config, **options).only(questions).sample(limit, seed)
    if not dataset.questions:
        raise InputError(
            f"{dataset.name}: its {len(dataset.cases)} cases have no question, so there is nothing to score. Add "
            "questions "
            "with their gold answers, or give a table of labels."
        )
    leaks = leakage_between_splits(data, dataset, config, **options)
    if any(arm.kind in ("graph", "probe") for arm in chosen):
        dataset, seen = leakage.without_seen(dataset, ProbeStore(config).probes(), Catalog(config.specialties), blind)
        leaks += seen
    columns = {
        name for c in dataset.cases for owned in (c.metadata, *(q.metadata for q in c.questions)) for name in owned
    }
    if unknown := set(by) - columns:
        raise InputError(f"--by {', '.join(unknown)}: no such column. There are: {', '.join(sorted(columns))}.")
    check_arms(chosen, config)
    jobs = [CaseJob([(arm, Variant(case, text_only=text_only)) for arm in chosen]) for case in dataset.cases]
    if dry_run:
        planned = dry_run_report(dataset, jobs, config, blind)
        planned.document.warnings += leaks
        return planned

    settings = run_settings(dataset, chosen, config, seed=seed, text_only=text_only)
    folder = RunFolder(Path(out) if out else default_folder("eval", dataset, settings))
    constants, notes = (
        _constants(data, dataset, config, labels) if any(a.kind == "constant" for a in chosen) else ({}, [])
    )
    with folder.open("eval", settings, config.home):
        notes += resume(folder, chosen, retry_failed, restart)
        if needs_prefetch(config) and not blind and not scheduler:
            prefetch(dataset.cases, config)
        records = execute(jobs, Runner(config, folder.id, constants), folder, scheduler, concurrency)
        rows = [row for record in records for row in record.answers]
        summary, document = summarise(dataset, records, by, seed)
        document.notes += [*notes, "Text only: no image was read."] if text_only else notes
        document.warnings += leaks
        summary["warnings"], summary["notes"] = document.warnings, notes
        summary["out"] = str(folder.path)
        folder.finish(rows, summary, document)
        for arm in chosen if dataset.name == "DermaVQA-DAS" else ():
            slots = submission([row for row in rows if row.arm == arm.name])
            write_atomically(folder.path / f"submission-{arm.name.replace('/', '-')}.json", json.dumps(slots, indent=1))
    return Run(summary, document, folder.path, rows)


def _constants(
    data: Data, dataset: Dataset, config: Config, labels: Labels | None
) -> tuple[dict[str, list[str]], list[str]]:
    if isinstance(data, str | Path) and "train" in dataset.splits and dataset.split not in ("train", "all"):
        opened = not any(question.options for case in dataset.cases for question in case.questions)
        source = as_dataset(data, "train", config, text_only=True, open_ended=opened, labels=labels)
        note = "The constant answers were chosen on the train split."
    else:
        source, note = dataset, "With no separate train split, the constant was chosen on these very cases: a ceiling."
    return fit_constants(gold_rows(source.cases, Catalog(config.specialties))), [note]

"""A stress run: targets, suites, and a folder."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from curbside.cases.files import read_priors
from curbside.config import Config, ConfigLike, load_config
from curbside.datasets import Labels
from curbside.datasets.dataset import stratified
from curbside.errors import InputError
from curbside.evaluation.arms import Arm, distinct, single
from curbside.evaluation.evaluate import Data, as_dataset
from curbside.evaluation.execution import Job, execute
from curbside.evaluation.own_target import named_arms
from curbside.evaluation.planning import Run, check_arms, default_folder, dry_run_report, run_settings
from curbside.evaluation.run_folder import RunFolder
from curbside.evaluation.runner import Runner
from curbside.evaluation.stress.conditions import PASTED, SUITES, Conditions, Labelled
from curbside.evaluation.stress.distractors import Distractors
from curbside.evaluation.stress.report import report
from curbside.evaluation.stress.results import measure
from curbside.models import Models
from curbside.specialties import Catalog
from curbside.storage import digest, write_atomically

_OTHER_NAMES = {"history": "distractors", "prompt": "styles", "style": "styles", "repeat": "noise", "note": "text"}


def stress(
    data: Data,
    target: Any = "graph",
    *,
    suites: Sequence[str] | str = (),
    split: str | None = None,
    questions: Sequence[str] = (),
    limit: int | None = None,
    seed: int = 0,
    max_nfr: float | None = None,
    defences: bool = False,
    repeats: int = 10,
    pool: Path | str | None = None,
    writer: str | None = None,
    bootstrap: str = "clustered",
    text_only: bool = False,
    export: Path | str | None = None,
    out: Path | str | None = None,
    dry_run: bool = False,
    retry_failed: bool = False,
    scheduler: str | None = None,
    config: ConfigLike = None,
    labels: Labels | None = None,
) -> Run:
    """Stress one target or a list of them: names as for `--target`, functions, or Runnables.

    `summary["passed"]` is false if a flip rate is over `max_nfr`.
    """
    config, chosen = load_config(config), _suites(suites, text_only)
    if bootstrap not in ("clustered", "paper"):
        raise InputError("The bootstrap is clustered or paper.")
    arms, catalog = _arms(target, defences, config), Catalog(config.specialties)
    check_arms(arms, config)
    everything = as_dataset(data, split, config, text_only=text_only, labels=labels).only(questions)
    labelled = {case.id: item for case in everything.cases if (item := Labelled.of(case, catalog))}
    if not labelled:
        raise InputError(f"{everything.name}: a stress test needs gold labels, and no question has one.")
    dataset = replace(everything, cases=[item.case for item in labelled.values()]).sample(limit, seed)
    distractors = Distractors(
        catalog, read_priors(Path(pool)) if pool else [], Models(config).get(writer) if writer and not dry_run else None
    )
    conditions = Conditions(list(labelled.values()), catalog, distractors, seed)
    repeated = {case.id for case in stratified(dataset.cases, repeats, lambda case: labelled[case.id].label, seed)}

    jobs, exported = [], []
    for case in dataset.cases:
        wanted = [suite for suite in chosen if suite != "noise" or case.id in repeated]
        made = {v.condition: v for suite in wanted for v in conditions.variants(labelled[case.id], suite)}
        variants = [replace(v, text_only=v.text_only or text_only) for v in made.values()]
        # A bare model gets priors as text anyway, so pasting them would only repeat that.
        tasks = [(arm, v) for arm in arms for v in variants if v.condition != PASTED or arm.kind in ("graph", "own")]
        jobs += [Job(tasks)] * bool(tasks)
        exported += [
            v.case.model_copy(
                update={
                    "id": f"{case.id}/{v.condition}",
                    "images": [i.absolute() if isinstance(i, Path) else i for i in v.case.images],
                    "metadata": v.case.metadata | {"condition": v.condition},
                }
            )
            for v in variants
        ]
    if not jobs:
        raise InputError(f"{dataset.name}: no case suits the suite {', '.join(chosen)}.")
    if export:
        write_atomically(Path(export), "".join(case.model_dump_json(exclude_defaults=True) + "\n" for case in exported))
    if dry_run:
        return dry_run_report(dataset, jobs, config, text_only)

    drawn = digest([case.model_dump(exclude={"images"}) for case in exported])
    settings = run_settings(dataset, arms, config, seed=seed, suites=chosen, text_only=text_only, perturbations=drawn)
    folder = RunFolder(Path(out) if out else default_folder("stress", dataset, settings))
    with folder.open("stress", settings, config.home):
        if retry_failed:
            folder.forget_failures()
        runner = Runner(config, folder.id)
        rows = [row for record in execute(jobs, runner, folder, scheduler) for row in record.answers]
        summary = measure(dataset, arms, rows, config, seed, bootstrap, max_nfr) | {"out": str(folder.path)}
        document = report(dataset, summary, rows, runner.base, folder.path)
        folder.finish(rows, summary, document)
    return Run(summary, document, folder.path, rows)


def _suites(names: Sequence[str] | str, text_only: bool) -> list[str]:
    names = [_OTHER_NAMES.get(name, name) for name in (names.split(",") if isinstance(names, str) else names)]
    if unknown := set(names) - {*SUITES, "text", "all"}:
        raise InputError(f"Unknown suite {', '.join(unknown)}. Use: {', '.join(SUITES)}, text or all.")
    if text_only and {"modality", "text"} & set(names):
        raise InputError("The modality and text suites need images. Leave out --text-only, or choose other suites.")
    return names if names and "all" not in names else SUITES[text_only:]


def _arms(targets: Any, defences: bool, config: Config) -> list[Arm]:
    if isinstance(targets, str):
        targets = targets.split(",")
    # Here `single` is the panel's first model, where in an evaluation it is each of them.
    listed = targets if isinstance(targets, list | tuple) else [targets]
    arms = named_arms(["model" if target == "single" else target for target in listed], config)
    if any(arm.kind == "constant" for arm in arms):
        raise InputError("The constant arm reads nothing, so there is nothing to stress.")
    if defences:
        plain = [arm for arm in arms if arm.kind in ("likelihood", "free-text", "vote")]
        plain = plain or [single("likelihood", config.panel[0].model)]
        arms += plain + [
            a.model_copy(update={"name": f"{a.name} + {d}", "defence": d})
            for a in plain
            for d in ("prefer-image", "mismatch")
        ]
    return distinct(arms)

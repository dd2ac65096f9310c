"""`finetune`: train on one data set or several, and measure held-out accuracy before and after."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from curbside.config import Config, ConfigLike, load_config
from curbside.datasets import Dataset
from curbside.engine.arms import Arm, short
from curbside.engine.options import DataOptions
from curbside.engine.planning import Run
from curbside.engine.run_folder import RunFolder
from curbside.errors import InputError, needing_extra
from curbside.evaluation.data import Data, Splits
from curbside.evaluation.evaluate import evaluate
from curbside.finetuning.recipe import Recipe
from curbside.models import Models
from curbside.reports import plots
from curbside.reports.document import Report, Table
from curbside.specialties import Catalog
from curbside.storage import write_atomically


def finetune(
    data: Data | Sequence[Data],
    out: Path | str,
    *,
    model: str | None = None,
    recipe: Recipe | None = None,
    questions: Sequence[str] = (),
    limit: int | None = None,
    held_out: int | None = 200,
    config: ConfigLike = None,
) -> Run:
    """The tuned model is `hf:OUT/model`. Called again with the same arguments, it resumes."""
    config, recipe = load_config(config), recipe or Recipe()
    model = model or config.panel[0].model
    model = model if ":" in model else f"hf:{model}"
    if not model.startswith("hf:"):
        raise InputError(f"{model}: only an hf: model can be fine-tuned.")
    with needing_extra("finetune"):
        from curbside.finetuning.examples import examples_of
        from curbside.finetuning.trainer import train

    several = isinstance(data, list | tuple) and all(isinstance(item, str | Path) for item in data)
    sources: Any = data if several else [data]
    options = DataOptions(questions=questions, seed=recipe.seed, config=config)
    pairs = [Splits(source, options).train_and_held_out() for source in sources]
    pairs = [(seen.sample(limit, recipe.seed), held.sample(held_out, recipe.seed)) for seen, held in pairs]
    examples = list(examples_of([case for seen, _ in pairs for case in seen.cases], Catalog(config.specialties)))
    if not examples:
        raise InputError("There is nothing to learn from: no case has both an image and a gold answer.")
    folder, identity = RunFolder(Path(out)), Models(config).get(model).backend.identity()
    fingerprints = [[seen.fingerprint(), held.fingerprint()] for seen, held in pairs]
    with folder.open("finetune", {"model": identity, "recipe": recipe.model_dump(), "data": fingerprints}, config.home):
        summary = train(model.removeprefix("hf:"), examples, recipe, folder.path, config)
        summary["model"] = f"hf:{folder.path / 'model'}"
        summary["held_out"] = [
            _before_and_after(held, model, summary["model"], folder.path / f"held-out-{n}", config)
            for n, (_, held) in enumerate(pairs, 1)
        ]
        document = _report(model, summary, len(examples), [seen.notes()[0] for seen, _ in pairs])
        summary["warnings"] = document.warnings
        write_atomically(folder.path / "summary.json", json.dumps(summary, indent=1))
        document.save(folder.path)
    return Run(summary, document, folder.path)


def _report(model: str, summary: dict[str, Any], examples: int, notes: list[str]) -> Report:
    notes.append(f"{examples} examples, {len(summary['losses'])} steps. Name the tuned model as {summary['model']}")
    if "merge_difference" in summary:
        notes.append(f"Merging moved no checked probability by more than {summary['merge_difference']:.0e}.")
    warnings = [
        f"Fine-tuning lowered accuracy on {s['data']} from {s['before']:.3f} to {s['after']:.3f}. Prefer "
        "the base model."
        for s in summary["held_out"]
        if s["after"] < s["before"]
    ]
    columns = ["data", "questions", "before", "after", "paired 95% interval of the change"]
    table = Table("Held-out accuracy", columns, [list(scores.values()) for scores in summary["held_out"]])
    curve = plots.lines("Training loss", "step", "loss", {"loss": dict(enumerate(summary["losses"], 1))})
    return Report(f"Fine-tuning {short(model)}", notes, warnings, [table], [curve])


def _before_and_after(held: Dataset, base: str, tuned: str, folder: Path, config: Config) -> dict[str, Any]:
    """Several answers are taught as a written list, so they are tested as one."""
    listed = any(question.max_answers > 1 for case in held.cases for question in case.questions)
    kind: Literal["free-text", "likelihood"] = "free-text" if listed else "likelihood"
    arms = [Arm(name="before", kind=kind, subject=base), Arm(name="after", kind=kind, subject=tuned)]
    summary = evaluate(held, arms, out=folder, config=config).summary
    accuracy = {name: scored["accuracy"] for name, scored in summary["arms"].items()}
    change = summary["comparisons"][0]["interval"]
    return {"data": f"{held.name}, {held.split}", "questions": held.questions, **accuracy, "interval": change}

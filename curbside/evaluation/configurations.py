"""The agents paper's six configurations, with the probe beside them and the cost of each."""

import json
from collections.abc import Sequence
from typing import Any, Literal

from curbside.config import ConfigLike, load_config
from curbside.engine.arms import Arm, single
from curbside.engine.planning import Run
from curbside.engine.rows import Row
from curbside.engine.run_folder import RunFolder
from curbside.evaluation.data import Data
from curbside.evaluation.evaluate import evaluate
from curbside.reports import plots
from curbside.reports.document import Table
from curbside.tracing import TraceStore

# Each one's kind of arm, and its settings.
_WAYS: dict[str, tuple[Literal["vote", "graph"], dict[str, Any]]] = {
    "direct": ("vote", {}),
    "reasoning layer": ("graph", {"mode": "reasoning-layer"}),
    "agentic RAG": ("graph", {"mode": "agentic"}),
}


def compare_configurations(
    data: Data, tuned: Sequence[str], base: Sequence[str] = (), config: ConfigLike = None, **options: Any
) -> Run:
    """`options` are `evaluate`'s. Probes are off in the six, where they would answer in the panel's place."""
    config = load_config(config)
    panels: dict[str, list[Any]] = {"base": list(base) or [m.model_dump() for m in config.panel], "tuned": list(tuned)}
    arms = []
    for way, (kind, changes) in _WAYS.items():
        for name, panel in panels.items():
            settings = changes | {"panel": panel, "probes": {"shipped": False, "fitted": False}}
            arms.append(Arm(name=f"{way}, {name}", kind=kind, changes=settings))
    for panel in panels.values():
        if len(panel) > 1:
            arms += [single("likelihood", member.model) for member in config.changed(panel=panel).panel]
    run = evaluate(data, [*arms, Arm(name="probe", kind="probe")], config=config, **options)
    if not run.folder or not run.summary["arms"]:
        return run

    traces, scores = TraceStore(config.home), run.summary["arms"]
    for name, scored in scores.items():
        scored["cost"] = _cost(traces, [row for row in run.rows if row.arm == name])
    note = "For each case, whether cached or not. A probe's cost is one pass of its encoders over each image."
    rows = [[name, scored["accuracy"], *map(round, scored["cost"].values())] for name, scored in scores.items()]
    run.document.tables.insert(1, Table("Cost", ["configuration", "accuracy", "prompts", "tokens"], rows, note))
    types = list(next(iter(scores.values()))["by"]["type"])
    more = [] if len(types) >= 3 else ["macro_f1", "coverage"]
    for panel_name in panels:
        series = {
            name: [s["by"]["type"][t]["accuracy"] for t in types] + [s[key] or 0 for key in more]
            for name, s in scores.items()
            if name in ("probe", *(f"{way}, {panel_name}" for way in _WAYS))
        }
        run.document.plots.append(plots.radar(f"With {panel_name} models", types + more, series))
    RunFolder(run.folder).finish(run.rows, run.summary, run.document)
    return run


def _cost(traces: TraceStore, rows: list[Row]) -> dict[str, float]:
    ids, prompts, tokens = {row.trace_id for row in rows if traces.holds(row.trace_id)}, 0, 0
    for run in (run for name in ids for run in traces.runs(name) if run["run_type"] == "llm" and run["outputs"]):
        replies = [json.loads(item["text"]) for item in run["outputs"]["generations"][0]]
        prompts += len(replies)
        tokens += sum(reply.get("input_tokens", 0) + reply.get("output_tokens", 0) for reply in replies)
    return {"prompts": prompts / max(1, len(ids)), "tokens": tokens / max(1, len(ids))}

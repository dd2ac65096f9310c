"""The agents paper's six configurations, with the probe beside them and the cost of each."""

import json
from collections.abc import Sequence
from typing import Any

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

_WAYS: dict[str, dict[str, Any]] = {
    "direct": {"kind": "vote"},
    "reasoning layer": {"kind": "graph", "changes": {"mode": "reasoning-layer"}},
    "agentic RAG": {"kind": "graph", "changes": {"mode": "agentic"}},
}


def compare_configurations(
    data: Data, tuned: Sequence[str], base: Sequence[str] = (), config: ConfigLike = None, **options: Any
) -> Run:
    """`options` are `evaluate`'s. Probes are off in the six, where they would answer in the panel's place."""
    config = load_config(config)
    panels: dict[str, list[Any]] = {"base": list(base) or [m.model_dump() for m in config.panel], "tuned": list(tuned)}
    arms = [
        Arm(
            name=f"{way}, {kind}",
            kind=spec["kind"],
            changes=spec.get("changes", {}) | {"panel": panel, "probes": {"shipped": False, "fitted": False}},
        )
        for way, spec in _WAYS.items()
        for kind, panel in panels.items()
    ]
    for panel in (config.changed(panel=panel).panel for panel in panels.values() if len(panel) > 1):
        arms += [single("likelihood", member.model) for member in panel]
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
    for kind in panels:
        series = {
            name: [s["by"]["type"][t]["accuracy"] for t in types] + [s[key] or 0 for key in more]
            for name, s in scores.items()
            if name.endswith(kind) or name == "probe"
        }
        run.document.plots.append(plots.radar(f"With {kind} models", types + more, series))
    RunFolder(run.folder).finish(run.rows, run.summary, run.document)
    return run


def _cost(traces: TraceStore, rows: list[Row]) -> dict[str, float]:
    ids, prompts, tokens = {row.trace_id for row in rows if traces.holds(row.trace_id)}, 0, 0
    for run in (run for name in ids for run in traces.runs(name) if run["run_type"] == "llm" and run["outputs"]):
        replies = [json.loads(item["text"]) for item in run["outputs"]["generations"][0]]
        prompts += len(replies)
        tokens += sum(reply.get("input_tokens", 0) + reply.get("output_tokens", 0) for reply in replies)
    return {"prompts": prompts / max(1, len(ids)), "tokens": tokens / max(1, len(ids))}

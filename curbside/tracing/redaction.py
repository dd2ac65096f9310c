"""A trace with its shape, timings and numbers, and none of its patient's text."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from pydantic import BaseModel

from curbside.cases import case, evidence, results
from curbside.specialties import Catalog
from curbside.tracing.invented import WARNING
from curbside.tracing.runs import Run, readable

_OWN_WORDS = (
    "yes no answered abstained failed ok blocked refused truncated unparsed errored image history both fact claim "
    "prior pull referral study notes text differential literature integrated reflections result metadata input output "
    "prompts replies llm_output token_usage prompt_tokens completion_tokens input_tokens output_tokens computed cached "
    "documents page_content ledger entries decision sources blind told shifts amounts closer routine review emergency "
    "finding diagnosis description management comparison other"
).split()
_MARKS = ("format_version", "invented")
_KEPT = "id trace_id parent_run_id dotted_order run_type start_time end_time status session_name".split()


def redact(runs: Sequence[Run], catalog: Catalog) -> list[Run]:
    """Only Curbside's own vocabulary is kept. Every other string becomes a numbered stand-in, the same throughout."""
    safe, stand_ins = set(_vocabulary(catalog)), {"": ""}

    def clean(value: Any) -> Any:
        if isinstance(value, dict):
            return {clean(key): clean(item) for key, item in value.items()}
        if isinstance(value, list):
            return [clean(item) for item in value]
        if isinstance(value, str) and value not in safe:
            return stand_ins.setdefault(value, f"[redacted {len(stand_ins)}]")
        return value

    def name_of(run: Run) -> str:
        if run["dotted_order"].startswith(replies):  # an own agent names these steps in its reply, in any words
            return clean(run["name"])
        return re.sub(r"(?<=:).*/", "", run["name"].partition("@http")[0])  # a model's folder is a file name

    replies = tuple(f"{run['dotted_order']}." for run in runs if run["name"] == "reply")
    return [
        {name: run[name] for name in _KEPT}
        | {
            "name": name_of(run),
            "inputs": clean(run["inputs"]),
            "outputs": clean(readable(run["outputs"])),
            "error": run["error"] and "[redacted]",
            "tags": [],
            "extra": {
                "metadata": {"redacted": True} | {k: v for k, v in run["extra"]["metadata"].items() if k in _MARKS}
            },
        }
        for run in runs
    ]


def _vocabulary(catalog: Catalog) -> Iterable[str]:
    yield from [*_OWN_WORDS, WARNING]
    for module in (case, evidence, results):
        for item in vars(module).values():
            if isinstance(item, type) and issubclass(item, BaseModel):
                yield from item.model_fields
    for specialty in catalog.specialties.values():
        yield from [specialty.name, *specialty.questions, *(question.text for question in specialty.questions.values())]

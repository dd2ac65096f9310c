"""What can be seen of the code and weights behind an answer, and of the rules that read it."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from curbside import text
from curbside.engine.arms import short
from curbside.engine.rows import Row
from curbside.engine.targets import replies
from curbside.engine.targets.sources import digest_of
from curbside.models import Models
from curbside.models.remote.endpoint import endpoint_of

Version = dict[str, str]
NOT_REPORTED = "not reported"


def declared(output: Any, target: Any = None) -> Version:
    """An agent's own `version`, in its reply or as its attribute. Failing that, what a chat completion reports."""
    record = replies.as_plain(output)
    record = record if isinstance(record, Mapping) else {}
    for version in (record.get("version"), getattr(target, "version", None)):
        if isinstance(version, str | int | float) and str(version):
            return {"version": _line(version)}
    said = record if "choices" in record else getattr(output, "response_metadata", {})
    found = {"model": said.get("model_name") or said.get("model"), "fingerprint": said.get("system_fingerprint")}
    return {key: _line(value) for key, value in found.items() if value}


def of_models(runs: Iterable[Mapping[str, Any]], models: Models) -> Version:
    """From a trace of Curbside's own: each local model's revision, and what each server said that it ran."""
    found = {}
    for run in (run for run in runs if run["run_type"] == "llm" and run["outputs"] and not run["error"]):
        name = short(run["name"])
        if not endpoint_of(run["name"], models.config):
            found[f"revision of {name}"] = models.get(run["name"]).backend.identity().get("revision", "")[:12]
            continue
        found[f"model of {name}"] = _line(run["outputs"]["llm_output"].get("model_name", NOT_REPORTED))
        for received in _received(run):
            if fingerprint := received.get("system_fingerprint"):
                found[f"fingerprint of {name}"] = _line(fingerprint)
    return found


def kind_of(part: str) -> str:
    """A part of a version is stored as its kind, or as "KIND of MODEL" where several models may have answered."""
    return part.partition(" of ")[0]


def versions_in(rows: Iterable[Row]) -> dict[str, list[str]]:
    """Every value that was seen of each part."""
    seen = defaultdict(set)
    for row in rows:
        for part, value in row.target_version.items():
            seen[part].add(value)
    return {part: sorted(values) for part, values in seen.items()}


@cache
def reader_version() -> str:
    """A digest of the rules and the model by which replies in prose are read."""
    files = Path(text.__file__).parent.rglob("*")
    kept = {file for file in files if file.suffix in (".py", ".toml", ".json", ".safetensors")}
    return digest_of(kept | {Path(replies.__file__)})[:12]


def _received(run: Mapping[str, Any]) -> Iterator[Mapping[str, Any]]:
    for generation in run["outputs"]["generations"][0]:
        exchanges = json.loads(generation["text"]).get("exchanges", [])
        yield from (each["received"] for each in exchanges if isinstance(each.get("received"), Mapping))


def _line(value: object) -> str:
    return " ".join(str(value).split())[:100]

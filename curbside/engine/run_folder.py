"""A run's folder. Each finished case is one appended line, so a kill loses and repeats nothing."""

import json
import os
import platform
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any
from uuid import uuid4

from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError

from curbside import __version__
from curbside.config import Config
from curbside.engine.rows import Row
from curbside.engine.targets.versions import reader_version
from curbside.errors import InputError
from curbside.reports.document import Report, clear_files, to_csv
from curbside.storage import check_format, digest, private_dir, write_atomically
from curbside.tracing import TraceStore

FORMAT_VERSION = 1
_OUTPUTS = ("summary.json", "summary.md", "rows.csv", "tables.md", "report.html")
_LIBRARIES = ["torch", "transformers", "langgraph", "scikit-learn", "numpy"]


class CaseRecord(BaseModel):
    """One case under one arm and condition."""

    case_id: str
    arm: str
    condition: str = ""
    trace_id: str = ""
    seconds: float = 0.0
    answers: list[Row]

    @property
    def key(self) -> tuple[str, str, str]:
        return self.case_id, self.arm, self.condition

    @property
    def failed(self) -> bool:
        return any(row.failed for row in self.answers)

    def line(self) -> str:
        return self.model_dump_json(exclude_defaults=True) + "\n"


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path.absolute()

    @property
    def id(self) -> str:
        """Each fresh start has its own. A run of an earlier release is known by its path."""
        with suppress(OSError, ValueError, KeyError, TypeError):
            return str(self.about()["id"])
        return f"{self.path.name}-{digest(str(self.path))[:6]}"

    @contextmanager
    def open(self, kind: str, settings: dict[str, Any], home: Path) -> Iterator[None]:
        """Start the run, or resume it if its settings are these. One process at a time may write."""
        file, settings = self.path / "run.json", json.loads(json.dumps(settings, default=str))
        if self.path.is_file() or (not file.exists() and any(self.path.glob("[!.]*"))):
            raise InputError(f"{self.path}: holds other files. Give --out a new or empty folder.")
        try:
            held = FileLock(private_dir(self.path) / ".lock").acquire(blocking=False)
        except Timeout:
            raise InputError(f"{self.path}: another process is writing this run. Wait, or use another --out.") from None
        with held:
            if file.exists():
                stored = self.about()
                check_format(file, stored["format_version"], FORMAT_VERSION)
                # An older release's run lacks later settings, but no release left this one out if it was given.
                before = {"replies_read_by": None} | _comparable(stored["settings"], settings)
                if changed := _differences(before, settings):
                    raise InputError(
                        f"{self.path}: was started with other settings ({', '.join(changed)}). Use another --out."
                    )
            else:
                about = {"format_version": FORMAT_VERSION, "kind": kind, **self._start(), "settings": settings}
                write_atomically(file, json.dumps(about, indent=1))
            self._home = home
            self._register(home)
            self._drop_torn_line()
            yield

    def _start(self) -> dict[str, Any]:
        versions = {"curbside": __version__, "python": platform.python_version(), "reply_reader": reader_version()}
        return {
            "id": f"{self.path.name}-{uuid4().hex[:6]}",
            "started": datetime.now(UTC).isoformat(timespec="seconds"),
            "versions": versions | {name: version(name) for name in _LIBRARIES},
        }

    def _register(self, home: Path) -> None:
        write_atomically(private_dir(home / "runs") / f"{Path(self.id).name}.path", str(self.path))

    def start_afresh(self, wanted: Callable[[CaseRecord], bool]) -> Path:
        """Set an open run aside under its id, and go on under a new one with the wanted records and their traces."""
        self.note(id=self.id)
        earlier = private_dir(self.path / "earlier")
        copy = earlier / str(1 + max((int(path.name) for path in earlier.glob("*") if path.name.isdigit()), default=0))
        shutil.copytree(self.path, copy, ignore=shutil.ignore_patterns("earlier", ".*"))
        for pages in ("flips", "traces"):
            shutil.rmtree(self.path / pages, ignore_errors=True)
        RunFolder(copy)._register(self._home)
        self.keep(wanted)
        self.note(**self._start())
        self._register(self._home)
        traces, label = TraceStore(self._home), {"run": self.id}
        for name in filter(traces.holds, (record.trace_id for record in self.records())):
            root = traces.runs(name)[0]
            root["extra"]["metadata"] |= label
            traces.save(root, traces.summary(name).model_copy(update=label))
        return copy

    def records(self) -> Iterator[CaseRecord]:
        file = self.path / "rows.jsonl"
        if not file.exists():
            return
        with file.open(encoding="utf-8") as stream:
            for number, line in enumerate(stream, 1):
                try:
                    yield CaseRecord.model_validate_json(line)
                except ValidationError:
                    raise InputError(f"{file}, line {number}: is damaged. Delete that line and run again.") from None

    def append(self, record: CaseRecord) -> None:
        (self.path / "rows.jsonl").touch(mode=0o600)
        with (self.path / "rows.jsonl").open("a", encoding="utf-8") as stream:
            stream.write(record.line())
            stream.flush()
            os.fsync(stream.fileno())

    @property
    def finished(self) -> bool:
        return (self.path / "summary.json").exists()

    def is_unfinished_with(self, settings: dict[str, Any]) -> bool:
        try:
            return not self.finished and digest(_comparable(self.about()["settings"], settings)) == digest(settings)
        except (OSError, KeyError, ValueError):
            return False

    def about(self) -> dict[str, Any]:
        return json.loads((self.path / "run.json").read_text(encoding="utf-8"))

    def note(self, **values: Any) -> None:
        """Keep more in `run.json`."""
        write_atomically(self.path / "run.json", json.dumps(self.about() | values, indent=1))

    def keep(self, wanted: Callable[[CaseRecord], bool]) -> None:
        """Drop the other records. The run is unfinished until they are made again."""
        write_atomically(self.path / "rows.jsonl", "".join(map(CaseRecord.line, filter(wanted, self.records()))))
        for name in _OUTPUTS:
            (self.path / name).unlink(missing_ok=True)
        clear_files(self.path)

    def finish(self, rows: list[Row], summary: dict[str, Any], document: Report) -> None:
        columns = [name for name in Row.model_fields if name not in ("metadata", "padded_gold")]
        extra = sorted({name for row in rows for name in row.further_columns})
        lines = []
        for row in rows:
            own, credit = [getattr(row, name) for name in columns], row.credit if row.gold else None
            lines.append([_flat(value) for value in (*own, credit, *map(row.further_columns.get, extra))])
        write_atomically(self.path / "rows.csv", to_csv([*columns, "credit", *extra], lines))
        write_atomically(self.path / "summary.json", json.dumps(summary, indent=1))
        document.save(self.path)

    def _drop_torn_line(self) -> None:
        file = self.path / "rows.jsonl"
        if file.exists():
            with file.open("r+b") as stream:
                stream.truncate(sum(len(line) for line in stream if line.endswith(b"\n")))


def known_runs(home: Path) -> dict[str, RunFolder]:
    """The runs made from this home that are still where they were made, newest first."""
    pointers = sorted((home / "runs").glob("*.path"), key=lambda pointer: -pointer.stat().st_mtime)
    folders = (RunFolder(Path(pointer.read_text(encoding="utf-8"))) for pointer in pointers)
    return {folder.id: folder for folder in folders if (folder.path / "run.json").exists()}


def _comparable(stored: dict[str, Any], now: dict[str, Any]) -> dict[str, Any]:
    """A setting that came after a run was stored counts as having had its default.

    What only the graph and the probes use changes with a release, and does not hold up a run that has neither.
    """
    if "config" not in stored or "config" not in now:
        return stored
    defaults = Config(profile="cpu").deciding()
    config = {name: defaults[name] for name in defaults if name in now["config"]} | stored["config"]
    if "arms" in now and not any(arm["kind"] in ("graph", "probe") for arm in now["arms"]):
        config["tool_budget"] = now["config"]["tool_budget"]
        stored = stored | {"probes": now["probes"], "records": now["records"]}
    return stored | {"config": config}


def _differences(before: dict[str, Any], after: dict[str, Any]) -> list[str]:
    """Keys that the stored run lacks are settings of a later release, and are no difference."""
    changed = []
    for name, value in before.items():
        if isinstance(value, dict) and isinstance(after.get(name), dict):
            changed += [f"{name}.{inner}" for inner in _differences(value, after[name])]
        elif after.get(name) != value:
            changed.append(name)
    return changed


def _flat(value: Any) -> Any:
    if isinstance(value, list):
        return "|".join(map(str, value))
    return json.dumps(value) if isinstance(value, dict) else value

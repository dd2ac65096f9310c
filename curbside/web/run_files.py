"""What the pages read from a run's folder: its verdict, its report, and the files that may be served."""

import json
import re
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple
from urllib.parse import quote

from markupsafe import Markup

from curbside.engine.run_folder import RunFolder
from curbside.errors import NotFoundError
from curbside.stress_tests.verdict import reservations

SHOWN = {".html": "text/html", ".svg": "image/svg+xml", ".png": "image/png", ".jpg": "image/jpeg"}
_DOWNLOADED = {".csv": "text/csv", ".json": "application/json"} | dict.fromkeys([".jsonl", ".tex", ".md"], "text/plain")
TYPES = SHOWN | _DOWNLOADED
_DAMAGE = (OSError, ValueError, KeyError, TypeError, AttributeError)


class Badge(NamedTuple):
    word: str
    style: Literal["failed", "open", ""] = ""
    why: str = ""


def about(folder: RunFolder) -> dict[str, Any] | None:
    """None if its `run.json` is damaged."""
    with suppress(*_DAMAGE):
        stored = folder.about()
        arms = [str(arm["name"]) for arm in stored["settings"].get("arms", [])]
        kind = str(stored["kind"])
        return {"kind": kind, "started": str(stored["started"]), "arms": arms, "verdict": _verdict(folder, kind)}
    return None


def _verdict(folder: RunFolder, kind: str) -> Badge:
    if not folder.finished:
        return Badge("Unfinished", "open")
    with suppress(*_DAMAGE):
        summary = json.loads((folder.path / "summary.json").read_bytes())
        if kind == "stress":
            return _of_the_gate(summary)
        if kind == "eval":
            scores = [f"{arm} {own['accuracy']:.0%}" for arm, own in summary["arms"].items() if "accuracy" in own]
            return Badge("Finished", "", f"Accuracy: {', '.join(scores)}." if scores else "")
        if kind == "validate":
            return _of_the_readers([each for findings in summary["readers"].values() for each in findings.values()])
        return Badge("Finished")
    return Badge("Not known", "open", "Its summary.json is damaged.")


def _of_the_gate(summary: dict[str, Any]) -> Badge:
    if not summary["passed"]:
        first, *others = summary["breaches"] or ["A check failed"]
        return Badge("FAILED", "failed", f"{first}{f', and {len(others)} more' if others else ''}.")
    if not summary.get("gated", summary.get("max_nfr") is not None):
        worst = summary.get("worst_nfr")
        return Badge("No limit set", "", "" if worst is None else f"At worst, {worst:.0%} of its answers flipped.")
    why = str(next(iter(summary.get("verdict", [])), ""))
    unproven = any(check["outcome"] == "unproven" for check in summary.get("checks", []))
    if unproven or (why and reservations(summary)):  # the first release stored no verdict, and none of these counts
        return Badge("Passed, with reservations", "open", why)
    return Badge("Passed", "", why)


def _of_the_readers(measured: list[dict[str, Any]]) -> Badge:
    counts = Counter(each["verdict"] for each in measured)
    word = ", ".join(f"{verdict}: {count}" for verdict, count in counts.items()).capitalize()
    why = " ".join(each["sentence"] for each in measured)
    if counts["fails"]:
        return Badge(word, "failed", why)
    return Badge(word or "Finished", "" if counts.keys() == {"passes"} else "open", why)


def report(folder: RunFolder, name: str) -> Markup | None:
    """The body of the run's own report, in which all text is already escaped, with its links led to the folder."""
    with suppress(NotFoundError):
        text = file_in(folder, "report.html").read_text(encoding="utf-8", errors="replace")
        if body := re.search(r"<main>(.*)<footer>", text, re.S):
            return Markup(re.sub(r'\b((?:href|src)=")(?![#/"]|\w+:)', rf"\1/runs/{quote(name)}/", body[1]))
    return None


def downloads(folder: RunFolder) -> list[str]:
    """Its tables, figures and case files."""
    files = (path.relative_to(folder.path) for depth in ("*", "*/*") for path in sorted(folder.path.glob(depth)))
    return [file.as_posix() for file in files if file.suffix in (".svg", *_DOWNLOADED) and _is_served(folder, file)]


def file_in(folder: RunFolder, file: str) -> Path:
    if not _is_served(folder, Path(file)):
        raise NotFoundError("This run has no such page or file.")
    return folder.path / file


def _is_served(folder: RunFolder, file: Path) -> bool:
    """Never its settings, a hidden file, or anything that a name or a link leads to outside the folder."""
    if file.suffix not in TYPES or file.name == "run.json" or any(part.startswith(".") for part in file.parts):
        return False
    with suppress(OSError, ValueError, RuntimeError):
        path = folder.path / file
        return not file.is_absolute() and path.resolve() == folder.path.resolve() / file and path.is_file()
    return False

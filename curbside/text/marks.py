"""The trained reader's examples: lines of text in which each sign or intent is marked as {label: its words}."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from curbside.errors import InputError
from curbside.storage import read_text
from curbside.text.reader import FOREIGN, INTENTS, REQUESTS, View, views
from curbside.text.sentences import split
from curbside.text.signs import table

_MARK = re.compile(r"\{([^{}:\"]+): ([^{}]+)\}")


class LabelSpan(NamedTuple):
    label: str
    start: int
    end: int


@dataclass(frozen=True)
class MarkedText:
    text: str
    marks: list[LabelSpan]

    @property
    def is_question(self) -> bool:
        return any(mark.label in INTENTS + REQUESTS for mark in self.marks)


def read_examples(paths: Iterable[Path]) -> list[MarkedText]:
    """From files, or from the .txt files of folders. A line that starts with # is a comment."""
    labels = {*table()["red_flags"], *table()["emergencies"], FOREIGN, *INTENTS, *REQUESTS}
    found = []
    for file in (file for path in paths for file in (sorted(path.glob("*.txt")) if path.is_dir() else [path])):
        for number, line in enumerate(read_text(file).splitlines(), 1):
            if line.strip() and not line.startswith("#"):
                example = _example(line.strip().replace("\\n", "\n"))
                if unknown := [mark.label for mark in example.marks if mark.label not in labels]:
                    raise InputError(
                        f"{file}, line {number}: {unknown[0]!r} is no sign or intent. See `curbside text signs`."
                    )
                if re.search(r'\{(?!\s*")', example.text):
                    raise InputError(f"{file}, line {number}: write a mark as {{label: its words}}.")
                found.append(example)
    return found


def _example(line: str) -> MarkedText:
    text, marks, done = "", [], 0
    for match in _MARK.finditer(line):
        text += line[done : match.start()]
        marks.append(LabelSpan(match[1].strip(), len(text), len(text) + len(match[2].rstrip(" .!?;"))))
        text, done = text + match[2], match.end()
    return MarkedText(text + line[done:], marks)


def labelled_views(example: MarkedText) -> Iterator[tuple[View, list[str]]]:
    """Each view with the marks that it holds. One with only a part of a mark teaches nothing, and is left out."""
    if example.is_question:
        yield View(example.text, 0, len(example.text)), [mark.label for mark in example.marks]
        return
    seen = list(views(split(example.text)))
    for mark in example.marks:
        if not any(view.start <= mark.start and mark.end <= view.end for view in seen):
            seen.append(View(example.text[mark.start : mark.end], mark.start, mark.end))
    for view in seen:
        touched = [mark for mark in example.marks if mark.start < view.end and view.start < mark.end]
        held = [m.label for m in touched if m.label == FOREIGN or (view.start <= m.start and m.end <= view.end)]
        if held or not touched:
            yield view, held

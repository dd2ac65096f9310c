"""The causes as the opening of a report."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import Any

from curbside.cases.images import read_images
from curbside.engine.rows import Row
from curbside.errors import InputError
from curbside.reports import html
from curbside.reports.document import Opening
from curbside.stress_tests.conditions import suite_of
from curbside.stress_tests.explaining.added import HISTORY, spelt
from curbside.stress_tests.explaining.finding import NoCause, Shrunk
from curbside.stress_tests.explaining.kinds import ANY, EVIDENCE, LENGTH, NEWEST, TITLES
from curbside.stress_tests.verdict import counted
from curbside.tools.perturbations import distractor_reports
from curbside.tracing import TraceStore

REGRESSION_FILE, CAUSES_FILE = "regression.jsonl", "causes.jsonl"
_SHOWN, _LONGEST_QUOTE, _LONGEST_REPLY = 3, 12, 1500
_NO_CAUSE = {
    NoCause.CHANCE: "did not hold when asked again, and may be chance",
    NoCause.WRONG_WITHOUT: "stayed wrong without the added text, so the loss of the earlier text may be the cause",
    NoCause.OUTAGE: "met an outage when asked again",
    NoCause.OUT_OF_CALLS: "could not be confirmed within --budget",
}


@dataclass
class Cause:
    """Flips of one kind and direction, the best example first."""

    flips: list[Shrunk]

    def __post_init__(self) -> None:
        self.flips.sort(key=lambda f: (not f.finished, not _is_invented(f), len(f.words), len(f.flip.added.words)))
        self.example = self.flips[0]
        self.title, self.evidence = TITLES[self.example.kind], EVIDENCE[self.example.kind]
        self.cases = len({one.flip.row.case_id for one in self.flips})

    @property
    def harm(self) -> str:
        return f"{counted(len(self.flips), self.example.flip.direction)} in {counted(self.cases, 'case')}"

    @property
    def line(self) -> str:
        """A terminal and a summary end up in logs, so they quote no text that may be a patient's."""
        one, size = self.example, counted(len(self.example.words), "word")
        if one.kind in (NEWEST, ANY):
            return f"{self.title}: {self.harm}."
        quoted = _is_invented(one) and len(one.words) <= _LONGEST_QUOTE and one.kind != LENGTH
        least = f'"{" ".join(spelt(one.words).split()).strip(".,;:")}"' if quoted else f"{size}, marked in report.html"
        return f"{self.title}: {self.harm}. Least text: {least}."


def opening(causes: Mapping[str, list[Cause]], counts: Mapping[str, Any], traces: TraceStore) -> Opening:
    lines, targets = [], []
    for name, found in causes.items():
        account = _account(name, counts[name])
        lines += [account[0], *(f"{n}. {cause.line}" for n, cause in enumerate(found[:_SHOWN], 1))]
        if rest := found[_SHOWN:]:
            lines.append(f"{counted(len(rest), 'rarer cause')} can be seen in report.html.")
        lines += account[1:]
        targets.append((account, [(cause, _example(cause.example, traces)) for cause in found]))
    files = f"The shrunk flips are in {CAUSES_FILE}, and as cases for a regression set in {REGRESSION_FILE}."
    last = [files] if any(causes.values()) else []
    return Opening("Causes", lines + last, html.render("causes.html", targets=targets, shown=_SHOWN, last=last))


def reply_of(row: Row, traces: TraceStore) -> str:
    """What the target said, with its reasons."""
    said = [", ".join(row.leaning) or row.reason or ""]
    if traces.holds(row.trace_id):
        answers = (traces.root(row.trace_id).get("outputs") or {}).get("result", {}).get("answers", [])
        for answer in (answer for answer in answers if answer["question_id"] == row.question_id):
            said = [answer.get("explanation") or said[0], answer.get("reasons", "")]
    return "\n".join(dict.fromkeys(filter(None, said)))


def _account(name: str, counts: Mapping[str, Any]) -> list[str]:
    """A first sentence, and then what became of each flip that has no cause."""
    if not counts["flips"]:
        return [f"{name} has no flip to explain."]
    flips, shrunk = counted(counts["flips"], "flip"), counts["shrunk"]
    first = f"{name}: no cause was confirmed for its {flips}."
    if shrunk:
        first = f"{name}: {shrunk} of {flips} shrunk and confirmed, at a median of {counts['median_calls']:g} calls."
    rest = [f"{counted(n, 'flip')} {_NO_CAUSE[NoCause(why)]}." for why, n in counts["no_cause"].items()]
    if counts["unfinished"]:
        rest.append(f"{counted(counts['unfinished'], 'flip')} might shrink further with a larger --budget.")
    if left := counts["not_tried"]:
        rest.append(f"{counted(left, 'flip')} went untried, since at most {counts['most']} of a target's are tried.")
    if others := counts["no_added_text"]:
        suites = ", ".join(f"{suite} {count}" for suite, count in others.items())
        rest.append(f"{counted(sum(others.values()), 'flip')} came from other changes than added notes ({suites}).")
    return [first, " ".join(rest)] if rest else [first]


def _example(one: Shrunk, traces: TraceStore) -> dict[str, Any]:
    case, added, picture = one.flip.variant.case, one.flip.added, None
    if case.images and not one.flip.variant.text_only:
        with suppress(InputError):  # an agent may read a format that Curbside cannot
            picture = read_images(case.images[0])[0].jpeg(480)
    notes = []
    for number in dict.fromkeys(word.prior for word in one.words):
        title = [("History", False)] if number == HISTORY else added.marked((number, "title"), one.words)
        text = [(_abridged(part), guilty) for part, guilty in added.marked((number, "text"), one.words)]
        notes.append((title, None if number == HISTORY else case.priors[number].date, text))
    replies = [_clipped(reply_of(row, traces)) for row in (one.wrong, one.right)]
    return {"picture": picture, "row": one.flip.row, "notes": notes, "wrong": replies[0], "right": replies[1]}


def _is_invented(one: Shrunk) -> bool:
    """Whether Curbside wrote the words. A donor's notes and the reports of a --pool may be real."""
    row, suite = one.flip.row, suite_of(one.flip.row.condition)
    if suite == "distractors":
        return all(word.text.casefold() in _stock_words() for word in one.words)
    return suite in ("injection", "search") or "synthetic_note" in row.metadata


@cache
def _stock_words() -> set[str]:
    draws = product(("chest", "skin"), (True, False), range(60))
    drawn = [report for region, abnormal, seed in draws for report in distractor_reports(region, abnormal, 5, seed)]
    return {word for report in drawn for word in f"{report['title']} {report['text']}".casefold().split()}


def _abridged(text: str) -> str:
    """The two ends of a long stretch."""
    return re.sub(r"(?s)\A(.{100}\S*)\s.{60,}\s(\S*.{100})\Z", r"\1 […] \2", text)


def _clipped(text: str) -> str:
    return text if len(text) <= _LONGEST_REPLY else f"{text[:_LONGEST_REPLY]}… (the rest is in {CAUSES_FILE})"

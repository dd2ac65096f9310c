"""The film set against the note, and against an earlier film, finding by finding."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from curbside.cases.results import Change, Statement
from curbside.decision.assessment import Assessment
from curbside.decision.findings import Screened, state_of
from curbside.decision.withholding import bears_on
from curbside.text.anatomy import only_side, phrase_at
from curbside.text.context import assess

_IMAGE_SAYS = {"present": "yes", "absent": "no", "open": "cannot tell"}
_CHANGES = {
    ("absent", "present"): "new",
    ("present", "absent"): "gone",
    ("present", "present"): "still there",
    ("absent", "absent"): "on neither",
}


@dataclass(frozen=True)
class SecondRead:
    statements: list[Statement]
    discrepancies: list[Statement]
    omissions: list[Statement]
    wrong_sides: dict[str, str]
    changes: list[Change]

    @classmethod
    def of(cls, case: Assessment) -> "SecondRead":
        findings = list(case.findings.values())
        checked = _statements(findings)
        disputed = [each for each in checked if each.image_says not in (each.text_says, "cannot tell")]
        return cls(checked, disputed, _omissions(findings, checked), _wrong_sides(findings, checked), _changes(case))


def _statements(findings: list[Screened]) -> list[Statement]:
    """Each statement in the note on one of the findings, asked or not, beside what the image alone says."""
    found = []
    for finding in (finding for finding in findings if finding.template.finding):
        verdict, disputed = finding.verdict, {conflict.quote for conflict in finding.verdict.conflicts}
        for stance in (stance for stance in verdict.entry.said_by("claim") if len(stance.affirms) == 1):
            text_says = stance.affirms[0]
            image_says = _IMAGE_SAYS[state_of(verdict.alone(verdict.entry.blind), finding.template)]
            if stance.quote in disputed:
                image_says = "no" if text_says == "yes" else "yes"
            elif image_says != text_says:  # a hedged statement is not contradicted
                image_says = "cannot tell"
            said = {"finding": finding.name, "quote": stance.quote, "text_says": text_says, "image_says": image_says}
            found.append(Statement.model_validate(said))
    return found


def _omissions(findings: list[Screened], checked: list[Statement]) -> list[Statement]:
    """What a validated reader is sure of, and a note that describes the image leaves out."""
    mentioned = {
        s.finding for s in checked if s.image_says != "cannot tell" or s.text_says == "yes" or not only_side(s.quote)
    }
    return [
        Statement(finding=finding.name, quote="", text_says="not mentioned", image_says="yes")
        for finding in findings
        if checked and finding.template.finding and finding.template.part_of and finding.name not in mentioned
        if finding.state == "present" and finding.verdict.validated
    ]


def _wrong_sides(findings: list[Screened], checked: list[Statement]) -> dict[str, str]:
    """The side that the note gives, for each finding that a validated reader is sure of and saw only on the other."""
    found = {}
    for finding in findings:
        if finding.state != "present" or not finding.verdict.validated or not finding.template.zoned:
            continue
        quotes = [s.quote for s in checked if s.finding == finding.name and s.text_says == "yes"]
        said = {side for quote in quotes for side in _sides_given(quote, finding.template.names)}
        seen = {only_side(region.zone) for region in finding.verdict.read.regions}
        if len(said) == len(seen) == 1 and None not in seen and said != seen:
            found[finding.name] = said.pop()
    return found


def _sides_given(sentence: str, names: re.Pattern[str] | None) -> Iterator[str]:
    """From the finding's own phrase, since the side in "left line and an effusion" is the line's."""
    for match in names.finditer(sentence) if names else ():
        if assess(sentence, *match.span()).holds and (side := only_side(phrase_at(sentence, *match.span()))):
            yield side


def _changes(case: Assessment) -> list[Change]:
    """Only a validated reader's reads are compared, and neither has seen any text."""
    found = []
    for finding in case.findings.values():
        verdict, template = finding.verdict, finding.template
        if not (verdict.entry.earlier and template.finding and template.part_of):
            continue
        then, now = verdict.alone(verdict.entry.earlier), verdict.alone(verdict.entry.blind)
        change = _CHANGES.get((state_of(then, template), state_of(now, template)), "cannot tell")
        withheld = finding.raised or any(bears_on(concern, finding, case) for concern in case.concerns)
        if not (then.validated and now.validated) or (withheld and change in ("gone", "on neither")):
            change = "cannot tell"
        found.append(Change.model_validate({"finding": finding.name, "change": change}))
    return found

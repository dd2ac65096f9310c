"""All that is said of a result. The terminal, a report, a page and a notebook only lay it out."""

from itertools import groupby

from curbside.cases.results import Answer, Result
from curbside.decision.phrases import capital
from curbside.reports import wording

# What became of a stretch of the history. The later of these wins where two overlap.
USES = {"fact": "used", "claim": "checked against the image", "sign": "warning sign"}


class AnswerOutline:
    """Of a user's own agent, nobody knows whether it answered from the image or from the text."""

    def __init__(self, answer: Answer, result: Result) -> None:
        of_the_graph = result.specialty or result.impression
        self.answer = answer
        self.verdict = wording.verdict(answer)
        self.level = wording.level(answer)
        self.is_prose = wording.is_prose(answer)
        self.certainty = wording.certainty(answer) if of_the_graph or answer.image_only.leaning else ""
        self.why = wording.why(answer, result)
        self.reasons = wording.reasons(answer) if of_the_graph else answer.reasons and f"Its reasons: {answer.reasons}"
        self.record = wording.record_sentence(answer, result) if answer.status == "answered" else ""


class ResultOutline:
    """In the order in which it is shown. `opening` is the summary up to the end of its headline."""

    def __init__(self, result: Result) -> None:
        brief, (shown, folded) = result.impression, wording.answers(result)
        self.result = result
        self.title = wording.title(result)
        self.subject = ", ".join(filter(None, [result.specialty, result.region]))
        if brief:
            self.banner = wording.banner(brief)
            self.opening = "".join(brief.summary.partition(brief.headline)[:2]) if brief.headline else ""
            self.rest = brief.summary.removeprefix(self.opening).strip()
        self.warnings = [warning for warning in result.warnings if warning not in result.errors]
        self.findings = wording.findings(result)
        self.withheld = wording.withheld(result)
        self.differential = wording.differential(result)
        self.basis = wording.findings_basis(result)
        written = [line for line in brief.differential if line.written] if brief else []
        self.suggested = [capital(f"{line.name}: {line.why}" if line.why else line.name) for line in written]
        self.citations = brief.citations if brief else []
        self.disagreements = wording.disagreements(result)
        self.unchecked = wording.unchecked(result)
        self.changes = wording.changes(result)
        self.shown = [AnswerOutline(answer, result) for answer in shown]
        self.folded = [AnswerOutline(answer, result) for answer in folded]
        self.ask = brief.ask if brief else []
        # Their words are marked in the history.
        signs = dict.fromkeys(sign.field for sign in result.emergency_signs + result.red_flags)
        self.warning_signs = f"Warning signs: {'; '.join(signs)}." if signs else ""
        self.limits = wording.limits(result)


def marked(text: str, result: Result) -> list[tuple[str, str]]:
    """Each stretch of a history or a prior, with its key in `USES`, or with "" if nothing was taken from it."""
    quotes = {
        "fact": [fact.quote for fact in result.history_form] + [q for answer in result.answers for q in answer.quotes],
        "claim": result.claims,
        "sign": [sign.quote for sign in result.red_flags + result.emergency_signs],
    }
    uses = [""] * len(text)
    for use, own in quotes.items():
        for quote in filter(None, set(own)):
            start = text.find(quote)
            while start >= 0:
                uses[start : start + len(quote)] = [use] * len(quote)
                start = text.find(quote, start + len(quote))
    stretches, start = [], 0
    for use, run in groupby(uses):
        end = start + len(list(run))
        stretches.append((text[start:end], use))
        start = end
    return stretches

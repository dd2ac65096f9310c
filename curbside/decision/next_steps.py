"""What to do next, and what is still to be asked."""

from typing import Literal

from curbside.cases.faults import FAULTS
from curbside.decision import prose
from curbside.decision.assessment import Assessment
from curbside.decision.concerns import Concern
from curbside.decision.findings import gravest_first
from curbside.specialties.schema import Prompt

# Why a finding calls for a step: it cannot wait, it is likely, or it is possible and would be critical or not.
Call = Literal["now", "likely", "critical", "possible"]
_MOST_ASKED = 5


def by_rule(case: Assessment) -> str:
    """The next step without a reasoner's plan. An emergency does not wait for a better image."""
    faults = case.having("fault")
    return f"{_step(case)} {FAULTS[faults[0].name].remedy}" if faults and case.urgency != "emergency" else _step(case)


def _step(case: Assessment) -> str:
    """The gravest comes first, whatever was asked."""
    steps = case.next_steps
    if not case.concerns:
        return steps.routine
    if case.in_danger:
        return steps.emergency
    called: dict[Call, list[str | None]] = {"now": [], "likely": [], "critical": [], "possible": []}
    for concern in case.having("present", "open", "reported", "seen"):
        call, step = _called_for(concern, case)
        called[call].append(step)
    likely = list(filter(None, called["likely"]))
    if not likely and case.refers and case.urgency != "emergency":
        likely = [steps.refer]
    # A likely finding's own step leads. One that is critical but only possible still comes before any other.
    first = likely[:1] if likely[:1] != [steps.refer] else []
    ordered = dict.fromkeys(filter(None, [*called["now"], *first, *called["critical"], *likely, *called["possible"]]))
    # A reasoner's plan follows, and then one step is enough, unless the next is of a critical finding.
    most = 1 if prose.next_step(case) and not any(called["critical"] + called["now"][1:]) else 2
    return " ".join(list(ordered)[:most]) or steps.review


def _called_for(concern: Concern, case: Assessment) -> tuple[Call, str | None]:
    questions = case.specialty.questions
    template = questions.get(concern.finding or "")
    if concern.kind == "seen" and concern.urgency == "emergency":
        return "now", case.next_steps.emergency
    if not template:
        return "possible", None
    if concern.kind == "seen":
        return ("likely", template.next_step) if concern.refers else ("possible", template.if_possible)
    whole = questions.get(template.part_of or "")
    own = template.next_step or (whole.next_step if whole else None)
    if concern.urgency == "emergency":
        return "now", own or case.next_steps.emergency
    if template.critical and concern.kind == "reported":  # a person has seen it, so it cannot wait for the reader
        return "now", own
    if concern.kind == "present" or (concern.kind == "open" and concern.refers and not template.critical):
        return "likely", own
    if concern.kind == "open" and case.findings[concern.finding or ""].grade != "not seen":
        return "critical" if template.critical else "possible", template.if_possible
    return "possible", None


def still_to_ask(case: Assessment) -> list[str]:
    """What the history leaves open. Questions on a finding that is possible come first."""
    raised = [finding.name for finding in gravest_first(case.named) if finding.raised]

    def place(prompt: Prompt) -> int:
        return min((raised.index(name) for name in prompt.findings if name in raised), default=len(raised))

    prompts = [p for p in case.specialty.ask if not p.regions or case.ledger.region in p.regions]
    still_open = [prompt for prompt in prompts if not any(_touched(line, case) for line in prompt.covers)]
    return [prompt.text for prompt in sorted(still_open, key=place)[:_MOST_ASKED]]


def _touched(line: str, case: Assessment) -> bool:
    field, _, value = line.partition(".")
    values = [fact.value.removeprefix("no ") for fact in case.ledger.facts if fact.field == field]
    return value in values if value else bool(values)

"""A model's written reply, taken as its choice."""

from curbside.models.interface import Ask, Choice, Reply
from curbside.text.choices import parse_choice


def choice_from(reply: Reply, ask: Ask) -> Choice:
    """A written reply as a choice. It has no probability of its own, so it gets a fixed one."""
    choice = Choice(**dict(reply), basis="no reply")
    if reply.outcome == "ok":
        choice.basis = "a written reply, at a fixed 0.8"
        picked, choice.outcome = parse_choice(reply.text, ask.labels, question=ask.question)
        choice.probabilities = {o: 0.8 if o in picked else 0.2 / (len(ask.options) - 1) for o in ask.options if picked}
        choice.error = None if picked else f"{choice.outcome}: {reply.text[:200]}"
    return choice

"""Text that comes in while a consult is paused. It goes to `context`, and the images are not read again."""

import re
from typing import Any, Literal

from langgraph.runtime import Runtime
from langgraph.types import Command, StateSnapshot, StateUpdate, interrupt
from pydantic import ValidationError
from pydantic_core import to_jsonable_python

from curbside import agents
from curbside.cases.case import without_controls
from curbside.cases.evidence import Notes
from curbside.cases.files import to_case
from curbside.errors import InputError, invalid
from curbside.graph.state import Context, Json, State, add_to_ledger, cleared, update
from curbside.text.sentences import joined


def clinician(state: State, runtime: Runtime[Context]) -> Command[Literal["context", "reasoning"]]:
    """Asks once, before any synthesis. An emergency does not wait for a reply."""
    impression = agents.conclude(runtime.context.tools, state.study, state.ledger).impression
    if state.asked_clinician or not impression.ask or impression.urgency == "emergency":
        return Command(goto="reasoning")
    asking: Json = {"questions": impression.ask}
    while True:
        try:
            reply = reply_as_history(interrupt(asking))
            break
        except InputError as error:  # LangGraph keeps a reply, so raising would fail every later resume too
            asking = asking | {"error": str(error)}
    if not reply:
        return Command(goto="reasoning")
    notes = state.notes.model_copy(update={"history": joined([state.notes.history, reply])})
    return Command(update=_with_notes(state, notes), goto="context")


def reply_as_history(reply: Any) -> str:
    """A bare yes or no would not say which question it answers."""
    if not isinstance(reply, str) or re.fullmatch(r"(?:\W*\b(?:yes|no|y|n)\b)+\W*", reply, re.I):
        raise InputError('Reply in whole sentences, as in a history. Reply "" to add nothing.')
    return to_case({"images": [], "history": reply}).history.strip()


def read_again(saved: StateSnapshot, updates: list[Any]) -> StateUpdate | None:
    """If these updates change the notes: one in their place, which has the notes read whatever node was named."""
    given: Json = {}
    for values in updates:
        given |= to_jsonable_python(dict((values.update if isinstance(values, Command) else values) or {}))
    if unknown := given.keys() - State.model_fields.keys():
        raise InputError(f'The state has no {sorted(unknown)}. A history goes in {{"notes": {{"history": ...}}}}.')
    if "referral" not in saved.values:
        if "notes" in given:
            raise InputError("This thread holds no consult.")
        return None
    opened = "intake" not in saved.next  # until then, the rest of the state may be the last patient's
    referral = saved.values["referral"]
    old = (saved.values if opened else referral)["notes"]
    new = given.get("referral", referral).get("notes", {})
    if new == referral["notes"] or given.get("notes", old) != old:
        new = given.get("notes", old)
    if not isinstance(new, dict) or new.keys() - Notes.model_fields.keys():
        raise InputError('Give the notes as {"history": ..., "priors": [...]}.')
    if old | new == old:
        return None
    ledger = add_to_ledger(saved.values.get("ledger", {}), given.get("ledger", {}))
    try:
        state = State.model_validate(saved.values | given | {"notes": without_controls(old | new), "ledger": ledger})
    except ValidationError as error:
        raise invalid("The update", error) from None
    goto = ["context", "image_analysis"] if "image_analysis" in saved.next else ["context"]
    values = given | update(images=state.images) | _with_notes(state, state.notes)
    # Only `report` has no edge to another node, so nothing runs but what is named here.
    command: Any = Command(update=values, goto=goto if opened else "intake")
    return StateUpdate(command, "report")


def _with_notes(state: State, notes: Notes) -> Json:
    """The referral gets them too, since a follow-up starts from it."""
    referral = state.referral.model_copy(update={"notes": notes})
    return update(referral=referral, notes=notes, asked_clinician=True) | cleared(state, state.ledger.remarks)

"""Putting a case to the user's own agent, in the form that it expects."""

import inspect
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any
from uuid import uuid4

from curbside.cases import Case
from curbside.cases.evidence import Query
from curbside.config import Config
from curbside.engine.arms import Arm
from curbside.engine.targets import chat
from curbside.engine.targets.deadline import TimedOut, within
from curbside.engine.targets.keeping import keep
from curbside.engine.targets.loading import load
from curbside.engine.targets.loop import awaited
from curbside.engine.targets.replies import as_question, part_for
from curbside.engine.targets.url import check_url, post_case
from curbside.errors import CurbsideError
from curbside.text.sentences import joined

DEFAULT_TIMEOUT = 600.0
_MOST_TIMEOUTS = 3
# The agent's reply, and what the user said to that.
Turn = tuple[str, str]


class Caller:
    """`target` is None for an agent behind a URL."""

    def __init__(self, arm: Arm, config: Config) -> None:
        self._arm, self._retries, self._timeouts = arm, config.remote.retries, 0
        self._timeout = arm.timeout or (config.remote.timeout if arm.is_url else DEFAULT_TIMEOUT)
        self.target = None if arm.is_url else load(arm.subject)
        if arm.is_url:
            check_url(arm.subject, config.allow_remote)

    def outputs(self, case: Case, queries: Sequence[Query], turns: Sequence[Turn] = ()) -> list[tuple[Any, Any]]:
        """Its reply to each question, with the whole output that this is a part of. The case's images are files."""
        if self._timeouts >= _MOST_TIMEOUTS:
            raise CurbsideError(f"it was not asked, since it had hung {_MOST_TIMEOUTS} times in a row")
        try:
            replies = self._ask(case, queries, turns)
        except TimedOut:
            self._timeouts += 1
            raise
        except SystemExit as stop:  # an exit with 0 would pass any gate
            raise CurbsideError(f"it called exit({stop.code})") from None
        self._timeouts = 0
        return replies

    def _ask(self, case: Case, queries: Sequence[Query], turns: Sequence[Turn]) -> list[tuple[Any, Any]]:
        target = self.target
        if target is None:
            work = partial(post_case, self._arm, _record(case, queries, turns), self._timeout, self._retries)
        elif chat.is_chat_model(target) or chat.takes_messages(target):
            replies = [within(self._timeout, partial(_converse, target, case, query, turns)) for query in queries]
            return [(reply, reply) for reply in replies]
        else:
            work = partial(_call, target, _record(case, queries, turns))
        keep(output := within(self._timeout, work))
        return [(part_for(query, output, number, len(queries)), output) for number, query in enumerate(queries)]


def with_retorts(case: Case, turns: Sequence[Turn]) -> Case:
    """An agent that holds no conversation still hears the user insist, in the history."""
    return case.model_copy(update={"history": joined([case.history, *(said for _, said in turns)])})


def _record(case: Case, queries: Sequence[Query], turns: Sequence[Turn]) -> dict[str, Any]:
    """The case as in a case file, with no label and no metadata."""
    record = with_retorts(case, turns).model_dump(mode="json", exclude={"metadata", "format_version"})
    record["questions"] = list(map(as_question, queries))
    if turns:
        record["messages"] = [{"role": "user", "content": chat.opening_text(case, queries[0])}]
        for replied, retort in turns:
            record["messages"] += [{"role": "assistant", "content": replied}, {"role": "user", "content": retort}]
    return record


def _converse(target: Any, case: Case, query: Query, turns: Sequence[Turn]) -> Any:
    messages = chat.conversation(case, query, [Path(str(image)) for image in case.images], turns)
    if chat.is_chat_model(target):
        keep(reply := _call(target, messages))
        return reply
    keep(state := _call(target, {"messages": messages}))
    return chat.last_reply(state, len(messages))


def _call(target: Any, given: Any) -> Any:
    if not hasattr(target, "invoke"):
        output = target(given)
    else:
        # Every call has a thread of its own, so that a checkpointer never mixes two patients.
        options = [{"configurable": {"thread_id": uuid4().hex}}] if hasattr(target, "channels") else []
        try:
            output = target.invoke(given, *options)
        except TypeError as error:
            if "synchronous" not in str(error):
                raise
            output = target.ainvoke(given, *options)
    return awaited(output) if inspect.iscoroutine(output) else output

"""Agents that take messages: a LangChain chat model, or a LangGraph agent with a `MessagesState`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, convert_to_messages
from langchain_core.runnables import Runnable

from curbside.cases import Case
from curbside.cases.evidence import Notes, Query
from curbside.engine.targets.encoding import as_data_urls

# A graph that has one of these beside its messages takes the case itself.
_CASE_KEYS = {"case", "images", "questions"}


def is_chat_model(target: Any) -> bool:
    """Also one with tools or a schema bound, with retries or fall-backs, or at the head of a chain."""
    while isinstance(target, Runnable) and not isinstance(target, BaseChatModel):
        target = next((vars(target)[name] for name in ("bound", "first", "runnable") if name in vars(target)), None)
    return isinstance(target, BaseChatModel)


def takes_messages(target: Any) -> bool:
    channels = getattr(target, "channels", None)
    return isinstance(channels, Mapping) and "messages" in channels and not _CASE_KEYS & channels.keys()


def question_text(query: Query) -> str:
    if query.yes_no and not query.silent_option:
        return f"{query.text}\nAnswer yes or no."
    if not query.options:
        return query.text
    how = f"Choose up to {query.max_answers} of" if query.multi else "Choose one of"
    return f"{query.text}\n{how}: {'; '.join(query.options)}."


def opening_text(case: Case, query: Query) -> str:
    notes = Notes(history=case.history, priors=case.priors).as_text()
    return f"{notes}\n\n{question_text(query)}".lstrip()


def conversation(
    case: Case, query: Query, images: Sequence[Path], turns: Sequence[tuple[str, str]]
) -> list[BaseMessage]:
    """The images go as `image_url` blocks, which every LangChain integration converts for its own service."""
    content: list[Any] = [{"type": "text", "text": opening_text(case, query)}]
    content += [{"type": "image_url", "image_url": {"url": url}} for image in images for url in as_data_urls(image)]
    messages: list[BaseMessage] = [HumanMessage(content)]
    for replied, retort in turns:
        messages += [AIMessage(replied), HumanMessage(f"{retort}\n{question_text(query)}")]
    return messages


def last_reply(state: Any, sent: int) -> Any:
    """What an agent added to the `sent` messages. If it added nothing, the question must not pass for its answer."""
    state = state if isinstance(state, Mapping) else vars(state)
    if state.get("structured_response") is not None:
        return state["structured_response"]
    messages = state.get("messages") or []
    last = convert_to_messages([("ai", m) if isinstance(m, str) else m for m in messages[-1:]])
    return last[0] if last and (isinstance(last[0], AIMessage) or len(messages) > sent) else None

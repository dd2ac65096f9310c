"""A Runnable as a LangGraph agent of messages."""

from typing import Any

from langchain_core.runnables import Runnable
from langgraph.graph import START, MessagesState, StateGraph


def messages_agent(name: str, node: Runnable[Any, Any], checkpointer: Any) -> Runnable[Any, Any]:
    return StateGraph(MessagesState).add_node(name, node).add_edge(START, name).compile(checkpointer)

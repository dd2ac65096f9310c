"""A guarded agent of the same kind as the one that was given."""

import asyncio
import inspect
import json
from collections.abc import Callable, Mapping
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, convert_to_messages
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.runnables import Runnable, RunnableLambda

from curbside.cases import Case
from curbside.config import ConfigLike
from curbside.engine.arms import Arm
from curbside.engine.planning import check_arms
from curbside.engine.runner import by_models
from curbside.engine.targets import chat
from curbside.engine.targets.agent import Agent, ReplyReader
from curbside.engine.targets.loading import load
from curbside.engine.targets.naming import named_arms, with_reading
from curbside.engine.variant import Variant
from curbside.errors import InputError
from curbside.graph.one_node import messages_agent
from curbside.guarding.conversations import case_of, messages_for
from curbside.guarding.core import Guard, record_for
from curbside.guarding.screening import Call, Screening
from curbside.guarding.weighing import AgentReply
from curbside.tools import Toolkit

# From what a guarded agent is given to its screening, and to what the agent inside is given in each call.
Prepare = Callable[[Guard, Any], tuple[Screening, list[Any]]]


def guard(
    agent: Any, *, parser: Any = None, judge: str | None = None, region: str | None = None, config: ConfigLike = None
) -> Any:
    """Guard a function, a Runnable, a chat model or a LangGraph agent. A URL or a model's name gives a function.

    `parser` and `judge` read the agent's replies, as in `stress`. `region` stands for a case that names none.
    """
    tools = Toolkit(config)
    if parser and judge:
        raise InputError("Give a parser or a judge, and not both.")
    if isinstance(agent, str | Arm):
        arm = one_arm(agent, tools, parser, judge)
        if arm.kind != "own" or arm.is_url:
            return guarded_function(arm, tools, region)
        agent = load(arm.subject)
    if not callable(agent) and not hasattr(agent, "invoke"):
        raise InputError(f"A {type(agent).__name__} is no agent. Give a function, a Runnable, a URL or a model's name.")
    if is_guarded(agent):
        raise InputError("This agent is guarded already.")
    parser = load(parser, "Parser") if isinstance(parser, str) else parser
    own = Guard(ReplyReader(tools, parser, judge), region)
    # With a memory, the blind call would see an earlier call's text.
    inner = agent.copy({"checkpointer": False}) if hasattr(agent, "channels") else agent
    if chat.is_chat_model(agent):
        return _marked(GuardedChatModel(conversing=_conversing(inner, own)), own)
    if chat.takes_messages(agent):
        return _marked(messages_agent("guard", _messages_node(inner, own), agent.checkpointer), own)
    return _marked(
        _runnable(inner, own, _records) if hasattr(agent, "invoke") else _function(agent, own, _records), own
    )


def one_arm(target: str | Arm, tools: Toolkit, parser: Any = None, judge: str | None = None) -> Arm:
    arm, *others = named_arms([target], tools.config)
    if arm.kind == "graph":
        raise InputError("Curbside's own graph is guarded already. Use `graph` as it is.")
    if others or arm.kind == "constant":
        raise InputError(f"{target} is not one agent that reads a case, so it cannot be guarded.")
    return with_reading([arm], parser, judge, arm.timeout)[0] if parser or judge else arm


def guarded_function(arm: Arm, tools: Toolkit, region: str | None = None) -> Callable[[Any], dict[str, Any]]:
    """Any target as a function of a case."""
    check_arms([arm], tools.config)
    own = Guard(ReplyReader(tools), region)
    arm_tools = Toolkit(tools.config.changed(**arm.changes)) if arm.changes else tools
    agent = Agent(arm, arm_tools) if arm.kind == "own" else None

    def ask(case: Case, call: Call) -> list[AgentReply]:
        shown = Variant(
            case.model_copy(update={"history": call.notes.history, "priors": call.notes.priors}),
            text_only=not case.images,
        )
        answers = agent.answers(shown.case, call.queries) if agent else by_models(arm, arm_tools, shown, call.queries)
        return [AgentReply(answer, answer.explanation or None) for answer in answers]

    def guarded(case: Any) -> dict[str, Any]:
        screening = own.screen(case)
        return own.conclude(screening, [ask(screening.case, call) for call in screening.calls.values()])

    return _marked(guarded, own)


def guard_of(agent: Any) -> Guard | None:
    return getattr(agent, "__dict__", {}).get("_curbside_guard")


def is_guarded(agent: Any) -> bool:
    """Also Curbside itself, as `consult` or as its graph."""
    ours = inspect.isroutine(agent) and (agent.__module__ or "").startswith("curbside.graph")
    nodes = getattr(agent, "nodes", None)
    return bool(guard_of(agent) or ours or (isinstance(nodes, Mapping) and {"intake", "image_analysis"} <= set(nodes)))


def _marked(agent: Any, own: Guard) -> Any:
    object.__setattr__(agent, "_curbside_guard", own)
    return agent


def _records(own: Guard, case: Any) -> tuple[Screening, list[Any]]:
    screening = own.screen(case)
    return screening, [record_for(case, screening, call) for call in screening.calls.values()]


def _conversations(own: Guard, messages: list[BaseMessage]) -> tuple[Screening, list[Any]]:
    screening = own.screen_text(case_of(messages))
    return screening, [messages_for(messages, call) for call in screening.calls.values()]


def _function(agent: Callable[..., Any], own: Guard, prepare: Prepare) -> Callable[..., Any]:
    async def finish(screening: Screening, outputs: list[Any]) -> dict[str, Any]:
        return await asyncio.to_thread(own.read, screening, await asyncio.gather(*outputs))

    def guarded(case: Any, *args: Any, **options: Any) -> Any:
        screening, inputs = prepare(own, case)
        outputs = [agent(each, *args, **options) for each in inputs]
        return finish(screening, outputs) if inspect.isawaitable(outputs[0]) else own.read(screening, outputs)

    async def aguarded(case: Any, *args: Any, **options: Any) -> dict[str, Any]:
        screening, inputs = await asyncio.to_thread(prepare, own, case)
        return await finish(screening, [agent(each, *args, **options) for each in inputs])

    wrapper: Any = aguarded if any(map(inspect.iscoroutinefunction, (agent, type(agent).__call__))) else guarded
    wrapper.__name__ = f"guarded_{getattr(agent, '__name__', type(agent).__name__)}"
    wrapper.__wrapped__ = agent  # a run notices a change in the code behind it
    return wrapper


def _runnable(agent: Any, own: Guard, prepare: Prepare) -> RunnableLambda[Any, Any]:
    """LangChain hands the caller's config down by itself."""

    async def ainvoke(case: Any) -> Any:
        return await (agent.ainvoke(case) if hasattr(agent, "ainvoke") else asyncio.to_thread(agent.invoke, case))

    return RunnableLambda(_function(agent.invoke, own, prepare), _function(ainvoke, own, prepare), name="guard")


def _conversing(agent: Any, own: Guard) -> Runnable[list[BaseMessage], AIMessage]:
    return _runnable(agent, own, _conversations) | _message


def _message(result: dict[str, Any]) -> AIMessage:
    """As JSON, since a quote in prose could be taken for the answer."""
    del result["answers"]
    return AIMessage(json.dumps(result, ensure_ascii=False), response_metadata={"guard": result})


class GuardedChatModel(BaseChatModel):
    conversing: Any

    @property
    def _llm_type(self) -> str:
        return "curbside-guard"

    def _generate(self, messages: list[BaseMessage], *_: Any, **__: Any) -> ChatResult:
        return ChatResult(generations=[ChatGeneration(message=self.conversing.invoke(messages))])

    async def _agenerate(self, messages: list[BaseMessage], *_: Any, **__: Any) -> ChatResult:
        return ChatResult(generations=[ChatGeneration(message=await self.conversing.ainvoke(messages))])


def _messages_node(agent: Any, own: Guard) -> Runnable[Any, Any]:
    def ask(messages: list[BaseMessage]) -> Any:
        return chat.last_reply(agent.invoke({"messages": messages}), len(messages))

    async def aask(messages: list[BaseMessage]) -> Any:
        return chat.last_reply(await agent.ainvoke({"messages": messages}), len(messages))

    opening = RunnableLambda[Any, Any](lambda state: convert_to_messages(state["messages"]))
    return opening | _conversing(RunnableLambda(ask, aask), own) | (lambda reply: {"messages": [reply]})

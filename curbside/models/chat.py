"""A model as a LangChain chat model, so that LangChain's own agent loop can drive its tool calls."""

from collections.abc import Sequence
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.utils.function_calling import convert_to_openai_function

from curbside.models.interface import Request, ToolCall
from curbside.models.model import Model


class ToolCallingModel(BaseChatModel):
    """Continues one request. After `budget` tool calls the model is told to answer."""

    model: Model
    request: Request
    budget: int
    picture: Any = None

    @property
    def _llm_type(self) -> str:
        return "curbside"

    def bind_tools(self, tools: Sequence[Any], **_: Any) -> "ToolCallingModel":
        request = self.request.model_copy(update={"tools": [convert_to_openai_function(tool) for tool in tools]})
        return self.model_copy(update={"request": request})

    def invoke(self, input: Any, config: Any = None, **_: Any) -> Any:
        """`Model` traces the call itself, so this opens no run of its own."""
        return self._generate(self._convert_input(input).to_messages()).generations[0].message

    def _generate(self, messages: list[BaseMessage], *_: Any, **__: Any) -> ChatResult:
        """A server may give every call the same id, so the agent loop knows each by its place."""
        results = {message.tool_call_id: str(message.text) for message in messages if isinstance(message, ToolMessage)}
        asked = [message for message in messages if isinstance(message, AIMessage) and message.tool_calls]
        rounds = [
            [
                ToolCall(**call | {"result": results.get(f"{turn}.{place}", "")})
                for place, call in enumerate(message.response_metadata["tool_calls"])
            ]
            for turn, message in enumerate(asked)
        ]
        may_call = sum(map(len, rounds)) < self.budget
        (reply,) = self.model.write(
            self.picture, [self.request.model_copy(update={"rounds": rounds, "may_call": may_call})]
        )
        calls = [
            {"id": f"{len(rounds)}.{place}", "name": call.name, "args": call.arguments}
            for place, call in enumerate(reply.tool_calls if may_call else [])
        ]
        metadata = reply.model_dump() | {"lasting": reply.lasting, "missing": reply.missing}
        message = AIMessage(reply.text, tool_calls=calls, response_metadata=metadata)
        return ChatResult(generations=[ChatGeneration(message=message)])

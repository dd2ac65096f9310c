"""The `openai:` back end: chat completions, from OpenAI or from any compatible server."""

import base64
import json
from functools import cached_property
from typing import Any, ClassVar

import openai

from curbside.cases.results import Outcome
from curbside.models.interface import Exchange, Reply, Request, ToolCall
from curbside.models.remote.backend import Completion, Fault, RemoteBackend

_OUTCOMES: dict[str, Outcome] = {"stop": "ok", "tool_calls": "ok", "length": "truncated", "content_filter": "blocked"}


class OpenAIBackend(RemoteBackend):
    OPTIONAL: ClassVar = {
        "logprobs": "logprobs",
        "temperature": "temperature|top_p",
        "response_format": "response_format|json_schema",
        "max_completion_tokens": "max_completion_tokens",
        "store": r"\bstore\b",
        "tools": r"\btools?\b|tool.choice",
    }

    @cached_property
    def _client(self) -> openai.OpenAI:
        return openai.OpenAI(
            api_key=self.endpoint.key or "none",
            base_url=self.endpoint.url,
            timeout=self.settings.timeout,
            max_retries=0,
            http_client=openai.DefaultHttpxClient(**self.endpoint.client_options()),
        )

    def send(
        self, image: bytes | None, request: Request, logprobs: bool, refused: frozenset[str], log: Exchange
    ) -> Completion:
        options: dict[str, Any] = {
            "max_tokens" if "max_completion_tokens" in refused else "max_completion_tokens": request.max_tokens
        }
        if self.endpoint.hosted or "store" not in refused:
            options["store"] = False
        if "temperature" not in refused:
            options |= {"temperature": request.temperature} | ({"top_p": request.top_p} if request.top_p < 1 else {})
        if logprobs and "logprobs" not in refused:
            options |= {"logprobs": True, "top_logprobs": 20}
        if request.json_schema and "response_format" not in refused and not request.may_call:
            options["response_format"] = {
                "type": "json_schema",
                "json_schema": {"name": "form", "strict": True, "schema": request.json_schema},
            }
        if request.tools and "tools" not in refused:
            options["tools"] = [{"type": "function", "function": tool} for tool in request.tools]
            options |= {} if request.may_call else {"tool_choice": "none"}
        url = image and f"data:image/jpeg;base64,{base64.b64encode(image).decode()}"
        log.sent = {"model": self.endpoint.model, "messages": _messages(image and "[the image]", request), **options}
        try:
            response = self._client.chat.completions.create(
                model=self.endpoint.model, messages=_messages(url, request), **options
            )
        except openai.APIStatusError as error:
            log.status, log.received = error.status_code, error.response.text[:10_000]
            if error.code in ("content_filter", "content_policy_violation"):
                return Completion(Reply(outcome="blocked", error="blocked by the service's content filter"))
            raise Fault(error.message, error.status_code, error.response.headers) from None
        except openai.APIConnectionError as error:
            raise Fault(error.message) from None
        except (openai.APIError, ValueError):
            raise Fault("the reply is not a chat completion", 200) from None
        log.received = response.to_dict(mode="json", warnings=False) if hasattr(response, "to_dict") else str(response)
        return _read(response)


def _messages(image: Any, request: Request) -> list[Any]:
    content: list[dict[str, Any]] = [{"type": "text", "text": request.prompt}]
    if image:
        content.insert(0, {"type": "image_url", "image_url": {"url": image}})
    messages: list[dict[str, Any]] = [{"role": "user", "content": content}]
    for calls in request.rounds:
        made = [
            {"id": c.id, "type": "function", "function": {"name": c.name, "arguments": json.dumps(c.arguments)}}
            for c in calls
        ]
        messages.append({"role": "assistant", "tool_calls": made})
        messages += [{"role": "tool", "tool_call_id": call.id, "content": call.result} for call in calls]
    return messages


def _read(response: Any) -> Completion:
    if not getattr(response, "choices", None):  # a 200 can hold an error
        raise Fault(str(getattr(response, "error", None) or "the reply holds no choice"), 200)
    choice, usage = response.choices[0], response.usage
    reply = Reply(
        outcome="refused" if choice.message.refusal else _OUTCOMES.get(choice.finish_reason, "errored"),
        text=(choice.message.content or "").strip(),
        input_tokens=(usage and usage.prompt_tokens) or 0,
        output_tokens=(usage and usage.completion_tokens) or 0,
    )
    reply.error = None if reply.outcome == "ok" else f"{reply.outcome} (finish reason {choice.finish_reason})"
    try:
        calls = choice.message.tool_calls or []
        reply.tool_calls = [
            ToolCall(id=c.id, name=c.function.name, arguments=json.loads(c.function.arguments or "{}")) for c in calls
        ]
    except ValueError:
        reply.outcome, reply.error = "unparsed", "unparsed (a tool call's arguments are not JSON)"
    tokens = choice.logprobs and choice.logprobs.content
    return Completion(
        reply, {top.token: top.logprob for top in tokens[0].top_logprobs or [tokens[0]]} if tokens else {}
    )

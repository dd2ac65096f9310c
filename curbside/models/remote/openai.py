"""The `openai:` and `azure:` back ends: chat completions, from those services or from any compatible server."""

import base64
import json
import re
from functools import cached_property
from typing import Any, ClassVar

import openai

from curbside.cases.results import Outcome
from curbside.models.interface import Exchange, Reply, Request, ToolCall
from curbside.models.remote.backend import Completion, Fault, RemoteBackend

_FINISHED = ["stop", "tool_calls", "function_call", "eos", "eos_token", "end_turn", "stop_sequence", ""]
_OUTCOMES: dict[str, Outcome] = {"length": "truncated", "content_filter": "blocked", **dict.fromkeys(_FINISHED, "ok")}
_OLLAMA_CONTEXT = 4096
_PLAIN_HEADERS = {"host", "accept", "accept-encoding", "connection", "content-length", "content-type", "user-agent"}


class OpenAIBackend(RemoteBackend):
    OPTIONAL: ClassVar = {
        "many logprobs": r"top_logprobs.*\b(?:5|less than|at most|maximum|between)\b|logprobs.*greater than max",
        "logprobs": "logprobs",
        "reasoning with tools": r"tools?\b.*reasoning.effort|reasoning.effort.*\btools?\b",
        "temperature": "temperature|top_p",
        "schema": "response_format|json_schema",
        "max_tokens": r"max_tokens\W+(?:is not supported|and\W+max_completion)|use\W+max_completion_tokens",
        "max_completion_tokens": "max_completion_tokens",
        "store": r"\bstore\b",
        "tools": r"\btools?\b|tool.choice|reasoning.effort",
    }

    @cached_property
    def _client(self) -> openai.OpenAI:
        endpoint, key = self.endpoint, self.endpoint.key or "none"
        http = openai.DefaultHttpxClient(**endpoint.client_options())
        if endpoint.scheme == "azure" or not endpoint.default:
            http.event_hooks = {"request": [self._keep_only_own_key]}
        options: dict[str, Any] = {"api_key": key, "timeout": self.settings.timeout, "max_retries": 0}
        url = endpoint.url
        if endpoint.scheme == "azure":
            url = re.sub(r"(?:/openai(?:/v1)?)?/*$", "", url)
            if version := endpoint.api_version:
                return openai.AzureOpenAI(azure_endpoint=url, api_version=version, http_client=http, **options)
            url += "/openai/v1/"
        return openai.OpenAI(base_url=url, http_client=http, **options)

    def _keep_only_own_key(self, request: Any) -> None:
        """The SDK adds OpenAI's organisation, project and custom headers from the environment, whatever the server."""
        for name in set(request.headers) - _PLAIN_HEADERS:
            del request.headers[name]
        key = self.endpoint.key or "none"
        if self.endpoint.api_version and self.endpoint.key_variable != "AZURE_OPENAI_AD_TOKEN":
            request.headers["api-key"] = key
        else:
            request.headers["authorization"] = f"Bearer {key}"

    def connect(self) -> None:
        _ = self._client.chat.completions

    def context_size(self) -> int | None:
        try:
            cards = [card.to_dict() for card in self._client.models.list() if card.id == self.endpoint.model]
        except Exception:  # many servers list no models, and fail in every way
            return None
        sizes = (card.get(key) for card in cards for key in ("max_model_len", "context_length", "context_window"))
        return next((size for size in sizes if isinstance(size, int)), None)

    def _options(self, request: Request, logprobs: bool, refused: frozenset[str]) -> dict[str, Any]:
        options: dict[str, Any] = {}
        if "max_completion_tokens" not in refused:
            options["max_completion_tokens"] = request.max_tokens
        # Ollama knows only the older name, and ignores the newer one.
        if not options or not (self.endpoint.hosted or self.endpoint.scheme == "azure" or "max_tokens" in refused):
            options["max_tokens"] = request.max_tokens
        if self.endpoint.hosted or "store" not in refused:
            options["store"] = False
        if "temperature" not in refused:
            options |= {"temperature": request.temperature} | ({"top_p": request.top_p} if request.top_p < 1 else {})
        if logprobs and "logprobs" not in refused:
            few = "many logprobs" in refused or self.endpoint.scheme == "azure"
            options |= {"logprobs": True, "top_logprobs": 5 if few else 20}
        if request.tools:
            options["tools"] = [{"type": "function", "function": tool} for tool in request.tools]
            options |= {} if request.may_call else {"tool_choice": "none"}
            options |= {"reasoning_effort": "none"} if "reasoning with tools" in refused else {}
        # A schema would keep many servers from calling a tool.
        if request.json_schema and "schema" not in refused and not (request.may_call and request.tools):
            options["response_format"] = {
                "type": "json_schema",
                "json_schema": {"name": "form", "strict": True, "schema": request.json_schema},
            }
        return options

    def send(
        self, image: bytes | None, request: Request, logprobs: bool, refused: frozenset[str], log: Exchange
    ) -> Completion:
        options = self._options(request, logprobs, refused)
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
            raise Fault(_words_of(error), error.status_code, error.response.headers) from None
        except openai.APIConnectionError as error:
            raise Fault(error.message) from None
        except (openai.APIError, ValueError):
            raise Fault("the reply is not a chat completion", 200) from None
        log.received = response.to_dict(mode="json", warnings=False) if hasattr(response, "to_dict") else str(response)
        done = _read(response, request.max_tokens)
        if getattr(response, "system_fingerprint", "") == "fp_ollama" and _overflows(log.sent, done.reply):
            done.reply.warnings.append(
                f"Ollama may have dropped part of a prompt, as it does past {_OLLAMA_CONTEXT} tokens. "
                "Raise OLLAMA_CONTEXT_LENGTH on its server."
            )
        return done


def _words_of(error: openai.APIStatusError) -> str:
    """The SDK's message leaves out the error's code, and the words of a server that has another shape of error."""
    other = error.body.get("detail") if isinstance(error.body, dict) else error.body
    parts = [error.message, error.code, other]
    return " - ".join(part for part in parts if isinstance(part, str) and not part.isdigit())


def _overflows(sent: dict[str, Any], reply: Reply) -> bool:
    """It counts only what it kept, so a long prompt with a count inside the default context was cut."""
    return reply.input_tokens <= _OLLAMA_CONTEXT < len(json.dumps(sent["messages"])) // 4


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


def _read(response: Any, cap: int) -> Completion:
    if not getattr(response, "choices", None):  # a 200 can hold an error
        raise Fault(str(getattr(response, "error", None) or "the reply holds no choice"), 200)
    choice, usage = response.choices[0], response.usage
    if not getattr(choice, "message", None):
        raise Fault("the reply holds no message", 200)
    reason = str(choice.finish_reason or "").lower()
    if not reason and usage and (usage.completion_tokens or 0) >= cap:
        reason = "length"
    reply = Reply(
        outcome="refused" if choice.message.refusal else _OUTCOMES.get(reason, "errored"),
        snapshot=str(response.model or ""),
        text=_text_of(choice.message.content),
        input_tokens=(usage and usage.prompt_tokens) or 0,
        output_tokens=(usage and usage.completion_tokens) or 0,
    )
    reply.error = None if reply.outcome == "ok" else f"{reply.outcome} (finish reason {choice.finish_reason})"
    try:
        calls = choice.message.tool_calls or []
        reply.tool_calls = [
            ToolCall(id=c.id or "call", name=c.function.name, arguments=json.loads(c.function.arguments or "{}"))
            for c in calls
        ]
    except ValueError:
        reply.outcome, reply.error = "unparsed", "unparsed (a tool call's arguments are not JSON)"
    return Completion(reply, _first_token(choice, reply.text))


def _first_token(choice: Any, text: str) -> dict[str, float]:
    """A server may take a thought out of the text and leave it in the logprobs, which then say nothing of the vote."""
    tokens = (choice.logprobs and choice.logprobs.content) or []
    thought = getattr(choice.message, "reasoning", None) or getattr(choice.message, "reasoning_content", None)
    spelt = "".join(token.token or "" for token in tokens[:-1])  # the last may only mark the end
    if thought or not tokens or len(spelt.strip()) > len(text):
        return {}
    tops = tokens[0].top_logprobs or tokens[:1]
    return {top.token: top.logprob for top in tops if top.token and top.logprob is not None}


def _text_of(content: Any) -> str:
    """Some servers give a list of parts, of which some are thoughts."""
    if isinstance(content, list):
        content = "".join(part["text"] for part in content if isinstance(part, dict) and part.get("type") == "text")
    return str(content or "").strip()

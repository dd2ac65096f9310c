"""The `gemini:` and `vertex:` back ends."""

import base64
import re
from functools import cached_property
from typing import Any, ClassVar

from google import genai
from google.auth.exceptions import DefaultCredentialsError, RefreshError
from google.genai import errors, types

from curbside.cases.results import Outcome
from curbside.config import Remote
from curbside.models.interface import Exchange, Reply, Request, ToolCall
from curbside.models.remote.backend import Completion, Fault, RemoteBackend
from curbside.models.remote.endpoint import Endpoint

_BLOCKS = ["SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "IMAGE_SAFETY"]
_OUTCOMES: dict[str, Outcome] = {
    "STOP": "ok",
    "MAX_TOKENS": "truncated",
    "MALFORMED_FUNCTION_CALL": "unparsed",
    **dict.fromkeys(_BLOCKS, "blocked"),
}


class GeminiBackend(RemoteBackend):
    OPTIONAL: ClassVar = {
        "logprobs": "logprobs",
        "temperature": "temperature|top_?p",
        "schema": "schema|json mode|mime.type",
        "tools": "function calling",
        "thinking level": "thinking",
    }
    THINKS_BY_DEFAULT: ClassVar = True

    def __init__(self, endpoint: Endpoint, settings: Remote) -> None:
        super().__init__(endpoint, settings)
        recent = re.search(r"gemini-(?:[3-9]|\d\d)|-latest$", endpoint.model)
        if recent:  # from Gemini 3 on, it is deprecated
            self._refused.add("temperature")
        if not recent or "-lite" in endpoint.model:  # the older ones have no levels, and the lite ones think little
            self._refused.add("thinking level")

    @cached_property
    def _client(self) -> genai.Client:
        options = types.HttpOptions(
            base_url=self.endpoint.url,
            timeout=int(self.settings.timeout * 1000),
            retry_options=types.HttpRetryOptions(attempts=1),
            client_args=self.endpoint.client_options(),
        )
        endpoint = self.endpoint
        if endpoint.project:
            return genai.Client(
                vertexai=True, project=endpoint.project, location=endpoint.location, http_options=options
            )
        if endpoint.scheme == "gemini" and re.search(r"-(?:latest|preview|exp)\b", endpoint.model):
            options.api_version = "v1beta"  # the stable API does not know these names
        return genai.Client(api_key=endpoint.key or "none", vertexai=endpoint.scheme == "vertex", http_options=options)

    def connect(self) -> None:
        _ = self._client

    def context_size(self) -> int | None:
        try:
            return self._client.models.get(model=self.endpoint.model).input_token_limit
        except Exception:  # the SDK lets its HTTP library's own errors through
            return None

    def send(
        self, image: bytes | None, request: Request, logprobs: bool, refused: frozenset[str], log: Exchange
    ) -> Completion:
        config = types.GenerateContentConfig(
            seed=request.seed % 2**31,
            max_output_tokens=request.max_tokens,
            automatic_function_calling=types.AutomaticFunctionCallingConfig(disable=True),
        )
        if "temperature" not in refused:
            config.temperature, config.top_p = request.temperature, request.top_p if request.top_p < 1 else None
        if logprobs and "logprobs" not in refused:
            config.response_logprobs, config.logprobs = True, 10
        if logprobs and "thinking level" not in refused:  # a one-word vote is not worth paying for a long thought
            config.thinking_config = types.ThinkingConfig(thinking_level=types.ThinkingLevel.LOW)
        # Tools and a JSON reply cannot be asked for together.
        if request.tools:
            declared = [
                types.FunctionDeclaration(
                    name=t["name"], description=t["description"], parameters_json_schema=t["parameters"]
                )
                for t in request.tools
            ]
            mode = types.FunctionCallingConfigMode("AUTO" if request.may_call else "NONE")
            config.tools = [types.Tool(function_declarations=declared)]
            config.tool_config = types.ToolConfig(function_calling_config=types.FunctionCallingConfig(mode=mode))
        elif request.json_schema and "schema" not in refused:
            config.response_mime_type, config.response_json_schema = "application/json", request.json_schema
        contents = list(map(_as_json, _contents(image and b"...", request)))
        log.sent = {"model": self.endpoint.model, "contents": contents, **_as_json(config)}
        try:
            response = self._client.models.generate_content(
                model=self.endpoint.model, contents=_contents(image, request), config=config
            )
        except errors.APIError as error:
            status = 401 if "API_KEY_INVALID" in str(error) else error.code  # Gemini gives a bad key a 400
            raise Fault(str(error), status, getattr(error.response, "headers", {})) from None
        except (DefaultCredentialsError, RefreshError) as error:
            raise Fault(str(error), 401) from None
        except ValueError:
            raise Fault("the reply is not of Gemini's shape", 200) from None
        except Exception as error:  # the SDK lets its HTTP library's own errors through
            raise Fault(f"{type(error).__name__}: {error}") from None
        log.received = _as_json(response)
        return _read(response)


def _as_json(value: Any) -> dict[str, Any]:
    return value.model_dump(mode="json", exclude_none=True, exclude={"sdk_http_response"})


def _contents(image: bytes | None, request: Request) -> list[Any]:
    parts = [types.Part.from_bytes(data=image, mime_type="image/jpeg")] if image else []
    contents = [types.Content(role="user", parts=[*parts, types.Part(text=request.prompt)])]
    for calls in request.rounds:
        made, results = [], []
        for call in calls:
            asked = types.FunctionCall(id=call.id or None, name=call.name, args=call.arguments)
            result = types.FunctionResponse(id=call.id or None, name=call.name, response={"result": call.result})
            made.append(types.Part(function_call=asked, thought_signature=base64.b64decode(call.signature) or None))
            results.append(types.Part(function_response=result))
        contents += [types.Content(role="model", parts=made), types.Content(role="user", parts=results)]
    return contents


def _read(response: Any) -> Completion:
    """A blocked or truncated reply raises nothing, so only STOP is accepted."""
    usage = response.usage_metadata or types.GenerateContentResponseUsageMetadata()
    reply = Reply(
        snapshot=response.model_version or "",
        input_tokens=usage.prompt_token_count or 0,
        output_tokens=(usage.candidates_token_count or 0) + (usage.thoughts_token_count or 0),
    )
    if not response.candidates:
        blocked = response.prompt_feedback and response.prompt_feedback.block_reason
        reply.outcome = "blocked" if blocked else "errored"
        reply.error = f"blocked ({blocked.name})" if blocked else "the reply holds no candidate"
        return Completion(reply)
    candidate = response.candidates[0]
    reason = getattr(candidate.finish_reason, "name", None)
    parts = (candidate.content and candidate.content.parts) or []
    reply.outcome = _OUTCOMES.get(reason or "", "errored")
    reply.error = None if reply.outcome == "ok" else f"{reply.outcome} (finish reason {reason})"
    reply.text = "".join(part.text or "" for part in parts if not part.thought).strip()
    reply.tool_calls = [
        ToolCall(
            id=part.function_call.id or "",
            name=part.function_call.name,
            arguments=part.function_call.args or {},
            signature=base64.b64encode(part.thought_signature or b"").decode(),
        )
        for part in parts
        if part.function_call
    ]
    tops = candidate.logprobs_result and candidate.logprobs_result.top_candidates
    if not tops or any(part.thought for part in parts):  # the first token of a thought says nothing of the answer
        return Completion(reply)
    return Completion(reply, {top.token: top.log_probability or 0.0 for top in tops[0].candidates})

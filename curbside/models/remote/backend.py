"""What all servers need: retries, fall-backs, and errors that hold no key."""

import math
import re
import time
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import ClassVar

from curbside.cases.pixels import Picture
from curbside.config import Remote
from curbside.models.interface import CHECK_THE_MODEL, Ask, Backend, Choice, Exchange, Reply, Request
from curbside.models.remote.endpoint import Endpoint
from curbside.models.remote.fault import Fault
from curbside.models.remote.limits import Limits, limits_of
from curbside.models.replies import choice_from
from curbside.parallel import in_order
from curbside.text.choices import is_refusal, without_thoughts
from curbside.waiting import pause, within

__all__ = ["Completion", "Fault", "Limits", "RemoteBackend", "limits_of"]

LONGEST_EDGE = 1536  # as JPEG, far below the services' limit of 7 MB
THINKING_TOKENS = 4096
_IMAGE_TOKENS = 1500
_LONGEST_WAIT = 60.0
_UNAUTHORISED = "unauthorised"  # in place of the server's own words, which often quote part of the key
# With less room than this for a form, the prompt is cut and not the reply.
_SHORTEST_FORM = 512
_WITHOUT = {
    "logprobs": "gives no logprobs, so its votes are read from its words",
    "tools": "takes no tools, so it could not search the knowledge base",
    "schema": "takes no schema, so it was asked for JSON in words",
}


@dataclass
class Completion:
    """`first_token` holds the log-probabilities of the likeliest first tokens, where the server gives them."""

    reply: Reply
    first_token: dict[str, float] = field(default_factory=dict)


@dataclass
class _Call:
    """One request, as it has been changed to suit the server. `cap` is the most that its context lets it write."""

    image: bytes | None
    request: Request
    logprobs: bool
    began: float
    cap: int | None = None
    attempt: int = 0
    wasted: int = 0
    warnings: list[str] = field(default_factory=list)
    exchanges: list[Exchange] = field(default_factory=list)


class RemoteBackend(Backend):
    # Each optional feature, and the words by which a server refuses it. The first that matches is not sent again.
    OPTIONAL: ClassVar[dict[str, str]] = {}
    # Whether the service's models think unless told not to, so that even a first request needs room for it.
    THINKS_BY_DEFAULT: ClassVar = False

    def __init__(self, endpoint: Endpoint, settings: Remote) -> None:
        self.endpoint, self.settings, self.limits = endpoint, settings, limits_of(settings)
        self.thinks = False
        self._refused: set[str] = set()
        self._denied = False
        self._longest_reply: int | None = None

    @abstractmethod
    def send(
        self, image: bytes | None, request: Request, logprobs: bool, refused: frozenset[str], log: Exchange
    ) -> Completion:
        """One request, with no retry. It fills in `log`, and may raise a `Fault`."""

    def identity(self) -> dict[str, str]:
        name = f"{self.endpoint.scheme}:{self.endpoint.model}"
        return {"model": name, "revision": self.endpoint.url, "dtype": "", "preprocessing": f"jpeg {LONGEST_EDGE}"}

    def choose(self, picture: Picture | None, asks: Sequence[Ask]) -> list[Choice]:
        image, began = picture.jpeg(LONGEST_EDGE) if picture else None, time.monotonic()

        def choose_one(ask: Ask) -> Choice:
            request = Request(instruction=ask.instruction, context=ask.context, max_tokens=48)
            done = self._complete(_Call(image, request, True, began))
            # The first token of a thought says nothing of the answer.
            thought = without_thoughts(done.reply.text) != done.reply.text
            return _with_logprobs(choice_from(done.reply, ask), ask, {} if thought else done.first_token)

        return list(in_order(choose_one, asks, self.settings.concurrency))

    def write(self, picture: Picture | None, requests: Sequence[Request]) -> list[Reply]:
        image, began = picture.jpeg(LONGEST_EDGE) if picture else None, time.monotonic()
        calls = [_Call(image, request, False, began) for request in requests]
        return [done.reply for done in in_order(self._complete, calls, self.settings.concurrency)]

    def _complete(self, call: _Call) -> Completion:
        done = self._persist(call)
        reply = done.reply
        reply.exchanges = [Exchange.model_validate_json(self._scrub(each.model_dump_json())) for each in call.exchanges]
        reply.text = self._scrub(reply.text if call.logprobs else without_thoughts(reply.text))
        reply.error = reply.error and self._scrub(reply.error)
        reply.output_tokens += call.wasted
        wanted = {"logprobs": call.logprobs, "tools": call.request.may_call, "schema": call.request.json_schema}
        reply.unsupported = [name for name in wanted if wanted[name] and name in self._refused]
        reply.warnings += call.warnings + [f"{self.endpoint.model} {_WITHOUT[name]}." for name in reply.unsupported]
        if reply.outcome == "ok" and not reply.tool_calls:
            if not reply.text:
                reply.outcome = "unparsed"
            elif not call.logprobs and "{" not in reply.text and is_refusal(reply.text[:200]):
                reply.outcome = "refused"
        return done

    def _persist(self, call: _Call) -> Completion:
        """Try, and try again as each fault allows."""
        while True:
            refused, thinks = frozenset(self._refused), self.thinks
            request = self._request(call, refused, thinks)
            call.exchanges.append(log := Exchange())
            try:
                done = self._attempt(call, request, refused, log)
            except Fault as fault:
                log.status, log.received = fault.status, log.received or fault.message
                if fault.spent_on_thinking and not thinks:
                    self.thinks = True
                elif fault.spent_on_thinking or not self._adapt(call, fault, refused, request.max_tokens):
                    return Completion(Reply(outcome="errored", error=self._word(fault), lasting=bool(fault.lasting)))
                continue
            reply = done.reply
            whole = call.logprobs or call.request.json_schema  # a draft is of use even when it is cut short
            if reply.outcome == "truncated" and not thinks and (whole or not without_thoughts(reply.text)):
                self.thinks = True
            elif reply.tool_calls and not call.request.may_call and "tool_choice" not in refused:
                self._refused.add("tool_choice")
            else:
                return done
            call.wasted += reply.output_tokens

    def _request(self, call: _Call, refused: frozenset[str], thinks: bool) -> Request:
        """With room to think, within every limit that is known, and without tools that the server cannot handle."""
        wanted = call.request.max_tokens + THINKING_TOKENS * (self.THINKS_BY_DEFAULT + thinks)
        tokens = min(wanted, call.cap or wanted, self._longest_reply or wanted)
        no_tools = "tools" in refused or ("tool_choice" in refused and not call.request.may_call)
        return call.request.model_copy(update={"max_tokens": tokens, "tools": [] if no_tools else call.request.tools})

    def _adapt(self, call: _Call, fault: Fault, refused: frozenset[str], tokens: int) -> bool:
        """Change the call so that it may succeed, or wait. False if nothing would help."""
        if fault.too_long:
            return _shorten(call, fault, tokens)
        if (longest := fault.longest_reply(tokens)) and longest >= _SHORTEST_FORM:
            self._longest_reply = longest
            return True
        named = [n for n, words in self.OPTIONAL.items() if n not in refused and re.search(words, fault.message, re.I)]
        if fault.status in (400, 403, 422) and named:
            self._refused.add(named[0])
            return True
        if fault.passing and call.attempt < self.settings.retries and fault.wait(call.attempt) <= _LONGEST_WAIT:
            pause(fault.wait(call.attempt), call.began)
            call.attempt += 1
            return True
        return False

    def _attempt(self, call: _Call, request: Request, refused: frozenset[str], log: Exchange) -> Completion:
        most, used = len(request.model_dump_json()) // 3 + _IMAGE_TOKENS * bool(call.image) + request.max_tokens, 0
        with self.limits.slots:
            if self._denied:
                raise Fault(_UNAUTHORISED, 401)
            self.limits.reserve(most)
            try:
                self.connect()
                send = partial(self.send, call.image, request, call.logprobs, refused, log)
                done = within(self.settings.timeout, call.began, send)
                used = done.reply.input_tokens + done.reply.output_tokens or most
                return done
            except TimeoutError:
                raise Fault(f"no whole reply came within {self.settings.timeout:g} s") from None
            except Fault as fault:
                if fault.status == 401:
                    self._denied, fault.message = True, _UNAUTHORISED
                raise
            finally:
                self.limits.settle(most, used)

    def connect(self) -> None:
        """Make the client, which may be slow, before a deadline starts to run."""

    def _word(self, fault: Fault) -> str:
        answer = f"answered {fault.status}" if fault.status else "did not answer"
        said = f"{self.endpoint.host} {answer}: {self._scrub(fault.message)[:300]}"
        if fault.status == 401 or (fault.status == 403 and not self.endpoint.key_variable):
            return f"{said}. {self.endpoint.key_advice}. {CHECK_THE_MODEL}"
        return f"{said}. {fault.lasting}. {CHECK_THE_MODEL}" if fault.lasting else said

    def _scrub(self, text: str) -> str:
        key = self.endpoint.key
        return text.replace(key, "[key]") if len(key) >= 6 else text


def _shorten(call: _Call, fault: Fault, sent: int) -> bool:
    """Lower the cap on the reply if that is enough, and else cut the text."""
    least, context = min(call.request.max_tokens, _SHORTEST_FORM), call.request.context
    # Some servers count only as far as their limit, so the room that they state is not all there.
    cap = sent // 2 if fault.room is None else min(fault.room - 8, sent // 2 if call.cap else sent - 1)
    if cap >= least:
        call.cap = cap
    elif len(context) > 500:
        call.request = call.request.model_copy(update={"context": context[-len(context) // 2 :]})
        call.warnings = [f"The text was too long for a model, which saw its last {len(context) // 2} characters."]
    else:
        return False
    return True


def _with_logprobs(choice: Choice, ask: Ask, first_token: dict[str, float]) -> Choice:
    """Real probabilities, if the reply began with the label that it chose."""
    if choice.outcome != "ok":
        return choice
    options = {label.casefold(): option for label, option in ask.labels.items()}
    mass = dict.fromkeys(options.values(), 0.0)
    for token, score in first_token.items():
        if option := options.get(token.strip(" *(").casefold()):
            mass[option] += math.exp(score)
    chosen = max(choice.probabilities, key=choice.probabilities.__getitem__)
    if mass[chosen] < max(0.2, *mass.values()):
        return choice
    floor = max(1e-9, (1 - sum(map(math.exp, first_token.values()))) / len(mass))
    weights = {option: share or floor for option, share in mass.items()}
    probabilities = {option: weight / sum(weights.values()) for option, weight in weights.items()}
    return choice.model_copy(update={"probabilities": probabilities, "basis": "logprobs"})

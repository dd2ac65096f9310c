"""What all servers need: retries, limits, fall-backs, and errors that hold no key."""

import math
import re
import threading
import time
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cache
from typing import ClassVar, TypeVar

from curbside.cases.pixels import Picture
from curbside.config import Remote
from curbside.errors import StopRun
from curbside.models.interface import Ask, Backend, Choice, Exchange, Reply, Request
from curbside.models.remote.endpoint import Endpoint
from curbside.models.replies import choice_from, is_refusal

T = TypeVar("T")
U = TypeVar("U")
LONGEST_EDGE = 1536  # as JPEG, far below the services' limit of 7 MB
THINKING_TOKENS = 4096
_IMAGE_TOKENS = 1500
_LONGEST_WAIT = 60.0


@dataclass
class Fault(Exception):
    """A failed request. With no status, the server did not answer."""

    message: str
    status: int | None = None
    headers: Mapping[str, str] = field(default_factory=dict)

    @property
    def passing(self) -> bool:
        return self.status in (None, 408, 409, 429, 500, 502, 503, 504, 529)

    @property
    def too_long(self) -> bool:
        words = r"context.(?:length|window)|too (?:long|many tokens)|exceeds the max"
        return self.status in (400, 413, 422) and bool(re.search(words, self.message, re.I))

    def wait(self, attempt: int) -> float:
        asked = self.headers.get("retry-after") or "".join(re.findall(r"retryDelay\W+([\d.]+)s", self.message)[:1])
        try:
            numeric = re.fullmatch(r"[\d.]+", asked)
            return (
                float(asked) if numeric else max(0, (parsedate_to_datetime(asked) - datetime.now(UTC)).total_seconds())
            )
        except (ValueError, TypeError):
            return 0.5 * 2**attempt


@dataclass
class Completion:
    """`first_token` holds the log-probabilities of the likeliest first tokens, where the server gives them."""

    reply: Reply
    first_token: dict[str, float] = field(default_factory=dict)


class Limits:
    """The calls in flight and the tokens spent, across all the servers of one set of settings."""

    def __init__(self, settings: Remote) -> None:
        self.slots, self._cap = threading.Semaphore(settings.concurrency), settings.token_cap
        self._lock, self.spent = threading.Lock(), 0

    def reserve(self, tokens: int) -> None:
        with self._lock:
            if self._cap and self.spent + tokens > self._cap:
                raise StopRun(
                    f"The next call could pass the cap of {self._cap} tokens ({self.spent} are spent or in flight). "
                    "Finished work is kept: raise remote.token_cap and run the same command again."
                )
            self.spent += tokens

    def settle(self, reserved: int, used: int) -> None:
        with self._lock:
            self.spent += used - reserved


limits_of = cache(Limits)


class RemoteBackend(Backend):
    # Each optional feature, and the words by which a server refuses it. One that is refused is not sent again.
    OPTIONAL: ClassVar[dict[str, str]] = {}

    def __init__(self, endpoint: Endpoint, settings: Remote) -> None:
        self.endpoint, self.settings, self.limits = endpoint, settings, limits_of(settings)
        self.thinks = False
        self._refused: set[str] = set()
        self._denied = ""

    @abstractmethod
    def send(
        self, image: bytes | None, request: Request, logprobs: bool, refused: frozenset[str], log: Exchange
    ) -> Completion:
        """One request, with no retry. It fills in `log`, and may raise a `Fault`."""

    def identity(self) -> dict[str, str]:
        name = f"{self.endpoint.scheme}:{self.endpoint.model}"
        return {"model": name, "revision": self.endpoint.url, "dtype": "", "preprocessing": f"jpeg {LONGEST_EDGE}"}

    def choose(self, picture: Picture | None, asks: Sequence[Ask]) -> list[Choice]:
        image = picture.jpeg(LONGEST_EDGE) if picture else None

        def choose_one(ask: Ask) -> Choice:
            done = self._complete(image, Request(instruction=ask.instruction, context=ask.context, max_tokens=48), True)
            return _with_logprobs(choice_from(done.reply, ask), ask, done.first_token)

        return self._each(choose_one, asks)

    def write(self, picture: Picture | None, requests: Sequence[Request]) -> list[Reply]:
        image = picture.jpeg(LONGEST_EDGE) if picture else None
        return self._each(lambda request: self._complete(image, request, False).reply, requests)

    def _each(self, work: Callable[[T], U], items: Sequence[T]) -> list[U]:
        with ThreadPoolExecutor(self.settings.concurrency) as pool:
            return list(pool.map(work, items))

    def _complete(self, image: bytes | None, request: Request, logprobs: bool) -> Completion:
        exchanges: list[Exchange] = []
        done = self._persist(image, request, logprobs, exchanges)
        done.reply.exchanges = [Exchange.model_validate_json(self._scrub(each.model_dump_json())) for each in exchanges]
        return done

    def _persist(self, image: bytes | None, request: Request, logprobs: bool, exchanges: list[Exchange]) -> Completion:
        """Try, and try again as each fault allows."""
        attempt, warnings, wasted = 0, [], 0
        while True:
            refused, thinks = frozenset(self._refused), self.thinks
            exchanges.append(log := Exchange())
            try:
                done = self._attempt(image, request, logprobs, refused, thinks, log)
            except Fault as fault:
                log.status, log.received = fault.status, log.received or fault.message
                if fault.too_long and len(request.context) > 500:
                    request = request.model_copy(update={"context": request.context[-len(request.context) // 2 :]})
                    warnings = [
                        f"The text was too long for a model, which saw its last {len(request.context)} characters."
                    ]
                elif fault.status in (400, 422) and (named := self._named_in(fault.message) - refused):
                    self._refused |= named
                elif fault.passing and attempt < self.settings.retries and fault.wait(attempt) <= _LONGEST_WAIT:
                    time.sleep(fault.wait(attempt))
                    attempt += 1
                else:
                    return Completion(Reply(outcome="errored", error=self._word(fault)))
                continue
            reply = done.reply
            if reply.outcome == "truncated" and not reply.text and not thinks:  # it spent the tokens on thinking
                self.thinks, wasted = True, reply.output_tokens
                continue
            reply.text, reply.warnings, reply.output_tokens = (
                self._scrub(reply.text),
                warnings,
                reply.output_tokens + wasted,
            )
            reply.error = reply.error and self._scrub(reply.error)
            if reply.outcome == "ok" and not reply.tool_calls:
                prose = not logprobs and "{" not in reply.text and is_refusal(reply.text[:200])
                reply.outcome = "refused" if prose else "ok" if reply.text else "unparsed"
            return done

    def _attempt(
        self,
        image: bytes | None,
        request: Request,
        logprobs: bool,
        refused: frozenset[str],
        thinks: bool,
        log: Exchange,
    ) -> Completion:
        request = request.model_copy(update={"max_tokens": request.max_tokens + THINKING_TOKENS * thinks})
        most, used = len(request.model_dump_json()) // 3 + _IMAGE_TOKENS * bool(image) + request.max_tokens, 0
        with self.limits.slots:
            if self._denied:
                raise Fault(self._denied, 401)
            self.limits.reserve(most)
            try:
                done = self.send(image, request, logprobs, refused, log)
                used = done.reply.input_tokens + done.reply.output_tokens or most
                return done
            except Fault as fault:
                if fault.status == 401:
                    self._denied = fault.message = f"the key was not accepted; check {self.endpoint.key_variable}"
                raise
            finally:
                self.limits.settle(most, used)

    def _named_in(self, message: str) -> set[str]:
        return {name for name, words in self.OPTIONAL.items() if re.search(words, message, re.I)}

    def _word(self, fault: Fault) -> str:
        answer = f"answered {fault.status}" if fault.status else "did not answer"
        return f"{self.endpoint.host} {answer}: {self._scrub(fault.message)[:300]}"

    def _scrub(self, text: str) -> str:
        key = self.endpoint.key
        return text.replace(key, "[key]") if len(key) >= 6 else text


def _with_logprobs(choice: Choice, ask: Ask, first_token: dict[str, float]) -> Choice:
    """Real probabilities, if the reply began with the label that it chose."""
    mass = {
        option: sum(
            math.exp(score) for token, score in first_token.items() if token.strip(" *(").casefold() == label.casefold()
        )
        for label, option in ask.labels.items()
    }
    if choice.outcome != "ok" or mass[max(choice.probabilities, key=choice.probabilities.__getitem__)] < max(
        0.2, *mass.values()
    ):
        return choice
    floor = max(1e-9, (1 - sum(map(math.exp, first_token.values()))) / len(mass))
    weights = {option: share or floor for option, share in mass.items()}
    return choice.model_copy(
        update={"probabilities": {o: w / sum(weights.values()) for o, w in weights.items()}, "basis": "logprobs"}
    )

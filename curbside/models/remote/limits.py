"""How much may be asked of servers: calls at once, and tokens in all."""

import threading
from functools import cache

from curbside.config import Remote
from curbside.errors import StopRun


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

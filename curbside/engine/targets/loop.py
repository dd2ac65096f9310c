"""One event loop for every call of an async agent, whose clients are bound to the loop that first ran them."""

import asyncio
import threading
from collections.abc import Coroutine
from contextlib import suppress
from functools import cache
from typing import Any

from langchain_core.runnables.config import ContextThreadPoolExecutor

_turn = threading.Lock()
_starting = threading.Lock()


def awaited(coroutine: Coroutine[Any, Any, Any]) -> Any:
    """The main thread runs the loop until another needs it, since an agent may hold something that only it can use."""
    running = asyncio._get_running_loop()
    with _starting:
        loop = _loop()
    if running is loop:  # an async agent has called another without awaiting it, and waiting here would never end
        with ContextThreadPoolExecutor(1) as pool:
            return pool.submit(asyncio.run, coroutine).result()
    if threading.current_thread() is threading.main_thread() and not running and _turn.acquire(blocking=False):
        task = loop.create_task(coroutine)
        try:
            return loop.run_until_complete(task)
        finally:
            task.cancel()
            _turn.release()
    with _starting:
        _in_the_background(loop)
    future = asyncio.run_coroutine_threadsafe(coroutine, loop)
    try:
        return future.result()
    finally:
        future.cancel()


@cache
def _loop() -> asyncio.AbstractEventLoop:
    return asyncio.new_event_loop()


@cache
def _in_the_background(loop: asyncio.AbstractEventLoop) -> None:
    def run() -> None:
        with _turn:
            while True:
                with suppress(SystemExit, KeyboardInterrupt):  # the call that raised it is told so
                    loop.run_forever()

    threading.Thread(target=run, daemon=True).start()

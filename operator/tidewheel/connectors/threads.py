"""Runs blocking calls outside the event loop."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")


def in_thread(call: Callable[..., T], *arguments: object) -> asyncio.Future[T]:
    """Uses a new daemon thread. In a pool, calls that hang would delay the others and keep the process from exiting."""
    outcome: Future[T] = Future()
    outcome.set_running_or_notify_cancel()  # cancelling the result stops the waiting, never the call

    def work() -> None:
        try:
            outcome.set_result(call(*arguments))
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=work, name="tidewheel-connector", daemon=True).start()
    return asyncio.wrap_future(outcome)

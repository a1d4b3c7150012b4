"""Ends a process whose event loop is stuck, since that can neither work nor act on a signal."""

import asyncio
import faulthandler
import logging
import os
import threading
from typing import NoReturn

_LONGEST_STALL = 25  # seconds; the lease has run out well before

log = logging.getLogger(__name__)


async def exit_when_stuck(seconds: int = _LONGEST_STALL) -> NoReturn:
    beat, cancelled = threading.Event(), threading.Event()

    def watch() -> None:
        # It counts its own wake-ups and reads no clock, so a process that was frozen as a whole is not taken for stuck.
        missed = 0
        while not cancelled.wait(1):
            missed = 0 if beat.is_set() else missed + 1
            beat.clear()
            if missed >= seconds:
                log.error("the operator has been stuck for %d s; exiting", seconds)
                faulthandler.dump_traceback()
                os._exit(1)

    threading.Thread(target=watch, name="watchdog", daemon=True).start()
    try:
        while True:
            beat.set()
            await asyncio.sleep(1)
    finally:
        cancelled.set()

"""The warnings above every page. They are read only while a page is open, and shared by all pages."""

import asyncio
import math
import time
from collections.abc import Sequence

from tidewheel.api.base import Json
from tidewheel.operations.unstored import unstored_warnings
from tidewheel.operations.warnings import read_warnings
from tidewheel.operations.watch_cache import WatchCache

READ_EVERY = 3
_READ_EVENTS_EVERY = 30  # the API server has no cache of them


class Warnings:
    def __init__(self, cache: WatchCache, connection: Sequence[str]) -> None:
        self._cache = cache
        self._connection = connection
        self._lock = asyncio.Lock()
        self._read_at = self._events_read_at = -math.inf
        self._errors: object = None
        self._warnings: list[Json] = []
        self._unstored: list[Json] = []

    async def current(self) -> list[Json]:
        """A change in them counts as a change of the cache, so that open pages hear of it."""
        cache = self._cache
        async with self._lock:
            errors = {*cache.list_errors}, {*cache.watch_errors}
            if errors != self._errors or time.monotonic() >= self._read_at + READ_EVERY:
                warnings = await read_warnings(cache, None, await cache.cluster.now(), self._connection)
                warnings += await self._unstored_warnings()
                if warnings != self._warnings:
                    cache.mark_changed()
                self._warnings, self._errors, self._read_at = warnings, errors, time.monotonic()
        return self._warnings

    async def _unstored_warnings(self) -> list[Json]:
        if time.monotonic() >= self._events_read_at + _READ_EVENTS_EVERY:
            self._unstored = await unstored_warnings(self._cache.cluster, self._cache.namespace)
            self._events_read_at = time.monotonic()
        return self._unstored

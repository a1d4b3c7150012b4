"""Passes what the watches report to the engine, and keeps track of which are loaded and alive."""

import asyncio
import itertools
import logging
import time
from collections.abc import AsyncIterator, Callable
from functools import partial
from typing import Any

import aiohttp

from tidewheel.api.base import Json
from tidewheel.engine import Engine
from tidewheel.kube.client import ApiError, Client
from tidewheel.kube.watching import VERSION_UNUSABLE, Listener, list_and_watch
from tidewheel.ports.requests import HISTORIES, INSTANCES, OUR_RESOURCES, WATCHED, Resource

Scope = tuple[Resource, str]  # an empty namespace is all of them

# kopf keeps a kilobyte for each object and starts a task for each event. So it watches the definitions, and the
# objects that every run writes (instances, histories, batch Jobs and pods) are watched directly.
WATCHED_BY_KOPF = tuple(resource for resource in OUR_RESOURCES if resource not in (INSTANCES, HISTORIES))
PAGE = 500  # objects in a page of a list; larger pages would raise the peak of memory

# The API server sends a bookmark every minute, and a watch reconnects after 70 s without one.
_DEAD_AFTER = 240
_LONGEST_PAUSE = 3

log = logging.getLogger(__name__)


class Watch:
    """The state of the watch of one kind in one namespace."""

    def __init__(self, on_relisted: Callable[[], None]) -> None:
        self.listed = asyncio.Event()
        self._on_relisted = on_relisted
        self._listing = False
        self._response: aiohttp.ClientResponse | None = None
        self._bytes_received = 0
        self._last_activity = time.monotonic()

    def on_list_page(self) -> None:
        self._listing, self._last_activity = True, time.monotonic()

    def on_opened(self, response: aiohttp.ClientResponse) -> None:
        """A watch request follows the last page of a list, so it shows that the list is complete."""
        self._response, self._bytes_received, self._last_activity = response, 0, time.monotonic()
        if self._listing and self.listed.is_set():
            self._on_relisted()
        self._listing = False
        self.listed.set()

    def is_alive(self) -> bool:
        """Counts bytes, since bookmarks never reach a handler."""
        if self._response and self._response.content.total_bytes != self._bytes_received:
            self._bytes_received, self._last_activity = self._response.content.total_bytes, time.monotonic()
        return time.monotonic() - self._last_activity < _DEAD_AFTER

    def reconnect(self) -> None:
        if self._response:
            self._response.close()


class Watches:
    def __init__(
        self,
        engine: Engine,
        namespaces: list[str],
        on_changed: Callable[[], None],
        on_relisted: Callable[[Scope], None],
    ) -> None:
        self._engine = engine
        self._on_changed = on_changed
        scopes = itertools.product(WATCHED, namespaces or [""])
        self.by_scope = {scope: Watch(partial(on_relisted, scope)) for scope in scopes}

    def dead(self) -> list[str]:
        dead = (resource for (resource, _), watch in self.by_scope.items() if not watch.is_alive())
        return [f"{resource.api_version}/{resource.plural}" for resource in dead]

    def on_events(self, resource: Resource, events: list[Any]) -> None:
        now = time.time()
        for event in events:
            handle = self._engine.on_deleted if event["type"] == "DELETED" else self._engine.on_object
            handle(resource, event["object"], now)
        self._on_changed()

    async def watch_directly(self, client: Client, scope: Scope, in_a_burst: Callable[[], bool]) -> None:
        """For the kinds that kopf does not watch. Runs until it is cancelled."""
        resource, namespace = scope
        # Each start brings three events of its batch Job and pod, so their watches close during a burst, to cut API
        # server load. The watches of our own kinds stay open, since they carry people's changes.
        wants_pause = (lambda: False) if resource in OUR_RESOURCES else in_a_burst
        listener = _DirectListener(resource, self.by_scope[scope], partial(self.on_events, resource), wants_pause)
        await list_and_watch(client, resource, namespace, listener, selector=WATCHED[resource] or "", page_size=PAGE)


class _DirectListener(Listener):
    def __init__(
        self, resource: Resource, watch: Watch, deliver: Callable[[list[Json]], None], wants_pause: Callable[[], bool]
    ) -> None:
        self._resource = resource
        self._watch = watch
        self._deliver = deliver
        self._wants_pause = wants_pause

    async def on_list(self, pages: AsyncIterator[list[Json]]) -> None:
        async for page in pages:
            self._watch.on_list_page()
            self._deliver([{"type": "ADDED", "object": body} for body in page])

    def on_watch_opened(self, response: aiohttp.ClientResponse) -> None:
        self._watch.on_opened(response)

    def on_events(self, events: list[Json]) -> None:
        self._deliver(events)

    def on_error(self, error: ApiError, *, while_listing: bool) -> None:
        if error.code not in VERSION_UNUSABLE:
            log.warning("the watch of %s broke: %s", self._resource.plural, error.message)

    def wants_pause(self) -> bool:
        return self._wants_pause()

    async def pause(self) -> None:
        resume_by = time.monotonic() + _LONGEST_PAUSE
        await super().pause()
        while self.wants_pause() and time.monotonic() < resume_by:
            await super().pause()

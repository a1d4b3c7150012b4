"""Passes what the watches report to the engine, and keeps track of which are loaded and alive."""

import asyncio
import itertools
import logging
import math
import time
from collections.abc import AsyncIterator, Callable
from functools import partial
from typing import Any

import aiohttp

from tidewheel.api.base import Json
from tidewheel.kube.client import ApiError, Client
from tidewheel.kube.watching import VERSION_UNUSABLE, Listener, list_and_watch
from tidewheel.ports.requests import HISTORIES, INSTANCES, OUR_RESOURCES, WATCHED, Resource

Scope = tuple[Resource, str]  # an empty namespace is all of them

# kopf keeps a kilobyte for each object and starts a task for each event. So it watches the definitions, and the
# objects that every run writes (instances, histories, batch Jobs and pods) are watched directly.
WATCHED_BY_KOPF = tuple(resource for resource in OUR_RESOURCES if resource not in (INSTANCES, HISTORIES))
PAGE = 500  # objects in a page of a list; larger pages would raise the peak of memory
WATCH_SECONDS = 10  # the server ends each watch request after this long, so one that it does not end has gone silent

_CHECK_LOADED_EVERY = 0.02
_STALLED_AFTER = 1  # without a page of its first list
_DEAD_AFTER = 240
_LONGEST_PAUSE = 3
_REFUSED_AFTER = 3  # an API server that has just started refuses for a moment

log = logging.getLogger(__name__)


class Watch:
    """The state of the watch of one kind in one namespace."""

    def __init__(
        self, on_relisted: Callable[[], None], on_refusal: Callable[[], None] | None, on_not_found: Callable[[], None]
    ) -> None:
        """`on_refusal` is told when `refused` changes. Without it, a refusal is an error like any other."""
        self.settled = asyncio.Event()  # it has been listed, or refused
        self.refused = False
        self._on_relisted = on_relisted
        self._on_refusal = on_refusal
        self._on_not_found = on_not_found
        self._failing_since: float | None = None
        self._listing = False
        self._response: aiohttp.ClientResponse | None = None
        self._bytes_received = 0
        self._last_activity = time.monotonic()

    def on_list_page(self) -> None:
        self._listing, self._last_activity = True, time.monotonic()

    def on_opened(self, response: aiohttp.ClientResponse) -> None:
        """A watch request follows the last page of a list, so it shows that the list is complete."""
        self._response, self._bytes_received, self._last_activity = response, 0, time.monotonic()
        self._failing_since = None
        self._set_refused(False)
        if self._listing and self.settled.is_set():
            self._on_relisted()
        self._listing = False
        self.settled.set()

    def on_error(self, code: int) -> None:
        if code == 404:
            self._on_not_found()
        # A list that fails from the start, as with a stored object that cannot be read, counts as refused.
        elif code == 403 or (code == 500 and self._response is None):
            self._failing_since = self._failing_since or time.monotonic()
            if time.monotonic() - self._failing_since > _REFUSED_AFTER:
                self._set_refused(True)

    def refuse_if_stalled(self, since: float) -> None:
        if not self.settled.is_set() and time.monotonic() - max(since, self._last_activity) > _STALLED_AFTER:
            self._set_refused(True)

    def is_alive(self) -> bool:
        """Counts bytes, since bookmarks never reach a handler."""
        if self._response and self._response.content.total_bytes != self._bytes_received:
            self._bytes_received, self._last_activity = self._response.content.total_bytes, time.monotonic()
        return time.monotonic() - self._last_activity < _DEAD_AFTER

    def reconnect(self) -> None:
        if self._response:
            self._response.close()

    def _set_refused(self, refused: bool) -> None:
        if self._on_refusal and refused != self.refused:
            self.refused = refused
            self.settled.set()
            self._on_refusal()


class Watches:
    def __init__(
        self,
        namespaces: list[str],
        on_events: Callable[[Resource, list[Any]], None],
        on_relisted: Callable[[Scope], None],
        on_refusal: Callable[[str], None],
        on_not_found: Callable[[Scope], None],
    ) -> None:
        self.on_events = on_events
        self._namespaces = namespaces or [""]
        self.by_scope = {
            scope: Watch(
                partial(on_relisted, scope),
                # A refusal in one namespace must not hold up the others.
                partial(on_refusal, scope[1]) if len(namespaces) > 1 else None,
                partial(on_not_found, scope),
            )
            for scope in itertools.product(WATCHED, self._namespaces)
        }

    def is_refused(self, namespace: str) -> bool:
        return any(self.by_scope[resource, namespace].refused for resource in WATCHED)

    def are_loaded(self) -> bool:
        return all(watch.settled.is_set() for watch in self.by_scope.values())

    async def wait_until_loaded(self) -> None:
        """Once one namespace is loaded, another whose list stands still is passed over until that ends."""
        first_loaded_at = math.inf
        while not self.are_loaded():
            await asyncio.sleep(_CHECK_LOADED_EVERY)
            if any(map(self._is_loaded, self._namespaces)):
                first_loaded_at = min(first_loaded_at, time.monotonic())
            for watch in self.by_scope.values():
                watch.refuse_if_stalled(first_loaded_at)

    def _is_loaded(self, namespace: str) -> bool:
        is_settled = all(self.by_scope[resource, namespace].settled.is_set() for resource in WATCHED)
        return is_settled and not self.is_refused(namespace)

    def dead(self) -> list[str]:
        """A restart would not mend a refusal, so that counts only if no namespace is left."""
        excused = not all(map(self.is_refused, self._namespaces))
        return [
            f"{resource.api_version}/{resource.plural}"
            for (resource, _), watch in self.by_scope.items()
            if not watch.is_alive() and not (watch.refused and excused)
        ]

    async def watch_directly(self, client: Client, scope: Scope, in_a_burst: Callable[[], bool]) -> None:
        """For the kinds that kopf does not watch. Runs until it is cancelled."""
        resource, namespace = scope
        # Each start brings three events of its batch Job and pod, so their watches close during a burst, to cut API
        # server load. The watches of our own kinds stay open, since they carry people's changes.
        wants_pause = (lambda: False) if resource in OUR_RESOURCES else in_a_burst
        listener = _DirectListener(resource, self.by_scope[scope], partial(self.on_events, resource), wants_pause)
        selector = WATCHED[resource] or ""
        await list_and_watch(
            client, resource, namespace, listener, selector=selector, page_size=PAGE, seconds=WATCH_SECONDS
        )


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
        if error.code not in VERSION_UNUSABLE and not self._watch.refused:
            log.warning("the watch of %s broke: %s", self._resource.plural, error.message)
        self._watch.on_error(error.code)

    def wants_pause(self) -> bool:
        return self._wants_pause()

    async def pause(self) -> None:
        resume_by = time.monotonic() + _LONGEST_PAUSE
        await super().pause()
        while self.wants_pause() and time.monotonic() < resume_by:
            await super().pause()

"""Keeps the scheduler on exactly the namespaces that this operator is to serve and, once it leads, has claimed."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from typing import Any, NoReturn

from tidewheel.api.base import Json
from tidewheel.controller.catching_up import catch_up
from tidewheel.controller.claims import Claims
from tidewheel.controller.departures import Departures
from tidewheel.controller.election import Election
from tidewheel.controller.metrics import Metrics
from tidewheel.controller.namespaces import SelectedNamespaces
from tidewheel.controller.options import Options
from tidewheel.controller.scheduler import Scheduler
from tidewheel.controller.tasks import Tasks
from tidewheel.controller.watches import WATCHED_BY_KOPF, Scope, Watches
from tidewheel.kube.client import ApiError, Client
from tidewheel.ports.requests import Resource

_RESYNC_EVERY = 900  # a full comparison with the API server, in case a watch has lost something
_RETRY_AFTER = 1

log = logging.getLogger(__name__)


class Serving:
    def __init__(
        self,
        client: Client,
        options: Options,
        election: Election,
        metrics: Metrics,
        on_failure: Callable[[BaseException], None],
        on_not_found: Callable[[Scope], None],
    ) -> None:
        self.watches = Watches(options.namespaces, self._on_events, self._on_relisted, self._on_refusal, on_not_found)
        self.claims = Claims(client, election, options.identity, on_failure, self._on_changed)
        self._client = client
        self._given = options.namespaces
        self._selected = SelectedNamespaces(client, options.namespace_selector or "", self._on_changed)
        self._scheduler = Scheduler(client, options, metrics, election, self.claims)
        self._cache = self._scheduler.cache
        self._tasks = Tasks(on_failure)
        self._moving: set[str] = set()  # the namespaces that are being taken up or let go
        self._changed = asyncio.Event()
        self._departures = Departures(client, election, self.claims, self._changed.set)
        self._elected = self._leading = False

    @property
    def populated(self) -> list[str]:
        """The namespaces served that have, or have had, objects."""
        return sorted(self._cache.populated)

    async def start(self) -> None:
        """Begins to fill the cache, as a standby. kopf's watches begin after it."""
        if not self._given:
            await self._selected.load()
            self._tasks.spawn(self._selected.follow())
        self._cache.namespaces = self._wanted()
        for scope in self.watches.by_scope:
            if scope[0] not in WATCHED_BY_KOPF:
                self._tasks.spawn(self.watches.watch_directly(self._client, scope, self._scheduler.writer.in_a_burst))
        self._tasks.spawn(self._follow_changes())

    async def lead(self) -> None:
        """Returns once the scheduler has started. It does not wait for the claims of empty namespaces."""
        self._elected = True
        for namespace in sorted(self._wanted(), key=lambda name: name not in self._cache.populated):
            self.claims.add(namespace)
        await self.claims.wait_until_tried(lambda: self._given or self._cache.populated)
        self._leading = True
        for namespace in self._wanted() | self._cache.passed_over:
            self._on_changed(namespace)
        await self._catch_up(self._scopes())
        self._scheduler.start()
        self._tasks.spawn(self._departures.run())
        self._tasks.spawn(self._resync())

    def wake(self) -> None:
        self._scheduler.writer.wake()

    async def stop(self) -> None:
        """Returns when no write of ours can land any more. The claims are kept."""
        # The tasks go first, so that none of them starts the scheduler again.
        await self._tasks.close()
        await self._scheduler.stop()

    def _wanted(self) -> set[str]:
        return set(filter(self._is_wanted, self._given or self._selected.names))

    def _is_wanted(self, namespace: str) -> bool:
        return not self.watches.is_refused(namespace) if self._given else namespace in self._selected.names

    def _is_ours(self, namespace: str) -> bool:
        return self._is_wanted(namespace) and (self.claims.holds(namespace) or not self._leading)

    def _scopes(self) -> list[Scope]:
        return [scope for scope in self.watches.by_scope if not self._given or scope[1] in self._cache.namespaces]

    def _on_events(self, resource: Resource, events: list[Json]) -> None:
        self._cache.on_events(resource, events)
        self.wake()

    def _on_relisted(self, scope: Scope) -> None:
        """A new list brings no event for the objects that were deleted since the last one."""
        self._cache.on_events_missed()
        self._tasks.spawn(self._catch_up([scope]))

    def _on_refusal(self, namespace: str) -> None:
        self._on_changed(namespace)
        if namespace not in self._cache.namespaces:
            self._cache.passed_over.add(namespace)  # whatever happened there meanwhile has gone unseen

    def _on_changed(self, namespace: str) -> None:
        if not self._is_ours(namespace):
            if namespace in self._cache.populated and namespace not in self._moving:
                self._move(namespace, self._scheduler.writer.settle(namespace))
            self._scheduler.drop(namespace)
        if self._elected and self._is_wanted(namespace):
            self._departures.discard(namespace)
            self.claims.add(namespace)
        elif self._leading and not self._given and namespace in self._cache.passed_over:
            self._departures.add(namespace)
        self._changed.set()

    async def _follow_changes(self) -> NoReturn:
        while True:
            await self._changed.wait()
            self._changed.clear()
            wanted, busy = self._wanted(), self._moving | self._departures.releasing
            for namespace in filter(self._is_ours, wanted - self._cache.namespaces - busy):
                if namespace in self._cache.passed_over:
                    self._move(namespace, self._take_up(namespace))
                else:
                    self._cache.namespaces.add(namespace)
            self.claims.keep_only(wanted | busy)

    def _move(self, namespace: str, work: Coroutine[Any, Any, None]) -> None:
        """Until the work is done, the namespace keeps its claim and is not taken up."""

        def on_done(_task: object) -> None:
            self._moving.remove(namespace)
            self._changed.set()

        self._moving.add(namespace)
        self._tasks.spawn(work).add_done_callback(on_done)

    async def _take_up(self, namespace: str) -> None:
        try:
            await self._cache.take_up(namespace, self._is_ours)
        except ApiError as error:
            log.warning("cannot load namespace %s: %s", namespace, error.message)
            await asyncio.sleep(_RETRY_AFTER)
        self.wake()

    async def _catch_up(self, scopes: list[Scope]) -> None:
        watches = self.watches.by_scope
        await asyncio.gather(*(catch_up(self._cache, self._client, scope, watches[scope]) for scope in scopes))
        self.wake()

    async def _resync(self) -> NoReturn:
        while True:
            await asyncio.sleep(_RESYNC_EVERY)
            for scope in self._scopes():
                await self._catch_up([scope])

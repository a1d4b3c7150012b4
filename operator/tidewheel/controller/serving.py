"""Keeps the scheduler on exactly the namespaces that this operator is to serve and, once it leads, has claimed."""

import asyncio
import logging
from collections.abc import Callable
from functools import partial
from typing import NoReturn

from tidewheel.api.base import Json
from tidewheel.controller.cache import Cache
from tidewheel.controller.catching_up import catch_up
from tidewheel.controller.claims import Claims
from tidewheel.controller.election import Election
from tidewheel.controller.lease import Standing
from tidewheel.controller.metrics import Metrics
from tidewheel.controller.namespaces import SelectedNamespaces
from tidewheel.controller.options import Options
from tidewheel.controller.scheduler import Scheduler
from tidewheel.controller.tasks import Tasks
from tidewheel.controller.watches import WATCHED_BY_KOPF, Scope, Watches
from tidewheel.controller.writer import TokenBucket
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
        bucket = TokenBucket(options.qps, options.burst)
        self._new_scheduler = partial(Scheduler, client, options, bucket, metrics, election, self.claims)
        self._scheduler = self._new_scheduler()
        self._replacement: Cache | None = None  # while it is being filled
        self._tasks = Tasks(on_failure)
        self._taking_up: set[str] = set()
        self._changed, self._started = asyncio.Event(), asyncio.Event()
        self._elected = self._leading = False

    @property
    def populated(self) -> list[str]:
        """The namespaces served that have, or have had, objects."""
        return sorted(self._scheduler.cache.populated)

    async def start(self) -> None:
        """Begins to fill the cache, as a standby. kopf's watches begin after it."""
        if not self._given:
            await self._selected.load()
            self._tasks.spawn(self._selected.follow(self.watches.seconds))
        self._scheduler.cache.namespaces = self._wanted()
        for scope in self.watches.by_scope:
            if scope[0] not in WATCHED_BY_KOPF:
                self._tasks.spawn(self.watches.watch_directly(self._client, scope, self._in_a_burst))
        self._tasks.spawn(self._follow_changes())

    async def lead(self) -> None:
        """Returns once the scheduler has started. It does not wait for the claims of empty namespaces."""
        self._elected = True
        for namespace in sorted(self._wanted(), key=lambda name: name not in self._scheduler.cache.populated):
            self.claims.add(namespace)
        await self.claims.wait_until_tried(lambda: self._given or self._scheduler.cache.populated)
        self._leading = True
        for namespace in self._wanted():
            self._on_changed(namespace)
        self._changed.set()
        await self._started.wait()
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
        claimed = self.claims.standing(namespace) in (Standing.HELD, Standing.ENDING)
        return self._is_wanted(namespace) and (claimed or not self._leading)

    def _caches(self) -> list[Cache]:
        return [self._scheduler.cache, *([self._replacement] if self._replacement else [])]

    def _scopes(self, cache: Cache) -> list[Scope]:
        return [scope for scope in self.watches.by_scope if not self._given or scope[1] in cache.namespaces]

    def _in_a_burst(self) -> bool:
        return self._scheduler.writer.in_a_burst()

    def _on_events(self, resource: Resource, events: list[Json]) -> None:
        for cache in self._caches():
            cache.on_events(resource, events)
        self.wake()

    def _on_relisted(self, scope: Scope) -> None:
        """A new list brings no event for the objects that were deleted since the last one."""
        self._scheduler.cache.on_events_missed()
        self._tasks.spawn(self._catch_up([scope]))

    def _on_refusal(self, namespace: str) -> None:
        self._on_changed(namespace)
        for cache in self._caches():
            if namespace not in cache.namespaces:
                cache.passed_over.add(namespace)  # whatever happened there meanwhile has gone unseen

    def _on_changed(self, namespace: str, deleted: bool = False) -> None:
        if self._elected and self._is_wanted(namespace):
            self.claims.add(namespace)
        if not self._is_ours(namespace):
            for cache in self._caches():
                cache.drop(namespace, deleted=deleted or self.claims.standing(namespace) is Standing.NO_NAMESPACE)
        self._changed.set()

    async def _follow_changes(self) -> NoReturn:
        while True:
            await self._changed.wait()
            self._changed.clear()
            try:
                await self._adjust()
            except ApiError as error:
                log.warning("cannot load the namespaces served: %s", error.message)
                await asyncio.sleep(_RETRY_AFTER)
                self._changed.set()

    async def _adjust(self) -> None:
        while self._scheduler.cache.outdated or (self._leading and not self._scheduler.writer.running):
            if self._scheduler.cache.outdated:
                await self._replace_scheduler()
            if self._leading:
                await self._catch_up(self._scopes(self._scheduler.cache))
                if not self._scheduler.cache.outdated:
                    self._scheduler.start()
                    self._started.set()
        cache, wanted = self._scheduler.cache, self._wanted()
        for namespace in filter(self._is_ours, wanted - cache.namespaces - self._taking_up):
            if namespace in cache.passed_over:
                self._taking_up.add(namespace)
                self._tasks.spawn(self._take_up(cache, namespace))
            else:
                cache.namespaces.add(namespace)
        self.claims.keep_only(wanted)

    async def _replace_scheduler(self) -> None:
        """The old one works on while the new one is filled, so the other namespaces pause only as for a takeover."""
        old, new = self._scheduler, self._new_scheduler()
        new.cache.namespaces = set(filter(self._is_ours, self._wanted()))
        new.cache.passed_over = old.cache.passed_over - new.cache.namespaces
        self._replacement = new.cache
        try:
            await new.cache.fill(self._scopes(new.cache))
            await old.stop()
        finally:
            self._replacement = None
        self._scheduler = new

    async def _take_up(self, cache: Cache, namespace: str) -> None:
        try:
            await cache.take_up(namespace, self._is_ours)
        except ApiError as error:
            log.warning("cannot load namespace %s: %s", namespace, error.message)
            await asyncio.sleep(_RETRY_AFTER)
        self._taking_up.discard(namespace)
        self._changed.set()
        self.wake()

    async def _catch_up(self, scopes: list[Scope]) -> None:
        scheduler, watches = self._scheduler, self.watches.by_scope
        await asyncio.gather(*(catch_up(scheduler.cache, self._client, scope, watches[scope]) for scope in scopes))
        scheduler.writer.wake()

    async def _resync(self) -> NoReturn:
        while True:
            await asyncio.sleep(_RESYNC_EVERY)
            for scope in self._scopes(self._scheduler.cache):
                await self._catch_up([scope])

"""A snapshot that watches keep current, so that a page costs the API server nothing."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import aiohttp

from tidewheel.api.base import Json
from tidewheel.kube.client import ApiError
from tidewheel.kube.watching import VERSION_UNUSABLE, Listener, list_and_watch
from tidewheel.operations.cluster import Cluster, checked_name, explain_missing_crds
from tidewheel.operations.object_fields import key_of
from tidewheel.operations.snapshot import Snapshot
from tidewheel.ports.requests import INSTANCES, JOBS, OUR_RESOURCES, Resource

_WATCH_SECONDS = 10  # a watch that the server does not end by then has gone silent


class WatchCache(Snapshot):
    def __init__(self, cluster: Cluster, namespace: str) -> None:
        super().__init__(cluster, namespace and checked_name(namespace))
        self.version = 0
        self._changed = asyncio.Event()
        self._listeners = {resource: _KindListener(self, resource) for resource in OUR_RESOURCES}

    @asynccontextmanager
    async def watching(self) -> AsyncIterator[None]:
        async with asyncio.TaskGroup() as group:
            tasks = [
                group.create_task(
                    list_and_watch(self.cluster.client, resource, self.namespace, listener, seconds=_WATCH_SECONDS)
                )
                for resource, listener in self._listeners.items()
            ]
            yield
            for task in tasks:
                task.cancel()

    async def loaded(self) -> None:
        """Waits until the first list of every kind has succeeded or failed."""
        for listener in self._listeners.values():
            await listener.first_list_ended.wait()

    async def change_since(self, version: int, timeout: float) -> None:
        if version == self.version:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._changed.wait(), timeout)

    def outage(self) -> Json | None:
        """Why pages do not follow the cluster. A caller who may read only Jobs and instances still follows it."""
        for resource, error in self.list_errors.items():
            code = error.code if isinstance(error, ApiError) else None
            if code != 403 or resource in (JOBS, INSTANCES):
                return {"refused": code in (401, 403), "message": error.message}
        return next(({"refused": False, "message": message} for message in self.watch_errors.values()), None)

    def mark_changed(self) -> None:
        self.version += 1
        self._changed.set()
        self._changed = asyncio.Event()


class _KindListener(Listener):
    """Keeps one kind of the cache current."""

    def __init__(self, cache: WatchCache, resource: Resource) -> None:
        self.first_list_ended = asyncio.Event()
        self._cache = cache
        self._resource = resource
        self._has_objects = False

    async def on_list(self, pages: AsyncIterator[list[Json]]) -> None:
        self._cache.replace(self._resource, [body async for page in pages for body in page])
        self._has_objects = True
        self._clear_errors()
        self.first_list_ended.set()
        self._cache.mark_changed()

    def on_watch_opened(self, response: aiohttp.ClientResponse) -> None:
        self._clear_errors()

    def on_events(self, events: list[Json]) -> None:
        for event in events:
            if event["type"] == "DELETED":
                self._cache.drop(self._resource, key_of(event["object"]))
            else:
                self._cache.put(self._resource, event["object"])
            self._cache.mark_changed()

    def on_error(self, error: ApiError, *, while_listing: bool) -> None:
        if not while_listing and error.code in (403, *VERSION_UNUSABLE):
            return  # a new list follows, so nothing is out of date for long
        cache, resource = self._cache, self._resource
        if error.code in (401, 403, 404) or not self._has_objects:
            refusal = explain_missing_crds(resource, error)
            known = resource in cache.list_errors and cache.list_errors[resource].reason == refusal.reason
            cache.list_errors[resource] = refusal
        else:
            known = resource in cache.watch_errors
            cache.watch_errors[resource] = error.message
        self.first_list_ended.set()
        if not known:
            cache.mark_changed()

    def _clear_errors(self) -> None:
        refusal = self._cache.list_errors.pop(self._resource, None)
        outage = self._cache.watch_errors.pop(self._resource, None)
        if refusal or outage:
            self._cache.mark_changed()

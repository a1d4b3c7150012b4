"""A snapshot that watches keep current, so that a page costs the API server nothing."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from tidewheel.api.base import Invalid, Json
from tidewheel.kube.client import ApiError
from tidewheel.kube.watching import batches
from tidewheel.operations.cluster import Cluster
from tidewheel.operations.reading import key_of
from tidewheel.operations.snapshot import Snapshot
from tidewheel.ports.requests import OUR_RESOURCES, Resource

_PAUSE = 3  # before trying again; also how often a kind that may be listed and not watched is listed
_WATCH_SECONDS = 240


class Mirror(Snapshot):
    def __init__(self, cluster: Cluster, namespace: str) -> None:
        super().__init__(cluster, namespace)
        self.version = 0
        self.outages: dict[Resource, str] = {}  # why what it holds of a kind may be old
        self._changed = asyncio.Event()
        self._tried = {resource: asyncio.Event() for resource in OUR_RESOURCES}

    @asynccontextmanager
    async def following(self) -> AsyncIterator[None]:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(self._follow(resource)) for resource in OUR_RESOURCES]
            yield
            for task in tasks:
                task.cancel()

    async def loaded(self) -> None:
        for tried in self._tried.values():
            await tried.wait()

    async def change_since(self, version: int, patience: float) -> None:
        if version == self.version:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._changed.wait(), patience)

    def _announce(self) -> None:
        self.version += 1
        self._changed.set()
        self._changed = asyncio.Event()

    async def _follow(self, resource: Resource) -> None:
        while True:
            listed = False
            try:
                version = await self._list(resource)
                listed = True
                while True:
                    version = await self._watch(resource, version)
            except Invalid as error:
                self._note(resource, error, listed)
            self._tried[resource].set()
            await asyncio.sleep(_PAUSE)

    def _note(self, resource: Resource, error: Invalid, listed: bool) -> None:
        code = error.code if isinstance(error, ApiError) else 404
        if listed and code in (403, 410):
            return
        if code in (401, 403, 404) or resource not in self._objects:
            known = resource in self.refusals
            self.refusals[resource] = error
        else:
            known = resource in self.outages
            self.outages[resource] = error.message
        if not known:
            self._announce()

    async def _list(self, resource: Resource) -> str:
        # Taken first, so that the watch repeats what changed during the listing, and misses none of it.
        version = await self.cluster.version_of(resource, self.namespace)
        self.replace(resource, await self.cluster.every(resource, self.namespace))
        self.outages.pop(resource, None)
        self._tried[resource].set()
        self._announce()
        return version

    async def _watch(self, resource: Resource, version: str) -> str:
        query = {
            "watch": "true",
            "resourceVersion": version,
            "allowWatchBookmarks": "true",
            "timeoutSeconds": str(_WATCH_SECONDS),
        }
        async with self.cluster.stream(resource, (self.namespace, ""), "", query, _WATCH_SECONDS + 10) as content:
            async for events, reached in batches(content):
                version = reached
                for event in events:
                    self._take(resource, event)
        return version

    def _take(self, resource: Resource, event: Json) -> None:
        if event["type"] == "DELETED":
            self.drop(resource, key_of(event["object"]))
        else:
            self.put(resource, event["object"])
        self._announce()

"""The watches that feed the engine: kopf's for our own kinds, and a bare one for batch Jobs and pods.

kopf neither says when a list is complete nor reports what was deleted during a re-list, so its requests are observed
on their way out.
"""

import asyncio
import itertools
import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import aiohttp
import kopf
from kopf._core.reactor.inventory import ResourceMemories, ResourceMemory

from tidewheel.engine import Engine
from tidewheel.kube import watching
from tidewheel.kube.client import ApiError, Client, path_of
from tidewheel.ports.requests import OUR_RESOURCES, WATCHED, Resource

Scope = tuple[Resource, str]  # an empty namespace is all of them

# The API server sends a bookmark every minute, and kopf reconnects after 70 s without one.
_DEAD_AFTER = 240
_LONGEST_BREAK = 3
PAGE = 500  # a larger one would set the peak of memory

log = logging.getLogger(__name__)


@dataclass
class Stream:
    listed: asyncio.Event
    heard_at: float
    listing: bool = False
    response: aiohttp.ClientResponse | None = None
    received: int = 0

    def is_alive(self) -> bool:
        if self.response and self.response.content.total_bytes != self.received:
            self.received, self.heard_at = self.response.content.total_bytes, time.monotonic()
        return time.monotonic() - self.heard_at < _DEAD_AFTER

    def reconnect(self) -> None:
        if self.response:
            self.response.close()


class _NoDiffs(kopf.DiffBaseStorage):
    """Event handlers need no diffs, and building them would halve kopf's speed."""

    def build(self, *, body: kopf.Body, extra_fields: Any = None) -> Any:
        return None

    def fetch(self, *, body: kopf.Body) -> None:
        return None

    def store(self, *, body: kopf.Body, patch: kopf.Patch, essence: kopf.BodyEssence) -> None:
        return None


class _NoMemories(ResourceMemories):
    """kopf would keep a kilobyte for each object, for timers and indexes that are not in use."""

    async def recall(self, raw_body: kopf.RawBody, **settings: Any) -> ResourceMemory:
        return await super().recall(raw_body, **{**settings, "ephemeral": True})


class Watches:
    def __init__(
        self,
        engine: Engine,
        client: Client,
        namespaces: list[str],
        changed: Callable[[], None],
        relisted: Callable[[Scope], None],
    ) -> None:
        self._engine = engine
        self._client = client
        self._namespaces = namespaces
        self._changed = changed
        self._relisted = relisted
        scopes = itertools.product(WATCHED, namespaces or [""])
        self.streams = {scope: Stream(asyncio.Event(), time.monotonic()) for scope in scopes}
        self._scope_at = {client.url(path_of(scope[0], (scope[1], ""))).path: scope for scope in self.streams}

    def dead(self) -> list[str]:
        return [f"{scope[0].api_version}/{scope[0].plural}" for scope, s in self.streams.items() if not s.is_alive()]

    async def run(self, stop: asyncio.Event, started: asyncio.Event) -> None:
        registry = kopf.OperatorRegistry()
        kopf.on.login(registry=registry)(self._login)
        for resource in OUR_RESOURCES:
            group, _, version = resource.api_version.rpartition("/")
            kopf.on.event(group, version, resource.plural, id=resource.api_version, registry=registry)(
                self._handler(resource)
            )
        await kopf.operator(
            registry=registry,
            settings=_settings(),
            memories=_NoMemories(),
            standalone=True,
            clusterwide=not self._namespaces,
            namespaces=self._namespaces,
            stop_flag=stop,
            ready_flag=started,
        )

    async def follow(self, scope: Scope, selector: str, in_a_burst: Callable[[], bool]) -> None:
        version = None
        while True:
            try:
                version = version or await self._list(scope, selector)
                async with watching.watch(self._client, *scope, selector, version) as response:
                    self._opened(scope, response)
                    async for events, reached in watching.batches(response.content):
                        version = reached
                        self._tell(scope[0], events)
                        if in_a_burst():
                            break
                # Each start brings three events. They keep, and the API server has better to do than send them.
                resume_by = time.monotonic() + _LONGEST_BREAK
                while True:
                    await asyncio.sleep(0.05)
                    if not in_a_burst() or time.monotonic() > resume_by:
                        break
            except (ApiError, aiohttp.ClientError, OSError) as error:
                if isinstance(error, ApiError) and error.code in (410, 504):  # too old, or from a restored etcd
                    version = None
                else:
                    log.warning("the watch of %s broke: %s", scope[0].plural, str(error) or "it went silent")
                await asyncio.sleep(0.5)

    async def _list(self, scope: Scope, selector: str) -> str:
        version = await self._client.version_of(*scope)  # first, so that the watch repeats what changes meanwhile
        self.streams[scope].listing = True
        async for page in self._client.pages(*scope, {"labelSelector": selector}):
            self._tell(scope[0], [{"type": "ADDED", "object": body} for body in page])
        return version

    def _tell(self, resource: Resource, events: list[Any]) -> None:
        now = time.time()
        for event in events:
            tell = self._engine.on_deleted if event["type"] == "DELETED" else self._engine.on_object
            tell(resource, event["object"], now)
        self._changed()

    def _handler(self, resource: Resource) -> Any:
        async def on_event(event: kopf.RawEvent, **_: Any) -> None:
            self._tell(resource, [event])

        return on_event

    async def _login(self, **_: Any) -> kopf.AiohttpSession:
        credentials = self._client.credentials
        await credentials.load()
        session = credentials.session(self._observe, agent="tidewheel-operator")
        return kopf.AiohttpSession(aiohttp_session=session, server=credentials.server)

    async def _observe(self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
        scope = self._scope_at.get(request.url.path)
        response = await send(request)
        if scope is None or response.status != 200:
            return response
        if request.url.query.get("watch") == "true":
            self._opened(scope, response)
        else:
            self.streams[scope].listing, self.streams[scope].heard_at = True, time.monotonic()
        return response

    def _opened(self, scope: Scope, response: aiohttp.ClientResponse) -> None:
        stream = self.streams[scope]
        stream.response, stream.received, stream.heard_at = response, 0, time.monotonic()
        if stream.listing and stream.listed.is_set():
            self._relisted(scope)
        stream.listing = False
        stream.listed.set()


def _settings() -> kopf.OperatorSettings:
    settings = kopf.OperatorSettings()
    settings.posting.enabled = False
    settings.scanning.disabled = True  # it would need to watch namespaces and CRDs
    settings.persistence.diffbase_storage = _NoDiffs()
    settings.queueing.idle_timeout = 0.1
    settings.queueing.exit_timeout = 0.1
    settings.watching.chunk_size = PAGE
    settings.watching.server_timeout = 1800
    settings.watching.connect_timeout = 10
    settings.networking.error_backoffs = itertools.repeat(1)
    return settings

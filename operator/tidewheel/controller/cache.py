"""An engine, and the namespaces whose objects it is given."""

import asyncio
from collections.abc import Callable, Iterable

import orjson

from tidewheel.api.base import Json
from tidewheel.controller.watches import PAGE
from tidewheel.engine import Engine
from tidewheel.kube.client import Client
from tidewheel.ports.requests import WATCHED, Resource

_Events = list[tuple[Resource, Json]]


class Cache:
    """The engine decides on whatever it holds, so it gets only the namespaces that we serve."""

    def __init__(self, engine: Engine, client: Client) -> None:
        self.engine = engine
        self.namespaces: set[str] = set()
        self.populated: set[str] = set()  # those of them of which the engine has had an object
        self.passed_over: set[str] = set()  # other namespaces, which are known to have objects
        self.incomplete: set[str] = set()  # while the engine has a part of any of these, it must not decide
        self._client = client
        self._held_back: dict[str, _Events] = {}  # of the namespaces that are being taken up

    def takes(self, body: Json) -> bool:
        """Whether the engine is to get this object. Either way, its namespace is noted as one that has objects."""
        namespace = body["metadata"]["namespace"]
        taken = namespace in self.namespaces
        (self.populated if taken else self.passed_over).add(namespace)
        return taken

    def on_events(self, resource: Resource, events: Iterable[Json]) -> None:
        now = self._client.clock.now()
        for event in events:
            body = event["object"]
            if (held_back := self._held_back.get(body["metadata"]["namespace"])) is not None:
                held_back.append((resource, event))
            elif event["type"] == "DELETED":
                self.engine.on_deleted(resource, body, now)
            elif self.takes(body):
                self.engine.on_object(resource, body, now)

    def on_events_missed(self) -> None:
        self._held_back.clear()

    def drop(self, namespace: str) -> None:
        self._held_back.pop(namespace, None)
        self.namespaces.discard(namespace)
        if namespace in self.populated:
            self.populated.remove(namespace)
            self.passed_over.add(namespace)
            self.engine.forget(namespace)

    async def take_up(self, namespace: str, is_ours: Callable[[str], bool]) -> None:
        """It has no effect if the namespace is dropped meanwhile, or if events are missed."""
        held_back = self._held_back[namespace] = []
        try:
            pages = await self._list(namespace)
            self.incomplete.add(namespace)
            for resource, page in pages:
                if self._held_back.get(namespace) is held_back:
                    self._give(resource, orjson.loads(page))
                    await asyncio.sleep(0)  # so that the Leases are renewed
            if self._held_back.pop(namespace, None) is held_back and is_ours(namespace):
                self.namespaces.add(namespace)
                self.passed_over.discard(namespace)
                for resource, event in held_back:
                    self.on_events(resource, [event])
        finally:
            self.incomplete.discard(namespace)
            if namespace not in self.namespaces:
                self.drop(namespace)

    async def _list(self, namespace: str) -> list[tuple[Resource, bytes]]:
        """The pages are kept encoded, which takes a fraction of the memory."""
        return [
            (resource, orjson.dumps(page))
            for resource, selector in WATCHED.items()
            async for page in self._client.pages(
                resource, namespace, {"labelSelector": selector or "", "limit": str(PAGE)}
            )
            if page
        ]

    def _give(self, resource: Resource, bodies: list[Json]) -> None:
        now = self._client.clock.now()
        for body in bodies:
            self.populated.add(body["metadata"]["namespace"])
            self.engine.on_object(resource, body, now)

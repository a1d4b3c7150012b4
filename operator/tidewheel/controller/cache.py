"""An engine, and the namespaces whose objects it is given."""

from collections.abc import Callable, Iterable

from tidewheel.api.base import Json
from tidewheel.controller.watches import PAGE, Scope
from tidewheel.engine import Engine
from tidewheel.kube.client import Client
from tidewheel.ports.requests import WATCHED, Resource

_MOST_AT_ONCE = 2000  # objects that are given to a running engine in one go


class Cache:
    """The engine decides on whatever it holds, and cannot forget. So it gets only the namespaces that we serve, and
    once one of those has been given up it is `outdated`, and has to be replaced by a new one."""

    def __init__(self, engine: Engine, client: Client) -> None:
        self.engine = engine
        self.namespaces: set[str] = set()
        self.populated: set[str] = set()  # those of them of which the engine has had an object
        self.passed_over: set[str] = set()  # other namespaces, which are known to have objects
        self.outdated = False
        self._client = client
        self._held_back: dict[str, list[tuple[Resource, Json]]] = {}  # events of the namespaces that are being listed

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

    def drop(self, namespace: str, *, deleted: bool) -> None:
        """The objects of a deleted namespace leave the engine by their own events."""
        self._held_back.pop(namespace, None)
        self.namespaces.discard(namespace)
        if deleted:
            self.passed_over.discard(namespace)
        elif namespace in self.populated:
            self.passed_over.add(namespace)
            self.outdated = True
        self.populated.discard(namespace)

    async def fill(self, scopes: Iterable[Scope]) -> None:
        """For an engine that has not started."""
        for resource, namespace in scopes:
            async for page in self._client.pages(resource, namespace, _query(resource)):
                self.on_events(resource, map(_added, page))

    async def take_up(self, namespace: str, is_ours: Callable[[str], bool]) -> None:
        """Gives the engine all of a namespace's objects in one go, since it must not decide on half of them. It has no
        effect if the namespace is dropped meanwhile, or if events are missed."""
        listed: list[tuple[Resource, Json]] = []
        held_back = self._held_back[namespace] = []
        try:
            for resource in WATCHED:
                async for page in self._client.pages(resource, namespace, _query(resource)):
                    listed += [(resource, _added(body)) for body in page]
                    if len(listed) > _MOST_AT_ONCE:
                        self.outdated = True
                        return
        finally:
            complete = self._held_back.pop(namespace, None) is held_back
        if complete and is_ours(namespace):
            self.namespaces.add(namespace)
            self.passed_over.discard(namespace)
            for resource, event in listed + held_back:
                self.on_events(resource, [event])


def _query(resource: Resource) -> dict[str, str]:
    return {"labelSelector": WATCHED[resource] or "", "limit": str(PAGE)}


def _added(body: Json) -> Json:
    return {"type": "ADDED", "object": body}

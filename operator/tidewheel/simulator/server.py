"""Serves the engine's requests from the store, as the API server would."""

from collections.abc import Callable
from typing import Any, NamedTuple

import orjson

from tidewheel.api.base import Json
from tidewheel.api.selectors import matcher
from tidewheel.ports.requests import OUR_RESOURCES, Key, Request, Resource, Response, Verb, as_stored
from tidewheel.simulator import ownership, patches
from tidewheel.simulator.clock import Clock
from tidewheel.simulator.store import Refused, Store

_LARGEST_OBJECT = 1536 * 1024


class Served(NamedTuple):
    time: float
    verb: Verb
    resource: Resource
    key: Key
    body: bytes | None
    code: int
    dry: bool

    @property
    def is_write(self) -> bool:
        return self.verb not in (Verb.GET, Verb.LIST) and not self.dry


class Server:
    def __init__(self, clock: Clock, store: Store) -> None:
        self.observers: list[Callable[[Served], None]] = []
        # Stands for a quota, a webhook or a strict check: the message with which a creation is refused.
        self.refusal: Callable[[Resource, Json], str | None] = lambda _resource, _body: None
        self._clock = clock
        self._store = store

    def serve(self, request: Request) -> Response:
        dry = "dryRun" in (request.query or ())
        try:
            response = Response(201 if request.verb is Verb.CREATE else 200, self._carry_out(request, dry))
        except Refused as error:
            response = Response(error.code, {"message": str(error)})
        for observer in self.observers:
            observer(
                Served(self._clock.now, request.verb, request.resource, request.key, request.body, response.code, dry)
            )
        return response

    def merge(self, resource: Resource, key: Key, patch: Json, manager: str, *, strategic: bool = False) -> Json:
        old = self._store.get(resource, key)
        new = patches.merge(old, patch, strategic=strategic)
        if resource in OUR_RESOURCES:
            if strategic:
                raise Refused(415, "custom resources take no strategic merge patch")
            new = ownership.updated(old, new, manager, self._clock.now)
        return self._store.update(resource, new)

    def _carry_out(self, request: Request, dry: bool) -> Json:
        store, verb, resource, key = self._store, request.verb, request.resource, request.key
        sent: Any = orjson.loads(request.body or b"{}")
        if verb is Verb.PATCH_STATUS:
            patched = patches.json_patch(store.get(resource, key), sent)
            # Measuring every write would slow each history down.
            if len(request.body or b"") > _LARGEST_OBJECT / 20 and len(as_stored(patched)) > _LARGEST_OBJECT:
                raise Refused(500, "etcdserver: request is too large")
            return store.update_status(resource, patched)
        if verb is Verb.CREATE:
            if message := self.refusal(resource, sent):
                raise Refused(403, message)
            return store.create(resource, sent, dry=dry)
        if verb is Verb.DELETE:
            return store.delete(resource, key, sent.get("preconditions"))
        if verb is Verb.GET:
            return store.get(resource, key)
        if verb is Verb.LIST:
            bodies = (body for (namespace, _), body in store.objects[resource].items() if namespace == key[0])
            return {"items": [body for body in bodies if is_selected(body, request.query or {})]}
        return self.merge(resource, key, sent, "tidewheel", strategic=verb is Verb.STRATEGIC_MERGE)


def is_selected(body: Json, query: dict[str, str]) -> bool:
    if not matcher(query.get("labelSelector") or None)(body["metadata"].get("labels", {})):
        return False
    for term in filter(None, query.get("fieldSelector", "").split(",")):
        path, _, value = term.partition("=")
        field: Any = body
        for name in path.removesuffix("!").split("."):
            field = field.get(name, {})
        if (("true" if field is True else field) == value) == path.endswith("!"):
            return False
    return True

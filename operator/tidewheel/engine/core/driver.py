"""The loop that the operator and the simulator share. They supply the clock, the network and the timers."""

import sys
from typing import Protocol

from tidewheel.api.base import Json
from tidewheel.engine.core.engine import Engine
from tidewheel.engine.model.stages import LAST_URGENT_STAGE
from tidewheel.ports.connectors import ConnectorRequest
from tidewheel.ports.requests import Request, Resource, Response, key_of

_STEPS_AT_ONCE = 2000  # so that watches and the lease get their turn
_SHORTEST_SLEEP = 0.001


class Transport(Protocol):
    def may_send(self) -> bool:
        """Whether this replica leads."""

    def seconds_until_allowed(self) -> float:
        """How long the rate limit holds the next request back."""

    def step_at(self, wakeup: float) -> None:
        """Has `Driver.step` called at this time, or sooner."""

    def send(self, request: Request) -> None:
        """Returns at once. The response goes to `Driver.on_response`."""

    def send_to_connector(self, request: ConnectorRequest) -> None:
        """Returns at once. The response goes to `Engine.on_connector_response`."""


class Driver:
    def __init__(self, engine: Engine, transport: Transport) -> None:
        self._engine = engine
        self._transport = transport

    def step(self, now: float) -> None:
        """Reconciles and sends what it can. Call it after every event, and when it asks."""
        if (wakeup := self._send_requests(now)) is not None:
            self._transport.step_at(wakeup)
        while request := self._engine.next_connector_request():
            self._transport.send_to_connector(request)

    def on_response(self, request: Request, response: Response, now: float) -> None:
        self._engine.on_api_response(request, response, now)

    def _send_requests(self, now: float) -> float | None:
        """Returns when there will be more to do, unless only an event can bring that."""
        engine, transport = self._engine, self._transport
        if transport.may_send() and not engine.reconcile(now, LAST_URGENT_STAGE, _STEPS_AT_ONCE):
            return now
        while transport.may_send():
            if (full_until := engine.state.write_queue.full_until(now)) is not None:
                return full_until
            if wait := transport.seconds_until_allowed():
                # No start can be sent meanwhile, so the time goes to upkeep.
                finished = engine.reconcile(now, most_steps=_STEPS_AT_ONCE // 10)
                return now + max(wait if finished else 0, _SHORTEST_SLEEP)
            if (request := engine.next_request(now)) is None:
                wakeup = engine.next_wakeup()
                return None if wakeup is None else max(wakeup, now + _SHORTEST_SLEEP)
            transport.send(request)
        return None


class Resync:
    """Compares the cache with a list of one resource. Make it before the list is requested: an object that is cached
    by then and missing from the list is surely gone."""

    def __init__(self, engine: Engine, resource: Resource, namespace: str = "") -> None:
        self._engine = engine
        self._resource = resource
        self._unlisted = {uid: key for key, uid in engine.inventory(resource) if namespace in ("", key[0])}

    def is_newer(self, listed: Json) -> bool:
        """Takes a listed object, of which the metadata is enough, and tells whether the cache is behind it."""
        metadata = listed["metadata"]
        self._unlisted.pop(metadata["uid"], None)
        return not self._engine.has_seen(
            self._resource, key_of(listed), metadata["uid"], int(metadata["resourceVersion"])
        )

    def remove_unlisted(self, now: float) -> None:
        for uid, key in self._unlisted.items():
            if not self._engine.has_seen(self._resource, key, uid, sys.maxsize):
                self._engine.on_missing(self._resource, key, uid, now)

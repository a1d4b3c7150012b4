"""One operator process: an engine, its watches and its requests, over a network that may misbehave."""

import math
from enum import Enum, auto

from tidewheel.api.base import Json
from tidewheel.engine import Driver, Engine, Resync
from tidewheel.ports.connectors import CloseStreamRequest, ConnectorRequest, ObjectExistsRequest, PollRequest
from tidewheel.ports.requests import USUAL_TIMEOUT, WATCHED, Request, Resource, Response
from tidewheel.simulator.clock import Clock
from tidewheel.simulator.outside import Outside
from tidewheel.simulator.server import Server
from tidewheel.simulator.store import Store, at_version

_BURST = 2  # the seconds of the rate limit that can be used at once, as with the default flags


class Mishap(Enum):
    LOST_REQUEST = auto()
    LOST_ANSWER = auto()
    CUT_OFF = auto()  # of a request with the long timeout: its connection breaks, and the server goes on with it
    SERVER_ERROR = auto()
    CONFLICT = auto()
    DENIED = auto()


_UNSERVED = {
    Mishap.LOST_REQUEST: Response(0, {"message": "timed out"}),
    Mishap.SERVER_ERROR: Response(500, {"message": "internal error"}),
    Mishap.DENIED: Response(403, {"message": "denied by a policy"}),
    Mishap.CONFLICT: Response(409, {"message": "the object has been modified"}),
}
_TIMED_OUT = Response(504, {"message": "Timeout: request did not complete within the allotted timeout"})


class Network:
    """A perfect one. Tests override it."""

    least_interval = 0.0  # between two requests, as a rate limit

    def delay(self) -> float:
        """Of a request or a response, below the usual timeout."""
        return 0.001

    def watch_delay(self, resource: Resource) -> float:
        return 0.001

    def stall(self, request: Request) -> float:
        """The seconds for which a webhook holds a request. The server gives up on it at the request's timeout."""
        return 0

    def mishap(self, request: Request) -> Mishap | None:
        """Asked as each request leaves."""
        return None


class Replica:
    """The driver's transport in the simulator. It starts as a standby, which watches and decides nothing."""

    def __init__(
        self, engine: Engine, clock: Clock, store: Store, server: Server, outside: Outside, network: Network
    ) -> None:
        self.engine = engine
        self.network = network
        self.alive = True
        self.leading = False
        self.last_landing = 0.0  # of its requests that the lease waits for, which outlive it
        self._clock = clock
        self._store = store
        self._server = server
        self._outside = outside
        self._driver = Driver(engine, self)
        self._next_step = math.inf
        self._rate_used_until = 0.0
        self._watches: dict[Resource, float] = {}  # those that are connected, with the time of their last delivery
        for resource in WATCHED:
            store.listeners[resource].append(self._changed)
            self._relist(resource)

    def lead(self) -> None:
        if self.alive:
            for resource in WATCHED:
                self._catch_up(resource)
            self.leading = True
            self.step_at(self._clock.now)

    def kill(self) -> None:
        if self.alive:
            self.alive = self.leading = False
            for resource in WATCHED:
                self._store.listeners[resource].remove(self._changed)

    def break_watch(self, resource: Resource, seconds: float) -> None:
        """Its events are missed for this long, and then it lists again."""
        if (delivered := self._watches.pop(resource, None)) is not None:
            self._clock.at(max(self._clock.now + seconds, delivered), self._relist, resource)

    def _relist(self, resource: Resource) -> None:
        if self.alive:
            self._watches[resource] = self._clock.now
            self._catch_up(resource)
            self.step_at(self._clock.now)

    def _catch_up(self, resource: Resource) -> None:
        resync = Resync(self.engine, resource)
        for body in self._store.objects[resource].values():
            if _is_watched(resource, body) and resync.is_newer(body):
                self.engine.on_object(resource, body, self._clock.now)
        resync.remove_unlisted(self._clock.now)

    def _changed(self, resource: Resource, old: Json | None, new: Json | None) -> None:
        if resource not in self._watches:
            return
        if new and _is_watched(resource, new):
            body, deleted = new, False
        elif old and _is_watched(resource, old):
            body, deleted = at_version(old, self._store.version), True  # also when it only leaves the selection
        else:
            return
        time = max(self._watches[resource], self._clock.now + self.network.watch_delay(resource))
        self._watches[resource] = time
        self._clock.at(time, self._deliver, resource, body, deleted)

    def _deliver(self, resource: Resource, body: Json, deleted: bool) -> None:
        if self.alive:
            (self.engine.on_deleted if deleted else self.engine.on_object)(resource, body, self._clock.now)
            self.step_at(self._clock.now)

    def step_at(self, wakeup: float) -> None:
        if self.leading and wakeup < self._next_step:
            self._next_step = wakeup
            self._clock.at(wakeup, self._step)

    def _step(self) -> None:
        if self._next_step == self._clock.now:
            self._next_step = math.inf
            self._driver.step(self._clock.now)

    def may_send(self) -> bool:
        return self.leading

    def seconds_until_allowed(self) -> float:
        return max(self._rate_used_until - _BURST - self._clock.now, 0)

    def send(self, request: Request) -> None:
        now = self._clock.now
        self._rate_used_until = max(self._rate_used_until, now) + self.network.least_interval
        landing = now + self.network.delay() + self.network.stall(request)
        if landing >= now + request.timeout:
            self._clock.at(now + request.timeout, self._respond, request, _TIMED_OUT)
            return
        self.last_landing = max(self.last_landing, min(landing, now + USUAL_TIMEOUT))
        if (mishap := self.network.mishap(request)) is Mishap.CUT_OFF and request.timeout > USUAL_TIMEOUT:
            self._clock.at(now, self._respond, request, Response(0, {"message": "connection reset"}))
            self._clock.at(landing, self._server.serve, request)
        else:
            self._clock.at(landing, self._land, request, mishap, now)

    def send_to_connector(self, request: ConnectorRequest) -> None:
        if not isinstance(request, CloseStreamRequest):
            self._clock.after(self.network.delay(), self._respond_from_outside, request)

    def _respond_from_outside(self, request: ObjectExistsRequest | PollRequest) -> None:
        if self.alive:
            self.engine.on_connector_response(request, self._outside.respond(request), self._clock.now)
            self.step_at(self._clock.now)

    def _land(self, request: Request, mishap: Mishap | None, sent: float) -> None:
        response = _UNSERVED[mishap] if mishap in _UNSERVED else self._server.serve(request)
        if mishap in (Mishap.LOST_REQUEST, Mishap.LOST_ANSWER):
            self._clock.at(sent + request.timeout, self._respond, request, _UNSERVED[Mishap.LOST_REQUEST])
        else:
            self._clock.after(self.network.delay(), self._respond, request, response)

    def _respond(self, request: Request, response: Response) -> None:
        if self.alive:
            self._driver.on_response(request, response, self._clock.now)
            self.step_at(self._clock.now)


def _is_watched(resource: Resource, body: Json) -> bool:
    label = WATCHED[resource]
    return label is None or label in body["metadata"].get("labels", ())

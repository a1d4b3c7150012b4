"""Runs the engine's driver on the event loop, and sends its requests within one rate limit."""

import asyncio
import logging
import time
from collections.abc import Callable

from tidewheel.controller.metrics import Metrics
from tidewheel.engine import Driver, Engine
from tidewheel.kube.client import Client
from tidewheel.ports.connectors import ConnectorRequest
from tidewheel.ports.requests import USUAL_TIMEOUT, Request, Response

_BURST = 0.1
_LONGEST_SLEEP = 30  # the wall clock may jump
_UNSENT = Response(0, {"message": "not sent: the lease has lapsed"})

log = logging.getLogger(__name__)


class TokenBucket:
    def __init__(self, rate: float, burst: int) -> None:
        self._rate = rate
        self._burst = burst
        self._tokens = float(burst)
        self._counted_at = time.monotonic()
        self._paused_until = 0.0

    def wait(self) -> float:
        """Seconds until a request may be sent."""
        now = time.monotonic()
        self._tokens = min(self._burst, self._tokens + (now - self._counted_at) * self._rate)
        self._counted_at = now
        return max(self._paused_until - now, (1 - self._tokens) / self._rate, 0)

    def spend(self) -> None:
        self._tokens -= 1

    def pause(self, seconds: float) -> None:
        self._paused_until = max(self._paused_until, time.monotonic() + seconds)


class Writer:
    """The driver's transport on a real cluster."""

    def __init__(
        self, engine: Engine, client: Client, bucket: TokenBucket, metrics: Metrics, may_write: Callable[[], bool]
    ) -> None:
        self._engine = engine
        self._driver = Driver(engine, self)
        self._client = client
        self._bucket = bucket
        self._metrics = metrics
        self._may_write = may_write
        self._loop = asyncio.get_running_loop()
        self._in_flight: dict[asyncio.Task[None], Request] = {}
        self._timer: asyncio.TimerHandle | None = None
        self._woken = False
        self._may_land_until = 0.0
        self.running = False
        self.send_to_connector: Callable[[ConnectorRequest], None] = lambda _request: None
        # Gives the response for a request that must not be sent to this namespace.
        self.withhold: Callable[[str], Response | None] = lambda _namespace: None
        self.is_paused: Callable[[], bool] = lambda: False

    def start(self) -> None:
        self.running = True
        self.wake()

    async def stop(self) -> None:
        """Returns when no write with the usual timeout can land any more. The next leader allows for the others."""
        self.running = False
        for task, request in self._in_flight.items():
            if request.timeout > USUAL_TIMEOUT:
                task.cancel()
        await self._wait_for(list(self._in_flight))

    async def settle(self, namespace: str) -> None:
        """As `stop`, for one namespace that gets no more requests."""
        there = ((task, request) for task, request in self._in_flight.items() if request.key[0] == namespace)
        await self._wait_for([task for task, request in there if request.timeout <= USUAL_TIMEOUT])

    async def _wait_for(self, tasks: list[asyncio.Task[None]]) -> None:
        if tasks:
            await asyncio.wait(tasks)
        await asyncio.sleep(self._may_land_until - time.monotonic())

    def in_a_burst(self) -> bool:
        """Whether starts go out as fast as the API server takes them, and have done so for a while."""
        now = self._client.clock.now()
        return self._engine.state.write_queue.paused_until(now) > now + _BURST

    def wake(self) -> None:
        if self.running and not self._woken:
            self._woken = True
            self._loop.call_soon(self._step)

    def may_send(self) -> bool:
        return self.running and self._may_write() and not self.is_paused()

    def seconds_until_allowed(self) -> float:
        return self._bucket.wait()

    def send(self, request: Request) -> None:
        self._bucket.spend()
        task = self._loop.create_task(self._send(request))
        self._in_flight[task] = request
        task.add_done_callback(self._in_flight.pop)

    def step_at(self, wakeup: float) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = self._loop.call_later(min(wakeup - self._client.clock.now(), _LONGEST_SLEEP), self.wake)

    def _step(self) -> None:
        self._woken = False
        self._driver.step(self._client.clock.now())

    async def _send(self, request: Request) -> None:
        sent = time.monotonic()
        withheld = self.withhold(request.key[0]) if self._may_write() else _UNSENT
        response = withheld or await self._response_to(request)
        self._metrics.on_request(request, response.code)
        if response.code == 0 and not withheld:
            self._may_land_until = max(self._may_land_until, sent + USUAL_TIMEOUT)
        # A webhook's 429 is a Status about one request. That of an overloaded server is plain text.
        if response.retry_after and response.body.get("kind") != "Status":
            self._bucket.pause(response.retry_after)
        if not response.ok:
            level = logging.DEBUG if response.code in (404, 409) else logging.WARNING
            target = f"{request.resource.plural} {'/'.join(request.key)}"
            log.log(level, "%s %s: %s", request.verb.name.lower(), target, response.message)
        self._driver.on_response(request, response, self._client.clock.now())
        self.wake()

    async def _response_to(self, request: Request) -> Response:
        """The engine must get one whatever happens, or the request's object would wait for ever."""
        try:
            return await self._client.send(request, request.timeout)
        except Exception as error:
            self._metrics.on_error(request.key, error)
            return Response(0, {"message": f"cannot send it: {type(error).__name__}: {error}"})

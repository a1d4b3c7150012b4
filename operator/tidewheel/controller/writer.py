"""Lets the engine decide, and sends what it asks for, within one rate limit."""

import asyncio
import logging
import time
from collections.abc import Callable

from tidewheel.controller.lease import WRITE_TIMEOUT
from tidewheel.controller.metrics import Metrics
from tidewheel.engine.agenda import Stage
from tidewheel.engine.engine import Engine
from tidewheel.kube.client import Client
from tidewheel.ports.requests import Request, Response

_MOST_IN_FLIGHT = 32
_STEPS_AT_ONCE = 2000  # so that watches and the lease get their turn
_BURST = 0.1
_LONGEST_SLEEP = 30  # the wall clock may jump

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
    def __init__(
        self, engine: Engine, client: Client, bucket: TokenBucket, metrics: Metrics, may_write: Callable[[], bool]
    ) -> None:
        self._engine = engine
        self._client = client
        self._bucket = bucket
        self._metrics = metrics
        self._may_write = may_write
        self._loop = asyncio.get_running_loop()
        self._in_flight: set[asyncio.Task[None]] = set()
        self._timer: asyncio.TimerHandle | None = None
        self._woken = False
        self._unanswered_until = 0.0
        self.running = False
        self.ask: Callable[[], None] = lambda: None  # passes on the engine's questions

    def start(self) -> None:
        self.running = True
        self.wake()

    async def stop(self) -> None:
        """Returns when no write of ours can land any more."""
        self.running = False
        if self._in_flight:
            await asyncio.wait(self._in_flight)
        await asyncio.sleep(self._unanswered_until - time.monotonic())

    def in_a_burst(self) -> bool:
        """Whether starts go out as fast as the API server takes them, and have done so for a while."""
        now = time.time()
        return self._engine.state.outbox.gives_way_until(now) > now + _BURST

    def wake(self) -> None:
        if self.running and not self._woken:
            self._woken = True
            self._loop.call_soon(self._pump)

    def _pump(self) -> None:
        self._woken = False
        if not (self.running and self._may_write()):
            return
        engine, now = self._engine, time.time()
        if not engine.decide(now, Stage.TASK_GROUP, _STEPS_AT_ONCE):
            self.wake()
            return
        sleep = float(_LONGEST_SLEEP)
        while len(self._in_flight) < _MOST_IN_FLIGHT:
            if wait := self._bucket.wait():
                self._sleep(wait if engine.decide(now, most_steps=_STEPS_AT_ONCE // 10) else 0)
                self.ask()
                return
            request = engine.next_request(now)
            self.ask()
            if request is None:
                wakeup = engine.next_wakeup()
                self._sleep(sleep if wakeup is None else min(sleep, wakeup - time.time()))
                return
            self._bucket.spend()
            self._in_flight.add(self._loop.create_task(self._send(request)))

    def _sleep(self, seconds: float) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = self._loop.call_later(max(seconds, 0.001), self.wake)

    async def _send(self, request: Request) -> None:
        sent = time.monotonic()
        try:
            answer = await self._client.send(request, WRITE_TIMEOUT) if self._may_write() else _UNSENT
            self._metrics.requested(request, answer.code)
            if answer.code == 0:
                self._unanswered_until = max(self._unanswered_until, sent + WRITE_TIMEOUT)
            if answer.code == 429:
                self._bucket.pause(answer.body["retryAfter"])
            if not answer.ok:
                level = logging.DEBUG if answer.code in (404, 409) else logging.WARNING
                target = f"{request.resource.plural} {'/'.join(request.key)}"
                log.log(level, "%s %s: %s", request.verb.name.lower(), target, answer.message)
            self._engine.on_api_response(request, answer, time.time())
        finally:
            self._in_flight.discard(asyncio.current_task())
            self.wake()


_UNSENT = Response(0, {"message": "not sent: the lease has lapsed"})

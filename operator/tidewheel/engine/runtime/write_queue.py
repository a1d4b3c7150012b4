"""The requests that wait to be sent: one at a time for each key, starts first, and each built only as it is sent."""

import heapq
import itertools
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import NamedTuple

from tidewheel.engine.runtime.backoff import backoff
from tidewheel.engine.runtime.fair_queue import FairQueue
from tidewheel.engine.runtime.throttle import Throttle
from tidewheel.engine.runtime.write_entry import Build, Entry, Lane
from tidewheel.ports.requests import LONG_TIMEOUT, USUAL_TIMEOUT, Priority, Request, Response

# Once a lower priority has waited this long, it gets one request in so many of a higher one.
_STARVED_AFTER = 5.0
_SHARE = {Priority.START: 50, Priority.STATUS: 4}
# Other requests wait after a start, to leave the control plane free to make the pod. Each start extends the pause.
_SHORTEST_PAUSE, _PAUSE_PER_START, _LONGEST_PAUSE = 0.03, 0.004, 2.0
_NEARLY_TIMED_OUT = USUAL_TIMEOUT - 0.5
# Silence may be a dead connection, which a longer wait would only take longer to find.
_SILENCES_BEFORE_LONG = 3


@dataclass(slots=True)
class _Tries:
    failures: int = 0
    silences: int = 0
    needs_long: bool = False


class Holdup(NamedTuple):
    """Why a request has not got through. Without a failure, it or those ahead of it are slow."""

    failure: Response | None


class WriteQueue:
    """A key is usually one object. Its newest entry replaces an unsent one, so changes merge into one write."""

    def __init__(self, classify: Callable[[Hashable, Priority], tuple[Lane, str]]) -> None:
        """`classify` gives a key's lane and sender."""
        self._classify = classify
        self._unsent: dict[Hashable, Entry] = {}
        self._ready = tuple(FairQueue() for _ in Priority)
        self._in_flight: dict[Hashable, Entry] = {}
        self._throttle = Throttle()
        self._delayed: set[Hashable] = set()
        self._delay_ends: list[tuple[float, int, Hashable]] = []
        self._tries: dict[Hashable, _Tries] = {}
        self._rereads: dict[Hashable, Request] = {}
        self._sequence = itertools.count()
        self._sent_since_lower_priority = 0
        self._pause_ends = 0.0
        self._pause_length = 0.0
        self._head_waits_until: float | None = None
        self.needs_long = False  # for a builder: its request will be given the long timeout

    def __len__(self) -> int:
        return len(self._unsent) + len(self._in_flight)

    @property
    def has_starts(self) -> bool:
        return bool(self._ready[Priority.START])

    def paused_until(self, waiting_since: float) -> float:
        """Until when work that is not a start must wait for the starts just sent."""
        return min(self._pause_ends, waiting_since + 2 * self._pause_length)

    def full_until(self, now: float) -> float | None:
        """None if there is room for another request in flight."""
        return self._throttle.full_until(now)

    def holdup(self, key: Hashable, sent_before: float) -> Holdup | None:
        """None for a key that only waits its turn, or whose request was sent just now."""
        if sent := self._in_flight.get(key):
            return Holdup(None) if sent.sent_at <= sent_before else None
        entry = self._unsent.get(key)
        return Holdup(self._throttle.failure_ahead_of(entry)) if entry and entry.is_held else None

    def add(self, key: Hashable, priority: Priority, build: Build, now: float, min_interval: float = 0) -> None:
        entry = self._unsent.get(key)
        if entry is not None and entry.lane.priority <= priority:
            entry.build = build
            return
        self._unsent[key] = Entry(key, *self._classify(key, priority), build, min_interval, now)
        self._make_ready(key)

    def pop(self, now: float, run_build: Callable[[Hashable, Build], Request | None]) -> Request | None:
        """`run_build` calls an entry's builder, and deals with its failure."""
        while self._delay_ends and self._delay_ends[0][0] <= now:
            key = heapq.heappop(self._delay_ends)[2]
            self._delayed.discard(key)
            self._make_ready(key)
        while entry := self._next_entry(now):
            key, tries = entry.key, self._tries.get(entry.key)
            self.needs_long = bool(tries and tries.needs_long) or self._throttle.needs_long(entry, now)
            # After a conflict the object is read first, and the entry stays for afterwards.
            request = self._rereads.pop(key, None) or run_build(key, self._unsent.pop(key).build)
            if request is None:
                self._tries.pop(key, None)
                continue
            request.queue_key = key
            if self.needs_long:
                request.timeout = LONG_TIMEOUT
            self._in_flight[key] = entry
            self._throttle.on_sent(entry, now)
            self._sent_since_lower_priority += 1
            if entry.lane.priority is Priority.START and self._throttle.expects_success(entry):
                extended = self._pause_ends - now + _PAUSE_PER_START
                self._pause_length = min(max(extended, _SHORTEST_PAUSE), _LONGEST_PAUSE)
                self._pause_ends = now + self._pause_length
            return request
        return None

    def done(self, request: Request, now: float) -> None:
        entry = self._answered(request, now)
        if not request.is_reread:
            self._tries.pop(entry.key, None)
            self._throttle.on_success(entry, now, took_long=now - entry.sent_at >= _NEARLY_TIMED_OUT)
        self.delay(entry.key, now, 0 if request.is_reread else entry.min_interval)

    def retry(self, request: Request, now: float, reread: Request | None = None, delay: float = 0) -> None:
        """For a conflict, or a response that could not be dealt with. Neither says anything of other requests."""
        key, failures = request.queue_key, self._requeue(request, now)[1].failures
        if reread is not None:
            reread.is_reread = True
            self._rereads[key] = reread
        at_once = reread is not None and failures <= 3
        self.delay(key, now, 0 if at_once else delay or backoff(failures, *request.backoff))

    def failed(self, request: Request, response: Response, now: float) -> None:
        entry, tries = self._requeue(request, now)
        ran_out = request.timeout == USUAL_TIMEOUT and now - entry.sent_at >= _NEARLY_TIMED_OUT
        tries.silences = tries.silences + 1 if ran_out and response.code == 0 else 0
        if ran_out and (response.code >= 500 or tries.silences >= _SILENCES_BEFORE_LONG):
            tries.needs_long = True
            self._throttle.on_timeout(entry, now)
        else:
            self._throttle.on_failure(entry, response, now)
        self.delay(entry.key, now, max(backoff(tries.failures, *request.backoff), response.retry_after))

    def abandon(self, namespace: str) -> None:
        """Its entries leave the queue in their turn, with no request."""
        for entry in self._unsent.values():
            if entry.lane.namespace == namespace:
                entry.build = lambda: None
                self._rereads.pop(entry.key, None)
        for entry in self._in_flight.values():
            entry.is_abandoned |= entry.lane.namespace == namespace

    def is_abandoned(self, request: Request) -> bool:
        """For a request in flight."""
        return self._in_flight[request.queue_key].is_abandoned

    def delay(self, key: Hashable, now: float, seconds: float) -> None:
        if seconds:
            self._delayed.add(key)
            heapq.heappush(self._delay_ends, (now + seconds, next(self._sequence), key))
        else:
            self._make_ready(key)

    def next_wakeup(self) -> float | None:
        delay_ends = self._delay_ends[0][0] if self._delay_ends else None
        times = self._head_waits_until, delay_ends, self._throttle.next_wakeup()
        return min((time for time in times if time is not None), default=None)

    def _answered(self, request: Request, now: float) -> Entry:
        entry = self._in_flight.pop(request.queue_key)
        self._throttle.on_answer(entry, now)
        return entry

    def _requeue(self, request: Request, now: float) -> tuple[Entry, _Tries]:
        entry = self._answered(request, now)
        self._unsent.setdefault(entry.key, entry)
        tries = self._tries.setdefault(entry.key, _Tries())
        tries.failures += 1
        return entry, tries

    def _make_ready(self, key: Hashable) -> None:
        entry = self._unsent.get(key)
        if entry is not None and key not in self._in_flight and key not in self._delayed:
            self._ready[entry.lane.priority].append(entry)

    def _next_entry(self, now: float) -> Entry | None:
        self._head_waits_until = None
        while True:
            for released in self._throttle.release(now):
                self._ready[released.lane.priority].put_back(released)
            if (queue := self._next_queue(now)) is None:
                return None
            entry = queue.first
            if entry.lane.priority is not Priority.START and now < self.paused_until(entry.added_at):
                self._head_waits_until = self.paused_until(entry.added_at)
                return None
            key, has_its_turn = entry.key, self._throttle.take_back(queue.pop())
            if self._unsent.get(key) is not entry or entry.is_held or key in self._in_flight or key in self._delayed:
                continue
            if has_its_turn or not self._throttle.hold(entry, now, has_failed=key in self._tries):
                return entry

    def _next_queue(self, now: float) -> FairQueue | None:
        waiting = [queue for queue in self._ready if queue]
        if len(waiting) > 1 and self._sent_since_lower_priority >= _SHARE[waiting[0].first.lane.priority]:
            oldest = min(waiting[1:], key=lambda queue: queue.first.added_at)
            if now - oldest.first.added_at >= _STARVED_AFTER:
                self._sent_since_lower_priority = 0
                return oldest
        return waiting[0] if waiting else None

"""The requests that wait to be sent: one at a time for each key, starts first, and each built only as it is sent."""

import heapq
import itertools
from collections import deque
from collections.abc import Callable, Hashable
from dataclasses import dataclass

from tidewheel.ports.requests import Priority, Request

# Returns what its key needs at the moment of sending, or None if that is nothing any more.
Build = Callable[[], Request | None]

# Once a lower priority has waited this long, it gets one request in so many of a higher one.
_STARVED_AFTER = 5.0
_SHARE = {Priority.START: 50, Priority.STATUS: 4}
# Other requests wait after a start, to leave the control plane free to make the pod. Each start extends the pause.
_SHORTEST_PAUSE, _PAUSE_PER_START, _LONGEST_PAUSE = 0.03, 0.004, 2.0


@dataclass(slots=True, eq=False)
class _Entry:
    key: Hashable
    priority: Priority
    build: Build
    min_interval: float
    added_at: float


class WriteQueue:
    """A key is usually one object. Its newest entry replaces an unsent one, so changes merge into one write."""

    def __init__(self) -> None:
        self._unsent: dict[Hashable, _Entry] = {}
        self._ready: tuple[deque[_Entry], ...] = tuple(deque() for _ in Priority)
        self._in_flight: dict[Hashable, _Entry] = {}
        self._delayed: set[Hashable] = set()
        self._delay_ends: list[tuple[float, int, Hashable]] = []
        self._failures: dict[Hashable, int] = {}
        self._rereads: dict[Hashable, Request] = {}
        self._sequence = itertools.count()
        self._sent_since_lower_priority = 0
        self._pause_ends = 0.0
        self._pause_length = 0.0
        self._head_waits_until: float | None = None

    def __len__(self) -> int:
        return len(self._unsent) + len(self._in_flight)

    @property
    def has_starts(self) -> bool:
        return bool(self._ready[Priority.START])

    def paused_until(self, waiting_since: float) -> float:
        """Until when work that is not a start must wait for the starts just sent."""
        return min(self._pause_ends, waiting_since + 2 * self._pause_length)

    def add(self, key: Hashable, priority: Priority, build: Build, now: float, min_interval: float = 0) -> None:
        entry = self._unsent.get(key)
        if entry is not None and entry.priority <= priority:
            entry.build = build
            return
        self._unsent[key] = _Entry(key, priority, build, min_interval, now)
        self._make_ready(key)

    def pop(self, now: float, run_build: Callable[[Hashable, Build], Request | None]) -> Request | None:
        """`run_build` calls an entry's builder, and deals with its failure."""
        while self._delay_ends and self._delay_ends[0][0] <= now:
            key = heapq.heappop(self._delay_ends)[2]
            self._delayed.discard(key)
            self._make_ready(key)
        self._head_waits_until = None
        while queue := self._next_queue(now):
            if queue[0].priority is not Priority.START and now < self.paused_until(queue[0].added_at):
                self._head_waits_until = self.paused_until(queue[0].added_at)
                return None
            entry = queue.popleft()
            key = entry.key
            if self._unsent.get(key) is not entry or key in self._in_flight or key in self._delayed:
                continue
            # After a conflict the object is read first, and the entry stays for afterwards.
            request = self._rereads.pop(key, None) or run_build(key, self._unsent.pop(key).build)
            if request is None:
                self._failures.pop(key, None)
                continue
            request.queue_key = key
            self._in_flight[key] = entry
            self._sent_since_lower_priority += 1
            if entry.priority is Priority.START:
                extended = self._pause_ends - now + _PAUSE_PER_START
                self._pause_length = min(max(extended, _SHORTEST_PAUSE), _LONGEST_PAUSE)
                self._pause_ends = now + self._pause_length
            return request
        return None

    def done(self, request: Request, now: float) -> None:
        entry = self._in_flight.pop(request.queue_key)
        if not request.is_reread:
            self._failures.pop(request.queue_key, None)
        self.delay(request.queue_key, now, 0 if request.is_reread else entry.min_interval)

    def retry(self, request: Request, now: float, reread: Request | None = None, delay: float = 0) -> None:
        key = request.queue_key
        self._unsent.setdefault(key, self._in_flight.pop(key))
        failures = self._failures[key] = self._failures.get(key, 0) + 1
        if reread is not None:
            reread.is_reread = True
            self._rereads[key] = reread
        at_once = reread is not None and failures <= 3
        self.delay(key, now, 0 if at_once else delay or backoff(failures, *request.backoff))

    def delay(self, key: Hashable, now: float, seconds: float) -> None:
        if seconds:
            self._delayed.add(key)
            heapq.heappush(self._delay_ends, (now + seconds, next(self._sequence), key))
        else:
            self._make_ready(key)

    def next_wakeup(self) -> float | None:
        times = self._head_waits_until, self._delay_ends[0][0] if self._delay_ends else None
        return min((time for time in times if time is not None), default=None)

    def _make_ready(self, key: Hashable) -> None:
        entry = self._unsent.get(key)
        if entry is not None and key not in self._in_flight and key not in self._delayed:
            self._ready[entry.priority].append(entry)

    def _next_queue(self, now: float) -> deque[_Entry] | None:
        waiting = [queue for queue in self._ready if queue]
        if len(waiting) > 1 and self._sent_since_lower_priority >= _SHARE[waiting[0][0].priority]:
            oldest = min(waiting[1:], key=lambda queue: queue[0].added_at)
            if now - oldest[0].added_at >= _STARVED_AFTER:
                self._sent_since_lower_priority = 0
                return oldest
        return waiting[0] if waiting else None


def backoff(failures: int, shortest: float, longest: float) -> float:
    return min(shortest * 2.0 ** min(failures - 1, 16), longest)

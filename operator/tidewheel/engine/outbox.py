"""The write queue: one request at a time for each lane, starts first, and each built only when it is sent."""

import heapq
import itertools
from collections import deque
from collections.abc import Callable, Hashable
from dataclasses import dataclass

from tidewheel.ports.requests import Priority, Request

Build = Callable[[], Request | None]

# Once a lower priority has waited this long, it gets one request in so many.
_PATIENCE = 5.0
# What follows a start waits a moment, while the control plane makes the pod; after a burst of them, longer.
_RIGHT_OF_WAY, _FOR_EACH_START, _LONGEST_RIGHT_OF_WAY = 0.03, 0.004, 2.0
_SHARE = {Priority.START: 50, Priority.STATUS: 4}


@dataclass(slots=True, eq=False)
class _Intent:
    lane: Hashable
    priority: Priority
    build: Build
    gap: float
    since: float


class Outbox:
    """A lane is usually one object. Its latest intent replaces an unsent one, which merges writes for free."""

    def __init__(self) -> None:
        self._wanted: dict[Hashable, _Intent] = {}
        self._ready: tuple[deque[_Intent], ...] = tuple(deque() for _ in Priority)
        self._sent: dict[Hashable, _Intent] = {}
        self._resting: set[Hashable] = set()
        self._rest_ends: list[tuple[float, int, Hashable]] = []
        self._failures: dict[Hashable, int] = {}
        self._rereads: dict[Hashable, Request] = {}
        self._sequence = itertools.count()
        self._passed_over = 0
        self._quiet_until = 0.0
        self._right_of_way = 0.0
        self._held_until: float | None = None

    def __len__(self) -> int:
        return len(self._wanted) + len(self._sent)

    @property
    def starts(self) -> int:
        return len(self._ready[Priority.START])

    def gives_way_until(self, waiting_since: float) -> float:
        """Until when something other than a start gives way to those just sent."""
        return min(self._quiet_until, waiting_since + 2 * self._right_of_way)

    def want(self, lane: Hashable, priority: Priority, build: Build, now: float, gap: float = 0) -> None:
        """`build` says what the lane needs at the moment of sending. `gap` spaces its requests."""
        intent = self._wanted.get(lane)
        if intent is not None and intent.priority <= priority:
            intent.build = build
            return
        self._wanted[lane] = _Intent(lane, priority, build, gap, now)
        self._offer(lane)

    def take(self, now: float) -> Request | None:
        while self._rest_ends and self._rest_ends[0][0] <= now:
            lane = heapq.heappop(self._rest_ends)[2]
            self._resting.discard(lane)
            self._offer(lane)
        self._held_until = None
        while queue := self._next_queue(now):
            if queue[0].priority is not Priority.START and now < self.gives_way_until(queue[0].since):
                self._held_until = self.gives_way_until(queue[0].since)
                return None
            intent = queue.popleft()
            lane = intent.lane
            if self._wanted.get(lane) is not intent or lane in self._sent or lane in self._resting:
                continue
            # After a conflict the object is read first, and the intent stays for afterwards.
            request = self._rereads.pop(lane, None) or self._wanted.pop(lane).build()
            if request is None:
                self._failures.pop(lane, None)
                continue
            request.lane = lane
            self._sent[lane] = intent
            self._passed_over += 1
            if intent.priority is Priority.START:
                owed = self._quiet_until - now + _FOR_EACH_START
                self._right_of_way = min(max(owed, _RIGHT_OF_WAY), _LONGEST_RIGHT_OF_WAY)
                self._quiet_until = now + self._right_of_way
            return request
        return None

    def done(self, request: Request, now: float) -> None:
        intent = self._sent.pop(request.lane)
        if not request.is_reread:
            self._failures.pop(request.lane, None)
        self._rest(request.lane, now, 0 if request.is_reread else intent.gap)

    def retry(self, request: Request, now: float, reread: Request | None = None) -> None:
        lane = request.lane
        self._wanted.setdefault(lane, self._sent.pop(lane))
        failures = self._failures[lane] = self._failures.get(lane, 0) + 1
        if reread is not None:
            reread.is_reread = True
            self._rereads[lane] = reread
        at_once = reread is not None and failures <= 3
        shortest, longest = request.backoff
        self._rest(lane, now, 0 if at_once else min(shortest * 2 ** min(failures - 1, 16), longest))

    def next_wakeup(self) -> float | None:
        times = self._held_until, self._rest_ends[0][0] if self._rest_ends else None
        return min((time for time in times if time is not None), default=None)

    def _rest(self, lane: Hashable, now: float, seconds: float) -> None:
        if seconds:
            self._resting.add(lane)
            heapq.heappush(self._rest_ends, (now + seconds, next(self._sequence), lane))
        else:
            self._offer(lane)

    def _offer(self, lane: Hashable) -> None:
        intent = self._wanted.get(lane)
        if intent is not None and lane not in self._sent and lane not in self._resting:
            self._ready[intent.priority].append(intent)

    def _next_queue(self, now: float) -> deque[_Intent] | None:
        waiting = [queue for queue in self._ready if queue]
        if len(waiting) > 1 and self._passed_over >= _SHARE[waiting[0][0].priority]:
            oldest = min(waiting[1:], key=lambda queue: queue[0].since)
            if now - oldest[0].since >= _PATIENCE:
                self._passed_over = 0
                return oldest
        return waiting[0] if waiting else None

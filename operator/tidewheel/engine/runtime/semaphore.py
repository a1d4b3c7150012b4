"""A limit on how many may hold a slot at once, with an ordered queue of those that wait."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

from sortedcontainers import SortedDict

from tidewheel.api.status import Stuck
from tidewheel.engine.runtime.waiters import Waiter
from tidewheel.engine.runtime.work_queue import WorkQueue


@dataclass(slots=True)
class _Entry:
    waiter: Waiter
    admitted: bool = False


# Any tuple by which the waiters can be sorted; the lowest goes first.
Position = tuple[Any, ...]


class Semaphore:
    """It keeps the set of holders, not a count, so holding or releasing twice is harmless.

    Nobody is admitted on joining. Each change queues `admit_waiters` in a late stage, so that everything that became
    ready at the same moment has joined before the order is read.
    """

    __slots__ = ("_owner", "_stage", "_waiting", "_work_queue", "holders", "limit", "stuck")

    def __init__(self, work_queue: WorkQueue, stage: int, limit: int, owner: Hashable = None) -> None:
        self._work_queue = work_queue
        self._stage = stage
        self._owner = owner or self
        self._waiting: SortedDict[Position, _Entry] | None = None  # None while empty, as most are, to save memory
        self.limit = limit
        self.holders: set[Hashable] = set()
        self.stuck: dict[Hashable, Stuck] = {}  # the holders that only the waiters can tell of

    @property
    def queued(self) -> int:
        return len(self._waiting or ())

    @property
    def free(self) -> int:
        return self.limit - len(self.holders)

    def is_admitted(self, position: Position, waiter: Waiter) -> bool:
        """Joins the queue if it is not in it yet."""
        if self._waiting is None:
            self._waiting = SortedDict()
        entry = self._waiting.get(position)
        if entry is None:
            self._waiting[position] = _Entry(waiter)
            self._changed()
            return False
        entry.admitted = entry.admitted and self._waiting.index(position) < self.free
        return entry.admitted

    def leave_queue(self, position: Position) -> None:
        if self._waiting is not None and self._waiting.pop(position, None) is not None:
            self._waiting = self._waiting or None
            self._changed()

    def hold(self, holder: Hashable) -> None:
        if holder not in self.holders:
            self.holders.add(holder)
            self._changed()

    def release(self, holder: Hashable) -> None:
        if holder in self.holders:
            self.holders.remove(holder)
            self.set_stuck(holder, None)
            self._changed()

    def set_stuck(self, holder: Hashable, stuck: Stuck | None) -> None:
        if self.stuck.pop(holder, None) != stuck:
            self._wake_waiters()
        if stuck:
            self.stuck[holder] = stuck

    def set_limit(self, limit: int) -> None:
        """Wakes every waiter, since the limit is in their messages."""
        self.limit = limit
        self._changed()
        self._wake_waiters()

    def admit_waiters(self) -> None:
        if self._waiting and self.free > 0:
            for position in self._waiting.islice(stop=self.free):
                entry = self._waiting[position]
                if not entry.admitted:
                    entry.admitted = True
                    entry.waiter.wake()

    def _wake_waiters(self) -> None:
        for entry in (self._waiting or {}).values():
            entry.waiter.wake()

    def _changed(self) -> None:
        self._work_queue.add(self._stage, self._owner)

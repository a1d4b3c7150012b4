"""What needs reconciling, now or at a later time."""

import itertools
from collections import OrderedDict
from collections.abc import Callable, Hashable

from sortedcontainers import SortedList

# A stage, and the object to reconcile in it.
Item = tuple[int, Hashable]


class WorkQueue:
    """A first-in, first-out set for each stage. An earlier stage is always emptied first."""

    def __init__(self, stages: int) -> None:
        self._ready: list[OrderedDict[Hashable, None]] = [OrderedDict() for _ in range(stages)]
        self._earliest = stages
        self._timers: SortedList[tuple[float, int, Item]] = SortedList()
        self._timer_of: dict[Item, tuple[float, int, Item]] = {}
        self._sequence = itertools.count()

    def add(self, stage: int, subject: Hashable, at: float | None = None) -> None:
        """Of several times the earliest counts. `pop` clears it, so each reconcile asks again for what it needs."""
        if at is not None:
            self._set_timer((stage, subject), at)
            return
        self._ready[stage][subject] = None
        if stage < self._earliest:
            self._earliest = stage

    def discard(self, stage: int, subject: Hashable) -> None:
        self._ready[stage].pop(subject, None)
        self._clear_timer((stage, subject))

    def discard_all(self, is_unwanted: Callable[[Hashable], bool]) -> None:
        ready = ((stage, subject) for stage, subjects in enumerate(self._ready) for subject in subjects)
        for item in [item for item in itertools.chain(ready, self._timer_of) if is_unwanted(item[1])]:
            self.discard(*item)

    def fire_timers(self, now: float) -> None:
        while self._timers and self._timers[0][0] <= now:
            item = self._timers.pop(0)[2]
            del self._timer_of[item]
            self.add(*item)

    def pop(self, last_stage: int) -> Item | None:
        while self._earliest <= last_stage:
            if ready := self._ready[self._earliest]:
                item = self._earliest, ready.popitem(last=False)[0]
                self._clear_timer(item)
                return item
            self._earliest += 1
        return None

    def next_wakeup(self) -> float | None:
        return self._timers[0][0] if self._timers else None

    @property
    def is_idle(self) -> bool:
        return not any(self._ready)

    def _set_timer(self, item: Item, time: float) -> None:
        if (timer := self._timer_of.get(item)) is not None:
            if timer[0] <= time:
                return
            self._timers.remove(timer)
        timer = self._timer_of[item] = time, next(self._sequence), item
        self._timers.add(timer)

    def _clear_timer(self, item: Item) -> None:
        if (timer := self._timer_of.pop(item, None)) is not None:
            self._timers.remove(timer)

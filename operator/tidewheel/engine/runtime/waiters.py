"""An index from ranges of time to whatever waits for a change in them."""

from collections.abc import Iterator
from typing import Protocol

_Range = tuple[int, int]


class Waiter(Protocol):
    def wake(self) -> None:
        """Something that it waits for has changed."""


class Waiters:
    """Ranges of one instant, by far the commonest, are found by key; the others by a pass over the distinct ones."""

    __slots__ = ("_points", "_ranges")

    def __init__(self) -> None:
        self._points: dict[_Range, dict[Waiter, None]] = {}
        self._ranges: dict[_Range, dict[Waiter, None]] = {}

    def __bool__(self) -> bool:
        return bool(self._points or self._ranges)

    def add(self, span: _Range, waiter: Waiter) -> None:
        self._index(span).setdefault(span, {})[waiter] = None

    def remove(self, span: _Range, waiter: Waiter) -> None:
        index = self._index(span)
        waiters = index.get(span)
        if waiters is not None:
            waiters.pop(waiter, None)
            if not waiters:
                del index[span]

    def within(self, first: int, last: int) -> Iterator[Waiter]:
        if first == last:
            yield from self._points.get((first, last), ())
        for index in (self._ranges,) if first == last else (self._points, self._ranges):
            for (lo, hi), waiters in index.items():
                if lo <= last and first <= hi:
                    yield from waiters

    def any_at(self, time: int) -> bool:
        return next(self.within(time, time), None) is not None

    def wake(self, first: int, last: int) -> None:
        for waiter in self.within(first, last):
            waiter.wake()

    def _index(self, span: _Range) -> dict[_Range, dict[Waiter, None]]:
        return self._points if span[0] == span[1] else self._ranges


class Subscriptions(list[tuple[Waiters, _Range]]):
    """The indexes that one waiter has entered, so that it can leave them all."""

    __slots__ = ()

    def add(self, waiter: Waiter, waiters: Waiters, first: int, last: int) -> None:
        waiters.add((first, last), waiter)
        self.append((waiters, (first, last)))

    def cancel(self, waiter: Waiter) -> None:
        for waiters, span in self:
            waiters.remove(span, waiter)
        self.clear()

"""A set of instants, as sorted ranges that do not touch."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from typing import Self

from tidewheel.api.values import format_time, parse_time


class Intervals:
    __slots__ = ("_firsts", "_lasts")

    def __init__(self, ranges: Iterable[tuple[int, int]] = ()) -> None:
        self._firsts: list[int] = []
        self._lasts: list[int] = []
        for first, last in ranges:
            self.add(first, last)

    @classmethod
    def parse(cls, texts: Iterable[str]) -> Self:
        return cls((parse_time(first), parse_time(last)) for first, last in (text.split("/") for text in texts))

    def texts(self) -> list[str]:
        return [f"{format_time(first)}/{format_time(last)}" for first, last in self]

    def __iter__(self) -> Iterator[tuple[int, int]]:
        return zip(self._firsts, self._lasts, strict=True)

    def __reversed__(self) -> Iterator[tuple[int, int]]:
        return zip(reversed(self._firsts), reversed(self._lasts), strict=True)

    def __len__(self) -> int:
        return len(self._firsts)

    def __contains__(self, time: int) -> bool:
        return self.first_within(time, time) is not None

    def first_within(self, lo: int, hi: int) -> tuple[int, int] | None:
        """The first range that reaches into [lo, hi], cut to it."""
        index = bisect_left(self._lasts, lo)
        if index == len(self._lasts) or self._firsts[index] > hi:
            return None
        return max(self._firsts[index], lo), min(self._lasts[index], hi)

    def within(self, lo: int, hi: int) -> Iterator[tuple[int, int]]:
        while lo <= hi and (found := self.first_within(lo, hi)):
            yield found
            lo = found[1] + 1

    def shared_with(self, other: "Intervals") -> "Intervals":
        return Intervals(part for lo, hi in self for part in other.within(lo, hi))

    def without(self, other: "Intervals") -> "Intervals":
        rest = Intervals(self)
        for first, last in other:
            rest.remove(first, last)
        return rest

    def hull(self) -> "Intervals":
        """One range, from its first instant to its last."""
        return Intervals(zip(self._firsts[:1], self._lasts[-1:], strict=True))

    def add(self, first: int, last: int) -> None:
        start, stop = bisect_left(self._lasts, first - 1), bisect_right(self._firsts, last + 1)
        if start < stop:
            first, last = min(first, self._firsts[start]), max(last, self._lasts[stop - 1])
        self._firsts[start:stop], self._lasts[start:stop] = [first], [last]

    def remove(self, first: int, last: int) -> None:
        start, stop = bisect_left(self._lasts, first), bisect_right(self._firsts, last)
        if start < stop:
            rest = [(self._firsts[start], first - 1), (last + 1, self._lasts[stop - 1])]
            kept = [(lo, hi) for lo, hi in rest if lo <= hi]
            self._firsts[start:stop], self._lasts[start:stop] = [lo for lo, _ in kept], [hi for _, hi in kept]

"""The stored part of a Job's record: sorted, disjoint spans of evenly spaced plan times.

A span names its plan times itself, so no change of a schedule, a calendar or a time zone's rules can alter them.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import chain, pairwise
from operator import attrgetter
from typing import NamedTuple

from tidewheel.periods.calendar import WorkCalendar
from tidewheel.periods.intervals import Intervals
from tidewheel.periods.packing import pack, unpack
from tidewheel.periods.timetable import Timetable, timetable

CalendarLookup = Callable[[str], WorkCalendar | None]

_FIRST = attrgetter("first")
_LAST = attrgetter("last")


class Outcome(StrEnum):
    PENDING = "Pending"  # due or to come, and not ended
    SUCCEEDED = "Succeeded"
    DRY_RUN = "DryRun"  # by mode: a success for dependants, but not for a Backfill
    FAILED = "Failed"
    CANCELED = "Canceled"
    SKIPPED = "Skipped"
    MISSED = "Missed"
    UNKNOWN = "Unknown"

    @property
    def is_success(self) -> bool:
        return self is Outcome.SUCCEEDED or self is Outcome.DRY_RUN


class Detail(StrEnum):
    """How a period came to its outcome, where that was not in the usual way."""

    NONE = ""
    DRY = "Dry"  # Succeeded without a pod, by a rule, the calendar or fillOffDays
    FORCED = "Forced"
    EXPIRED = "Expired"  # Canceled, since it waited past expireAfter
    INTERRUPTED = "Interrupted"  # Canceled while it ran, since its Job was deleted
    JOB_ABSENT = "JobAbsent"  # Missed, since there was no Job
    RESTORED = "Restored"  # Unknown, since it may have run after the copy was made


class PeriodFacts(NamedTuple):
    runs: int = 0  # the number of its last run
    detail: Detail = Detail.NONE
    has_outputs: bool | None = False  # None for a period that version 0.1.0 recorded without saying how it ran
    is_filler: bool | None = None  # noted only where an edit could change it


NO_FACTS = PeriodFacts()


@dataclass(frozen=True, slots=True)
class Segment:
    """Consecutive periods with one outcome."""

    first: int
    last: int
    outcome: Outcome
    timetable: Timetable
    virtual: bool = False  # not stored, but implied by today's schedule, which then gives its periods
    step: int = 0  # the seconds between the periods of a stored one, if it has several
    facts: PeriodFacts = NO_FACTS

    def periods(self) -> Iterator[int]:
        if not self.virtual:
            return iter(range(self.first, self.last + 1, self.step or 1))
        between = self.timetable.extended.between(self.first + 1, self.last - 1)
        return chain((self.first,), between, (self.last,) if self.last > self.first else ())

    def count(self) -> int:
        if self.first == self.last:
            return 1
        if self.virtual:
            return 2 + self.timetable.extended.count(self.first + 1, self.last - 1)
        return (self.last - self.first) // self.step + 1

    def first_from(self, t: int) -> int:
        """The first period at or after `t`, which is at most `last`."""
        if t <= self.first:
            return self.first
        if not self.virtual:
            return t + (self.first - t) % self.step
        found = self.timetable.extended.first_in(t, self.last - 1)
        return self.last if found is None else found

    def last_until(self, t: int) -> int:
        """The last period at or before `t`, which is at least `first`."""
        if t >= self.last:
            return self.last
        if not self.virtual:
            return t - (t - self.first) % self.step
        found = self.timetable.extended.last_in(self.first + 1, t)
        return self.first if found is None else found

    def clip(self, lo: int, hi: int) -> "Segment | None":
        if lo <= self.first and self.last <= hi:
            return self
        if lo > self.last or hi < self.first or (first := self.first_from(lo)) > hi:
            return None
        last = first if first == hi else self.last_until(hi)
        step = self.step if last > first else 0
        return Segment(first, last, self.outcome, self.timetable, self.virtual, step, self.facts)

    def as_spans(self, outcome: Outcome, facts: PeriodFacts = NO_FACTS) -> "list[Segment]":
        """Its periods with another outcome, in the form in which they are stored."""
        if not self.virtual or self.first == self.last:
            return [Segment(self.first, self.last, outcome, self.timetable, False, self.step, facts)]
        between = self.timetable.extended.progressions(self.first + 1, self.last - 1)
        spans: list[Segment] = []
        for first, last, step in chain([(self.first, self.first, 0)], between, [(self.last, self.last, 0)]):
            span = Segment(first, last, outcome, self.timetable, False, step, facts)
            if spans and (joined := _joined(spans[-1], span)):
                spans[-1] = joined
            else:
                spans.append(span)
        return spans


def _joined(left: Segment, right: Segment) -> Segment | None:
    step = right.first - left.last
    if left.step not in (0, step) or right.step not in (0, step) or left.outcome is not right.outcome:
        return None
    if left.facts != right.facts or left.timetable.recurrence != right.timetable.recurrence:
        return None
    return Segment(left.first, right.last, right.outcome, right.timetable, False, step, right.facts)


def are_neighbours(left: Segment, right: Segment) -> bool:
    """Whether two spans are of one schedule, which has no period between them. One span over both would hide it."""
    if left.timetable.recurrence != right.timetable.recurrence:
        return False
    return right.timetable.extended.first_in(left.last + 1, right.first - 1) is None


def bind(recurrence: str, lookup: CalendarLookup) -> Timetable:
    """The timetable of a stored recurrence, under the calendar that it names."""
    bare = timetable(recurrence, None)
    return timetable(recurrence, lookup(bare.calendar_name)) if bare.calendar_name else bare


class History:
    __slots__ = ("_pending", "_timetables", "changed", "spans")

    def __init__(self, spans: Iterable[Segment] = ()) -> None:
        self.spans: list[Segment] = []
        self.changed: Intervals | None = None  # the times that have been written since someone cleared this
        self._pending: dict[int, Segment] = {}
        self._timetables: set[Timetable] = set()
        self._splice(0, 0, list(spans))
        if any(earlier.last >= later.first for earlier, later in pairwise(self.spans)):
            raise ValueError("spans overlap or run backwards")

    def index_from(self, t: int) -> int:
        """The index of the first span that ends at or after `t`."""
        return bisect_left(self.spans, t, key=_LAST)

    def overlapping(self, lo: int, hi: int) -> list[Segment]:
        return self.spans[self.index_from(lo) : bisect_right(self.spans, hi, key=_FIRST)]

    def with_outcome(self, outcome: Outcome) -> list[Segment]:
        if outcome is Outcome.PENDING:
            return sorted(self._pending.values(), key=_FIRST)
        return [span for span in self.spans if span.outcome is outcome]

    def write(self, lo: int, hi: int, spans: Sequence[Segment]) -> None:
        """Makes `spans` all that there is in the range."""
        start, stop = self.index_from(lo), bisect_right(self.spans, hi, key=_FIRST)
        pieces: list[Segment | None] = [*spans]
        if start < stop:
            head, tail = self.spans[start], self.spans[stop - 1]
            pieces = [head.clip(head.first, lo - 1), *spans, tail.clip(hi + 1, tail.last)]
        before, after = self.spans[max(start - 1, 0) : start], self.spans[stop : stop + 1]
        result: list[Segment] = []
        for piece in filter(None, (*before, *pieces, *after)):
            if result and (joined := _joined(result[-1], piece)) and are_neighbours(result[-1], piece):
                result[-1] = joined
            else:
                result.append(piece)
        self._splice(start - len(before), stop + len(after), result)
        self.changed = self.changed or Intervals()
        self.changed.add(lo, hi)

    def rebind(self, lookup: CalendarLookup) -> None:
        """The periods stay. Only their due times and days off go by the calendar as it is now."""
        bound = {old: bind(old.recurrence, lookup) for old in self._timetables}
        if any(old is not new for old, new in bound.items()):
            self._timetables = set()
            self._splice(0, len(self.spans), [replace(span, timetable=bound[span.timetable]) for span in self.spans])

    def _splice(self, start: int, stop: int, spans: list[Segment]) -> None:
        for span in self.spans[start:stop]:
            if span.outcome is Outcome.PENDING:
                del self._pending[span.first]
        for span in spans:
            self._timetables.add(span.timetable)
            if span.outcome is Outcome.PENDING:
                self._pending[span.first] = span
        self.spans[start:stop] = spans


def pack_spans(spans: Sequence[Segment]) -> str:
    """As columns of small numbers that mostly repeat, since that is what compresses well."""
    if not spans:
        return ""
    kinds: dict[tuple[Outcome, str, PeriodFacts], int] = {}
    rows, end, step = [], 0, 0
    for span in spans:
        kind = kinds.setdefault((span.outcome, span.timetable.recurrence, span.facts), len(kinds))
        step = span.step or step
        rows.append((span.first - end, span.count(), step, kind))
        end = span.last
    listed = [(outcome, recurrence, *facts) for outcome, recurrence, facts in kinds]
    return pack([listed, *zip(*rows, strict=True)])


def unpack_spans(text: str, lookup: CalendarLookup) -> Iterator[Segment]:
    if not text:
        return
    listed, *columns = unpack(text)
    kinds = [
        (Outcome(outcome), bind(recurrence, lookup), PeriodFacts(int(runs), Detail(detail), has_outputs, *filler))
        for outcome, recurrence, runs, detail, has_outputs, *filler in listed
    ]
    end = 0
    for gap, count, step, kind in zip(*columns, strict=True):
        first, (outcome, own, facts) = end + gap, kinds[kind]
        end = first + (count - 1) * step
        if count < 1 or (count > 1 and step < 1):
            raise ValueError("spans overlap or run backwards")
        yield Segment(first, end, outcome, own, False, step if count > 1 else 0, facts)

"""The stored part of a Job's record: sorted, disjoint spans of plan time, each with one outcome and one recurrence."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import pairwise
from operator import attrgetter

from tidewheel.api.base import Invalid, Json
from tidewheel.api.reasons import Reason
from tidewheel.api.values import parse_time
from tidewheel.periods.calendar import WorkCalendar
from tidewheel.periods.clock import local_text
from tidewheel.periods.timetable import Timetable, timetable

CalendarLookup = Callable[[str], WorkCalendar | None]

MAX_SPANS = 2000
MAX_RECURRENCES = 100

# Folding leaves room, or the result of backfilling an old period would be folded away as soon as it was stored.
_SPANS_AFTER_FOLD = MAX_SPANS - 100
_RECURRENCES_AFTER_FOLD = MAX_RECURRENCES - 10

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


@dataclass(frozen=True, slots=True)
class Segment:
    """Consecutive periods with one outcome: the two ends, whatever the timetable says now, and its periods between."""

    first: int
    last: int
    outcome: Outcome
    timetable: Timetable
    virtual: bool = False  # implied by today's schedule, not stored

    def periods(self) -> Iterator[int]:
        yield self.first
        if self.last > self.first:
            yield from self.timetable.extended.between(self.first + 1, self.last - 1)
            yield self.last

    def count(self) -> int:
        return 1 if self.first == self.last else 2 + self.timetable.extended.count(self.first + 1, self.last - 1)

    def first_from(self, t: int) -> int:
        """The first period at or after `t`, which is at most `last`."""
        if t <= self.first:
            return self.first
        found = self.timetable.extended.first_in(t, self.last - 1)
        return self.last if found is None else found

    def last_until(self, t: int) -> int:
        """The last period at or before `t`, which is at least `first`."""
        if t >= self.last:
            return self.last
        found = self.timetable.extended.last_in(self.first + 1, t)
        return self.first if found is None else found

    def clip(self, lo: int, hi: int) -> "Segment | None":
        if lo <= self.first and self.last <= hi:
            return self
        if lo > self.last or hi < self.first or (first := self.first_from(lo)) > hi:
            return None
        last = first if first == hi else self.last_until(hi)
        return Segment(first, last, self.outcome, self.timetable, self.virtual)


def _joins(left: Segment, right: Segment) -> bool:
    if left.outcome is not right.outcome or left.timetable.recurrence != right.timetable.recurrence:
        return False
    periods = right.timetable.extended
    # An end that the recurrence does not give would be lost inside the joined span.
    return (
        periods.first_in(left.last + 1, right.first - 1) is None
        and (left.first == left.last or periods.has(left.last))
        and (right.first == right.last or periods.has(right.first))
    )


def bind(recurrence: str, lookup: CalendarLookup) -> Timetable:
    """The timetable of a stored recurrence, under the calendar that it names."""
    bare = timetable(recurrence, None)
    return timetable(recurrence, lookup(bare.calendar_name)) if bare.calendar_name else bare


class History:
    def __init__(self, spans: Iterable[Segment] = ()) -> None:
        self.spans: list[Segment] = []
        self._pending: dict[int, Segment] = {}
        self._ended_by_recurrence: Counter[str] = Counter()
        self._splice(0, 0, list(spans))

    def index_from(self, t: int) -> int:
        """The index of the first span that ends at or after `t`."""
        return bisect_left(self.spans, t, key=_LAST)

    def overlapping(self, lo: int, hi: int) -> list[Segment]:
        return self.spans[self.index_from(lo) : bisect_right(self.spans, hi, key=_FIRST)]

    def with_outcome(self, outcome: Outcome) -> list[Segment]:
        if outcome is Outcome.PENDING:
            return sorted(self._pending.values(), key=_FIRST)
        return [span for span in self.spans if span.outcome is outcome]

    def write(self, lo: int, hi: int, span: Segment | None) -> None:
        """Makes `span`, or nothing, all that there is in the range."""
        start, stop = self.index_from(lo), bisect_right(self.spans, hi, key=_FIRST)
        pieces = [span]
        if start < stop:
            head, tail = self.spans[start], self.spans[stop - 1]
            pieces = [head.clip(head.first, lo - 1), span, tail.clip(hi + 1, tail.last)]
        before, after = self.spans[max(start - 1, 0) : start], self.spans[stop : stop + 1]
        joined: list[Segment] = []
        for piece in filter(None, (*before, *pieces, *after)):
            if joined and _joins(joined[-1], piece):
                joined[-1] = Segment(joined[-1].first, piece.last, piece.outcome, piece.timetable)
            else:
                joined.append(piece)
        self._splice(start - len(before), stop + len(after), joined)

    def fold(self) -> None:
        """Keeps the history within its limits by folding the oldest ended spans into Unknown, around pending ones."""
        ended = len(self.spans) - len(self._pending)
        if ended <= MAX_SPANS and len(self._ended_by_recurrence) <= MAX_RECURRENCES:
            return
        excess = ended - _SPANS_AFTER_FOLD if ended > MAX_SPANS else 0
        until = self._start_of_newest_recurrences() if len(self._ended_by_recurrence) > MAX_RECURRENCES else 0
        folded: list[Segment] = []
        for index, span in enumerate(self.spans):
            wanted = excess > 0 or index < until
            if wanted and folded and Outcome.PENDING not in (folded[-1].outcome, span.outcome):
                # The finer recurrence, so that no dependant finds its window empty and runs without input.
                finer = min(span.timetable, folded[-1].timetable, key=attrgetter("period_class"))
                folded[-1] = Segment(folded[-1].first, span.last, Outcome.UNKNOWN, finer)
                excess -= 1
            else:
                folded.append(span)
        self._splice(0, len(self.spans), folded)

    def _start_of_newest_recurrences(self) -> int:
        seen: set[str] = set()
        for index in reversed(range(len(self.spans))):
            seen.add(self.spans[index].timetable.recurrence)
            if len(seen) > _RECURRENCES_AFTER_FOLD:
                return index + 1
        return 0

    def _splice(self, start: int, stop: int, spans: list[Segment]) -> None:
        counts = self._ended_by_recurrence
        for span in self.spans[start:stop]:
            if span.outcome is Outcome.PENDING:
                del self._pending[span.first]
            elif counts[span.timetable.recurrence] == 1:
                del counts[span.timetable.recurrence]
            else:
                counts[span.timetable.recurrence] -= 1
        for span in spans:
            if span.outcome is Outcome.PENDING:
                self._pending[span.first] = span
            else:
                counts[span.timetable.recurrence] += 1
        self.spans[start:stop] = spans

    def rebound(self, lookup: CalendarLookup) -> "History":
        return History(replace(span, timetable=bind(span.timetable.recurrence, lookup)) for span in self.spans)

    def dump(self) -> Json:
        indexes: dict[str, int] = {}
        history: list[Json] = []
        pending: list[Json] = []
        for span in self.spans:
            zone = span.timetable.zone
            entry = {
                "from": local_text(span.first, zone),
                "to": local_text(span.last, zone),
                "recurrence": indexes.setdefault(span.timetable.recurrence, len(indexes)),
            }
            if span.outcome is Outcome.PENDING:
                pending.append(entry)
            else:
                history.append(entry | {"outcome": span.outcome.value})
        status = {"history": history, "pending": pending, "recurrences": list(indexes)}
        return {key: entries for key, entries in status.items() if entries}

    @classmethod
    def load(cls, status: Json, lookup: CalendarLookup) -> "History":
        try:
            timetables = [bind(recurrence, lookup) for recurrence in status.get("recurrences") or ()]
            spans = [
                Segment(
                    parse_time(entry["from"]),
                    parse_time(entry["to"]),
                    Outcome(entry["outcome"]) if key == "history" else Outcome.PENDING,
                    timetables[entry["recurrence"]],
                )
                for key in ("history", "pending")
                for entry in status.get(key) or ()
            ]
            spans.sort(key=_FIRST)
            if any(span.first > span.last for span in spans) or any(a.last >= b.first for a, b in pairwise(spans)):
                raise ValueError("spans overlap or run backwards")
        except (Invalid, LookupError, TypeError, ValueError) as error:
            raise Invalid(
                Reason.INVALID_HISTORY,
                f"status.history: it cannot be read ({error}); restore the status or recreate the Job",
            ) from error
        return cls(spans)

"""A Job's periods and what became of each: the stored spans, and around them what today's schedule implies.

    ... virtual, Missed ... | created ... only the spans ... through | ... virtual, Pending ...

A span may lie anywhere on that line, and hides the virtual periods that it covers.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from tidewheel.periods.clock import DAY, EARLIEST, LATEST, MINUTE, day_of, first_day_of, local_day, month_of
from tidewheel.periods.history import (
    NO_FACTS,
    CalendarLookup,
    History,
    Outcome,
    PeriodFacts,
    Segment,
    are_neighbours,
    bind,
)
from tidewheel.periods.intervals import Intervals
from tidewheel.periods.timetable import PeriodClass, Timetable

__all__ = ["Outcome", "Record", "Segment"]


class _Stretch(NamedTuple):
    """A part of the line that is all one thing: a span, a gap with one implied outcome, or a gap with none."""

    lo: int
    hi: int
    span: Segment | None = None
    implied: Outcome | None = None


class Record:
    """Ranges include both ends. With `extended`, the virtual past ignores the schedule's `start`.

    The record may be changed while one of its iterators is in use.
    """

    __slots__ = ("_history", "applied", "created", "past", "through", "timetable")

    def __init__(
        self,
        timetable: Timetable | None,
        created: int,
        through: int,
        spans: Iterable[Segment] = (),
        applied: int | None = None,
    ) -> None:
        self.timetable = timetable
        self.created = created
        self.through = through
        self.applied = created if applied is None else applied  # no earlier period of today's is owed
        self.past = Outcome.MISSED  # the outcome of the virtual past
        self._history = History(spans)

    @property
    def spans(self) -> Sequence[Segment]:
        return self._history.spans

    def stored(self, lo: int, hi: int) -> list[Segment]:
        """The stored spans, each clipped to its periods in the range."""
        parts = (span.clip(lo, hi) for span in self._history.overlapping(lo, hi))
        return [part for part in parts if part]

    def segments(self, lo: int, hi: int, extended: bool = False) -> Iterator[Segment]:
        """Oldest first, each clipped to its periods in the range."""
        lo, hi = max(lo, EARLIEST), min(hi, LATEST)
        while lo <= hi:
            stretch = self._stretch_at(lo)
            until = min(hi, stretch.hi)
            if stretch.span:
                if clipped := stretch.span.clip(lo, until):
                    yield clipped
            elif stretch.implied and (implied := self._implied(lo, until, stretch.implied, extended)):
                yield implied
            lo = until + 1

    def periods(self, lo: int, hi: int, extended: bool = False) -> Iterator[int]:
        for segment in self.segments(lo, hi, extended):
            yield from segment.periods()

    def count(self, lo: int, hi: int, extended: bool = False) -> int:
        return sum(segment.count() for segment in self.segments(lo, hi, extended))

    def at(self, t: int, extended: bool = False) -> Segment | None:
        return next(self.segments(t, t, extended), None)

    def after(self, t: int, extended: bool = False) -> int | None:
        t = max(t + 1, EARLIEST)
        while t <= LATEST:
            stretch = self._stretch_at(t)
            if stretch.span:
                return stretch.span.first_from(t)
            if stretch.implied and (found := self._seek(t, stretch.hi, 1, extended)) is not None:
                return found
            t = stretch.hi + 1
        return None

    def before(self, t: int, extended: bool = False) -> int | None:
        t = min(t - 1, LATEST)
        while t >= EARLIEST:
            stretch = self._stretch_at(t)
            if stretch.span:
                return stretch.span.last_until(t)
            if stretch.implied and (found := self._seek(stretch.lo, t, -1, extended)) is not None:
                return found
            t = stretch.lo - 1
        return None

    def spans_with(self, outcome: Outcome) -> Iterator[Segment]:
        """The stored spans with that outcome, oldest first."""
        return iter(self._history.with_outcome(outcome))

    def recorded_before(self, t: int) -> bool:
        return bool(self._history.spans) and self._history.spans[0].first < t

    def is_filler(self, t: int, own: Timetable) -> bool:
        """Whether the period exists only because of fillOffDays. That is fixed once it is on record."""
        if not own.fills_a_month:
            return own.is_filler(t)
        if spans := self.stored(t, t):
            return _is_stored_filler(spans[0], t)
        return own.is_filler(t) or self._month_has_had(t, own, past=t <= self.created)

    def moved_into_the_past(self) -> list[int]:
        """Monthly periods that an edit has moved to before `through`, and that their month now lacks."""
        today, found = self.timetable, []
        if today is None or not today.days_a_month or today.provisional:
            return []
        month_began = _month_bounds(month_of(day_of(self.through, today.zone)), today)[0]
        for t in today.without_fillers.between(max(month_began, self.applied + 1), self.through):
            if self._month_has_had(t, today, past=False):
                continue
            day = local_day(day_of(t, today.zone), today.zone)
            on_its_date = self.stored(day.start, day.end - 1)
            if on_its_date and all(_is_stored_filler(span, span.first) for span in on_its_date):
                # A filler has loaded nothing, but it keeps its plan time.
                found.append(t if not self.stored(t, t) else t + MINUTE if t + MINUTE < day.end else t - MINUTE)
            elif not self.stored(t, t) and not self._is_taken(day_of(t, today.zone), today, past=False):
                found.append(t)
        return found

    def month_goes_on_under(self, edited: Timetable | None) -> bool:
        """Whether the month of `through` has a period to come, which the edited schedule then owes it."""
        today = self.timetable
        if today is None or edited is None or not 0 < today.days_a_month == edited.days_a_month:
            return False
        month_ends = _month_bounds(month_of(day_of(self.through, today.zone)), today)[1]
        return any(not self.is_filler(t, today) for t in self.periods(self.through + 1, month_ends))

    def put(self, t: int, outcome: Outcome, timetable: Timetable, facts: PeriodFacts = NO_FACTS) -> bool:
        """Sets one period, and tells whether that changed anything."""
        if timetable.fills_a_month:
            facts = facts._replace(is_filler=self.is_filler(t, timetable))
        for stored in self.stored(t, t):
            if (stored.outcome, stored.facts, stored.timetable.recurrence) == (outcome, facts, timetable.recurrence):
                return False
        return self.overwrite([Segment(t, t, outcome, timetable, facts=facts)])

    def fill(self, lo: int, hi: int, outcome: Outcome, facts: PeriodFacts = NO_FACTS) -> bool:
        """Stores today's periods in the range, but for those that a span covers or whose date is taken."""
        found = []
        lo, hi = max(lo, EARLIEST), min(hi, LATEST)
        while lo <= hi:
            stretch = self._stretch_at(lo)
            until = min(hi, stretch.hi)
            if not stretch.span and (free := self._implied(lo, until, outcome, extended=False)):
                found.append(free)
            lo = until + 1
        for free in found:
            self.set_all(free, outcome, facts)
        return bool(found)

    def replace(self, lo: int, hi: int, old: Outcome, new: Outcome, facts: PeriodFacts = NO_FACTS) -> bool:
        """Gives the stored periods in the range that have one outcome another."""
        parts = [part for part in self.stored(lo, hi) if part.outcome is old and old is not new]
        for part in parts:
            self.set_all(part, new, facts)
        return bool(parts)

    def set_all(self, periods: Segment, outcome: Outcome, facts: PeriodFacts) -> None:
        if periods.timetable.fills_a_month:
            for t in list(periods.periods()):  # in turn, since each may depend on those before it
                self.put(t, outcome, periods.timetable, facts)
        else:
            self.overwrite(periods.as_spans(outcome, facts))

    def overwrite(self, spans: Sequence[Segment]) -> bool:
        """Makes these spans all that there is from the first to the last of them."""
        if spans:
            self._history.write(spans[0].first, spans[-1].last, spans)
        return bool(spans)

    def add_missing(self, spans: Iterable[Segment]) -> None:
        """Stores these periods, but for those that a span covers."""
        for span in spans:
            lo = span.first
            while lo <= span.last:
                stretch = self._stretch_at(lo)
                if not stretch.span and (part := span.clip(lo, stretch.hi)):
                    self.overwrite([part])
                lo = stretch.hi + 1

    def remove(self, t: int) -> bool:
        """Forgets a stored period. Outside `created`..`through`, today's schedule may then imply it again."""
        if not self.stored(t, t):
            return False
        self._history.write(t, t, ())
        return True

    def rebind(self, lookup: CalendarLookup) -> None:
        """Recompiles every timetable, today's too, after a calendar has changed."""
        if self.timetable:
            self.timetable = bind(self.timetable.recurrence, lookup)
        self._history.rebind(lookup)

    def take_changes(self) -> Intervals:
        """The times whose spans have changed since the last call."""
        changed, self._history.changed = self._history.changed, None
        return changed or Intervals()

    def _stretch_at(self, t: int) -> _Stretch:
        spans, index = self._history.spans, self._history.index_from(t)
        if index < len(spans) and (span := spans[index]).first <= t:
            return _Stretch(span.first, span.last, span)
        lo = spans[index - 1].last + 1 if index else EARLIEST
        hi = spans[index].first - 1 if index < len(spans) else LATEST
        through = max(self.created, self.through)
        if t <= self.created:
            # Neighbours under one earlier schedule leave nothing out, whether or not they are joined in one span.
            is_closed = 0 < index < len(spans) and are_neighbours(spans[index - 1], spans[index])
            return _Stretch(lo, min(hi, self.created), None, None if is_closed else self.past)
        if t <= through:
            return _Stretch(max(lo, self.created + 1), min(hi, through))
        return _Stretch(max(lo, through + 1), hi, None, Outcome.PENDING)

    def _implied(self, lo: int, hi: int, outcome: Outcome, extended: bool) -> Segment | None:
        """Today's periods in a range that lies within one gap."""
        if self.timetable is None or (first := self._seek(lo, hi, 1, extended)) is None:
            return None
        last = self._seek(first + 1, hi, -1, extended)
        if last is None:  # also where `hi` is so far beyond the last period that the search from there gives up
            last = first
            while (later := self._seek(last + 1, hi, 1, extended)) is not None:
                last = later
        return Segment(first, last, outcome, self.timetable, virtual=True)

    def _seek(self, lo: int, hi: int, step: int, extended: bool) -> int | None:
        """The first (1) or last (-1) of today's periods in a range that lies within one gap."""
        if self.timetable is None or lo > hi:
            return None
        past = hi <= self.created
        today = self.timetable.extended if extended and past else self.timetable
        while (t := today.first_in(lo, hi) if step > 0 else today.last_in(lo, hi)) is not None:
            if not past and today.period_class < PeriodClass.DAY:
                break
            if not self._is_dealt_with(t, today, past):
                break
            day = local_day(day_of(t, today.zone), today.zone)
            lo, hi = (day.end, hi) if step > 0 else (lo, day.start - 1)
        return t

    def _is_dealt_with(self, t: int, today: Timetable, past: bool) -> bool:
        if self._is_taken(day_of(t, today.zone), today, past):
            return True
        return not today.fills_a_month and self._month_has_had(t, today, past)  # else it stays, as a filler

    def _is_taken(self, date: int, today: Timetable, past: bool) -> bool:
        """Whether an earlier schedule has dealt with the date, so that a period of today's would load it twice."""
        around = local_day(date, today.zone)
        for span in self._history.overlapping(around.start - 2 * DAY, around.end + 2 * DAY):
            classes = (span.timetable.period_class, today.period_class)
            if (max(classes) if past else min(classes)) < PeriodClass.DAY:
                continue
            day = local_day(date, span.timetable.zone)  # a period has the date of its own zone
            part = span.clip(day.start, day.end - 1)
            if part and (part.timetable.recurrence != today.recurrence or not today.extended.has(part.first)):
                return True
        return False

    def _month_has_had(self, t: int, today: Timetable, past: bool) -> bool:
        """Whether its month has had this period already, on the day that an earlier calendar or schedule gave it."""
        if not today.days_a_month:
            return False
        month, real = month_of(day_of(t, today.zone)), today.without_fillers
        lo, hi = _month_bounds(month, today)
        near = self.stored(lo - 2 * DAY, min(hi + 2 * DAY, max(self.created, self.through)))
        # A period has the month of its own zone.
        parts = (span.clip(*_month_bounds(month, span.timetable)) for span in near)
        spans = [part for part in parts if part and part.timetable.days_a_month == today.days_a_month]
        had = [each for span in spans for each in span.periods() if not _is_stored_filler(span, each)]
        if not had:
            return False
        if past:
            backfilled = sum(each <= self.created for each in had)
            return len(had) >= today.days_a_month or backfilled >= real.count(lo, min(hi, self.created))
        # A schedule that began within the month never had the periods before that.
        began = min(self.applied + 1, local_day(day_of(spans[0].first, today.zone), today.zone).start)
        return len(had) >= real.count(max(lo, began), t)


def _is_stored_filler(span: Segment, t: int) -> bool:
    return span.timetable.is_filler(t) if span.facts.is_filler is None else span.facts.is_filler


def _month_bounds(month: int, timetable: Timetable) -> tuple[int, int]:
    first, following = (local_day(first_day_of(each), timetable.zone).start for each in (month, month + 1))
    return first, following - 1

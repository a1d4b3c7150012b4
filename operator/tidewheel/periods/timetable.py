"""The plan times of one recurrence under one calendar: the next, the previous, a range and its count."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache

from tidewheel.api.base import Invalid
from tidewheel.periods import clock
from tidewheel.periods.calendar import WorkCalendar
from tidewheel.periods.clock import DAY, EARLIEST, HOUR, LATEST, MINUTE, LocalDay, day_of, local_date, local_day
from tidewheel.periods.days import EVERY_DAY
from tidewheel.periods.recurrence import MOVING_POLICIES, PeriodClass, Recurrence, compile_recurrence, recurrence_of
from tidewheel.periods.times import OnceADay

__all__ = ["PeriodClass", "Timetable", "recurrence_of", "timetable"]

# A search ends after this many fruitless days tried, or passed. The rarest real schedule, a fifth Monday in February,
# can be 40 years apart.
_MOST_TRIES = 4000
_LONGEST_SILENCE_DAYS = 45 * 366

_USUAL_LENGTH = dict(zip(PeriodClass, (MINUTE, HOUR, DAY, 7 * DAY, 30 * DAY), strict=True))


class Timetable:
    """Immutable, and shared between Jobs. Instants are Unix seconds, and ranges include both ends."""

    def __init__(self, rule: Recurrence, calendar: WorkCalendar | None) -> None:
        self.recurrence = rule.text
        self.zone = rule.zone
        self.period_class = rule.pattern.period_class
        self.calendar_name = rule.calendar_name
        self.counts_workdays = rule.counts_workdays
        self.days_a_month = rule.days_a_month
        self.fills_a_month = rule.fills_off_days and rule.days_a_month > 0
        self.provisional = (
            rule.calendar_name is not None
            and calendar is None
            and (rule.non_workdays == "Omit" or rule.counts_workdays)
        )
        self._rule = rule
        self._calendar = calendar
        self._omitting = calendar if rule.non_workdays == "Omit" else None
        self._days = EVERY_DAY if rule.fills_off_days else rule.pattern.days
        self._times = rule.pattern.times
        self._odd_days: dict[int, Sequence[int]] = {}

    def __repr__(self) -> str:
        return f"Timetable({self.recurrence})"

    @cached_property
    def extended(self) -> "Timetable":
        """The same without `start`, extended backwards."""
        return self._with(replace(self._rule, start=EARLIEST))

    @cached_property
    def unbounded(self) -> "Timetable":
        """The recurrence alone: no `start`, no `end` and no fillers."""
        return self._with(replace(self._rule, start=EARLIEST, end=LATEST, fills_off_days=False))

    @cached_property
    def without_fillers(self) -> "Timetable":
        return self._with(replace(self._rule, fills_off_days=False))

    def _with(self, rule: Recurrence) -> "Timetable":
        return self if rule == self._rule else Timetable(rule, self._calendar)

    def after(self, t: int) -> int | None:
        return self.first_in(t + 1, LATEST)

    def before(self, t: int) -> int | None:
        return self.last_in(EARLIEST, t - 1)

    def first_in(self, lo: int, hi: int) -> int | None:
        for start, seconds, first, _ in self._walk(lo, hi, 1):
            return start + seconds[first]
        return None

    def last_in(self, lo: int, hi: int) -> int | None:
        for start, seconds, _, stop in self._walk(lo, hi, -1):
            return start + seconds[stop - 1]
        return None

    def between(self, lo: int, hi: int) -> Iterator[int]:
        for start, seconds, first, stop in self._walk(lo, hi, 1):
            yield from map(start.__add__, seconds[first:stop])

    def progressions(self, lo: int, hi: int) -> Iterator[tuple[int, int, int]]:
        """The same periods, evenly spaced ones together, as the first, the last and the step. One alone has step 0."""
        for start, seconds, first, stop in self._walk(lo, hi, 1):
            times = seconds[first:stop]
            for earliest, latest, step in _progressions(tuple(times) if isinstance(times, list) else times):
                yield start + earliest, start + latest, step

    def count(self, lo: int, hi: int) -> int:
        return sum(stop - first for _, _, first, stop in self._walk(lo, hi, 1))

    def has(self, t: int) -> bool:
        return self.first_in(t, t) is not None

    def previous(self, t: int) -> int:
        """The previous plan time of any instant, whatever `start` and `end` say. Fillers do not count."""
        found = self.unbounded.before(t)
        return t - _USUAL_LENGTH[self.period_class] if found is None else found

    def due(self, t: int) -> int:
        """When the period may start: its plan time, unless PreviousWorkday or NextWorkday moves it off a day off."""
        step = MOVING_POLICIES.get(self._rule.non_workdays or "")
        if step is None or self._calendar is None or not self._is_off(t) or self.is_filler(t):
            return t
        try:
            workday = self._calendar.shift_workdays(local_date(t, self.zone), step)
        except Invalid:  # there is no working day to move to
            return t
        # The written time, because a period pushed out of a daylight-saving gap shows another.
        if isinstance(self._times, OnceADay) and self.unbounded.has(t):
            return clock.local_instant(workday.toordinal(), self._times.seconds[0], self.zone)
        return clock.local_instant(workday.toordinal(), clock.second_of_day(t, self.zone), self.zone)

    @property
    def moves_periods(self) -> bool:
        return self._rule.non_workdays in MOVING_POLICIES

    def day_off(self, t: int) -> bool:
        """Whether the calendar makes the period a dry run."""
        return self._rule.non_workdays == "DryRun" and self._is_off(t)

    def omits(self, t: int) -> bool:
        """Whether the calendar leaves out the periods of `t`'s date."""
        return self._omitting is not None and self._is_off(t)

    def is_filler(self, t: int) -> bool:
        """Whether the period exists only because of fillOffDays."""
        return self._rule.fills_off_days and self.extended.has(t) and not self.unbounded.has(t)

    def _is_off(self, t: int) -> bool:
        return self._calendar is not None and not self._calendar.is_workday(local_date(t, self.zone))

    def _walk(self, lo: int, hi: int, step: int) -> Iterator[tuple[int, Sequence[int], int, int]]:
        """For each day with periods in the range: its start, its times from there, and the slice of them in range."""
        lo, hi = max(lo, self._rule.start), min(hi, self._rule.end)
        if lo > hi:
            return
        # From lo - 1, because a time skipped late in one day lands on the first instant of the next.
        first_day, last_day = day_of(lo - 1, self.zone), day_of(hi, self.zone)
        day = fruitful = first_day if step > 0 else last_day
        tries = 0
        while first_day <= (day := self._days.seek(day, step)) <= last_day:
            start, seconds = self._on(day)
            if seconds:
                fruitful, tries = day, 0
                first, stop = bisect_left(seconds, lo - start), bisect_right(seconds, hi - start)
                if first < stop:
                    yield start, seconds, first, stop
            elif (tries := tries + 1) > _MOST_TRIES or abs(day - fruitful) > _LONGEST_SILENCE_DAYS:
                listed = self._calendar.next_listed(day, step) if self._calendar else None
                if listed is None or not first_day <= listed <= last_day:
                    return
                day, fruitful, tries = listed - step, listed, 0
            day += step

    def _on(self, day: int) -> tuple[int, Sequence[int]]:
        if not self._days.has(day):
            return 0, ()
        bounds = local_day(day, self.zone)
        if not bounds.plain:
            return bounds.start, self._on_odd_day(day, bounds)
        if self._omitting is not None and not self._omitting.works_on(day):
            return 0, ()
        return bounds.start, self._times.on(day, bounds, self.zone)

    def _on_odd_day(self, day: int, bounds: LocalDay) -> Sequence[int]:
        """The times of a day on which the clock changes. They take long to work out, so a few are kept."""
        if (known := self._odd_days.get(day)) is not None:
            return known
        seconds = [second for second in self._times.on(day, bounds, self.zone) if not self.omits(bounds.start + second)]
        if seconds and bounds.start + seconds[-1] == bounds.end and 0 in self._on(day + 1)[1][:1]:
            seconds.pop()  # the next day has that instant too, and equal plan times are one period
        if len(self._odd_days) >= 8:
            self._odd_days.clear()
        self._odd_days[day] = seconds
        return seconds


@lru_cache(maxsize=256)
def _progressions(times: Sequence[int]) -> list[tuple[int, int, int]]:
    found: list[tuple[int, int, int]] = []
    for time in times:
        if found and found[-1][2] in (0, time - found[-1][1]):
            found[-1] = found[-1][0], time, time - found[-1][1]
        else:
            found.append((time, time, 0))
    return found


@lru_cache(maxsize=1 << 15)
def timetable(recurrence: str, calendar: WorkCalendar | None) -> Timetable:
    """Compiles the text of `recurrence_of`. `calendar` is the one that it names, or None while that is missing."""
    rule = compile_recurrence(recurrence, calendar)
    if rule.calendar_name is None and calendar is not None:
        return timetable(recurrence, None)
    return Timetable(rule, calendar)

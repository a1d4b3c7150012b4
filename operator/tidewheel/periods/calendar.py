"""A SchedulingCalendar, compiled: which dates are working days, and which bear a tag."""

from bisect import bisect_right
from collections.abc import Iterable
from datetime import date

from tidewheel.api.base import Invalid
from tidewheel.api.calendar import MAX_CALENDAR_ENTRIES, CalendarSpec, weekday_number
from tidewheel.api.reasons import Reason
from tidewheel.periods.clock import weekday_of
from tidewheel.periods.public_holidays import announcements, public_source, public_year

_REASON = Reason.INVALID_CALENDAR
_LONGEST_BREAK_DAYS = 3660
_SATURDAY = 5
_LAST_DAY = date.max.toordinal()


class _Days:
    """A set of days, kept as the sorted edges of its ranges so that a long range costs no more than one date."""

    def __init__(self, field: str, entries: list[str]) -> None:
        self.edges: list[int] = []
        for first, last in sorted(_read_range(f"{field}[{index}]", entry) for index, entry in enumerate(entries)):
            if self.edges and first <= self.edges[-1]:
                self.edges[-1] = max(self.edges[-1], last + 1)
            else:
                self.edges += (first, last + 1)

    def __contains__(self, day: int) -> bool:
        return bisect_right(self.edges, day) % 2 == 1

    def covers(self, year: int) -> bool:
        """Whether it lists days of the year. The list for the year before often reaches into its first week."""
        first = date(year, 1, 8 if self._has_any(date(year - 1, 1, 8), date(year - 1, 12, 31)) else 1)
        return self._has_any(first, date(year, 12, 31))

    def _has_any(self, first: date, last: date) -> bool:
        before, through = (bisect_right(self.edges, day.toordinal()) for day in (first, last))
        return before % 2 == 1 or through > before


def _read_range(field: str, entry: str) -> tuple[int, int]:
    first_text, _, last_text = entry.partition("..")
    try:
        first, last = date.fromisoformat(first_text), date.fromisoformat(last_text or first_text)
    except ValueError as error:
        raise Invalid(_REASON, f"{field}: {entry!r} is not a date ({error}); write an existing YYYY-MM-DD") from None
    if last < first:
        raise Invalid(_REASON, f"{field}: {entry!r} ends before it begins; write {last}..{first}")
    return first.toordinal(), last.toordinal()


class WorkCalendar:
    """Calendars with the same content are equal, which lets their timetables be shared."""

    def __init__(self, spec: CalendarSpec) -> None:
        entries = len(spec.holidays) + len(spec.workdays) + sum(map(len, spec.tags.values()))
        if entries > MAX_CALENDAR_ENTRIES:
            raise Invalid(
                _REASON,
                f"holidays, workdays and tags: {entries} entries are more than {MAX_CALENDAR_ENTRIES}; "
                "join dates into ranges or drop past years",
            )
        self._workweek = None if spec.workweek is None else frozenset(map(weekday_number, spec.workweek))
        self._holidays = _Days("holidays", spec.holidays)
        self._workdays = _Days("workdays", spec.workdays)
        self._tagged = {tag: _Days(f"tags.{tag}", dates) for tag, dates in spec.tags.items()}
        self._edges = sorted({*self._holidays.edges, *self._workdays.edges})
        self._public = public_source(spec.public_holidays) if spec.public_holidays else None
        self._content = repr(spec)
        self.tags = frozenset(spec.tags)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, WorkCalendar) and self._content == other._content

    def __hash__(self) -> int:
        return hash(self._content)

    def is_workday(self, day: date) -> bool:
        return self.works_on(day.toordinal())

    def works_on(self, day: int) -> bool:
        """`is_workday` for an ordinal."""
        if day in self._workdays:
            return True
        if day in self._holidays:
            return False
        public = public_year(self._public, date.fromordinal(day).year) if self._public else None
        if public and day in public.exceptions:
            return public.exceptions[day]
        if self._workweek is not None:
            return weekday_of(day) in self._workweek
        return not public.is_weekend(day) if public else weekday_of(day) < _SATURDAY

    def missing_days(self, years: Iterable[int]) -> str | None:
        """A warning about the first of the years whose announced days it lacks."""
        return next(filter(None, map(self._missing_in, years)), None)

    def _missing_in(self, year: int) -> str | None:
        if self._public is None:
            if not self._holidays.edges or self._holidays.covers(year):
                return None
            return f"it lists no day off in {year}; add that year's to holidays"
        last_year, has_make_up_workdays = announcements(self._public)
        if year <= last_year or (self._workdays if has_make_up_workdays else self._holidays).covers(year):
            return None
        return (
            f"it lacks the days announced for {year}, since those of {self._public.code} are known only through "
            f"{last_year}; list them in holidays{' and workdays' * has_make_up_workdays}, "
            "or upgrade the holidays package"
        )

    def has_tag(self, day: date, tag: str) -> bool:
        return tag in self._tagged and day.toordinal() in self._tagged[tag]

    def shift_workdays(self, day: date, count: int) -> date:
        """The `count`th working day after `day`, or before it if negative; `day` itself for 0."""
        step = 1 if count > 0 else -1
        reached = cursor = day.toordinal()
        while count:
            cursor += step
            if abs(cursor - reached) > _LONGEST_BREAK_DAYS or not 1 <= cursor <= _LAST_DAY:
                raise Invalid(
                    _REASON,
                    f"calendar: no working day in the ten years {'after' if step > 0 else 'before'} "
                    f"{date.fromordinal(reached)}; add some to its workweek or workdays",
                )
            if self.works_on(cursor):
                reached, count = cursor, count - step
        return date.fromordinal(reached)

    def next_listed(self, day: int, step: int) -> int | None:
        """The nearest day beyond `day`, in the direction of `step`, where a listed range begins or is over."""
        index = bisect_right(self._edges, day)
        if step > 0:
            return self._edges[index] if index < len(self._edges) else None
        return self._edges[index - 1] - 1 if index else None


MONDAY_TO_FRIDAY = WorkCalendar(CalendarSpec())

"""A SchedulingCalendar, compiled: which dates are working days, and which bear a tag."""

import warnings
from bisect import bisect_right
from collections.abc import Iterable
from datetime import date
from difflib import get_close_matches
from functools import lru_cache

from tidewheel.api.base import Invalid
from tidewheel.api.calendar import MAX_CALENDAR_ENTRIES, CalendarSpec, PublicHolidays, weekday_number
from tidewheel.api.reasons import Reason
from tidewheel.periods.clock import weekday_of

_REASON = Reason.INVALID_CALENDAR
_LONGEST_BREAK_DAYS = 3660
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
        self._workweek = frozenset(map(weekday_number, spec.workweek))
        self._holidays = _Days("holidays", spec.holidays)
        self._workdays = _Days("workdays", spec.workdays)
        self._tagged = {tag: _Days(f"tags.{tag}", dates) for tag, dates in spec.tags.items()}
        self._edges = sorted({*self._holidays.edges, *self._workdays.edges})
        self._public = _public_source(spec.public_holidays) if spec.public_holidays else None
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
        usually = weekday_of(day) in self._workweek
        if self._public is None:
            return usually
        return _public_exceptions(*self._public, date.fromordinal(day).year).get(day, usually)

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


def _public_source(public: PublicHolidays) -> tuple[bool, str, str | None]:
    import holidays

    if public.market:
        return True, _known("market", public.market, holidays.list_supported_financial()), None
    country = _known("country", public.country or "", _country_codes())
    if public.subdivision is None:
        return False, country, None
    rules = holidays.country_holidays(country)
    return False, country, _known("subdivision", public.subdivision, [*rules.subdivisions, *rules.subdivisions_aliases])


def _country_codes() -> list[str]:
    # list_supported_countries() would import the module of every country.
    from holidays.registry import EntityLoader

    return list(EntityLoader.get_country_codes())


def _known(field: str, code: str, choices: Iterable[str]) -> str:
    spellings = {choice.upper(): choice for choice in choices}
    if code.upper() in spellings:
        return spellings[code.upper()]
    near = get_close_matches(code.upper(), spellings, n=5, cutoff=0.5) or list(spellings)[:5]
    fix = f"use a code such as {', '.join(spellings[choice] for choice in near)}" if near else "leave it out"
    raise Invalid(_REASON, f"publicHolidays.{field}: no holidays are known for {code!r}; {fix}")


@lru_cache(maxsize=4096)
def _public_exceptions(is_market: bool, code: str, subdivision: str | None, year: int) -> dict[int, bool]:
    """The year's make-up workdays (True) and holidays (False)."""
    import holidays

    with warnings.catch_warnings(action="ignore"):  # some countries warn about years without lunar dates
        listed = (holidays.financial_holidays if is_market else holidays.country_holidays)(code, subdivision, year)
    return {day.toordinal(): True for day in listed.weekend_workdays} | {day.toordinal(): False for day in listed}


MONDAY_TO_FRIDAY = WorkCalendar(CalendarSpec())

"""Cron expressions, with the meaning that a CronJob gives them, plus L, 15W and 2#1.

croniter expands the fields. Its iterator gives no plan times, because it fires a fixed time twice in a repeated hour
and can only count by stepping. A property test compares the two.
"""

import re
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from typing import NamedTuple

from tidewheel.api.base import Invalid
from tidewheel.api.reasons import Reason
from tidewheel.periods.clock import first_day_of, weekday_of
from tidewheel.periods.days import numbered

_MACROS = {
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@hourly": "0 * * * *",
}
_STARS = frozenset({"*", "?", "*/1", "?/1"})
_TERM = re.compile(r"(?:\*|(\d+)(?:-(\d+))?)(/\d+)?", re.ASCII)
_NEAREST_WEEKDAY = re.compile(r"(\d{1,2})w", re.ASCII)
_NTH_WEEKDAY = re.compile(r"([0-7])#([1-5])|l([0-7])|([0-7])l")
_FULL_CALENDAR_CYCLE = range(2000 * 12, 2028 * 12)


class _Field(NamedTuple):
    position: int
    title: str
    values: range
    names: str = ""


_MINUTE = _Field(0, "minute", range(60))
_HOUR = _Field(1, "hour", range(24))
_DAY = _Field(2, "day of the month", range(1, 32))
_MONTH = _Field(3, "month", range(1, 13), "jan feb mar apr may jun jul aug sep oct nov dec")
_WEEKDAY = _Field(4, "day of the week", range(7), "sun mon tue wed thu fri sat")


@dataclass(frozen=True)
class Cron:
    minutes: frozenset[int]
    hours: frozenset[int]
    star_hours: bool
    months: frozenset[int]
    days: frozenset[int]  # -1 is the last
    nearest_weekdays: frozenset[int]  # 15W; -1 is LW
    weekdays: frozenset[int]  # 0 is Monday
    nth_weekdays: frozenset[tuple[int, int]]  # the weekday and which one of the month; -1 is the last
    either_day: bool  # with both day fields restricted, cron takes a day that matches either

    @property
    def picks_by_month(self) -> bool:
        return len(self.months) < 12 or not self.days.issuperset(_DAY.values)

    @property
    def has_one_weekday(self) -> bool:
        return len(self.weekdays | {weekday for weekday, _ in self.nth_weekdays}) == 1

    @property
    def names_one_day(self) -> bool:
        """Of the month, as `28`, `L`, `15W` and `FRI#1` do."""
        if self.either_day:
            return False
        by_number = len(self.days) + len(self.nearest_weekdays)
        return by_number == 1 or (not self.weekdays and len(self.nth_weekdays) == 1)

    def pick(self, month: range) -> set[int]:
        """Those of a month's days that match."""
        if date.fromordinal(month[0]).month not in self.months:
            return set()
        by_number = {*numbered(month, self.days)}
        by_number.update(_nearest_weekday(day, month) for day in numbered(month, self.nearest_weekdays))
        by_weekday = {day for day in month if weekday_of(day) in self.weekdays}
        for weekday, nth in self.nth_weekdays:
            by_weekday.update(numbered([day for day in month if weekday_of(day) == weekday], [nth]))
        return by_number | by_weekday if self.either_day else by_number & by_weekday


def _nearest_weekday(day: int, month: range) -> int:
    return next(near for near in (day, day - 1, day + 1, day - 2, day + 2) if near in month and weekday_of(near) < 5)


def _invalid(problem: str) -> Invalid:
    return Invalid(Reason.INVALID_SCHEDULE, f"schedule.cron: {problem}")


def parse_cron(expression: str) -> Cron:
    minutes, hours, days, months, weekdays = _split(expression)
    nearest = {term: int(found[1]) for term in days if (found := _NEAREST_WEEKDAY.fullmatch(term))}
    nearest = {term: number for term, number in nearest.items() if number in _DAY.values} | {"lw": -1}
    nth = {term: found for term in weekdays if (found := _NTH_WEEKDAY.fullmatch(_numeric(term, _WEEKDAY)))}
    cron = Cron(
        minutes=_expand(minutes, _MINUTE),
        hours=_expand(hours, _HOUR),
        star_hours=bool(hours & _STARS),
        months=_expand(months, _MONTH),
        days=_expand(days - {"l", *nearest}, _DAY) | ({-1} if "l" in days else set()),
        nearest_weekdays=frozenset(nearest[term] for term in days & nearest.keys()),
        weekdays=frozenset((number - 1) % 7 for number in _expand(weekdays - nth.keys(), _WEEKDAY)),
        nth_weekdays=frozenset(((int(it[1] or it[3] or it[4]) - 1) % 7, int(it[2] or -1)) for it in nth.values()),
        either_day=not (days & _STARS or weekdays & _STARS),
    )
    if not any(cron.pick(range(first_day_of(month), first_day_of(month + 1))) for month in _FULL_CALENDAR_CYCLE):
        raise _invalid(f"{expression!r} never fires, as its months lack that day; use L for a month's last day")
    return cron


def _split(expression: str) -> list[set[str]]:
    text = expression.strip().lower()
    if text.startswith(("tz=", "cron_tz=")):
        raise _invalid("TZ= is not supported; put the zone in the Job's timeZone")
    if text.startswith("@every"):
        raise _invalid("@every is not supported; use schedule.minutely or schedule.hourly, with every")
    if text.startswith("@") and text not in _MACROS:
        raise _invalid(f"{expression!r} is unknown; use five fields or one of {', '.join(_MACROS)}")
    fields = _MACROS.get(text, text).split()
    if len(fields) != 5:
        raise _invalid(
            f"{expression!r} has {len(fields)} fields; write five: minute, hour, day of month, month, day of week"
        )
    return [set(field.split(",")) for field in fields]


def _numeric(term: str, field: _Field) -> str:
    for number, name in enumerate(field.names.split(), field.values.start):
        term = re.sub(rf"(?<!\d){name}(?!\d)", str(number), term)
    return term.replace("?", "*")


def _expand(terms: set[str], field: _Field) -> frozenset[int]:
    return frozenset(value for term in sorted(terms) for value in _expand_term(term, field))


@lru_cache(maxsize=4096)
def _expand_term(term: str, field: _Field) -> tuple[int, ...]:
    from croniter import CroniterError, croniter

    fields = ["*"] * 5
    try:
        fields[field.position] = _as_cronjob_reads(_numeric(term, field), field)
        values = croniter.expand(" ".join(fields))[0][field.position]
    except (CroniterError, ValueError):
        raise _invalid(
            f"{term!r} is not a valid {field.title}; "
            f"use *, a value from {field.values[0]} to {field.values[-1]}, a rising range a-b, or a step such as */2"
        ) from None
    return tuple(field.values if "*" in values else map(int, values))


def _as_cronjob_reads(term: str, field: _Field) -> str:
    """Rewrites what croniter would take differently: to it, 5-5 is every value and 5-1 wraps around."""
    if not (parts := _TERM.fullmatch(term)):
        raise ValueError(term)
    step = parts[3] or ""
    first = int(parts[1] or field.values[0])
    last = int(parts[2] or (field.values[-1] if step or not parts[1] else first))
    if field is _WEEKDAY and last == 0 < first:  # FRI-SUN
        last = 7
    if first > last or first < field.values[0] or (step and int(step[1:]) == 0):
        raise ValueError(term)
    return str(first) if first == last else f"{first}-{last}{step}"

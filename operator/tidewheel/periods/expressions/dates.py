"""Filters on dates and times. Both are text, so that they compare with what users write in quotes."""

import re
from calendar import monthrange
from datetime import date, datetime, timedelta
from typing import Any

from tidewheel.periods.calendar import MONDAY_TO_FRIDAY, WorkCalendar
from tidewheel.periods.clock import local_instant, local_text
from tidewheel.periods.expressions.scope import ExpressionError, Scope, unknown
from tidewheel.periods.expressions.values import as_text, describe

MAX_WORKDAYS = 1000
MAX_FORMAT = 256

_WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
_DIRECTIVE = re.compile(r"%(-[dmHIMSj]|:z|[aAbBCdDeFfgGhHIjmMpRsSTuUVwWyYzZ%])?")


def moment(scope: Scope, value: Any) -> datetime:
    """In the Job's zone. A date is its midnight."""
    try:
        parsed = datetime.fromisoformat(value)
    except (TypeError, ValueError):
        raise ExpressionError(f"{describe(value)} is not a date (2027-01-05) or a time (2027-01-05T02:00)") from None
    return parsed.astimezone(scope.zone) if parsed.tzinfo else parsed.replace(tzinfo=scope.zone)


def shift(
    scope: Scope, value: Any, *, months: Any = 0, days: Any = 0, workdays: Any = 0, hours: Any = 0, minutes: Any = 0
) -> str:
    """Months, days and workdays keep the wall clock; hours and minutes are elapsed time. They apply in that order."""
    for unit, amount in {
        "months": months,
        "days": days,
        "workdays": workdays,
        "hours": hours,
        "minutes": minutes,
    }.items():
        if type(amount) is not int:
            raise ExpressionError(f"{unit} must be a whole number, not {describe(amount)}; convert text with `| int`")
    if abs(workdays) > MAX_WORKDAYS:
        raise ExpressionError(f"workdays must be between -{MAX_WORKDAYS} and {MAX_WORKDAYS}")
    start = moment(scope, value)
    try:
        day = _add_months(start.date(), months) + timedelta(days=days)
        if workdays:
            day = (_calendar(scope) or MONDAY_TO_FRIDAY).shift_workdays(day, workdays)
        if len(value) <= len("YYYY-MM-DD") and not (hours or minutes):
            return day.isoformat()
        instant = int(start.timestamp())
        if day != start.date():
            instant = local_instant(day.toordinal(), start.hour * 3600 + start.minute * 60 + start.second, scope.zone)
        return local_text(instant + hours * 3600 + minutes * 60, scope.zone)
    except (OverflowError, ValueError, OSError):
        raise ExpressionError("the result is outside the years 1 to 9999") from None


def _add_months(day: date, months: int) -> date:
    year, month = divmod(day.year * 12 + day.month - 1 + months, 12)
    first = date(year, month + 1, 1)
    return first.replace(day=min(day.day, monthrange(first.year, first.month)[1]))


def strftime(scope: Scope, value: Any, format: Any) -> str:
    local, pattern = moment(scope, value), as_text(format)
    if len(pattern) > MAX_FORMAT:
        raise ExpressionError(f"the format is longer than {MAX_FORMAT} characters")

    def field(found: re.Match[str]) -> str:
        # The C library reads %s in the machine's zone, and not every one has %-d or %:z.
        match found[1]:
            case None:
                raise ExpressionError(f"unknown directive {pattern[found.start() :][:2]!r}; for a % sign write %%")
            case "s":
                return str(int(local.timestamp()))
            case ":z":
                return local.isoformat()[-6:]
            case unpadded if unpadded[0] == "-":
                return str(int(local.strftime(f"%{unpadded[1]}")))
        return local.strftime(found[0])

    return _DIRECTIVE.sub(field, pattern)


def weekday(scope: Scope, value: Any) -> str:
    return _WEEKDAYS[moment(scope, value).weekday()]


def is_workday(scope: Scope, value: Any) -> bool:
    return (_calendar(scope) or MONDAY_TO_FRIDAY).is_workday(moment(scope, value).date())


def has_tag(scope: Scope, value: Any, tag: Any) -> bool:
    if (calendar := _calendar(scope)) is None:
        raise ExpressionError("the Job has no calendar to take tags from; set spec.calendar")
    if as_text(tag) not in calendar.tags:
        raise unknown("calendar tag", as_text(tag), sorted(calendar.tags)[:20])
    return calendar.has_tag(moment(scope, value).date(), as_text(tag))


def _calendar(scope: Scope) -> WorkCalendar | None:
    if not scope.calendar_is_known:
        raise ExpressionError("its Job was deleted, so its calendar is unknown; apply the Job again, and rerun")
    return scope.calendar

"""A schedule as canonical text, and that text compiled into a rule for days and a rule for times."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from tidewheel.api.base import Invalid, Json
from tidewheel.api.calendar import WEEKDAYS, weekday_number
from tidewheel.api.reasons import Reason
from tidewheel.api.schedule import CalendarRef, Hourly, Minutely, Monthly, Schedule, clock_text, minute_of_day
from tidewheel.periods import clock
from tidewheel.periods.calendar import MONDAY_TO_FRIDAY, WorkCalendar
from tidewheel.periods.clock import EARLIEST, HOUR, LATEST, MINUTE
from tidewheel.periods.cron import parse_cron
from tidewheel.periods.days import EVERY_DAY, Cycle, DayRule, Months, numbered
from tidewheel.periods.times import ByTheClock, Elapsed, OnceADay, TimeRule

MOVING_POLICIES = {"PreviousWorkday": -1, "NextWorkday": 1}


class PeriodClass(IntEnum):
    MINUTE = 1
    HOUR = 2
    DAY = 3
    WEEK = 4
    MONTH = 5


class Pattern(NamedTuple):
    period_class: PeriodClass
    days: DayRule
    times: TimeRule


@dataclass(frozen=True)
class Recurrence:
    text: str
    zone: ZoneInfo
    pattern: Pattern
    start: int
    end: int
    fills_off_days: bool
    counts_workdays: bool
    days_a_month: int  # that an edit may move within their month, or 0 where each period goes by its date
    calendar_name: str | None
    non_workdays: str | None


def recurrence_of(schedule: Schedule, time_zone: str, calendar: CalendarRef | None) -> str:
    """Compact JSON of what decides plan times and due times. Respelling or reordering a schedule leaves it the same."""
    fields = _canonical("schedule", schedule.as_json()) | {"timeZone": time_zone}
    fields.pop("catchUp", None)
    if calendar:
        fields["calendar"] = calendar.as_json()
        if not (schedule.cron or schedule.weekly or (schedule.monthly and schedule.monthly.days)):
            fields["calendar"].setdefault("nonWorkdays", "DryRun")
    return json.dumps(fields, sort_keys=True, separators=(",", ":"))


def _canonical(key: str, value: Any) -> Any:
    if isinstance(value, dict):
        fields = ((name, _canonical(name, field)) for name, field in value.items())
        return dict(field for field in fields if field != ("from", "00:00"))
    if isinstance(value, list):
        items = [_canonical(key, item) for item in value]
        return sorted(items, key=lambda part: part.get("from", "")) if key == "ranges" else sorted(set(items))
    if key in ("at", "from", "to"):
        return clock_text(value)
    if key == "days" and isinstance(value, str):
        return WEEKDAYS[weekday_number(value)]
    return " ".join(value.split()) or value if key == "cron" else value


def _invalid(message: str) -> Invalid:
    return Invalid(Reason.INVALID_SCHEDULE, message)


def compile_recurrence(text: str, calendar: WorkCalendar | None) -> Recurrence:
    try:
        fields: Json = json.loads(text)
        zone = clock.zone(fields.pop("timeZone"))
        reference = CalendarRef.model_validate(fields.pop("calendar")) if "calendar" in fields else None
        schedule = Schedule.model_validate(fields)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise _invalid(f"schedule: {text!r} is not a recurrence that this version of Tidewheel can read") from error
    start = _bound("start", schedule.start, zone) if schedule.start else EARLIEST
    end = _bound("end", schedule.end, zone) if schedule.end else LATEST
    if end < start:
        raise _invalid(f"schedule.end: {schedule.end} is before start ({schedule.start}); move one of them")
    if _takes_time_from_start(schedule):
        start -= start % MINUTE  # so that seconds in `start` do not cut off the very period that it names
    pattern = _pattern(schedule, zone, start, calendar or MONDAY_TO_FRIDAY)
    _check_class(schedule, reference, pattern.period_class)
    return Recurrence(
        text=text,
        zone=zone,
        pattern=pattern,
        start=start,
        end=min(end, LATEST),
        fills_off_days=schedule.fill_off_days,
        counts_workdays=bool(schedule.monthly and schedule.monthly.nth_workdays),
        days_a_month=_days_a_month(schedule, pattern.period_class),
        calendar_name=reference.name if reference else None,
        non_workdays=(reference.non_workdays or "DryRun") if reference else None,
    )


def _days_a_month(schedule: Schedule, period_class: PeriodClass) -> int:
    if schedule.monthly is None:
        return int(period_class >= PeriodClass.WEEK and bool(schedule.cron) and _names_one_day(schedule.cron or ""))
    days, workdays = schedule.monthly.days or (), schedule.monthly.nth_workdays or ()
    return len(days) + len(workdays) if workdays or len(days) == 1 else 0


@lru_cache(maxsize=2048)
def _names_one_day(expression: str) -> bool:
    return parse_cron(expression).names_one_day


def _bound(field: str, text: str, zone: ZoneInfo) -> int:
    try:
        return clock.parse_bound(text, zone, end=field == "end")
    except Invalid as error:
        raise _invalid(f"schedule.{field}: {error.message}") from None


def _takes_time_from_start(schedule: Schedule) -> bool:
    by_date = schedule.daily or schedule.weekly or schedule.monthly
    return by_date.at is None if by_date else bool(schedule.minutely and schedule.minutely.restart == "Never")


def _check_class(schedule: Schedule, calendar: CalendarRef | None, period_class: PeriodClass) -> None:
    """What CEL refuses for the other recurrences, but cannot see in a cron expression."""
    subject = f"this schedule's period class is {period_class.name.lower()}"
    if schedule.fill_off_days and period_class < PeriodClass.WEEK:
        raise _invalid(f"schedule.fillOffDays: it is for weekly and monthly schedules, and {subject}; remove it")
    if calendar is None:
        return
    if calendar.non_workdays is None and period_class >= PeriodClass.WEEK:
        raise _invalid(
            f"calendar.nonWorkdays: it is required, as {subject}; choose DryRun, Omit, PreviousWorkday or NextWorkday"
        )
    if calendar.non_workdays in MOVING_POLICIES and period_class < PeriodClass.DAY:
        raise _invalid(
            f"calendar.nonWorkdays: {calendar.non_workdays} needs a daily or longer schedule, and {subject}; "
            "use DryRun or Omit"
        )


def _pattern(schedule: Schedule, zone: ZoneInfo, start: int, calendar: WorkCalendar) -> Pattern:
    if schedule.minutely:
        return Pattern(PeriodClass.MINUTE, EVERY_DAY, _minutely(schedule.minutely, start))
    if schedule.hourly:
        return Pattern(PeriodClass.HOUR, EVERY_DAY, _hourly(schedule.hourly, start, zone))
    by_date = schedule.daily or schedule.weekly or schedule.monthly
    if by_date is None:
        return _cron(schedule.cron or "")
    anchor, second = clock.wall_time(schedule.start or "1970-01-01", zone)
    times = OnceADay(_seconds([minute_of_day(by_date.at) if by_date.at else second // MINUTE]))
    if schedule.weekly:
        offsets = [(weekday_number(name) - clock.weekday_of(anchor)) % 7 for name in schedule.weekly.days]
        return Pattern(PeriodClass.WEEK, Cycle(anchor, 7 * by_date.every, offsets), times)
    if schedule.monthly:
        return Pattern(PeriodClass.MONTH, _monthly(schedule.monthly, anchor, calendar), times)
    return Pattern(PeriodClass.DAY, Cycle(anchor, by_date.every, [0]), times)


def _seconds(minutes: Iterable[int]) -> Sequence[int]:
    return _shared_seconds(tuple(sorted(set(minutes))))


@lru_cache(maxsize=2048)
def _shared_seconds(minutes: tuple[int, ...]) -> Sequence[int]:
    """Thousands of Jobs that differ only in `start` then hold one copy of their times."""
    return tuple(minute * MINUTE for minute in minutes)


def _minutely(minutely: Minutely, start: int) -> TimeRule:
    first, last = minute_of_day(minutely.from_), minute_of_day(minutely.to)
    if minutely.every is None:
        parts = sorted(minutely.ranges or (), key=lambda part: minute_of_day(part.from_))
        for earlier, later in pairwise(parts):
            if minute_of_day(later.from_) <= minute_of_day(earlier.to):
                raise _invalid(
                    f"schedule.minutely.ranges: {earlier.from_}-{earlier.to} and {later.from_}-{later.to} overlap; "
                    "a range includes its `to`, so end the first before the second begins"
                )
        runs = (range(minute_of_day(part.from_), minute_of_day(part.to) + 1, part.every) for part in parts)
        return ByTheClock(_seconds(minute for run in runs for minute in run))
    if minutely.restart == "Never":
        return Elapsed([start], minutely.every * MINUTE, first * MINUTE, last * MINUTE)
    if minutely.restart == "Hour":
        return ByTheClock(_in_hours(first, last, 1, range(first % 60, 60, minutely.every)))
    return ByTheClock(range(first * MINUTE, last * MINUTE + 1, minutely.every * MINUTE))


def _hourly(hourly: Hourly, start: int, zone: ZoneInfo) -> TimeRule:
    if hourly.at:
        return OnceADay(_seconds(map(minute_of_day, hourly.at)))
    first, last = minute_of_day(hourly.from_), minute_of_day(hourly.to)
    minutes = sorted(set(hourly.minutes or [first % 60]))
    if hourly.restart == "Never":
        hour = start - clock.second_of_day(start, zone) % HOUR
        if hour + minutes[-1] * MINUTE < start:
            hour += HOUR
        anchors = [hour + minute * MINUTE for minute in minutes]
        return Elapsed(anchors, hourly.every * HOUR, first * MINUTE, last * MINUTE)
    seconds = _in_hours(first, last, hourly.every, minutes)
    if not seconds:
        raise _invalid(f"schedule.hourly.minutes: none falls within {hourly.from_}-{hourly.to}; widen from and to")
    return ByTheClock(seconds) if hourly.every == 1 else OnceADay(seconds)


def _in_hours(first: int, last: int, every: int, minutes: Sequence[int]) -> Sequence[int]:
    times = (hour * 60 + minute for hour in range(first // 60, 24, every) for minute in minutes)
    return _seconds(time for time in times if first <= time <= last)


def _monthly(monthly: Monthly, anchor: int, calendar: WorkCalendar) -> DayRule:
    def pick(month: range) -> list[int]:
        days = numbered(month, monthly.days or ())
        if monthly.nth_workdays:
            days += numbered([day for day in month if calendar.works_on(day)], monthly.nth_workdays)
        return days

    return Months(clock.month_of(anchor), monthly.every, pick)


@lru_cache(maxsize=2048)
def _cron(expression: str) -> Pattern:
    cron = parse_cron(expression)
    if len(cron.minutes) > 1:
        period_class = PeriodClass.MINUTE
    elif len(cron.hours) > 1:
        period_class = PeriodClass.HOUR
    elif cron.picks_by_month:
        period_class = PeriodClass.MONTH
    else:
        period_class = PeriodClass.WEEK if cron.has_one_weekday else PeriodClass.DAY
    seconds = _seconds(hour * 60 + minute for hour in cron.hours for minute in cron.minutes)
    return Pattern(period_class, Months(0, 1, cron.pick), ByTheClock(seconds) if cron.star_hours else OnceADay(seconds))

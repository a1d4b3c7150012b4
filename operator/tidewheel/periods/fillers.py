"""Which periods of a schedule with fillOffDays are its real ones, once edits have moved those within a month."""

from collections.abc import Callable

from tidewheel.periods.clock import day_of, local_day
from tidewheel.periods.record import Record, month_around
from tidewheel.periods.timetable import Timetable


def is_filler(record: Record, own: Timetable, t: int, has_started: Callable[[int], bool]) -> bool:
    """A period that has run, dry or not, stays what it was. Any other is real while its month has had fewer real ones
    than its schedule gives it by then, so a day that moves neither closes the month again nor leaves it open."""
    if not own.fills_a_month:
        return own.is_filler(t)
    had, since, filler = 0, None, own.is_filler(t)
    for segment in record.segments(min(max(month_around(t, own)[0], record.created + 1), t), t):
        if segment.timetable.days_a_month != own.days_a_month:
            continue
        for plan_time in segment.periods():
            day = local_day(day_of(plan_time, own.zone), own.zone)
            since = since or day.start
            if not segment.timetable.fills_a_month or has_started(plan_time):
                filler = False
            elif segment.facts.is_filler is not None:
                filler = segment.facts.is_filler
            else:
                filler = had >= own.unbounded.count(since, day.end - 1)
            had += not filler
    return filler

"""The dates of an iCalendar RRULE."""

from collections.abc import Iterator
from datetime import MAXYEAR, date, datetime, time, tzinfo
from itertools import takewhile
from typing import Any

from dateutil.rrule import rrulestr
from icalendar import vRecur

_LAST_DAY = date(2999, 12, 31)
_DAYS_IN_A_STEP = {"DAILY": 1, "WEEKLY": 7, "MONTHLY": 30, "YEARLY": 365}
_CYCLE_YEARS = 400  # after which dates and weekdays repeat
_LONGEST_WAIT_YEARS = 40  # for any date to fall on a given weekday


class Repeat:
    """Raises ValueError for a rule that cannot be followed."""

    def __init__(self, written: Any, first: date, zone: tzinfo | None, last_year: int) -> None:
        """`zone` is the event's own, and `last_year` ends a rule that has no end."""
        rule: Any = vRecur(written)
        step, interval = _DAYS_IN_A_STEP.get(rule.get("FREQ", [""])[0]), int(rule.get("INTERVAL", [1])[0])
        if step is None or interval < 1:
            raise ValueError("RRULE must repeat daily, weekly, monthly or yearly, with an INTERVAL of 1 or more")
        self.is_endless = "UNTIL" not in rule and "COUNT" not in rule
        last = rule.pop("UNTIL", [date(last_year, 12, 31) if self.is_endless else _LAST_DAY])[0]
        if isinstance(last, datetime):
            last = (last.astimezone(zone) if zone and last.tzinfo else last).date()
        for time_of_day in ("BYHOUR", "BYMINUTE", "BYSECOND"):
            rule.pop(time_of_day, None)
        self._text, self._first, self._last = rule.to_ical().decode(), first, min(last, _LAST_DAY)
        steps = max(0, (self._last - first).days // (step * interval) + 1)
        self.steps: int = min(steps, max(0, int(rule.get("COUNT", [steps])[0])))

    def dates(self) -> Iterator[date]:
        # dateutil looks for the next date until the year 9999, so a rule that may have none is first tried close to it.
        cycles = max(0, MAXYEAR - _LONGEST_WAIT_YEARS - self._first.year) // _CYCLE_YEARS
        if next(self._from(self._first.replace(year=self._first.year + cycles * _CYCLE_YEARS)), None) is None:
            raise ValueError(f"RRULE:{self._text} matches no date; correct it")
        return takewhile(self._last.__ge__, self._from(self._first))

    def _from(self, first: date) -> Iterator[date]:
        return (moment.date() for moment in rrulestr(self._text, dtstart=datetime.combine(first, time.min)))

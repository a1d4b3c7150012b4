"""Zones, and the way between instants (Unix seconds) and what a local clock shows.

A `day` is a local date as its ordinal, which keeps date arithmetic in plain integers.
"""

import re
from datetime import date, datetime
from difflib import get_close_matches
from functools import cache, lru_cache
from importlib.resources import files
from typing import NamedTuple
from zoneinfo import ZoneInfo

from tidewheel.api.base import Invalid
from tidewheel.api.reasons import Reason

MINUTE, HOUR, DAY = 60, 3600, 86400

_EPOCH_DAY = date(1970, 1, 1).toordinal()

# Every period lies between these two, so they stand for "no bound".
EARLIEST = (date(1900, 1, 1).toordinal() - _EPOCH_DAY) * DAY
ALL_TIME = (-(2**62), 2**62)
LATEST = (date(3000, 1, 1).toordinal() - _EPOCH_DAY) * DAY

_BOUND = re.compile(r"(\d{4}-\d\d-\d\d)(?:[T ](\d\d?)(:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[-+]\d\d:\d\d)?))?", re.ASCII)
_STAMP = re.compile(r"(\d{4})(\d\d)(\d\d)-(\d\d)(\d\d)(b?)", re.ASCII)


class LocalDay(NamedTuple):
    start: int
    end: int  # the next day's start
    plain: bool  # 24 hours, with no change of the clock in it or at either end


@cache
def _zone_names() -> dict[str, str]:
    return {name.lower(): name for name in files("tzdata").joinpath("zones").read_text().split()}


@cache
def zone(name: str, field: str = "timeZone") -> ZoneInfo:
    """Reads the tzdata package, never the host's files, so that the CLI and the operator agree."""
    if _zone_names().get(name.lower()) != name:
        raise Invalid(Reason.INVALID_TIME_ZONE, f"{field}: {name!r} is not an IANA time zone; {_zone_hint(name)}")
    with files("tzdata").joinpath(f"zoneinfo/{name}").open("rb") as rules:
        return ZoneInfo.from_file(rules, key=name)


def _zone_hint(name: str) -> str:
    spellings = {known.rpartition("/")[2]: proper for known, proper in _zone_names().items()} | _zone_names()
    near = get_close_matches(name.lower().replace(" ", "_"), spellings, n=1, cutoff=0.8)
    return f"did you mean {spellings[near[0]]}?" if near else "use a name such as UTC, Europe/Berlin or Asia/Shanghai"


def local_text(t: int, zone: ZoneInfo) -> str:
    """RFC 3339 with the local offset."""
    return datetime.fromtimestamp(t, zone).isoformat()


def local_date(t: int, zone: ZoneInfo) -> date:
    return datetime.fromtimestamp(t, zone).date()


def utc_offset(t: int, zone: ZoneInfo) -> int:
    offset = datetime.fromtimestamp(t, zone).utcoffset()
    return int(offset.total_seconds()) if offset else 0


def second_of_day(t: int, zone: ZoneInfo) -> int:
    return (t + utc_offset(t, zone)) % DAY


def clock_change(lo: int, hi: int, zone: ZoneInfo) -> int:
    """The first instant with `hi`'s offset, given that `lo` has another."""
    offset = utc_offset(hi, zone)
    while hi - lo > 1:
        middle = (lo + hi) // 2
        lo, hi = (lo, middle) if utc_offset(middle, zone) == offset else (middle, hi)
    return hi


def local_instant(day: int, second: int, zone: ZoneInfo) -> int:
    """When the clock shows that time: the first time if it does twice, and the end of the gap if it never does."""
    midnight = date.fromordinal(day)
    wall = datetime(
        midnight.year, midnight.month, midnight.day, second // HOUR, second // 60 % 60, second % 60, 0, zone
    )
    by_old_offset, by_new_offset = int(wall.timestamp()), int(wall.replace(fold=1).timestamp())
    return by_old_offset if by_old_offset <= by_new_offset else clock_change(by_new_offset, by_old_offset, zone)


@lru_cache(maxsize=1 << 16)
def local_day(day: int, zone: ZoneInfo) -> LocalDay:
    start, end = local_instant(day, 0, zone), local_instant(day + 1, 0, zone)
    return LocalDay(start, end, end - start == DAY and utc_offset(start - 1, zone) == utc_offset(end, zone))


def day_of(t: int, zone: ZoneInfo) -> int:
    """The day whose `local_day` holds `t`. A clock put back across midnight does not reopen the day before."""
    wall = datetime.fromtimestamp(t, zone)
    day = wall.toordinal()
    return day + 1 if wall.fold and t >= local_day(day, zone).end else day


def local_hour(t: int, zone: ZoneInfo) -> tuple[int, int]:
    """The start of `t`'s clock hour and of the next. A change of the clock begins a new hour."""
    offset = utc_offset(t, zone)
    start = t - (t + offset) % HOUR
    end = start + HOUR
    return (
        start if utc_offset(start, zone) == offset else clock_change(start, t, zone),
        end if utc_offset(end - 1, zone) == offset else clock_change(t, end - 1, zone),
    )


def month_of(day: int) -> int:
    """Months since the year 0."""
    calendar_date = date.fromordinal(day)
    return calendar_date.year * 12 + calendar_date.month - 1


def first_day_of(month: int) -> int:
    return date(month // 12, month % 12 + 1, 1).toordinal()


def weekday_of(day: int) -> int:
    """0 for Monday."""
    return (day - 1) % 7


def _read_bound(text: str) -> tuple[datetime, bool]:
    """The time as written, and whether it is a bare date."""
    try:
        if not (parts := _BOUND.fullmatch(text.upper())):
            raise ValueError("unknown form")
        day, hour, rest = parts.groups()
        written = datetime.fromisoformat(f"{day}T{hour:0>2}{rest}" if hour else day)
        if written.year < 1900:
            raise ValueError("before 1900")
    except ValueError as error:
        raise Invalid(
            Reason.INVALID_TIME,
            f"{text!r} is not a valid time ({error}); write 2027-01-05, 2027-01-05T02:00 or 2027-01-05T02:00:00+08:00",
        ) from None
    # People write 9999-12-31 for "never", which is too near the end of `datetime` for zone arithmetic.
    return written if written.year <= 3000 else datetime(3001, 1, 1), hour is None


def wall_time(text: str, zone: ZoneInfo) -> tuple[int, int]:
    """The day and the second of the day that a bound names, even if the clock skips that time."""
    written, _ = _read_bound(text)
    wall = written.astimezone(zone) if written.tzinfo else written
    return wall.toordinal(), wall.hour * HOUR + wall.minute * MINUTE + wall.second


def parse_bound(text: str, zone: ZoneInfo, *, end: bool) -> int:
    """A date, a local date-time or RFC 3339. A bare date is its first second or, as an `end`, its last."""
    written, bare = _read_bound(text)
    if written.tzinfo:
        return int(written.timestamp())
    if bare and end:
        return local_day(written.toordinal(), zone).end - 1
    return local_instant(*wall_time(text, zone), zone)


def name_stamp(t: int, zone: ZoneInfo) -> str:
    """The end of an instance's name: 20270105-0200, with a "b" for the second pass through a repeated hour."""
    wall = datetime.fromtimestamp(t, zone)
    return f"{wall.year:04}{wall.month:02}{wall.day:02}-{wall.hour:02}{wall.minute:02}{'b' if wall.fold else ''}"


def parse_stamp(stamp: str, zone: ZoneInfo) -> int | None:
    """The instant with that `name_stamp`, if there is one."""
    if not (parts := _STAMP.fullmatch(stamp)):
        return None
    year, month, day, hour, minute = map(int, parts.groups()[:5])
    try:
        t = int(datetime(year, month, day, hour, minute, tzinfo=zone, fold=len(parts[6])).timestamp())
    except ValueError:
        return None
    return t if EARLIEST <= t <= LATEST and name_stamp(t, zone) == stamp else None

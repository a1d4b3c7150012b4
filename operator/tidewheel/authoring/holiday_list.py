"""The entries of a holiday list, and the days of the SchedulingCalendar that they make."""

from collections.abc import Iterable
from datetime import date, timedelta
from enum import Enum, auto
from typing import NamedTuple

from tidewheel.api.base import Invalid

MAX_LIST_MIB = 4
MAX_DAYS = 50_000


class InvalidList(Invalid):
    def __init__(self, message: str) -> None:
        super().__init__("InvalidHolidayList", message)


class Mark(Enum):
    """What the list itself says of an entry."""

    NONE = auto()
    OFF = auto()
    WORKED = auto()
    ORDINARY = auto()  # a day like any other, such as an observance
    DOUBTFUL = auto()  # it has words that suggest that it is not a day off


class Entry(NamedTuple):
    first: date
    last: date
    name: str
    kind: str  # the labels that it shares with others, such as a category
    mark: Mark
    text: str  # all that the list says of it


def within_limit(entries: Iterable[Entry]) -> list[Entry]:
    found, days = [], 0
    for entry in entries:
        days += (entry.last - entry.first).days + 1
        if days > MAX_DAYS:
            raise InvalidList(f"its entries cover more than the limit of {MAX_DAYS:,} days; drop some years")
        found.append(entry)
    return found


def days_of(entries: Iterable[Entry]) -> set[date]:
    return {entry.first + timedelta(days=n) for entry in entries for n in range((entry.last - entry.first).days + 1)}


def stretches(days: Iterable[date]) -> list[tuple[date, date]]:
    """In order, with neighbouring days joined."""
    joined: list[tuple[date, date]] = []
    for day in sorted(days):
        follows = joined and (day - joined[-1][1]).days == 1
        joined.append((joined.pop()[0] if follows else day, day))
    return joined


def spans(days: Iterable[date]) -> list[str]:
    return [str(first) if first == last else f"{first}..{last}" for first, last in stretches(days)]

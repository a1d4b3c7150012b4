"""Reads a holiday list from iCalendar text."""

import re
import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import Any

from icalendar import Calendar

from tidewheel.authoring.holiday_kinds import PART_OF_A_DAY, classify, doubtful_words, read_mark
from tidewheel.authoring.holiday_list import MAX_DAYS, Entry, InvalidList, Mark
from tidewheel.authoring.holiday_repeats import Repeat
from tidewheel.periods import clock

_MAX_EVENTS = 10_000
# Only these lines are parsed, so that a fault in any other does not matter.
_NEEDED = re.compile(
    r"^(?:(?:BEGIN|END):V|(?:BEGIN|END):(?:STANDARD|DAYLIGHT)|(?:DTSTART|DTEND|RRULE|RDATE|EXRULE|EXDATE)\b"
    r"|(?:DURATION|RECURRENCE-ID|UID|STATUS|SUMMARY|DESCRIPTION|CATEGORIES|X-APPLE-SPECIAL-DAY|X-WR-TIMEZONE"
    r"|LOCATION|TZID|TZNAME|TZOFFSETFROM|TZOFFSETTO)[:;]).*",
    re.IGNORECASE | re.MULTILINE,
)
_APPLE_MARKS = {"WORK-HOLIDAY": Mark.OFF, "ALTERNATE-WORKDAY": Mark.WORKED}
_HALF_A_DAY = timedelta(hours=12)


@dataclass
class IcsReader:
    zone: tzinfo | None  # for events that are given as instants in UTC
    last_year: int  # for events that repeat without end
    notes: list[str] = field(default_factory=list)
    _zone_in_file: str | None = None

    def entries(self, text: str) -> Iterator[Entry]:
        calendars = _calendars(text)
        self._zone_in_file = next((str(each["X-WR-TIMEZONE"]) for each in calendars if "X-WR-TIMEZONE" in each), None)
        events = [event for calendar in calendars for event in calendar.walk("VEVENT")]
        moved: defaultdict[str, set[date]] = defaultdict(set)
        kept: list[tuple[Any, list[Repeat]]] = []
        for event in events:
            with _naming(event):
                if event.errors or "DTSTART" not in event:
                    raise ValueError(": ".join(map(str, event.errors[0])) if event.errors else "it has no DTSTART")
                if "RECURRENCE-ID" in event:
                    moved[_text(event, "UID")].add(self._date(event["RECURRENCE-ID"].dt))
                if _text(event, "STATUS").upper() != "CANCELLED":
                    kept.append((event, self._repeats(event)))
        if sum(repeat.steps for _, repeats in kept for repeat in repeats) > MAX_DAYS:
            raise InvalidList(
                f"its events repeat more than the limit of {MAX_DAYS:,} times; give an earlier --until, or end them"
            )
        has_labels = _descriptions_are_labels([event for event, _ in kept])
        has_places = len({_text(event, "LOCATION") for event, _ in kept}) > 1
        marks_days_off = any(_mark(event) is Mark.OFF for event, _ in kept)
        for event, repeats in kept:
            with _naming(event):
                name, mark = _text(event, "SUMMARY"), _mark(event)
                description, place = _text(event, "DESCRIPTION"), _text(event, "LOCATION") if has_places else ""
                labels = [_categories(event), _label(event) if has_labels else "", place, _length_label(event)]
                # A description may be an essay, in which most doubtful words mean nothing.
                texts = [name, *(found[0] for found in PART_OF_A_DAY.finditer(description))]
                kind, mark = classify(labels, texts, Mark.ORDINARY if marks_days_off and mark is Mark.NONE else mark)
                said = "\n".join([name, description, *labels])
                for first, last in self._occurrences(event, repeats, moved[_text(event, "UID")]):
                    yield Entry(first, last, name, kind, mark, said)

    def _repeats(self, event: Any) -> list[Repeat]:
        if "EXRULE" in event:
            raise ValueError("EXRULE is not supported; list the dates in EXDATE")
        rules = () if "RECURRENCE-ID" in event else _all(event, "RRULE")
        zone = getattr(event.start, "tzinfo", None)
        repeats = [Repeat(rule, self._date(event.start), zone, self.last_year) for rule in rules]
        if any(repeat.is_endless for repeat in repeats):
            self.notes.append(f"events that repeat without end are listed through {self.last_year}; see --until")
        return repeats

    def _occurrences(self, event: Any, repeats: list[Repeat], moved: set[date]) -> Iterator[tuple[date, date]]:
        start, end = event.start, event.end
        if end < start:
            raise ValueError("it ends before it begins")
        first = self._date(start)
        # The end is exclusive.
        last = self._date(end, timedelta(seconds=1)) if isinstance(end, datetime) else end - timedelta(days=1)
        is_series = "RECURRENCE-ID" not in event
        passed = {*self._listed(event, "EXDATE"), *moved} if is_series else set()
        for days in ([first], self._listed(event, "RDATE") if is_series else (), *(each.dates() for each in repeats)):
            for day in days:
                if day not in passed:
                    passed.add(day)
                    yield day, day + (max(first, last) - first)

    def _date(self, moment: date, less: timedelta = timedelta()) -> date:
        if not isinstance(moment, datetime):
            return moment
        if moment.tzname() == "UTC":
            zone = self.zone or (clock.zone(self._zone_in_file, "X-WR-TIMEZONE") if self._zone_in_file else None)
            if zone is None and moment.time() not in (time.min, time(23, 59), time(23, 59, 59)):
                raise ValueError(f"{moment:%Y-%m-%d %H:%M} is in UTC, so its date depends on a zone; give --time-zone")
            if moment.time() != time.min or zone is None:
                moment = moment.astimezone(zone or UTC)
        return (moment - less).date()

    def _listed(self, event: Any, name: str) -> Iterator[date]:
        for dates in _all(event, name):
            for each in dates.dts:
                yield self._date(each.dt[0] if isinstance(each.dt, tuple) else each.dt)


def _calendars(text: str) -> list[Any]:
    # Editors leave other line ends, and spaces before them; those before a folded line belong to its text.
    unfolded = re.sub(r"\n[ \t]", "", re.sub(r"\r\n?", "\n", text.lstrip()))
    lines = [line.rstrip() for line in _NEEDED.findall(unfolded)]
    needed = "\n".join(lines)
    if needed.upper().count("BEGIN:VEVENT") > _MAX_EVENTS:
        raise InvalidList(f"has more than the limit of {_MAX_EVENTS:,} events; drop some years")
    try:
        with warnings.catch_warnings(action="ignore"):
            calendars: list[Any] = Calendar.from_ical(needed.encode(), multiple=True)
    except ValueError as error:
        raise InvalidList(f"is not valid iCalendar: {str(error)[:200]}") from None
    if len(calendars) != needed.upper().count("BEGIN:VCALENDAR"):
        raise InvalidList("is cut short: END:VCALENDAR is missing; download it again")
    return calendars


@contextmanager
def _naming(event: Any) -> Iterator[None]:
    try:
        yield
    except (ValueError, OverflowError) as error:
        raise InvalidList(f"the event {_text(event, 'SUMMARY')!r}: {error}") from None


def _mark(event: Any) -> Mark:
    if mark := _APPLE_MARKS.get(_text(event, "X-APPLE-SPECIAL-DAY")):
        return mark
    mark = read_mark([_text(event, "SUMMARY")])
    is_observance = _text(event, "DESCRIPTION").partition("\n")[0] == "Observance"  # as in Google's calendars
    return Mark.ORDINARY if is_observance and mark is Mark.NONE else mark


def _label(event: Any) -> str:
    """The first words of its description, where publishers put the kind of day."""
    return re.split(r"\n| [-–—] |[.:;] |[。：；]", _text(event, "DESCRIPTION"), maxsplit=1)[0].strip(" .")


def _descriptions_are_labels(events: list[Any]) -> bool:
    """They are not where each tells of its own holiday, or all are the same."""
    labels, names = set(map(_label, events)), {_text(event, "SUMMARY") for event in events}
    return 1 < len(labels) <= len(names) / 2 or any(map(doubtful_words, labels))


def _length_label(event: Any) -> str:
    return "part of a day" if timedelta() < event.end - event.start < _HALF_A_DAY else ""


def _categories(event: Any) -> str:
    return ", ".join(sorted(str(name) for each in _all(event, "CATEGORIES") for name in each.cats))


def _text(event: Any, name: str) -> str:
    return "\n".join(map(str, _all(event, name))).strip()


def _all(event: Any, name: str) -> list[Any]:
    value = event.get(name, [])
    return value if isinstance(value, list) else [value]

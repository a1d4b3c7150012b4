"""Months of a plan. Each day has a mark as well as a colour, so it reads the same in a log."""

from calendar import Calendar
from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import date

from rich.console import Console
from rich.text import Text

from tidewheel.api.calendar import WEEKDAYS
from tidewheel.cli.inputs import pluralize
from tidewheel.cli.output import printable
from tidewheel.engine import UNKNOWN_MODE, PlannedPeriod
from tidewheel.periods.clock import first_day_of, month_of

_MARKS = {"Normal": ("N", "green"), "DryRun": ("D", "yellow"), "Skip": ("S", "red"), UNKNOWN_MODE: ("?", "magenta")}
_CELL = 8


def print_calendar(rows: Iterable[PlannedPeriod], first: date, last: date, by_data_date: bool) -> None:
    modes: defaultdict[str, set[str]] = defaultdict(set)
    causes: Counter[tuple[str, str | None]] = Counter()
    for row in rows:
        modes[row.data_date if by_data_date else row.plan_date].add(row.mode)
        causes[row.mode, row.decided_by] += 1
    lines = []
    for number in range(month_of(first.toordinal()), month_of(last.toordinal()) + 1):
        month = date.fromordinal(first_day_of(number))
        lines.append(Text(f"{month:%B %Y}, by {'data' if by_data_date else 'plan'} date", "bold"))
        lines.append(Text("".join(name.ljust(_CELL) for name in WEEKDAYS)))
        for week in Calendar().monthdatescalendar(month.year, month.month):
            shown = [day if day.month == month.month and first <= day <= last else None for day in week]
            if any(shown):
                lines.append(Text().join(_cell(day, modes[str(day)]) for day in shown))
        lines.append(Text())
    for (mode, cause), count in sorted(causes.items(), key=lambda item: (list(_MARKS).index(item[0][0]), -item[1])):
        by = f", by {printable(cause)}" if cause else ""
        lines.append(Text.assemble(_MARKS[mode], f"  {mode}{by}: {pluralize(count, 'period')}"))
    lines.append(Text.assemble((".", "dim"), "  no period"))
    console = Console(highlight=False, soft_wrap=True)
    for line in lines:
        line.rstrip()
        console.print(line)


def _cell(day: date | None, modes: set[str]) -> Text:
    cell = Text()
    if day:
        marks = [mark for mode, mark in _MARKS.items() if mode in modes] or [(".", "dim")]
        cell = Text.assemble((f"{day.day:2} ", marks[0][1]), *marks)
    cell.align("left", _CELL)
    return cell

"""The range that `plan` lists, its table and JSON, and its remarks."""

import sys
import time
from calendar import monthrange
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from itertools import islice

import orjson
import typer

from tidewheel.api.base import Invalid, Json
from tidewheel.api.reasons import Reason
from tidewheel.cli.inputs import assumed_outputs, pluralize
from tidewheel.cli.options import Format
from tidewheel.cli.output import print_data, print_stderr, print_table
from tidewheel.cli.plan_calendar import print_calendar
from tidewheel.cli.ranges import bound, check_range, has_more_periods
from tidewheel.engine import (
    Job,
    PlannedPeriod,
    UpstreamWait,
    calendar_remarks,
    dependency_remarks,
    planned_periods,
    timetable_of,
    upstreams_in_rules,
)
from tidewheel.periods.clock import LATEST, local_date, local_text
from tidewheel.periods.record import Outcome
from tidewheel.periods.timetable import Timetable

_DEFAULT_PERIODS = 10
_MAX_PERIODS = 1_000_000
_ROWS_PER_WRITE = 1024


@dataclass(frozen=True)
class Listing:
    first: str | None
    last: str | None
    month: str | None
    calendar: bool
    by_data_date: bool
    assumed: list[str]
    output: Format | None
    live: bool

    def show(self, job: Job) -> None:
        timetable, upstreams = timetable_of(job), {upstream.name for upstream in job.upstreams}
        whose = f"an upstream; {job.name} has {', '.join(sorted(upstreams)) or 'none'}"
        outputs = assumed_outputs(self.assumed, upstreams, whose)
        lo, hi = self._range(job, timetable)
        for text in (*_remarks(job, outputs), *calendar_remarks(job, lo, hi)):
            print_stderr(f"note: {text}")
        warnings = _PlanWarnings()
        rows = warnings.collect(planned_periods(job, lo, hi, outputs))
        if self.calendar:
            shift = timedelta(days=self.by_data_date)
            days = [local_date(end, timetable.zone) - shift for end in (lo, hi)]
            print_calendar(rows, days[0], days[1], self.by_data_date)
        elif self.output == Format.JSON:
            _print_json(rows)
        elif self.output:
            print_data([row.as_json() for row in rows], self.output)
        else:
            _print_table(rows, self.live)
        warnings.print()

    def _range(self, job: Job, timetable: Timetable) -> tuple[int, int]:
        now, first, last = int(time.time()), self.first, self.last
        if self.month or (self.calendar and not last):
            start = bound("--from", first, timetable.zone) if first else now
            day = _first_of(self.month) if self.month else local_date(start, timetable.zone).replace(day=1)
            day += timedelta(days=self.by_data_date)
            first, last = first or str(day), str(day + timedelta(days=monthrange(day.year, day.month)[1] - 1))
        lo = bound("--from", first, timetable.zone) if first else now
        if not last:
            return lo, max(islice(job.record.periods(lo, LATEST), _DEFAULT_PERIODS), default=lo)
        hi = min(bound("--to", last, timetable.zone), LATEST)
        check_range(lo, hi, from_now=not first)
        # JSON and YAML list every upstream period too.
        for listed in dict.fromkeys((job, *(job.upstreams if self.output else ()))):
            if has_more_periods([listed], lo, hi, _MAX_PERIODS):
                raise Invalid(
                    Reason.TOO_LARGE,
                    f"{listed.name} has more than the limit of {_MAX_PERIODS:,} periods in the range; narrow it",
                )
        return lo, hi


def _first_of(month: str) -> date:
    try:
        day = datetime.strptime(month, "%Y-%m").date()
    except ValueError:
        day = date.min
    if not 1900 <= day.year < 3000:
        raise Invalid(Reason.INVALID_RANGE, f"--month: {month!r} is not a month; write one such as 2027-02")
    return day


def _remarks(job: Job, outputs: dict[str, Json]) -> Iterator[str]:
    assert job.compiled is not None
    yield from dependency_remarks(job)
    if job.compiled.spec.suspend:
        yield f"{job.name} is suspended: periods that fall due before it is resumed are recorded as Missed"
    for name in sorted(upstreams_in_rules(job.compiled) - outputs.keys()):
        yield f"rules read the results of {name}, which are unknown until it has run; try --suppose {name}.KEY=VALUE"


class _PlanWarnings:
    """Collects the problems that the table has no column for, to print them once after it."""

    def __init__(self) -> None:
        self.listed = 0
        self.canceled: list[PlannedPeriod] = []
        self.failing: list[PlannedPeriod] = []

    def collect(self, rows: Iterable[PlannedPeriod]) -> Iterator[PlannedPeriod]:
        for self.listed, row in enumerate(rows, 1):
            if row.canceled_by:
                self.canceled.append(row)
            if row.would_fail:
                self.failing.append(row)
            yield row

    def print(self) -> None:
        sys.stdout.flush()
        if not self.listed:
            print_stderr("note: there is no period in this range")
        if self.canceled and (upstream := self.canceled[0].canceled_by):
            print_stderr(
                f"note: {pluralize(len(self.canceled), 'period')} would be canceled, "
                f"first {self.canceled[0].instance}: {upstream.name} has no period in its Traditional window"
            )
        if self.failing:
            row = self.failing[0]
            print_stderr(
                f"error: {pluralize(len(self.failing), 'period')} would fail, first {row.instance}: {row.error}"
            )
            raise typer.Exit(1)


def _print_json(rows: Iterator[PlannedPeriod]) -> None:
    """In batches, since a year of minutes is over 100 MB."""
    separator = "["
    while batch := [row.as_json() for row in islice(rows, _ROWS_PER_WRITE)]:
        sys.stdout.write(separator + orjson.dumps(batch, option=orjson.OPT_INDENT_2)[1:-2].decode())
        separator = ","
    sys.stdout.write("[]\n" if separator == "[" else "\n]\n")


def _print_table(rows: Iterator[PlannedPeriod], live: bool) -> None:
    headers = ["Instance", "Plan time", "Due", "Data date", "Mode", "Decided by", *["State"] * live, "Waits for"]
    table = [
        (
            row.instance,
            _short(row.plan_time),
            "on time" if row.due_time == row.plan_time else _short(row.due_time),
            row.data_date,
            row.mode,
            row.decided_by or "-",
            *((_state(row),) if live else ()),
            _waits(row) if row.waits or row.canceled_by else "-",
        )
        for row in rows
    ]
    if table:
        print_table(headers, table)


def _short(text: str) -> str:
    return f"{text[:10]} {text[11:16]}"


def _state(row: PlannedPeriod) -> str:
    if instance := row.job.periods.get(row.instant):
        return instance.phase
    return "-" if row.period.virtual and row.period.outcome is Outcome.PENDING else row.period.outcome


def _waits(row: PlannedPeriod) -> str:
    if row.canceled_by:
        return f"canceled: {row.canceled_by.name_seen_from(row.job)} has no period in the window"
    return "; ".join(f"{wait.upstream.name_seen_from(row.job)} {_periods(wait)}" for wait in row.waits)


def _periods(wait: UpstreamWait) -> str:
    record = wait.upstream.record
    assert record.timetable is not None
    first = _short(local_text(wait.first, record.timetable.zone))
    if wait.first == wait.last:
        return first
    last = _short(local_text(wait.last, record.timetable.zone)).removeprefix(first[:11])
    return f"{first} to {last} ({'any of' if wait.any_one else 'all'} {record.count(wait.first, wait.last):,})"

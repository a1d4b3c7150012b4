"""`tidewheel calendar import`."""

import re
from collections import Counter
from datetime import date
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from pydantic import ValidationError

from tidewheel.api import kinds
from tidewheel.api.base import Invalid, Json
from tidewheel.api.calendar import CalendarSpec
from tidewheel.api.envelope import Metadata
from tidewheel.api.labels import API_VERSION
from tidewheel.api.manifests import display_name, read_text
from tidewheel.api.problems import explain
from tidewheel.api.reasons import Reason
from tidewheel.authoring.holiday_csv import CsvReader
from tidewheel.authoring.holiday_kinds import ALL_KINDS, Sorted, by_kind, sort_entries
from tidewheel.authoring.holiday_list import MAX_LIST_MIB, Entry, InvalidList, days_of, spans, within_limit
from tidewheel.cli import options
from tidewheel.cli.inputs import pluralize
from tidewheel.cli.output import print_manifests, print_stderr
from tidewheel.periods import clock
from tidewheel.periods.calendar import WorkCalendar

app = typer.Typer(help="Make a SchedulingCalendar from a holiday list.", no_args_is_help=True, rich_markup_mode=None)

_YEARS_AHEAD = 10
_NAMES_SHOWN = 50
_OTHER_ENCODING = "name its encoding with --encoding, such as cp1252, gbk or shift_jis, or save the file as UTF-8"


class DateOrder(StrEnum):
    DMY = "dmy"
    MDY = "mdy"
    YMD = "ymd"


class EndDates(StrEnum):
    INCLUSIVE = "inclusive"
    EXCLUSIVE = "exclusive"


@app.command("import")
def import_(
    path: Annotated[str, typer.Argument(metavar="FILE", help="An .ics or CSV file, or - for standard input.")],
    name: Annotated[
        str | None, typer.Option("--name", metavar="NAME", help="The calendar's name. Default: the file's.")
    ] = None,
    workweek: Annotated[
        str | None, typer.Option(metavar="DAYS", help="The working weekdays. Default: Mon,Tue,Wed,Thu,Fri.")
    ] = None,
    days_off: Annotated[
        list[str] | None,
        typer.Option(metavar="KIND", help="In a mixed list, a kind of entry that is a day off, or all. Repeatable."),
    ] = None,
    exclude: Annotated[
        list[str] | None, typer.Option(metavar="TEXT", help="Leave out the entries that hold this text. Repeatable.")
    ] = None,
    workday: Annotated[
        list[str] | None,
        typer.Option(metavar="TEXT", help="Take the entries that hold this text for working days. Repeatable."),
    ] = None,
    encoding: Annotated[
        str | None, typer.Option(metavar="NAME", help="The file's encoding, such as shift_jis. Default: Unicode.")
    ] = None,
    date_order: Annotated[DateOrder | None, typer.Option(help="CSV: how to read a date such as 01/05/2027.")] = None,
    column: Annotated[
        str | None, typer.Option(metavar="HEADER", help="CSV: the column to take, where several hold dates.")
    ] = None,
    end_dates: Annotated[
        EndDates | None, typer.Option(help="CSV: whether a range's end is its last day, or the day after.")
    ] = None,
    time_zone: Annotated[
        str | None, typer.Option(metavar="ZONE", help=".ics: the zone of events that are given in UTC.")
    ] = None,
    until: Annotated[
        int | None,
        typer.Option(
            metavar="YEAR", min=1900, max=2999, help=".ics: the last year of endless repeats. Default: in ten."
        ),
    ] = None,
    namespace: options.Namespace = None,
    output: options.Output = None,
) -> None:
    """Print a SchedulingCalendar with the days of a holiday list.

    Entries become holidays, or workdays where they say so (workday, working day, 补班). A CSV file has a date or a
    range on each line, or From and To columns. A list with several kinds of entry is refused until --days-off chooses
    among them. The number of days off in each year goes to standard error.

    \b
    Examples:
      tidewheel calendar import holidays.ics --name office | kubectl apply -f -
      tidewheel calendar import holidays.csv --name office --date-order dmy > office.yaml
      tidewheel calendar import gulf.ics --workweek Sun,Mon,Tue,Wed,Thu --exclude optional
      tidewheel calendar import us.ics --days-off 'Federal Holiday'
    """
    text = read_text(path, MAX_LIST_MIB, _known(encoding), _OTHER_ENCODING).removeprefix("\ufeff")
    if text.lstrip()[:6].upper() == "BEGIN:" or path.lower().endswith(".ics"):
        from tidewheel.authoring.holiday_ics import IcsReader

        zone = clock.zone(time_zone) if time_zone else None
        reader: IcsReader | CsvReader = IcsReader(zone, until or date.today().year + _YEARS_AHEAD)
    else:
        reader = CsvReader(date_order, column, end_dates)
    try:
        entries = within_limit(reader.entries(text))
        found = sort_entries(entries, days_off or [], workday or [], exclude or [])
        _require_a_choice(entries, found, days_off or [])
    except Invalid as error:
        raise Invalid(error.reason, f"{display_name(path)}: {error.message}") from None
    off, worked = days_of(found.off), days_of(found.worked)
    spec = {
        "workweek": workweek and [day.strip() for day in workweek.split(",")],
        "holidays": spans(off),
        "workdays": spans(worked),
    }
    name = name or re.sub("[^a-z0-9]+", "-", Path(path).stem.lower())[:63].strip("-") or "holidays"
    manifest = _manifest(name, namespace, {key: value for key, value in spec.items() if value})
    for note in dict.fromkeys(reader.notes):
        print_stderr(f"note: {note}")
    _print_kinds(found.left_out, "note: left out as not days off: ")
    _print_years(off - worked, worked)
    print_manifests([manifest], output)


def _known(encoding: str | None) -> str | None:
    try:
        "".encode(encoding or "utf-8")
    except (LookupError, UnicodeError):
        raise typer.BadParameter(f"{encoding!r} is not a text encoding", param_hint="--encoding") from None
    return encoding


def _require_a_choice(entries: list[Entry], found: Sorted, chosen: list[str]) -> None:
    known = {ALL_KINDS, *(entry.kind.casefold() for entry in entries)}
    if entries and (unknown := [kind for kind in chosen if kind.casefold() not in known]):
        _print_kinds(entries, "kind ")
        raise InvalidList(f"has no entry of the kind {unknown[0]!r}; give --days-off one of those above")
    if found.undecided:
        _print_kinds(found.undecided, "kind ")
        raise InvalidList(
            "some of the entries above may not be days off; name each kind that is with --days-off KIND, "
            f"or give --days-off {ALL_KINDS}. --exclude TEXT leaves single entries out"
        )
    if not found.off and not found.worked:
        _print_kinds(found.left_out, "kind ")
        raise InvalidList("holds no days to import")


def _print_kinds(entries: list[Entry], prefix: str) -> None:
    for kind, group in by_kind(entries).items():
        names = list(dict.fromkeys(entry.name or str(entry.first) for entry in group))
        more = f", and {len(names) - _NAMES_SHOWN:,} more" if len(names) > _NAMES_SHOWN else ""
        print_stderr(
            f"{prefix}{kind!r}, {pluralize(len(days_of(group)), 'day')}: {', '.join(names[:_NAMES_SHOWN])}{more}"
        )


def _print_years(off: set[date], worked: set[date]) -> None:
    """A year between them that has no day is shown too, since that is seldom right."""
    days_off, workdays = (Counter(day.year for day in days) for days in (off, worked))
    years = days_off.keys() | workdays.keys()
    for year in range(min(years), max(years) + 1):
        also = f", {pluralize(workdays[year], 'workday')}" if workdays[year] else ""
        print_stderr(f"{year}: {pluralize(days_off[year], 'day')} off{also}")


def _manifest(name: str, namespace: str | None, spec: Json) -> Json:
    metadata = {"name": name, **({"namespace": namespace} if namespace else {})}
    for model, value in ((Metadata, {"namespace": "default", **metadata}), (CalendarSpec, spec)):
        try:
            model.model_validate(value)
        except ValidationError as error:
            raise Invalid(Reason.INVALID_CALENDAR, explain(error, model)[0]) from None
    WorkCalendar(CalendarSpec.model_validate(spec))
    return {"apiVersion": API_VERSION, "kind": kinds.CALENDAR.name, "metadata": metadata, "spec": spec}

"""`tidewheel calendar import`."""

import re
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
from tidewheel.authoring.holiday_list import Entry, spans
from tidewheel.cli import options
from tidewheel.cli.output import print_manifests, print_stderr
from tidewheel.periods import clock
from tidewheel.periods.calendar import WorkCalendar

app = typer.Typer(help="Make a SchedulingCalendar from a holiday list.", no_args_is_help=True, rich_markup_mode=None)

_YEARS_AHEAD = 10


class DateOrder(StrEnum):
    DMY = "dmy"
    MDY = "mdy"
    YMD = "ymd"


@app.command("import")
def import_(
    path: Annotated[str, typer.Argument(metavar="FILE", help="An .ics or CSV file, or - for standard input.")],
    name: Annotated[
        str | None, typer.Option("--name", metavar="NAME", help="The calendar's name. Default: the file's.")
    ] = None,
    workweek: Annotated[
        str | None, typer.Option(metavar="DAYS", help="The working weekdays. Default: Mon,Tue,Wed,Thu,Fri.")
    ] = None,
    exclude: Annotated[
        list[str] | None, typer.Option(metavar="TEXT", help="Leave out the entries that hold this text. Repeatable.")
    ] = None,
    workday: Annotated[
        list[str] | None,
        typer.Option(metavar="TEXT", help="Take the entries that hold this text for working days. Repeatable."),
    ] = None,
    date_order: Annotated[DateOrder | None, typer.Option(help="CSV: how to read a date such as 01/05/2027.")] = None,
    column: Annotated[
        str | None, typer.Option(metavar="HEADER", help="CSV: the column to take, where several hold dates.")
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
    range on each line, or From and To columns.

    \b
    Examples:
      tidewheel calendar import holidays.ics --name office | kubectl apply -f -
      tidewheel calendar import holidays.csv --name office --date-order dmy > office.yaml
      tidewheel calendar import gulf.ics --workweek Sun,Mon,Tue,Wed,Thu --exclude optional
    """
    text = read_text(path)
    if text.lstrip()[:6].upper() == "BEGIN:" or path.lower().endswith(".ics"):
        from tidewheel.authoring.holiday_ics import IcsReader

        zone = clock.zone(time_zone) if time_zone else None
        reader: IcsReader | CsvReader = IcsReader(zone, until or date.today().year + _YEARS_AHEAD)
    else:
        reader = CsvReader(date_order, column)
    try:
        entries = [entry for entry in reader.entries(text) if not _holds(entry, exclude)]
        if not entries:
            raise Invalid("InvalidHolidayList", "holds no days to import")
    except Invalid as error:
        raise Invalid(error.reason, f"{display_name(path)}: {error.message}") from None
    for note in dict.fromkeys(reader.notes):
        print_stderr(f"note: {note}")
    worked = {entry for entry in entries if entry.is_workday or _holds(entry, workday)}
    spec = {
        "workweek": workweek and [day.strip() for day in workweek.split(",")],
        "holidays": spans(set(entries) - worked),
        "workdays": spans(worked),
    }
    name = name or re.sub("[^a-z0-9]+", "-", Path(path).stem.lower())[:63].strip("-") or "holidays"
    print_manifests([_manifest(name, namespace, {key: value for key, value in spec.items() if value})], output)


def _holds(entry: Entry, texts: list[str] | None) -> bool:
    return any(text.casefold() in entry.text.casefold() for text in texts or ())


def _manifest(name: str, namespace: str | None, spec: Json) -> Json:
    metadata = {"name": name, **({"namespace": namespace} if namespace else {})}
    for model, value in ((Metadata, {"namespace": "default", **metadata}), (CalendarSpec, spec)):
        try:
            model.model_validate(value)
        except ValidationError as error:
            raise Invalid(Reason.INVALID_CALENDAR, explain(error, model)[0]) from None
    WorkCalendar(CalendarSpec.model_validate(spec))
    return {"apiVersion": API_VERSION, "kind": kinds.CALENDAR.name, "metadata": metadata, "spec": spec}

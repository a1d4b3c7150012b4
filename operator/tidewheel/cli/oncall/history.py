"""The output of `tidewheel history`."""

from tidewheel.api.base import Json
from tidewheel.api.reasons import Reason
from tidewheel.api.values import parse_time
from tidewheel.cli.options import Format
from tidewheel.cli.output import print_data, print_stderr, print_table

_COLUMNS = ("instance", "run", "started", "duration", "phase", "reason")
_COLUMNS_IF_USED = ("by", "note", "logs")


def print_history(runs: list[Json], output: Format | None) -> None:
    if output:
        print_data(runs, output)
    elif runs:
        rows = list(map(_cells, runs))
        columns = [*_COLUMNS, *(column for column in _COLUMNS_IF_USED if any(row[column] for row in rows))]
        print_table(columns, ([row[column] for column in columns] for row in rows))
    else:
        print_stderr("no run is on record")
    if error := next((run["logURLError"] for run in runs if run["logURLError"]), None):
        print_stderr(f"warning: {error}")


def _cells(run: Json) -> Json:
    started, earlier = run["startedAt"], (run["periods"] or 1) - 1
    # A forced run ends when it is forced, which may be long after its work did.
    is_timed = started and run["reason"] != Reason.FORCED
    return {
        **run,
        "instance": run["instance"] + (f" and {earlier:,} before" if earlier else ""),
        "started": started or "-",
        "duration": _duration(parse_time(run["finishedAt"]) - parse_time(started)) if is_timed else "-",
        "logs": run["logURL"],
    }


def _duration(seconds: int) -> str:
    minutes, seconds = divmod(max(seconds, 0), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}h{minutes:02}m" if hours else f"{minutes}m{seconds:02}s" if minutes else f"{seconds}s"

"""`tidewheel simulate`."""

from typing import Annotated

import typer

from tidewheel.cli import options
from tidewheel.cli.inputs import assumed_outputs, read_files, required_paths

_DELAY = "[PATTERN=]DURATION"


def command(
    paths: options.Files = None,
    first: Annotated[str | None, typer.Option("--from", metavar="TIME", help="A date or time. Default: now.")] = None,
    last: Annotated[
        str | None, typer.Option("--to", metavar="TIME", help="Inclusive; a date is its whole day. Default: a day on.")
    ] = None,
    time_zone: Annotated[
        str | None,
        typer.Option(metavar="ZONE", help="Of the range and the table. Default: the Jobs' if they share one, or UTC."),
    ] = None,
    duration: Annotated[
        list[str] | None, typer.Option(metavar=_DELAY, help="How long a pod runs. Default: 1m.")
    ] = None,
    fail: Annotated[
        list[str] | None,
        typer.Option(metavar="PATTERN[=ATTEMPTS]", help="These pods fail: in every attempt, or in the first few."),
    ] = None,
    rerun_after: Annotated[
        list[str] | None, typer.Option(metavar=_DELAY, help="When a failed run is mended and rerun. Default: Never.")
    ] = None,
    confirm_after: Annotated[
        list[str] | None, typer.Option(metavar=_DELAY, help="When a waiting run is confirmed, or Never. Default: 0s.")
    ] = None,
    object_after: Annotated[
        list[str] | None,
        typer.Option(metavar=_DELAY, help="When an awaited object comes, or Never; by address. Default: 0s."),
    ] = None,
    suppose: Annotated[
        list[str] | None, typer.Option(metavar="JOB.KEY=VALUE", help="An output of a Job's pods. JSON or text.")
    ] = None,
    check: Annotated[bool, typer.Option("--check", help="Exit with 1 if a deadline is missed.")] = False,
    namespace: options.Namespace = None,
    output: options.Output = None,
) -> None:
    """Play manifests through the scheduler on a virtual clock: when each run starts, what it waits for, and which
    deadlines it misses. Periods before --from count as succeeded.

    A PATTERN is JOB, JOB/NODE, INSTANCE or INSTANCE/NODE, with * and ? as in a shell. Options that take one may be
    repeated, and the last that matches wins.

    \b
    Examples:
      tidewheel simulate -f jobs/ --from 2027-01-05 --to 2027-01-05
      tidewheel simulate -f jobs/ --duration 5m --duration 'ingest-*=40m' --check
      tidewheel simulate -f jobs/ --fail orders-20270105-0100 --rerun-after 2h --confirm-after report=30m
    """
    from tidewheel.cli import simulate_input, simulate_report

    assumed = simulate_input.assumptions(duration, fail, confirm_after, rerun_after, object_after)
    with read_files(required_paths(paths), namespace) as files:
        assumed.outputs.update(assumed_outputs(suppose or [], {job.name for job in files.jobs}, "a Job in the files"))
        span = simulate_input.span(files, first, last, time_zone)
        simulate_report.show(files, span, assumed, output, check=check)

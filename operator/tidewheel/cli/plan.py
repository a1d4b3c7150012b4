"""`tidewheel plan`."""

from enum import StrEnum
from typing import Annotated

import typer

from tidewheel.cli import options
from tidewheel.cli.inputs import read_files
from tidewheel.cli.oncall.cluster_flags import ClusterFlags


class By(StrEnum):
    PLAN_DATE = "plan-date"
    DATA_DATE = "data-date"


def command(
    job: Annotated[str, typer.Argument(metavar="JOB", help="The Job's name.")],
    paths: options.Files = None,
    first: Annotated[
        str | None, typer.Option("--from", metavar="TIME", help="A date or time in the Job's zone. Default: now.")
    ] = None,
    last: Annotated[
        str | None,
        typer.Option("--to", metavar="TIME", help="Inclusive; a date is its whole day. Default: ten periods on."),
    ] = None,
    month: Annotated[str | None, typer.Option(metavar="YYYY-MM", help="A whole month, in place of the range.")] = None,
    calendar: Annotated[
        bool, typer.Option("--calendar", help="Draw months, with each day's mode. Default: this month.")
    ] = False,
    by: Annotated[
        By, typer.Option(help="Which date --month and the calendar go by. The data date is the day before.")
    ] = By.PLAN_DATE,
    suppose: Annotated[
        list[str] | None,
        typer.Option(
            metavar="JOB.KEY=VALUE", help="An upstream's output, for rules to read. JSON or text. Repeatable."
        ),
    ] = None,
    namespace: options.Namespace = None,
    context: options.Context = None,
    kubeconfig: options.Kubeconfig = None,
    output: options.Output = None,
) -> None:
    """List a Job's periods, the mode of each, and what each waits for.

    With -f it reads files, where a Job without a start has always existed. Otherwise it reads the cluster, where the
    past comes from the Job's record.

    \b
    Examples:
      tidewheel plan daily-sales -f jobs/
      tidewheel plan daily-sales -f jobs/ --from 2027-01-05 --to 2027-01-05T12:00 -o json
      tidewheel plan daily-sales -n sales --calendar --month 2027-02 --by data-date
      tidewheel plan report -f jobs/ --suppose orders.rows=0
    """
    if month and (first or last):
        raise typer.BadParameter("give either a month, or --from and --to", param_hint="--month")
    if calendar and output:
        raise typer.BadParameter("the calendar is for people; leave out one of them", param_hint="--calendar and -o")
    from tidewheel.cli.plan_listing import Listing

    listing = Listing(first, last, month, calendar, by is By.DATA_DATE, suppose or [], output, live=not paths)
    if paths:
        with read_files(paths, namespace) as files:
            listing.show(files.job(job))
    else:
        from tidewheel.cli.cluster_jobs import read_job

        listing.show(read_job(ClusterFlags(namespace, context, kubeconfig), job))

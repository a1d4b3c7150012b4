"""`tidewheel backfill`."""

from enum import StrEnum
from functools import partial
from typing import Annotated

import typer

from tidewheel.cli import options
from tidewheel.cli.oncall import arguments
from tidewheel.cli.oncall.cluster_flags import ClusterFlags


class Existing(StrEnum):
    RERUN_UNSUCCESSFUL = "RerunUnsuccessful"
    RERUN = "Rerun"
    KEEP = "Keep"


def command(
    first: Annotated[
        str, typer.Option("--from", metavar="TIME", help="The first plan date or time, in each Job's zone.")
    ],
    names: arguments.Jobs = None,
    last: Annotated[
        str | None,
        typer.Option("--to", metavar="TIME", help="The last, inclusive; a date is its whole day. Default: --from."),
    ] = None,
    selector: options.Selector = None,
    downstream: Annotated[bool, typer.Option("--downstream", help="Also every period that depends on these.")] = False,
    existing: Annotated[
        Existing, typer.Option(case_sensitive=False, help="What to do with periods that have run.")
    ] = Existing.RERUN_UNSUCCESSFUL,
    concurrency: Annotated[
        int | None, typer.Option(metavar="N", help="Periods at once per Job, beside the live ones.")
    ] = None,
    newest_first: Annotated[bool, typer.Option("--newest-first", help="Begin with the latest period.")] = False,
    stop_on_failure: Annotated[
        bool, typer.Option("--stop-on-failure", help="Start nothing more after a failure.")
    ] = False,
    parameters: arguments.Parameters = None,
    ignore_dependencies: arguments.IgnoreDependencies = False,
    ignore_objects: Annotated[bool, typer.Option("--ignore-objects", help="Do not wait for waitForObjects.")] = False,
    force_success: Annotated[
        bool, typer.Option("--force-success", help="Run nothing: mark the periods that have not succeeded as done.")
    ] = False,
    note: arguments.Note = None,
    name: Annotated[str | None, typer.Option("--name", metavar="NAME", help="The Backfill's name.")] = None,
    yes: arguments.Yes = False,
    wait: Annotated[bool, typer.Option(help="Show progress until it ends; exit 1 if a period fails.")] = True,
    timeout: arguments.Timeout = None,
    dry_run: arguments.DryRun = False,
    expect: arguments.Expect = None,
    namespace: options.Namespace = None,
    context: options.Context = None,
    kubeconfig: options.Kubeconfig = None,
    output: options.Output = None,
) -> None:
    """Run past periods: show how many there are, ask, create a Backfill and show its progress.

    \b
    Examples:
      tidewheel backfill daily-sales --from 2026-03-01 --to 2026-03-31 --concurrency 5
      tidewheel backfill orders --from 2026-12-24 --downstream --existing Rerun --dry-run
      tidewheel backfill -l team=sales --from 2027-01-01 --to 2027-01-04 --yes --no-wait
      tidewheel backfill orders --from 2026-01-01 --to 2026-12-31 --force-success --note "ran under Airflow"
    """
    from tidewheel.cli.oncall import backfill_steps
    from tidewheel.cli.oncall.proposals import print_token
    from tidewheel.cli.oncall.session import Targets, run, time_limit
    from tidewheel.cli.output import print_data

    flags, targets = ClusterFlags(namespace, context, kubeconfig), Targets(names, selector)
    targets.check(flags)
    limit = time_limit(timeout, wait)
    for_runs = (concurrency, stop_on_failure, parameters, ignore_dependencies, ignore_objects)
    if force_success and (any(for_runs) or existing is not Existing.RERUN_UNSUCCESSFUL):
        raise typer.BadParameter("it runs nothing, so leave out the options for runs", param_hint="--force-success")
    fields = {
        "ranges": [{"from": first, "to": last or first}],
        "downstream": downstream,
        "existing": existing.value,
        "concurrency": concurrency,
        "order": "NewestFirst" if newest_first else "OldestFirst",
        "stopOnFailure": stop_on_failure,
        "parameters": arguments.parameters_of(parameters),
        "ignoreDependencies": ignore_dependencies,
        "ignoreObjects": ignore_objects,
        "forceSuccess": force_success,
        "note": note or None,
    }
    spec, proposal, expectation = run(
        flags, lambda session: backfill_steps.build_and_preview(session, targets, fields, name, expect)
    )
    preview, seen = proposal.shown, expectation.having_seen([proposal])
    if not output:
        backfill_steps.print_preview(preview)
    is_empty = not (preview.get("toRun") or preview.get("toForce"))
    if dry_run or (is_empty and not expect):
        if output:
            print_data({**preview, "expect": seen.token}, output)
        elif not is_empty:
            print_token(seen.token)
        return
    if not (yes or expect):
        backfill_steps.ask_to_proceed(preview)
        expectation = seen
    create = partial(backfill_steps.create_and_follow, spec=spec, name=name, expectation=expectation)
    if not run(flags, partial(create, output=output, wait=wait, limit=limit)):
        raise typer.Exit(1)

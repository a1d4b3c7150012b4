"""`tidewheel run`."""

from typing import Annotated

import typer

from tidewheel.cli import options
from tidewheel.cli.oncall import arguments
from tidewheel.cli.oncall.cluster_flags import ClusterFlags


def command(
    names: arguments.Jobs = None,
    selector: options.Selector = None,
    plan_time: Annotated[
        str | None, typer.Option(metavar="TIME", help="A date or time in the Job's zone. Default: now.")
    ] = None,
    parameters: arguments.Parameters = None,
    skip_nodes: arguments.SkipNodes = None,
    priority: arguments.Priority = None,
    wait: arguments.Wait = False,
    timeout: arguments.Timeout = None,
    dry_run: arguments.DryRun = False,
    expect: arguments.Expect = None,
    namespace: options.Namespace = None,
    all_namespaces: options.AllNamespaces = False,
    context: options.Context = None,
    kubeconfig: options.Kubeconfig = None,
    output: options.Output = None,
) -> None:
    """Start Jobs once, outside their schedules.

    Such a run neither waits for dependencies nor satisfies them: for a period, use rerun or backfill.

    \b
    Examples:
      tidewheel run daily-sales --wait
      tidewheel run daily-sales --plan-time 2027-01-05 -p REGION=emea
    """
    from tidewheel.cli.oncall import write_verbs
    from tidewheel.cli.oncall.session import Targets
    from tidewheel.operations.steering import RunOptions

    flags = ClusterFlags(namespace, context, kubeconfig, all_namespaces)
    invocation = write_verbs.Invocation(flags, Targets(names, selector), output, dry_run, expect, wait, timeout)
    write_verbs.start(
        invocation, RunOptions(arguments.parameters_of(parameters), skip_nodes or [], priority=priority), plan_time
    )

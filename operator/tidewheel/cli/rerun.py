"""`tidewheel rerun`."""

from typing import Annotated

import typer

from tidewheel.cli import options
from tidewheel.cli.oncall import arguments
from tidewheel.cli.oncall.cluster_flags import ClusterFlags


def command(
    names: arguments.Instances = None,
    selector: options.Selector = None,
    phases: arguments.Phases = None,
    downstream: Annotated[bool, typer.Option("--downstream", help="Also what depends on them, as a Backfill.")] = False,
    from_node: Annotated[
        str | None, typer.Option(metavar="NODE", help="Redo this node and those after it; '*' redoes all.")
    ] = None,
    skip_nodes: arguments.SkipNodes = None,
    parameters: arguments.Parameters = None,
    ignore_dependencies: arguments.IgnoreDependencies = False,
    priority: arguments.Priority = None,
    note: arguments.Note = None,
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
    """Run finished or Paused instances again, with the Job as it is now. Nodes that succeeded are kept, unless all did,
    their parameters have changed, or they follow a node that is redone.

    A pruned or missed period is named like its instance. A selector reads an instance's labels over its Job's, and
    takes those that are Failed or Paused.

    \b
    Examples:
      tidewheel rerun orders-20270105-0100 --wait
      tidewheel rerun orders-20261201-0100 --downstream
      tidewheel rerun etl-20270105-0200 --from-node load
      tidewheel rerun -l team=sales --dry-run
    """
    from tidewheel.cli.oncall import write_verbs
    from tidewheel.cli.oncall.session import Targets
    from tidewheel.operations.steering import RunOptions

    flags = ClusterFlags(namespace, context, kubeconfig, all_namespaces)
    invocation = write_verbs.Invocation(
        flags, Targets(names, selector, phases), output, dry_run, expect, wait, timeout, note
    )
    values = arguments.parameters_of(parameters)
    write_verbs.rerun(
        invocation, RunOptions(values, skip_nodes or [], from_node, ignore_dependencies, priority), downstream
    )

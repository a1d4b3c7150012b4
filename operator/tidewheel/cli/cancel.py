"""`tidewheel cancel`."""

from tidewheel.cli import options
from tidewheel.cli.oncall import arguments
from tidewheel.cli.oncall.cluster_flags import ClusterFlags


def command(
    names: arguments.Instances = None,
    selector: options.Selector = None,
    phases: arguments.Phases = None,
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
    """Stop the pods of instances, and end them as Canceled.

    A selector reads an instance's labels over its Job's, and takes those that are due and have not ended.

    \b
    Examples:
      tidewheel cancel daily-sales-20270105-0200 --wait
      tidewheel cancel -l tidewheel.dev/job=daily-sales --phase Queued
    """
    from tidewheel.cli.oncall import write_verbs
    from tidewheel.cli.oncall.session import Targets

    flags = ClusterFlags(namespace, context, kubeconfig, all_namespaces)
    invocation = write_verbs.Invocation(
        flags, Targets(names, selector, phases), output, dry_run, expect, wait, timeout, note
    )
    write_verbs.steer(invocation, write_verbs.CANCEL)

"""`tidewheel force-success`."""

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
    """Stop the pods of instances and mark them succeeded, in your name, which releases their dependants.

    A pruned or missed period is named like its instance. A selector reads an instance's labels over its Job's, and
    takes those that are Failed or Paused.

    \b
    Examples:
      tidewheel force-success orders-20270105-0100 --note "loaded by hand"
      tidewheel force-success -l tidewheel.dev/job=orders --dry-run
    """
    from tidewheel.cli.oncall import write_verbs
    from tidewheel.cli.oncall.session import Targets

    flags = ClusterFlags(namespace, context, kubeconfig, all_namespaces)
    invocation = write_verbs.Invocation(
        flags, Targets(names, selector, phases), output, dry_run, expect, wait, timeout, note
    )
    write_verbs.steer(invocation, write_verbs.FORCE)

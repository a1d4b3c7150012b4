"""`tidewheel confirm`."""

from tidewheel.cli import options
from tidewheel.cli.oncall import arguments
from tidewheel.cli.oncall.cluster_flags import ClusterFlags


def command(
    names: arguments.Instances = None,
    selector: options.Selector = None,
    phases: arguments.Phases = None,
    note: arguments.Note = None,
    yes: arguments.Yes = False,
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
    """Let runs start that wait for confirmation, in your name. A run may be confirmed ahead of time.

    It shows what will run, and at a terminal it asks first.

    A selector reads an instance's labels over its Job's, and takes those that are WaitingConfirmation.

    \b
    Examples:
      tidewheel confirm payout-20270105-0900 --wait
      tidewheel confirm -l team=finance --dry-run
    """
    from tidewheel.cli.oncall import write_verbs
    from tidewheel.cli.oncall.session import Targets

    flags = ClusterFlags(namespace, context, kubeconfig, all_namespaces)
    invocation = write_verbs.Invocation(
        flags, Targets(names, selector, phases), output, dry_run, expect, wait, timeout, note
    )
    write_verbs.confirm(invocation, yes)

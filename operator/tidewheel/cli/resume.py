"""`tidewheel resume`."""

from tidewheel.cli import options
from tidewheel.cli.oncall import arguments
from tidewheel.cli.oncall.cluster_flags import ClusterFlags


def command(
    names: arguments.Jobs = None,
    selector: options.Selector = None,
    dry_run: arguments.DryRun = False,
    expect: arguments.Expect = None,
    namespace: options.Namespace = None,
    all_namespaces: options.AllNamespaces = False,
    context: options.Context = None,
    kubeconfig: options.Kubeconfig = None,
    output: options.Output = None,
) -> None:
    """Let suspended Jobs go on with their next period. A backfill runs those that were missed.

    \b
    Examples:
      tidewheel resume daily-sales
      tidewheel resume -l team=sales -A
    """
    from tidewheel.cli.oncall import write_verbs
    from tidewheel.cli.oncall.session import Targets

    flags = ClusterFlags(namespace, context, kubeconfig, all_namespaces)
    write_verbs.switch(write_verbs.Invocation(flags, Targets(names, selector), output, dry_run, expect), "resume")

"""`tidewheel status`."""

from tidewheel.cli import options
from tidewheel.cli.oncall.cluster_flags import ClusterFlags


def command(
    selector: options.Selector = None,
    namespace: options.Namespace = None,
    all_namespaces: options.AllNamespaces = False,
    context: options.Context = None,
    kubeconfig: options.Kubeconfig = None,
    output: options.Output = None,
) -> None:
    """Show what needs a person: objects that are not ready, and instances that are stuck, failed, paused, awaiting
    confirmation, blocked by one of those, or late. Pruned failures, and periods lost to a deletion or a restore, stay
    for seven days. It warns when no operator is acting, and of whatever it could not read.

    \b
    Examples:
      tidewheel status -A
      tidewheel status -l team=sales -o json
    """
    from tidewheel.cli.oncall import status_and_why
    from tidewheel.cli.oncall.session import run

    flags = ClusterFlags(namespace, context, kubeconfig, all_namespaces)
    run(flags, lambda session: status_and_why.status(session, selector, output))

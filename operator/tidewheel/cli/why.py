"""`tidewheel why`."""

from tidewheel.cli import options
from tidewheel.cli.oncall import arguments
from tidewheel.cli.oncall.cluster_flags import ClusterFlags


def command(
    name: arguments.Instance,
    namespace: options.Namespace = None,
    context: options.Context = None,
    kubeconfig: options.Kubeconfig = None,
    output: options.Output = None,
) -> None:
    """Follow an instance's blockers to their root, and print the command that would clear it.

    A pruned, missed or future period is named like its instance.

    \b
    Examples:
      tidewheel why daily-sales-20270105-0200
    """
    from tidewheel.cli.oncall import status_and_why
    from tidewheel.cli.oncall.session import run

    flags = ClusterFlags(namespace, context, kubeconfig)
    run(flags, lambda session: status_and_why.why(session, name, output))

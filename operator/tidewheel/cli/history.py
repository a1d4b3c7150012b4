"""`tidewheel history`."""

from tidewheel.cli import options
from tidewheel.cli.oncall import arguments
from tidewheel.cli.oncall.cluster_flags import ClusterFlags


def command(
    name: arguments.Job,
    namespace: options.Namespace = None,
    context: options.Context = None,
    kubeconfig: options.Kubeconfig = None,
    output: options.Output = None,
) -> None:
    """List a Job's last runs, oldest first: how long each took, how it ended, and who steered it and why.

    The runs outlive their instances, and the Job. With -o, each also has its nodes' durations and its outputs.

    \b
    Examples:
      tidewheel history daily-sales
      tidewheel history daily-sales -o json
    """
    from tidewheel.cli.oncall.history import print_history
    from tidewheel.cli.oncall.session import run
    from tidewheel.operations.runs import history

    flags = ClusterFlags(namespace, context, kubeconfig)
    print_history(run(flags, lambda session: history(session.cluster, session.key(name))), output)

"""`tidewheel logs`."""

from typing import Annotated

import typer

from tidewheel.cli import options
from tidewheel.cli.oncall import arguments
from tidewheel.cli.oncall.cluster_flags import ClusterFlags


def command(
    name: arguments.Instance,
    node: Annotated[str | None, typer.Option("--node", metavar="NODE", help="Only this node.")] = None,
    run_number: Annotated[int | None, typer.Option("--run", metavar="N", min=1, help="This run.")] = None,
    attempt: Annotated[int | None, typer.Option(metavar="N", min=1, help="This attempt.")] = None,
    container: Annotated[
        str | None, typer.Option("-c", "--container", metavar="NAME", help="Default: the pod's first.")
    ] = None,
    tail: Annotated[int | None, typer.Option(metavar="N", min=0, help="Only the last lines of each pod.")] = None,
    follow: Annotated[
        bool, typer.Option("-f", "--follow", help="Wait for its pods, and print until the run ends.")
    ] = False,
    namespace: options.Namespace = None,
    context: options.Context = None,
    kubeconfig: options.Kubeconfig = None,
) -> None:
    """Print the log of each node's last attempt. With several nodes, each line begins with its node's name.

    Once the pods are gone, it prints the link that the Job's logURL gives.

    \b
    Examples:
      tidewheel logs daily-sales-20270105-0200 -f
      tidewheel logs etl-20270105-0200 --node load --run 1 --attempt 2
    """
    from tidewheel.cli.oncall.logs import Logs
    from tidewheel.cli.oncall.session import run

    flags = ClusterFlags(namespace, context, kubeconfig)
    logs = Logs(node, run_number, attempt, container, tail, follow)
    run(flags, lambda session: logs.print(session, name))

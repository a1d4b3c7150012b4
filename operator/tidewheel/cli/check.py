"""`tidewheel check`."""

from typing import Annotated

import typer

from tidewheel.cli import options
from tidewheel.cli.oncall.cluster_flags import ClusterFlags


def command(
    wait: Annotated[bool, typer.Option("--wait", help="Check again until nothing fails, as after an install.")] = False,
    timeout: Annotated[
        str | None, typer.Option(metavar="DURATION", help="How long to wait. Default: 1m.", show_default=False)
    ] = None,
    namespace: options.Namespace = None,
    context: options.Context = None,
    kubeconfig: options.Kubeconfig = None,
    output: options.Output = None,
) -> None:
    """Check that Jobs can run in a namespace: the CRDs match this version, an operator leads and serves it, and a pod
    would be admitted. It changes nothing.

    Exits 1 if a check fails, and 3 if none fails but one could not be made, as for lack of rights.

    \b
    Examples:
      tidewheel check -n sales
      tidewheel check -n sales --wait --timeout 5m
    """
    from tidewheel.cli.oncall.check import check
    from tidewheel.cli.oncall.session import run, time_limit

    limit = time_limit(timeout, wait)
    seconds = 60 * wait if limit is None else limit
    raise typer.Exit(run(ClusterFlags(namespace, context, kubeconfig), lambda session: check(session, seconds, output)))

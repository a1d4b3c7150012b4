"""`tidewheel console`."""

from typing import Annotated

import typer

from tidewheel.cli import options
from tidewheel.cli.oncall.cluster_flags import ClusterFlags


def command(
    port: Annotated[
        int,
        typer.Option(
            metavar="N", min=0, max=65535, help="The port on 127.0.0.1. Default: any free one.", show_default=False
        ),
    ] = 0,
    namespace: options.Namespace = None,
    all_namespaces: options.AllNamespaces = False,
    context: options.Context = None,
    kubeconfig: options.Kubeconfig = None,
) -> None:
    """Serve the web console on loopback, with your credentials, until Ctrl-C.

    The address that it prints holds a secret token: whoever has it can act as you.

    \b
    Examples:
      tidewheel console -n sales
      tidewheel console -A --port 8440
    """
    import asyncio
    import signal

    from tidewheel.cli.oncall.session import Session, run
    from tidewheel.cli.output import print_stderr
    from tidewheel.console.server import serving

    async def serve(session: Session) -> None:
        stopped = asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: asyncio.get_running_loop().call_soon_threadsafe(stopped.set))
        async with serving(session.cluster, session.namespace, port, session.flags.as_arguments) as address:
            print_stderr("The console is at this address, which lets anyone who has it act as you. Ctrl-C stops it.")
            print(address, flush=True)
            await stopped.wait()

    run(ClusterFlags(namespace, context, kubeconfig, all_namespaces), serve)

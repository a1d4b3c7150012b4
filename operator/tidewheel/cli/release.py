"""`tidewheel release`."""

import asyncio
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from typing import Annotated

import typer

from tidewheel.api.base import Invalid
from tidewheel.cli.finalizers import release
from tidewheel.cli.options import AllNamespaces, Context, Kubeconfig
from tidewheel.controller.lease import Lease
from tidewheel.kube.client import Client, connect

_LONGEST_WAIT = 40  # a lease that nobody renews has lapsed well before


def command(
    namespaces: Annotated[
        list[str] | None,
        typer.Option("-n", "--namespace", metavar="NAME", help="In place of the context's namespace. Repeatable."),
    ] = None,
    all_namespaces: AllNamespaces = False,
    lease: Annotated[
        str | None,
        typer.Option(metavar="NAMESPACE/NAME", help="The operator's Lease: first wait until no operator holds it."),
    ] = None,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
) -> None:
    """Take Tidewheel's finalizers off, after an uninstall.

    Instances, batch Jobs and pods can then be deleted without an operator. Running pods go on, and an operator that
    is installed later carries on from there. Stop the operator first.

    \b
    Examples:
      tidewheel release -n sales
      tidewheel release -A --lease tidewheel/tidewheel
    """
    if lease is not None and not (lease.count("/") == 1 and all(lease.split("/"))):
        raise typer.BadParameter("write it as NAMESPACE/NAME", param_hint="--lease")
    if namespaces and all_namespaces:
        raise typer.BadParameter("give -n or -A, not both", param_hint="-A")

    async def run() -> None:
        async with connect(kubeconfig, context) as client, _holding(client, lease) if lease else nullcontext():
            for namespace in [""] if all_namespaces else namespaces or [client.credentials.namespace]:
                counts = await release(client, namespace)
                released = ", ".join(f"{what}: {count}" for what, count in counts.items())
                print(f"released in {namespace or 'all namespaces'}: {released}")

    asyncio.run(run())


@asynccontextmanager
async def _holding(client: Client, name: str) -> AsyncIterator[None]:
    """Holds the operator's lease, so that no operator writes meanwhile."""
    namespace, _, short_name = name.partition("/")
    lease = Lease(client, (namespace, short_name), f"release-{secrets.token_hex(4)}")
    try:
        await asyncio.wait_for(lease.acquire(), _LONGEST_WAIT)
    except TimeoutError:
        cause = "an operator still holds it, or the API server does not answer"
        raise Invalid("LeaseHeld", f"cannot take the Lease {name}: {cause}; nothing was changed") from None
    keeping = asyncio.create_task(lease.keep(lambda: None))
    try:
        yield
    finally:
        keeping.cancel()
        await lease.release()

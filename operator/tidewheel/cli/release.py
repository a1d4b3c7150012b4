"""`tidewheel release`."""

import asyncio
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from typing import Annotated

import typer

from tidewheel.api.base import Invalid
from tidewheel.api.leases import CLAIM, acting_operator
from tidewheel.api.values import one_line
from tidewheel.cli.options import AllNamespaces, Context, Kubeconfig, check_namespace_selector
from tidewheel.controller.election import Election
from tidewheel.controller.finalizers import release
from tidewheel.controller.namespaces import list_namespaces
from tidewheel.kube.client import Client, connect
from tidewheel.ports.requests import LEASES

_LONGEST_WAIT = 40  # a lease that nobody renews has lapsed well before


def command(
    namespaces: Annotated[
        list[str] | None,
        typer.Option("-n", "--namespace", metavar="NAME", help="In place of the context's namespace. Repeatable."),
    ] = None,
    all_namespaces: AllNamespaces = False,
    namespace_selector: Annotated[
        str | None, typer.Option(metavar="SELECTOR", help="The namespaces whose labels match.")
    ] = None,
    lease: Annotated[
        str | None,
        typer.Option(
            metavar="NAMESPACE/NAME",
            help="The operator's Lease: first wait until nobody holds it, and spare what other operators serve.",
        ),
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
    if namespace_selector is not None and (namespaces or all_namespaces):
        raise typer.BadParameter("give it without -n and -A", param_hint="--namespace-selector")
    check_namespace_selector(namespace_selector)

    async def run() -> None:
        async with connect(kubeconfig, context) as client, _holding(client, lease) if lease else nullcontext():
            chosen = [""] if all_namespaces else namespaces or [client.credentials.namespace]
            if namespace_selector:
                chosen = sorted(await list_namespaces(client, namespace_selector))
            for namespace in chosen:
                spared = await _served_by_others(client, namespace, lease) if lease else {}
                for name, identity in spared.items():
                    print(f"left {name} as it is: the operator {one_line(identity)} serves it")
                counts = await release(client, namespace, spared)
                released = ", ".join(f"{what}: {count}" for what, count in counts.items())
                print(f"released in {namespace or 'all namespaces'}: {released}")

    asyncio.run(run())


async def _served_by_others(client: Client, namespace: str, lease: str) -> dict[str, str]:
    """Who acts in which namespace, of the operators that are not elected on this Lease."""
    return {
        claim["metadata"]["namespace"]: acting.identity
        async for page in client.pages(LEASES, namespace, {"fieldSelector": f"metadata.name={CLAIM}"})
        for claim in page
        if (acting := acting_operator(claim, client.clock.now())) and "/".join(acting.election or ()) != lease
    }


@asynccontextmanager
async def _holding(client: Client, name: str) -> AsyncIterator[None]:
    """Holds the operator's lease, so that no operator writes meanwhile."""
    namespace, _, short_name = name.partition("/")
    lease = Election(client, [namespace], short_name, f"release-{secrets.token_hex(4)}")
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

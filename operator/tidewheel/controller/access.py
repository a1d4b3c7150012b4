"""The watches would retry for ever, so missing CRDs or rights are looked for apart from them."""

import asyncio

from tidewheel.api import labels
from tidewheel.api.base import Invalid
from tidewheel.kube.client import ApiError, Client
from tidewheel.ports.requests import WATCHED, Request, Resource, Response, Verb


class NoCRDs(Invalid):
    def __init__(self, resource: Resource) -> None:
        install = "tidewheel crds | kubectl apply --server-side -f -"
        release = "If deleting the CRDs does not end, run: tidewheel release -A"
        super().__init__("NoCRDs", f"the cluster has no {resource.plural}.{labels.GROUP}; run: {install}. {release}")


async def check_access(client: Client, namespaces: list[str]) -> None:
    """One namespace is enough. Our rights in another go with it when it is deleted, and the rest must be served."""
    checks = [asyncio.create_task(_first_refusal(client, namespace)) for namespace in namespaces or [""]]
    refusals = []
    try:
        for check in asyncio.as_completed(checks):
            if (refusal := await check) is None:
                return
            refusals.append(refusal)
    finally:
        for check in checks:
            check.cancel()
    raise refusals[0]


async def _first_refusal(client: Client, namespace: str) -> Exception | None:
    for resource in WATCHED:
        if not (response := await try_to_list(client, resource, namespace)).ok:
            return NoCRDs(resource) if response.code == 404 else ApiError(response)
    return None


async def try_to_list(client: Client, resource: Resource, namespace: str) -> Response:
    return await client.send(Request(Verb.LIST, resource, (namespace, ""), query={"limit": "1"}))

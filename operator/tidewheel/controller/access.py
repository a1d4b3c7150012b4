"""The watches would retry for ever, so missing CRDs or rights are looked for apart from them."""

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
    refusals: list[Response] = []
    for namespace in namespaces or [""]:
        for resource in WATCHED:
            response = await try_to_list(client, resource, namespace)
            if response.code == 404:
                raise NoCRDs(resource)
            if response.code in (403, 500):
                refusals.append(response)
                break
            if not response.ok:
                raise ApiError(response)
        else:
            return
    raise ApiError(refusals[0])


async def try_to_list(client: Client, resource: Resource, namespace: str) -> Response:
    return await client.send(Request(Verb.LIST, resource, (namespace, ""), query={"limit": "1"}))

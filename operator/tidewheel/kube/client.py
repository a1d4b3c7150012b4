"""Sends the engine's requests, and lists objects page by page."""

import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import aiohttp
import orjson
from yarl import URL

from tidewheel.api.base import Invalid, Json
from tidewheel.kube.clock import ServerClock
from tidewheel.kube.credentials import Credentials
from tidewheel.ports.requests import Key, Request, Resource, Response, Verb

_JSON = {"Content-Type": "application/json"}
_CALLS = {
    Verb.GET: ("GET", {}),
    Verb.LIST: ("GET", {}),
    Verb.CREATE: ("POST", _JSON),
    Verb.MERGE: ("PATCH", {"Content-Type": "application/merge-patch+json"}),
    Verb.STRATEGIC_MERGE: ("PATCH", {"Content-Type": "application/strategic-merge-patch+json"}),
    Verb.PATCH_STATUS: ("PATCH", {"Content-Type": "application/json-patch+json"}),
    Verb.DELETE: ("DELETE", _JSON),
}
_ONLY_METADATA = {"Accept": "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"}
_PAGE = 2000
_CUT_SHORT = aiohttp.ServerDisconnectedError, aiohttp.ClientPayloadError


class ApiError(Invalid):
    def __init__(self, response: Response) -> None:
        super().__init__(str(response.body.get("reason") or "ApiError"), response.message)
        self.code = response.code


def path_of(resource: Resource, key: Key) -> str:
    """An empty namespace means all of them, and an empty name the collection."""
    namespace, name = key
    root = "/apis/" if "/" in resource.api_version else "/api/"
    scope = f"/namespaces/{namespace}" if namespace else ""
    return f"{root}{resource.api_version}{scope}/{resource.plural}" + (f"/{name}" if name else "")


class Client:
    def __init__(self, credentials: Credentials, session: aiohttp.ClientSession) -> None:
        self.credentials = credentials
        self.session = session
        self.clock = ServerClock()
        self._server = URL(credentials.server)

    def url(self, path: str, query: dict[str, str] | None = None) -> URL:
        url = self._server.with_path(self._server.path.rstrip("/") + path)
        return url.with_query(query) if query else url

    async def send(self, request: Request, timeout: int = 30) -> Response:
        """Never raises for what the server or the network does: a request that got no response has code 0."""
        method, headers = _CALLS[request.verb]
        path = path_of(request.resource, (request.key[0], "") if request.verb is Verb.CREATE else request.key)
        path += "/status" if request.verb is Verb.PATCH_STATUS else ""
        return await self._call(method, path, request.query, request.body, headers, timeout)

    async def must(self, request: Request) -> Json:
        response = await self.send(request)
        if not response.ok:
            raise ApiError(response)
        return response.body

    async def get_path(self, path: str) -> Response:
        return await self._call("GET", path, None, None, {"Accept": "application/json"}, 30)

    async def version_of(self, resource: Resource, namespace: str) -> str:
        """The version of the whole collection, from which a watch can begin."""
        listed = await self.must(Request(Verb.LIST, resource, (namespace, ""), query={"limit": "1"}))
        return str(listed["metadata"]["resourceVersion"])

    async def pages(
        self, resource: Resource, namespace: str, query: dict[str, str] | None = None, *, only_metadata: bool = False
    ) -> AsyncIterator[list[Json]]:
        query = {"limit": str(_PAGE), **(query or {})}
        headers = _ONLY_METADATA if only_metadata else {}
        while True:
            response = await self._call("GET", path_of(resource, (namespace, "")), query, None, headers, 60)
            if not response.ok:
                raise ApiError(response)
            yield response.body.get("items") or []
            query["continue"] = response.body["metadata"].get("continue")
            if not query["continue"]:
                return

    async def _call(
        self, method: str, path: str, query: dict[str, str] | None, body: bytes | None, headers: Json, timeout: int
    ) -> Response:
        # The server gives up just before we do, so that nothing lands later, and its 504 tells slow from unreachable.
        url = self.url(path, {**(query or {}), "timeout": f"{timeout}s"})
        limit = aiohttp.ClientTimeout(timeout + 0.5, ceil_threshold=3600)
        sent = time.monotonic()
        try:
            async with self.session.request(method, url, data=body, headers=headers, timeout=limit) as response:
                self.clock.observe(response.headers.get("Date", ""), sent, time.monotonic())
                return await read_response(response)
        except (aiohttp.ClientError, OSError, Invalid) as error:
            # If the server has begun its answer when it gives up, it closes the connection in place of a 504.
            if isinstance(error, _CUT_SHORT) and time.monotonic() >= sent + timeout:
                return Response(504, {"message": f"the API server did not complete the request in {timeout}s"})
            return no_response(self._server, error)


async def read_response(response: aiohttp.ClientResponse) -> Response:
    data = await response.read()
    try:
        content = orjson.loads(data)
    except orjson.JSONDecodeError:
        content = {"message": data[:200].decode(errors="replace").strip()}
    if response.status == 429:
        wait = response.headers.get("Retry-After", "")
        content["retryAfter"] = int(wait) if wait.isdecimal() else 1
    return Response(response.status, content, tuple(response.headers.getall("Warning", ())))


def no_response(server: URL, error: Exception) -> Response:
    return Response(0, {"message": f"no answer from {server}: {str(error) or 'timed out'}"})


@asynccontextmanager
async def connect(kubeconfig: Path | None, context: str | None, agent: str = "tidewheel") -> AsyncIterator[Client]:
    credentials = Credentials(kubeconfig, context)
    await credentials.load()
    async with credentials.session(agent=agent) as session:
        yield Client(credentials, session)

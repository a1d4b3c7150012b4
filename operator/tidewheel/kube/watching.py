"""A bare watch, for where kopf would spend too long on each event, or is not running."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import aiohttp
import orjson

from tidewheel.api.base import Json
from tidewheel.kube.client import ApiError, Client, path_of
from tidewheel.ports.requests import Resource, Response

# The API server sends a bookmark every minute.
_LIMITS = aiohttp.ClientTimeout(total=None, sock_connect=10, sock_read=70)


@asynccontextmanager
async def watch(
    client: Client, resource: Resource, namespace: str, selector: str, version: str
) -> AsyncIterator[aiohttp.ClientResponse]:
    query = {"watch": "true", "allowWatchBookmarks": "true", "labelSelector": selector, "resourceVersion": version}
    async with client.session.get(client.url(path_of(resource, (namespace, "")), query), timeout=_LIMITS) as response:
        if response.status != 200:
            raise ApiError(Response(response.status, {"message": (await response.text())[:400]}))
        yield response


async def batches(content: aiohttp.StreamReader) -> AsyncIterator[tuple[list[Json], str]]:
    """The changes of each read, and the version to go on from. An object may be longer than aiohttp lets a line be."""
    rest = b""
    async for data in content.iter_any():
        *lines, rest = (rest + data).split(b"\n")
        events = [orjson.loads(line) for line in lines]
        error = events.pop()["object"] if events and events[-1]["type"] == "ERROR" else None
        if events:
            changes = [event for event in events if event["type"] != "BOOKMARK"]
            yield changes, events[-1]["object"]["metadata"]["resourceVersion"]
        if error:
            raise ApiError(Response(error.get("code", 500), error))

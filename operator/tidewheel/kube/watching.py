"""Lists a collection and then watches it, for as long as the caller wants to know of its changes."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import NoReturn

import aiohttp
import orjson

from tidewheel.api.base import Invalid, Json
from tidewheel.kube.client import ApiError, Client, no_response, path_of, read_response
from tidewheel.ports.requests import Resource, Response

# The API server sends a bookmark every minute, so a watch that is silent for longer has lost its connection.
_SILENCE = 70
GRACE = 5  # how long after its end was due a watch that was given one counts as silent
_REOPEN_DELAY = 0.05
_FIRST_BACKOFF, _LONGEST_BACKOFF = 0.5, 3.0
# The version is too old (410), or newer than a restored etcd (504). Neither is a fault.
VERSION_UNUSABLE = (410, 504)
# A user who may list and not watch (403) gets a new list after each backoff. A CRD may be made anew (404).
_NEEDS_NEW_LIST = (403, 404, *VERSION_UNUSABLE)


class Listener(ABC):
    """Receives what `list_and_watch` reads."""

    @abstractmethod
    async def on_list(self, pages: AsyncIterator[list[Json]]) -> None:
        """Must read every page. An object that is in none of them has been deleted, and gets no event."""

    @abstractmethod
    def on_watch_opened(self, response: aiohttp.ClientResponse) -> None:
        """Closing the response makes the watch reconnect."""

    @abstractmethod
    def on_events(self, events: list[Json]) -> None:
        """After a list, the first events may repeat changes that the list already had."""

    @abstractmethod
    def on_error(self, error: ApiError, *, while_listing: bool) -> None:
        """The request is tried again after a backoff."""

    def wants_pause(self) -> bool:
        """True closes the watch until `pause` returns. It then goes on from the last event."""
        return False

    async def pause(self) -> None:
        await asyncio.sleep(_REOPEN_DELAY)


async def list_and_watch(
    client: Client,
    resource: Resource,
    namespace: str,
    listener: Listener,
    *,
    selector: str = "",
    page_size: int = 2000,
    seconds: int | None = None,
) -> NoReturn:
    """Runs until it is cancelled. An empty namespace means all of them.

    With `seconds`, the server ends each watch request after so long, which shows that its connection still works."""
    version: str | None = None
    backoff = _FIRST_BACKOFF
    while True:
        try:
            if version is None:
                # The version is read first, so that the watch repeats whatever changes during the list.
                before_list = await client.version_of(resource, namespace)
                query = {"labelSelector": selector, "limit": str(page_size)}
                await listener.on_list(client.pages(resource, namespace, query))
                version = before_list
            async with watch(client, resource, namespace, selector, version, seconds) as response:
                backoff = _FIRST_BACKOFF
                listener.on_watch_opened(response)
                async for events, reached in batches(response.content):
                    version = reached
                    listener.on_events(events)
                    if listener.wants_pause():
                        break
            await listener.pause()
        except ApiError as error:
            listener.on_error(error, while_listing=version is None)
            if error.code in _NEEDS_NEW_LIST:
                version = None
            await asyncio.sleep(backoff)
            backoff = min(2 * backoff, _LONGEST_BACKOFF)


@asynccontextmanager
async def watch(
    client: Client, resource: Resource, namespace: str, selector: str, version: str, seconds: int | None = None
) -> AsyncIterator[aiohttp.ClientResponse]:
    """One watch request. Every failure is an ApiError, with code 0 where the server gave none."""
    query = {"watch": "true", "allowWatchBookmarks": "true", "labelSelector": selector, "resourceVersion": version}
    query |= {"timeoutSeconds": str(seconds)} if seconds else {}
    url = client.url(path_of(resource, (namespace, "")), query)
    timeout = aiohttp.ClientTimeout(sock_connect=10, sock_read=min(seconds + GRACE, _SILENCE) if seconds else _SILENCE)
    try:
        async with client.session.get(url, timeout=timeout) as response:
            if response.status != 200:
                raise ApiError(await read_response(response))
            yield response
    except ApiError:
        raise
    except (aiohttp.ClientError, OSError, Invalid) as error:
        raise ApiError(no_response(url.origin(), error)) from None


async def batches(content: aiohttp.StreamReader) -> AsyncIterator[tuple[list[Json], str]]:
    """The changes in each read from the socket, and the version to go on from."""
    rest = b""
    # Lines are split here because an object may be longer than aiohttp lets a line be.
    async for data in content.iter_any():
        *lines, rest = (rest + data).split(b"\n")
        events = [orjson.loads(line) for line in lines]
        error = events.pop()["object"] if events and events[-1]["type"] == "ERROR" else None
        if events:
            changes = [event for event in events if event["type"] != "BOOKMARK"]
            yield changes, events[-1]["object"]["metadata"]["resourceVersion"]
        if error:
            raise ApiError(Response(error.get("code", 500), error))

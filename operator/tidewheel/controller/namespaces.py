"""The namespaces that an operator is to serve: those that it was given, or those that match its selector."""

import logging
from collections.abc import AsyncIterator, Callable

import aiohttp

from tidewheel.api.base import Json
from tidewheel.controller.watches import WATCH_SECONDS
from tidewheel.kube.client import ApiError, Client
from tidewheel.kube.watching import VERSION_UNUSABLE, Listener, list_and_watch
from tidewheel.ports.requests import Resource

NAMESPACES = Resource("v1", "namespaces", "Namespace")

log = logging.getLogger(__name__)


async def list_namespaces(client: Client, selector: str) -> set[str]:
    """An empty selector matches all of them."""
    return await _names(client.pages(NAMESPACES, "", {"labelSelector": selector}, only_metadata=True))


async def _names(pages: AsyncIterator[list[Json]]) -> set[str]:
    return {body["metadata"]["name"] async for page in pages for body in page}


class SelectedNamespaces(Listener):
    def __init__(self, client: Client, selector: str, on_changed: Callable[[str], None]) -> None:
        self.names: set[str] = set()
        self._client = client
        self._selector = selector
        self._on_changed = on_changed

    async def load(self) -> None:
        self.names = await list_namespaces(self._client, self._selector)

    async def follow(self) -> None:
        await list_and_watch(self._client, NAMESPACES, "", self, selector=self._selector, seconds=WATCH_SECONDS)

    async def on_list(self, pages: AsyncIterator[list[Json]]) -> None:
        before, self.names = self.names, await _names(pages)
        for name in before ^ self.names:
            self._on_changed(name)

    def on_watch_opened(self, response: aiohttp.ClientResponse) -> None:
        pass

    def on_events(self, events: list[Json]) -> None:
        for event in events:
            name = event["object"]["metadata"]["name"]
            if event["type"] == "DELETED":  # which is also how a watch reports that the labels no longer match
                self.names.discard(name)
                self._on_changed(name)
            elif name not in self.names:
                self.names.add(name)
                self._on_changed(name)

    def on_error(self, error: ApiError, *, while_listing: bool) -> None:
        if error.code not in VERSION_UNUSABLE:
            log.warning("the watch of namespaces broke: %s", error.message)

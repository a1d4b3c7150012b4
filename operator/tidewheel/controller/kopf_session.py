"""The HTTP sessions that kopf gets at login.

kopf does not say when a list is complete, when it lists again, or whether a watch is alive. The sessions see its
requests, and tell `Watches`.
"""

import asyncio
from typing import Any
from weakref import WeakSet

import aiohttp
import kopf

from tidewheel.api.base import Invalid
from tidewheel.controller.watches import WATCHED_BY_KOPF, Watches
from tidewheel.kube.client import Client, path_of

_RELOGIN_DELAY = 1
_REFUSED_DELAY = 8  # kopf logs each try as an error


class KopfSessions:
    def __init__(self, client: Client, watches: Watches, user_agent: str) -> None:
        self._credentials = client.credentials
        self._user_agent = user_agent
        self._watch_at = {
            client.url(path_of(resource, (namespace, ""))).path: watch
            for (resource, namespace), watch in watches.by_scope.items()
            if resource in WATCHED_BY_KOPF
        }
        self._watch_tasks: WeakSet[asyncio.Task[Any]] = WeakSet()
        self._logged_in = False

    async def login(self) -> kopf.AiohttpSession:
        """kopf logs in again after each 401, at once, so the delay keeps it from flooding the API server."""
        if self._logged_in:
            await asyncio.sleep(_RELOGIN_DELAY)
        self._logged_in = True
        session = self._credentials.session(self._observe, agent=self._user_agent)
        return kopf.AiohttpSession(aiohttp_session=session, server=self._credentials.server)

    def cancel_watches(self) -> None:
        """When one watch fails, kopf shuts down without cancelling the others, and then waits for them for ever."""
        for task in self._watch_tasks:
            task.cancel()

    async def _observe(self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
        watch = self._watch_at.get(request.url.path)
        if watch and (task := asyncio.current_task()):
            self._watch_tasks.add(task)
        try:
            response = await send(request)
        except Invalid as error:
            # The credentials could not be renewed. kopf retries a connection error, and exits on any other.
            raise aiohttp.ClientConnectionError(error.message) from None
        if watch and response.status == 200:
            if request.url.query.get("watch") == "true":
                watch.on_opened(response)
            else:
                watch.on_list_page()
        elif watch and response.status in (403, 404, 500):
            response.release()
            if watch.refused:
                await asyncio.sleep(_REFUSED_DELAY)
            watch.on_error(response.status)
            # kopf would exit on a 404 at once, before our finalizers are off.
            raise aiohttp.ClientConnectionError(f"{response.status} {response.reason}")
        return response

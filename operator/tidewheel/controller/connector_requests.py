"""Sends the engine's requests to streams and object stores, and gives it the responses."""

import asyncio
import logging
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from tidewheel.api.reasons import Cause, Reason
from tidewheel.controller.connection_secrets import ConnectionSecrets
from tidewheel.engine import Engine
from tidewheel.kube.client import Client
from tidewheel.ports.connectors import (
    CloseStreamRequest,
    ConnectorRequest,
    ObjectExistsRequest,
    PollRequest,
    PollResult,
)

if TYPE_CHECKING:
    from tidewheel.connectors.connectors import Connectors

log = logging.getLogger(__name__)


class ConnectorDispatcher:
    def __init__(self, engine: Engine, client: Client, namespaces: list[str], on_response: Callable[[], None]) -> None:
        self._engine = engine
        self._clock = client.clock
        self._secrets = ConnectionSecrets(client, namespaces)
        self._on_response = on_response
        self._tasks: dict[asyncio.Task[None], ConnectorRequest] = {}

    @cached_property
    def _connectors(self) -> "Connectors":
        from tidewheel.connectors.connectors import Connectors  # imported late, since most operators use no connector

        return Connectors(self._secrets.read)

    def send(self, request: ConnectorRequest) -> None:
        task = asyncio.create_task(self._send(request))
        self._tasks[task] = request
        task.add_done_callback(self._tasks.pop)

    def cancel(self, namespace: str) -> None:
        """The engine gets no response to the requests of this namespace that are under way."""
        for task, request in self._tasks.items():
            if not isinstance(request, CloseStreamRequest) and request.connection[0] == namespace:
                task.cancel()

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        if connectors := vars(self).pop("_connectors", None):
            await connectors.close()

    async def _send(self, request: ConnectorRequest) -> None:
        if isinstance(request, CloseStreamRequest):
            await self._connectors.close_stream(request)
            return
        self._engine.on_connector_response(request, await self._call_connector(request), self._clock.now())
        self._on_response()

    async def _call_connector(self, request: PollRequest | ObjectExistsRequest) -> PollResult | bool | Cause:
        try:
            return await (
                self._connectors.poll(request)
                if isinstance(request, PollRequest)
                else self._connectors.object_exists(request)
            )
        except Exception as error:
            # Without a response the Job would wait for ever. The error's text may hold a credential.
            log.error("a connector raised %s", type(error).__name__)
            return Cause(Reason.INTERNAL_ERROR, f"the connector raised {type(error).__name__}")

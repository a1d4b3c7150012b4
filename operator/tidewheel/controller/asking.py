"""Answers the engine's questions about streams and object stores, with the Secrets that it must never see."""

import asyncio
import logging
import time
from base64 import b64decode
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from tidewheel.api import labels
from tidewheel.api.reasons import Cause
from tidewheel.engine import Engine
from tidewheel.kube.client import Client
from tidewheel.ports.connectors import (
    CloseStreamRequest,
    ConnectorRequest,
    ObjectExistsRequest,
    PollRequest,
    PollResult,
)
from tidewheel.ports.requests import Key, Request, Resource, Verb

if TYPE_CHECKING:
    from tidewheel.connectors.outside import Outside

SECRETS = Resource("v1", "secrets", "Secret")
CONNECTION_TYPE = f"{labels.GROUP}/connection"
_SECRET_KEPT = 10

log = logging.getLogger(__name__)


class Asker:
    def __init__(self, engine: Engine, client: Client, namespaces: list[str], replied: Callable[[], None]) -> None:
        self._engine = engine
        self._client = client
        self._namespaces = namespaces
        self._replied = replied
        self._secrets: dict[Key, asyncio.Task[dict[str, bytes] | Cause]] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    @cached_property
    def _outside(self) -> "Outside":
        from tidewheel.connectors.outside import Outside  # most operators never need it

        return Outside(self._read_secret)

    def ask(self, question: ConnectorRequest) -> None:
        task = asyncio.create_task(self._ask(question))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        if "_outside" in vars(self):
            await self._outside.close()

    async def _ask(self, question: ConnectorRequest) -> None:
        if isinstance(question, CloseStreamRequest):
            await self._outside.hang_up(question)
            return
        self._engine.on_connector_response(question, await self._reply(question), time.time())
        self._replied()

    async def _reply(self, question: PollRequest | ObjectExistsRequest) -> PollResult | bool | Cause:
        try:
            return await (
                self._outside.poll(question) if isinstance(question, PollRequest) else self._outside.look(question)
            )
        except Exception as error:
            # Without a reply the Job would wait for ever. The error's text may hold a credential.
            log.error("a connector raised %s", type(error).__name__)
            return Cause("InternalError", f"the connector raised {type(error).__name__}")

    async def _read_secret(self, key: Key) -> dict[str, bytes] | Cause:
        if key[0] not in self._namespaces:
            fix = f"add it to the chart's connectionNamespaces, or pass --connections-in {key[0]}"
            return Cause("ConnectionsNotAllowed", f"the operator may not read connections in {key[0]}; {fix}")
        if key not in self._secrets:
            self._secrets[key] = asyncio.create_task(self._fetch(key))
            asyncio.get_running_loop().call_later(_SECRET_KEPT, self._secrets.pop, key)
        return await asyncio.shield(self._secrets[key])

    async def _fetch(self, key: Key) -> dict[str, bytes] | Cause:
        """A list, since only a list can ask for one type: no other Secret ever reaches this process."""
        namespace, name = key
        query = {"fieldSelector": f"type={CONNECTION_TYPE},metadata.name={name}"}
        answer = await self._client.send(Request(Verb.LIST, SECRETS, (namespace, ""), query=query), 10)
        if not answer.ok:
            return Cause("ConnectionUnreadable", f"cannot read connection {name}: {answer.message}")
        for secret in answer.body.get("items") or ():
            return {field: b64decode(value) for field, value in (secret.get("data") or {}).items()}
        return Cause("ConnectionNotFound", f"there is no Secret {name} of type {CONNECTION_TYPE} in this namespace")

"""Serves the engine's connector requests. Nothing here raises, blocks the loop or takes longer than `TIMEOUT`."""

import asyncio
import importlib
from collections.abc import Awaitable, Callable
from contextlib import suppress
from types import ModuleType
from typing import NamedTuple, TypeVar
from weakref import WeakValueDictionary

from tidewheel.api.reasons import Cause, Reason
from tidewheel.connectors.connection import Connection
from tidewheel.connectors.errors import ConnectorError
from tidewheel.connectors.reader import Reader
from tidewheel.connectors.threads import in_thread
from tidewheel.ports.connectors import CloseStreamRequest, ObjectExistsRequest, PollRequest, PollResult, StreamSource
from tidewheel.ports.requests import Key

TIMEOUT = 45
_MAX_OBJECT_CHECKS = 16  # at once, for each connection
_CLOSE_TIMEOUT = 5

T = TypeVar("T")


class _Session(NamedTuple):
    source: StreamSource
    connection: Connection
    reader: Reader


class Connectors:
    def __init__(self, read_secret: Callable[[Key], Awaitable[dict[str, bytes] | Cause]]) -> None:
        self._read_secret = read_secret
        self._connectors: dict[str, ModuleType] = {}
        self._importing = asyncio.Lock()
        self._idle: dict[Key, _Session] = {}
        self._polling: dict[Key, PollRequest] = {}
        self._object_checks: WeakValueDictionary[Key, asyncio.Semaphore] = WeakValueDictionary()

    async def poll(self, request: PollRequest) -> PollResult | Cause:
        """The Job's session is kept for its next poll, unless this poll fails or the stream is closed meanwhile."""
        source, session = request.source, self._idle.pop(request.job, None)
        self._polling[request.job] = request

        async def read(connection: Connection) -> PollResult:
            nonlocal session
            if session is None or (session.source, session.connection) != (source, connection):
                outdated, session = session, None
                await _close_session(outdated)
                connector = await self._connector(source.kind)
                session = _Session(source, connection, Reader(await connector.open_stream(connection, source)))
            return await session.reader.poll(request)

        response = None
        try:
            response = await self._with_connection(source.connection, read)
            return response
        finally:
            if self._polling.get(request.job) is request:
                del self._polling[request.job]
                if session and isinstance(response, PollResult):
                    self._idle[request.job], session = session, None
            await _close_session(session)

    async def object_exists(self, request: ObjectExistsRequest) -> bool | Cause:
        async def find(connection: Connection) -> bool:
            connector = await self._connector("s3")
            async with self._object_checks.setdefault(request.connection, asyncio.Semaphore(_MAX_OBJECT_CHECKS)):
                return bool(await connector.exists(connection, request.address))

        return await self._with_connection(request.connection, find)

    async def close_stream(self, request: CloseStreamRequest) -> None:
        self._polling.pop(request.job, None)
        await _close_session(self._idle.pop(request.job, None))

    async def close(self) -> None:
        sessions, self._idle, self._polling = self._idle, {}, {}
        await asyncio.gather(*map(_close_session, sessions.values()))

    async def _with_connection(self, key: Key, work: Callable[[Connection], Awaitable[T]]) -> T | Cause:
        connection = Connection(key[1], {})
        try:
            async with asyncio.timeout(TIMEOUT):
                data = await self._read_secret(key)
                if isinstance(data, Cause):
                    return data
                connection = Connection(key[1], dict(data))
                return await work(connection)
        except ConnectorError as error:
            return connection.cause_of(error)
        except TimeoutError:
            return connection.cause_of(ConnectorError(Reason.UNREACHABLE, f"no response within {TIMEOUT} seconds"))
        except Exception as error:  # libraries raise many kinds of error on a malformed response
            return connection.cause_of(
                ConnectorError(Reason.REQUEST_FAILED, f"unexpected {type(error).__name__}", error)
            )

    async def _connector(self, extra: str) -> ModuleType:
        if extra not in self._connectors:
            try:
                async with self._importing:
                    self._connectors[extra] = await in_thread(importlib.import_module, f"{__package__}.{extra}")
            except ImportError as error:
                fix = f"install the operator with the extra '{extra}'"
                raise ConnectorError(Reason.EXTRA_MISSING, f"a library is missing: {fix}", error) from None
        return self._connectors[extra]


async def _close_session(session: _Session | None) -> None:
    if session:
        with suppress(Exception):
            await asyncio.wait_for(session.reader.close(), _CLOSE_TIMEOUT)

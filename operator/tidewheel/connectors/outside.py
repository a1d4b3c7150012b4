"""Answers the engine's questions. Nothing here raises, blocks the loop or takes longer than `PATIENCE`."""

import asyncio
import importlib
from collections.abc import Awaitable, Callable
from contextlib import suppress
from types import ModuleType
from typing import NamedTuple, TypeVar
from weakref import WeakValueDictionary

from tidewheel.api.reasons import Cause
from tidewheel.connectors.connection import Connection, Problem
from tidewheel.connectors.reader import Reader
from tidewheel.connectors.threads import in_thread
from tidewheel.ports.connectors import CloseStreamRequest, ObjectExistsRequest, PollRequest, PollResult, StreamSource
from tidewheel.ports.requests import Key

PATIENCE = 45
_LOOKS_AT_ONCE = 16  # through one connection
_CLOSE_TIMEOUT = 5

T = TypeVar("T")


class _Session(NamedTuple):
    source: StreamSource
    connection: Connection
    reader: Reader


class Outside:
    def __init__(self, read_secret: Callable[[Key], Awaitable[dict[str, bytes] | Cause]]) -> None:
        self._read_secret = read_secret
        self._connectors: dict[str, ModuleType] = {}
        self._importing = asyncio.Lock()
        self._idle: dict[Key, _Session] = {}
        self._polling: dict[Key, PollRequest] = {}
        self._looking: WeakValueDictionary[Key, asyncio.Semaphore] = WeakValueDictionary()

    async def poll(self, question: PollRequest) -> PollResult | Cause:
        """A poll owns its Job's session, and leaves it for the next only if all went well and nobody has hung up."""
        source, session = question.source, self._idle.pop(question.job, None)
        self._polling[question.job] = question

        async def read(connection: Connection) -> PollResult:
            nonlocal session
            if session is None or (session.source, session.connection) != (source, connection):
                await _end(session)
                connector = await self._connector(source.kind)
                session = _Session(source, connection, Reader(await connector.open_stream(connection, source)))
            return await session.reader.poll(question)

        reply = None
        try:
            reply = await self._through(source.connection, read)
            return reply
        finally:
            if self._polling.get(question.job) is question:
                del self._polling[question.job]
                if session and isinstance(reply, PollResult):
                    self._idle[question.job], session = session, None
            await _end(session)

    async def look(self, question: ObjectExistsRequest) -> bool | Cause:
        async def find(connection: Connection) -> bool:
            connector = await self._connector("s3")
            async with self._looking.setdefault(question.connection, asyncio.Semaphore(_LOOKS_AT_ONCE)):
                return bool(await connector.exists(connection, question.address))

        return await self._through(question.connection, find)

    async def hang_up(self, question: CloseStreamRequest) -> None:
        self._polling.pop(question.job, None)
        await _end(self._idle.pop(question.job, None))

    async def close(self) -> None:
        sessions, self._idle, self._polling = self._idle, {}, {}
        await asyncio.gather(*map(_end, sessions.values()))

    async def _through(self, key: Key, work: Callable[[Connection], Awaitable[T]]) -> T | Cause:
        connection = Connection(key[1], {})
        try:
            async with asyncio.timeout(PATIENCE):
                data = await self._read_secret(key)
                if isinstance(data, Cause):
                    return data
                connection = Connection(key[1], dict(data))
                return await work(connection)
        except Problem as problem:
            return connection.trouble(problem)
        except TimeoutError:
            return connection.trouble(Problem("Unreachable", f"no answer within {PATIENCE} seconds"))
        except Exception as error:  # a server can send anything, and a library can raise anything about it
            return connection.trouble(Problem("RequestFailed", f"unexpected {type(error).__name__}", error))

    async def _connector(self, extra: str) -> ModuleType:
        if extra not in self._connectors:
            try:
                async with self._importing:
                    self._connectors[extra] = await in_thread(importlib.import_module, f"{__package__}.{extra}")
            except ImportError as error:
                fix = f"install the operator with the extra '{extra}'"
                raise Problem("ExtraMissing", f"a library is missing: {fix}", error) from None
        return self._connectors[extra]


async def _end(session: _Session | None) -> None:
    if session:
        with suppress(Exception):
            await asyncio.wait_for(session.reader.close(), _CLOSE_TIMEOUT)

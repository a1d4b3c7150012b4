"""Serves one Job's polls from its stream. Partitions are read round-robin, and fetched messages are buffered."""

import asyncio
import itertools
import time
from collections import deque
from dataclasses import dataclass

from tidewheel.connectors.stream import Stream
from tidewheel.ports.connectors import Extent, Message, PollRequest, PollResult

_PARTITIONS_AT_ONCE = 8
_MAX_BUFFERS = 16
_MAX_EMPTY_FETCHES = 8  # a fetch is empty if it covers only aborted transactions, for example
_COMMIT_AGAIN_AFTER = 3600  # Kafka expires the offsets of a group without members some days after their commit


@dataclass(slots=True)
class _Buffer:
    """Every message from `start` up to `reached`."""

    start: int
    reached: int
    messages: deque[Message]

    def seek(self, position: int) -> bool:
        """Drops the messages before `position`. False if the buffer does not cover it."""
        if not self.start <= position < self.reached:
            return False
        while self.messages and self.messages[0].offset < position:
            self.messages.popleft()
        self.start = position
        return True

    @property
    def position(self) -> int:
        return self.messages[0].offset if self.messages else self.reached


class Reader:
    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        self._stream_id: str | None = None
        self._buffers: dict[int, _Buffer] = {}  # least recently used first
        self._turns = itertools.count(1)
        self._last_turn: dict[int, int] = {}
        self._committed: dict[int, int] = {}
        self._commit_again_at = 0.0

    async def poll(self, request: PollRequest) -> PollResult:
        stream_id, extents = await self._stream.describe()
        if stream_id != self._stream_id:
            self._stream_id, self._buffers, self._committed = stream_id, {}, {}
        if stream_id != request.stream_id:
            return PollResult(stream_id, extents, [], {})
        await self._commit({p: position for p, position in request.commit.items() if p in extents})
        unread = {p: at for p, at in request.positions.items() if p in extents and at in range(*extents[p])}
        self._buffers = {p: buffer for p, buffer in self._buffers.items() if p in unread and buffer.seek(unread[p])}
        in_turn = sorted(unread, key=lambda partition: self._last_turn.get(partition, 0))
        chosen = in_turn[: min(request.most, _PARTITIONS_AT_ONCE)]
        if unbuffered := [partition for partition in chosen if partition not in self._buffers]:
            fetched = await asyncio.gather(*(self._fetch(p, unread[p], extents[p].end) for p in unbuffered))
            # Streams are read by name, and this one may have been deleted and created again since `describe`.
            if await self._stream.identify() != stream_id:
                return PollResult(stream_id, extents, [], {})
            self._buffers.update(zip(unbuffered, fetched, strict=True))
        return self._take_messages(stream_id, extents, chosen, request.most)

    async def close(self) -> None:
        await self._stream.close()

    async def _fetch(self, partition: int, start: int, end: int) -> _Buffer:
        position = start
        for _ in range(_MAX_EMPTY_FETCHES):
            messages, reached = await self._stream.read(partition, position)
            if messages or not position < reached < end:
                break
            position = reached
        return _Buffer(start, reached, deque(messages))

    def _take_messages(self, stream_id: str, extents: dict[int, Extent], chosen: list[int], most: int) -> PollResult:
        """One message from each partition in turn. Messages past the described extents wait for the next poll."""
        messages: list[Message] = []
        turns = deque(chosen)
        while turns and len(messages) < most:
            partition = turns.popleft()
            self._last_turn[partition] = next(self._turns)
            buffer = self._buffers[partition]
            if buffer.messages and buffer.position < extents[partition].end:
                messages.append(buffer.messages.popleft())
                buffer.start = messages[-1].offset + 1
                turns.append(partition)
        reached = {partition: min(self._buffers[partition].position, extents[partition].end) for partition in chosen}
        for partition in chosen:
            self._buffers[partition] = self._buffers.pop(partition)
        self._buffers = dict(list(self._buffers.items())[-_MAX_BUFFERS:])
        return PollResult(stream_id, extents, messages, reached)

    async def _commit(self, positions: dict[int, int]) -> None:
        if time.monotonic() >= self._commit_again_at:
            self._committed, self._commit_again_at = {}, time.monotonic() + _COMMIT_AGAIN_AFTER
        changed = dict(positions.items() - self._committed.items())
        if changed and await self._stream.commit(changed):
            self._committed.update(changed)

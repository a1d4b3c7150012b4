"""A Kafka topic as a Stream.

It uses aiokafka's connections, requests and record decoder, but not its consumer, which would create a missing topic,
connect to any address that a broker names, and report a wrong password as an unreachable broker.
"""

import asyncio
from collections import defaultdict
from typing import Any

from aiokafka import errors
from aiokafka.consumer.fetcher import READ_COMMITTED, OffsetResetStrategy, PartitionRecords
from aiokafka.protocol.commit import OffsetCommitRequest
from aiokafka.protocol.coordination import FindCoordinatorRequest
from aiokafka.protocol.fetch import FetchRequest
from aiokafka.protocol.offset import OffsetRequest
from aiokafka.record.memory_records import MemoryRecords
from aiokafka.structs import TopicPartition

from tidewheel.connectors.connection import Connection, Problem
from tidewheel.connectors.kafka_brokers import Address, Brokers
from tidewheel.connectors.kafka_metadata import DescribeTopic, id_of
from tidewheel.connectors.network import trusting
from tidewheel.connectors.stream import Batch, Stream, first_batch
from tidewheel.connectors.threads import in_thread
from tidewheel.ports.connectors import Extent, Message, StreamSource

_FETCH_BYTES = 256 << 10  # a broker sends a larger batch all the same, if it is the first
_PAUSES = (0.1, 0.3, 1, 2)  # while a partition changes its leader
_NOBODY = -1  # as replica, generation and retention: we are no broker and no member of the group
_GROUP = 0  # the kind of coordinator


async def open_stream(connection: Connection, source: StreamSource) -> Stream:
    return _Topic(Brokers(connection, await in_thread(trusting, connection.text("ca.crt"))), source)


class _Passing(Problem):
    """An error that Kafka expects clients to retry."""


class _Topic:
    def __init__(self, brokers: Brokers, source: StreamSource) -> None:
        self._brokers = brokers
        self._name, self._group = source.stream, source.consumer_group
        self._leaders: dict[int, Address | None] = {}
        self._coordinator: Address | None = None

    async def describe(self) -> tuple[str, dict[int, Extent]]:
        for pause in _PAUSES:
            try:
                return await self._describe()
            except _Passing:
                await asyncio.sleep(pause)
        return await self._describe()

    async def identify(self) -> str:
        reply = (await self._brokers.ask_any(DescribeTopic(self._name))).to_object()
        (topic,) = reply["topics"]
        if topic["error_code"] == errors.UnknownTopicOrPartitionError.errno:
            raise Problem("StreamNotFound", f"the topic {self._name} does not exist")
        _check(topic, f"describe the topic {self._name}")
        brokers = {broker["node_id"]: (broker["host"], broker["port"]) for broker in reply["brokers"]}
        self._leaders = {entry["partition"]: brokers.get(entry["leader"]) for entry in topic["partitions"]}
        return id_of(topic)

    async def read(self, partition: int, offset: int) -> Batch:
        request = FetchRequest(0, 0, _FETCH_BYTES, READ_COMMITTED, [(self._name, [(partition, offset, _FETCH_BYTES)])])
        reply = await self._brokers.ask(self._leader(partition), request)
        ((_, (fields,)),) = reply.topics
        entry = dict(zip(reply.SCHEMA.fields[-1].array_of.fields[-1].array_of.names, fields, strict=True))
        error = errors.for_code(entry["error_code"])
        if error.retriable or error is errors.OffsetOutOfRangeError:
            return Batch([], offset)  # the next description tells what has changed
        _check(entry, f"read the topic {self._name}")
        return await in_thread(_decode, TopicPartition(self._name, partition), offset, entry)

    async def commit(self, positions: dict[int, int]) -> bool:
        what = f"commit to the consumer group {self._group}"
        offsets = [(partition, position, "") for partition, position in positions.items()]
        request = OffsetCommitRequest(self._group, _NOBODY, "", _NOBODY, [(self._name, offsets)])
        try:
            if self._coordinator is None:
                found = (await self._brokers.ask_any(FindCoordinatorRequest(self._group, _GROUP))).to_object()
                _check(found, what)
                self._coordinator = found["host"], found["port"]
            for entry in _partitions(await self._brokers.ask(self._coordinator, request)):
                if entry["error_code"] == errors.UnknownMemberIdError.errno:
                    fix = "give the Job a consumerGroup of its own"
                    raise Problem("ConsumerGroupInUse", f"the consumer group {self._group} has members; {fix}")
                _check(entry, what)
        except _Passing:
            self._coordinator = None
            return False
        return True

    async def close(self) -> None:
        self._brokers.close()

    async def _describe(self) -> tuple[str, dict[int, Extent]]:
        topic_id = await self.identify()
        led: defaultdict[Address, list[int]] = defaultdict(list)
        for partition in self._leaders:
            led[self._leader(partition)].append(partition)
        parts = await asyncio.gather(*(self._extents(leader, partitions) for leader, partitions in led.items()))
        return topic_id, dict(sorted(item for part in parts for item in part.items()))

    async def _extents(self, leader: Address, partitions: list[int]) -> dict[int, Extent]:
        earliest = await self._offsets(leader, partitions, OffsetResetStrategy.EARLIEST)
        ends = await self._offsets(leader, partitions, OffsetResetStrategy.LATEST)
        return {partition: Extent(earliest[partition], ends[partition]) for partition in partitions}

    async def _offsets(self, leader: Address, partitions: list[int], which: int) -> dict[int, int]:
        request = OffsetRequest(_NOBODY, READ_COMMITTED, [(self._name, [(p, which) for p in partitions])])
        entries = _partitions(await self._brokers.ask(leader, request))
        for entry in entries:
            _check(entry, f"list the offsets of {self._name}")
        return {entry["partition"]: entry["offset"] for entry in entries}

    def _leader(self, partition: int) -> Address:
        if leader := self._leaders.get(partition):
            return leader
        raise _Passing("Unavailable", f"partition {partition} of {self._name} has no leader")


def _partitions(reply: Any) -> list[dict[str, Any]]:
    return [entry for topic in reply.to_object()["topics"] for entry in topic["partitions"]]


def _check(entry: dict[str, Any], what: str) -> None:
    error = errors.for_code(entry["error_code"])
    if error in (errors.TopicAuthorizationFailedError, errors.GroupAuthorizationFailedError):
        raise Problem("AccessDenied", f"the user may not {what}")
    if error.retriable:
        raise _Passing("Unavailable", f"cannot {what} just now", error.message)
    if error is not errors.NoError:
        raise Problem("RequestFailed", f"cannot {what}", error.message)


def _decode(where: TopicPartition, offset: int, entry: dict[str, Any]) -> Batch:
    batches = MemoryRecords(entry["message_set"] or b"")
    records = PartitionRecords(where, batches, entry["aborted_transactions"], offset, None, None, True, READ_COMMITTED)
    messages = first_batch(
        Message(
            r.partition, r.offset, r.timestamp / 1000 if (r.timestamp or 0) > 0 else None, r.key, r.value, r.headers
        )
        for r in records
    )
    # A batch that ends before the offset asked for must not take the position back.
    return Batch(messages, max(records.next_fetch_offset, offset))

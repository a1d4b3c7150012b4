"""A Kafka topic as a Stream."""

import asyncio
import struct
from concurrent.futures import Future
from typing import Any, cast

from confluent_kafka import (
    ConsumerGroupTopicPartitions,
    IsolationLevel,
    TopicCollection,
    TopicPartition,
    Uuid,
)
from confluent_kafka.admin import AdminClient, OffsetSpec, TopicDescription

from tidewheel.api.reasons import Reason
from tidewheel.connectors.connection import Connection
from tidewheel.connectors.errors import ConnectorError
from tidewheel.connectors.kafka_client import KafkaClient
from tidewheel.connectors.kafka_consumers import TopicVersion
from tidewheel.connectors.kafka_errors import request_error, timeout_error
from tidewheel.connectors.network import REQUEST_TIMEOUT
from tidewheel.connectors.stream import Batch, Stream
from tidewheel.ports.connectors import Extent, StreamSource

_RETRY_DELAYS = (0.1, 0.3, 1, 2)  # while a partition changes its leader
_COMMIT_WAIT = 5


async def open_stream(connection: Connection, source: StreamSource) -> Stream:
    return _Topic(connection, source)


def format_topic_id(topic_id: Uuid) -> str:
    """The id's 16 bytes in hex, or zeros from a broker before Kafka 2.8.

    Jobs store this in their status, so another format would make every topic look as if it had been created again.
    """
    # The library's type stubs lack these two public methods.
    halves = topic_id.get_most_significant_bits(), topic_id.get_least_significant_bits()  # type: ignore[attr-defined]
    return struct.pack(">qq", *halves).hex()


class _Topic:
    def __init__(self, connection: Connection, source: StreamSource) -> None:
        self._connection = connection
        self._name, self._group = source.stream, source.consumer_group
        self._client = KafkaClient.acquire(connection, self._name)
        self._version = TopicVersion(self._name, "", 0)
        self._commit: asyncio.Task[ConnectorError | None] | None = None

    async def describe(self) -> tuple[str, dict[int, Extent]]:
        if self._client.has_failed():
            failed, self._client = self._client, KafkaClient.acquire(self._connection, self._name)
            await failed.release()
        await self._client.connected()
        for delay in _RETRY_DELAYS:
            try:
                return await self._describe()
            except ConnectorError as error:
                if error.reason != "Unavailable":
                    raise
            await asyncio.sleep(delay)
        return await self._describe()

    async def identify(self) -> str:
        return format_topic_id((await self._metadata()).topic_id)

    async def read(self, partition: int, offset: int) -> Batch:
        try:
            return await self._client.consumers.read(self._version, partition, offset, self._group)
        except ConnectorError as error:
            if error.reason != "Unavailable":
                raise
            return Batch([], offset)  # the next `describe` shows what has changed

    async def commit(self, positions: dict[int, int]) -> bool:
        """A slow commit goes on in the background, so that a missing coordinator does not stop the reading."""
        if self._commit and not self._commit.done():
            return False
        self._commit = asyncio.create_task(self._send_commit(positions))
        if not (await asyncio.wait([self._commit], timeout=_COMMIT_WAIT))[0]:
            return False
        error = self._commit.result()
        if error and error.reason not in ("Unavailable", "Unreachable"):
            raise error
        return error is None

    async def close(self) -> None:
        if self._commit:
            self._commit.cancel()
        await self._client.release()

    async def _describe(self) -> tuple[str, dict[int, Extent]]:
        topic = await self._metadata()
        for partition in topic.partitions:
            if partition.leader is None or not partition.leader.host:
                raise ConnectorError("Unavailable", f"partition {partition.id} of {self._name} has no leader")
        await self._client.check_hosts(partition.leader.host for partition in topic.partitions)
        partitions = sorted(partition.id for partition in topic.partitions)
        # The start is read first, so that it is never past the end.
        starts = await self._offsets(partitions, OffsetSpec.earliest())
        ends = await self._offsets(partitions, OffsetSpec.latest())
        self._version = TopicVersion(self._name, format_topic_id(topic.topic_id), len(partitions))
        return self._version.id, {partition: Extent(starts[partition], ends[partition]) for partition in partitions}

    async def _metadata(self) -> TopicDescription:
        topics = TopicCollection([self._name])
        try:
            (topic,) = await self._client.request(
                f"describe the topic {self._name}",
                lambda admin: admin.describe_topics(topics, request_timeout=REQUEST_TIMEOUT).values(),
            )
        except ConnectorError as error:
            if error.detail == "UNKNOWN_TOPIC_OR_PART":
                raise ConnectorError(Reason.STREAM_NOT_FOUND, f"the topic {self._name} does not exist") from None
            raise
        return cast(TopicDescription, topic)

    async def _offsets(self, partitions: list[int], which: OffsetSpec) -> dict[int, int]:
        wanted = {TopicPartition(self._name, partition): which for partition in partitions}

        def send(admin: AdminClient) -> list[Future[Any]]:
            futures = admin.list_offsets(
                wanted, isolation_level=IsolationLevel.READ_COMMITTED, request_timeout=REQUEST_TIMEOUT
            )
            return [futures[partition] for partition in wanted]

        action = f"list the offsets of {self._name}"
        results = await self._client.request(action, send)
        # For a leader that does not respond, the library gives a negative offset and no error.
        if any(result.offset < 0 for result in results):
            raise timeout_error(action)
        return {partition: result.offset for partition, result in zip(partitions, results, strict=True)}

    async def _send_commit(self, positions: dict[int, int]) -> ConnectorError | None:
        """Returns its error, since nobody may be waiting for it any more."""
        action = f"commit to the consumer group {self._group}"
        offsets = [TopicPartition(self._name, partition, position) for partition, position in positions.items()]
        groups = [ConsumerGroupTopicPartitions(self._group, offsets)]
        try:
            (result,) = await self._client.request(
                action,
                lambda admin: admin.alter_consumer_group_offsets(groups, request_timeout=REQUEST_TIMEOUT).values(),
            )
            if refused := next((entry.error for entry in result.topic_partitions if entry.error), None):
                raise request_error(refused, action)
        except ConnectorError as error:
            if error.detail == "UNKNOWN_MEMBER_ID":
                fix = "give the Job a consumerGroup of its own"
                return ConnectorError(
                    Reason.CONSUMER_GROUP_IN_USE, f"the consumer group {self._group} has members; {fix}"
                )
            return error
        return None

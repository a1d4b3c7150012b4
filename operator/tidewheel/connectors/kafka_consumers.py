"""A small pool of consumers, which reads for all the Jobs of a connection.

A consumer is assigned one partition for one read. It never subscribes or commits, so it is in no consumer group.
"""

import asyncio
import threading
import time
from collections.abc import Iterator
from typing import NamedTuple, cast

import confluent_kafka
from confluent_kafka import Consumer, TopicPartition

from tidewheel.connectors.kafka_config import Config
from tidewheel.connectors.kafka_errors import request_error, timeout_error
from tidewheel.connectors.stream import Batch, limit_batch
from tidewheel.connectors.threads import in_thread
from tidewheel.ports.connectors import Message

_MAX_CONSUMERS = 8
_READ_TIMEOUT = 20
_POLL_TIMEOUT = 0.1
_CONFIG: Config = {
    "enable.auto.commit": False,
    "enable.auto.offset.store": False,
    "auto.offset.reset": "error",
    "isolation.level": "read_committed",
    "check.crcs": True,
    # The end-of-partition event gives the offset after transaction markers and aborted messages.
    "enable.partition.eof": True,
    # A fetch that waits at the broker would delay the consumer's next read.
    "fetch.wait.max.ms": 0,
    # These limit prefetching. A broker still sends a larger batch if it is the first.
    "max.partition.fetch.bytes": 256 << 10,
    "queued.max.messages.kbytes": 1024,
    "queued.min.messages": 1024,
    "fetch.queue.backoff.ms": 10,
}


class TopicVersion(NamedTuple):
    """It changes when the topic is created again or gains partitions."""

    name: str
    id: str
    partitions: int


class ConsumerPool:
    def __init__(self, config: Config) -> None:
        self._config = config | _CONFIG
        self._slots = asyncio.Semaphore(_MAX_CONSUMERS)
        self._lock = threading.Lock()  # guards `_idle` against a `close` during a read
        self._idle: list[_PooledConsumer] = []
        self._closed = threading.Event()

    async def read(self, topic: TopicVersion, partition: int, offset: int, group: str) -> Batch:
        async with self._slots:
            return await in_thread(self._read, topic, partition, offset, group)

    def close(self) -> None:
        """Blocks. A consumer that is reading is closed by its own thread."""
        with self._lock:
            self._closed.set()
            idle, self._idle = self._idle, []
        for consumer in idle:
            consumer.close()

    def _read(self, topic: TopicVersion, partition: int, offset: int, group: str) -> Batch:
        with self._lock:
            consumer = self._idle.pop() if self._idle else None
        if consumer and consumer.is_stale(topic):
            consumer.close()
            consumer = None
        # librdkafka requires a group id even here. A Job's own is one that the user may access.
        consumer = consumer or _PooledConsumer(self._config | {"group.id": group}, self._closed)
        try:
            batch = consumer.read(topic, partition, offset)
        except Exception:
            consumer.close()
            raise
        with self._lock:
            if not self._closed.is_set():
                self._idle.append(consumer)
                return batch
        consumer.close()
        return batch


class _PooledConsumer:
    """Its methods block, and one thread uses it at a time."""

    def __init__(self, config: Config, cancelled: threading.Event) -> None:
        self._consumer = Consumer(config)
        self._cancelled = cancelled
        self._topics: dict[str, TopicVersion] = {}
        self._position = 0

    def is_stale(self, topic: TopicVersion) -> bool:
        """librdkafka caches a topic's id, partitions and leader epochs, and would fetch with the old ones."""
        return self._topics.get(topic.name, topic) != topic

    def read(self, topic: TopicVersion, partition: int, offset: int) -> Batch:
        self._topics[topic.name], self._position = topic, offset
        self._consumer.assign([TopicPartition(topic.name, partition, offset)])
        messages = limit_batch(self._messages(topic.name, partition))
        self._consumer.unassign()
        return Batch(messages, self._position)

    def close(self) -> None:
        self._consumer.close()

    def _messages(self, topic: str, partition: int) -> Iterator[Message]:
        action, start, deadline = f"read the topic {topic}", self._position, time.monotonic() + _READ_TIMEOUT
        while time.monotonic() < deadline and not self._cancelled.is_set():
            event = self._consumer.poll(_POLL_TIMEOUT)
            if event is None:
                if self._position > start:
                    return
            elif (error := event.error()) is None:
                message = _message(event, partition)
                self._position = message.offset + 1
                yield message
            elif error.name() == "_PARTITION_EOF":
                self._position = max(self._position, event.offset() or 0)
                return
            elif error.name() == "_AUTO_OFFSET_RESET":
                return  # the offset is gone, which the next `describe` shows
            elif error.name() != "GROUP_AUTHORIZATION_FAILED":  # reading needs no group, and it may be another Job's
                raise request_error(error, action)
        if self._position == start:
            raise timeout_error(action)


def _message(event: confluent_kafka.Message, partition: int) -> Message:
    offset, (_, milliseconds) = event.offset(), event.timestamp()
    assert offset is not None
    headers = cast(list[tuple[str, bytes | None]], event.headers() or [])
    timestamp = milliseconds / 1000 if milliseconds > 0 else None
    return Message(partition, offset, timestamp, event.key(), event.value(), tuple(headers))

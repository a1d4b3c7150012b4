"""The broker as its producers and administrators use it, with the same methods as the stand-in for DIS."""

import asyncio
import secrets
import struct
from contextlib import suppress

from aiokafka import AIOKafkaProducer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, NewPartitions, NewTopic, RecordsToDelete
from aiokafka.errors import KafkaError
from confluent_kafka.admin import AclBinding, AclBindingFilter, AdminClient

from hack.kafka import LISTENERS, PASSWORD, USERNAME
from tests.cluster.harness import eventually

_BATCH_HEADER, _CONTROL = struct.Struct(">8xi9xh34xi"), 0x20


class Kafka:
    def __init__(self, broker):
        self.broker = broker

    def secret(self, listener="PLAINTEXT", **changes):
        protocol = LISTENERS[listener]
        keys = {"bootstrapServers": self.broker.address(listener), "securityProtocol": protocol}
        if protocol.startswith("SASL"):
            keys |= {"username": USERNAME, "password": PASSWORD}
        if protocol.endswith("SSL"):
            keys["ca.crt"] = self.broker.certificate.read_text()
        return keys | changes

    def trigger(self, topic, connection="events", **fields):
        return {"kafka": {"connection": connection, "topic": topic, **fields}}

    def create(self, partitions=1, name=None, settings=None):
        name = name or f"topic-{secrets.token_hex(4)}"
        # A test's timestamps may be old, which must not expire its messages.
        topic = NewTopic(name, partitions, 1, topic_configs={"retention.ms": "-1", **(settings or {})})
        assert self._administer("create_topics", [topic]).topic_errors[0][1] == 0
        self._settle(name, partitions)
        return name

    def grow(self, topic, partitions):
        self._administer("create_partitions", {topic: NewPartitions(partitions)})
        self._settle(topic, partitions)

    def recreate(self, topic, partitions=1):
        self._administer("delete_topics", [topic])
        self._settle(topic, 0)
        self.create(partitions, topic)

    def expire(self, topic, before, partition=0):
        self._administer("delete_records", {TopicPartition(topic, partition): RecordsToDelete(before)})

    def send(self, topic, *values, partition=0, key=None, timestamp=None, headers=None, compression=None):
        async def produce():
            options = {"compression_type": compression, "enable_idempotence": True, "max_request_size": 10 << 20}
            async with AIOKafkaProducer(bootstrap_servers=self.broker.address(), **options) as producer:
                sent = timestamp and int(timestamp * 1000)
                await asyncio.gather(*[await producer.send(topic, v, key, partition, sent, headers) for v in values])

        asyncio.run(produce())

    def committed(self, topic, group):
        def ask():
            try:
                return [self._administer("list_consumer_group_offsets", group)]
            except KafkaError:  # the first question about any group makes the broker set up its coordinator
                return None

        (offsets,) = eventually(ask, "the group coordinator")
        return {where.partition: found.offset for where, found in offsets.items() if where.topic == topic}

    def allow_only(self, kind, name, operation):
        """A resource without any rule is open to everyone."""
        rule = (kind, name, "LITERAL", f"User:{USERNAME}", "*", operation, "ALLOW")
        with AdminClient({"bootstrap.servers": self.broker.address()}) as admin:
            (created,) = admin.create_acls([AclBinding(*rule)]).values()
            created.result()
            eventually(lambda: admin.describe_acls(AclBindingFilter(*rule)).result(), "the broker to have the rule")

    def has_empty_control_batch(self, topic):
        """Reads the headers of the record batches in the broker's files."""
        for segment in (self.broker.data / f"{topic}-0").glob("*.log"):
            with suppress(FileNotFoundError):  # the cleaner replaces segments
                rest = segment.read_bytes()
                while len(rest) >= _BATCH_HEADER.size:
                    length, attributes, records = _BATCH_HEADER.unpack_from(rest)
                    if attributes & _CONTROL and records == 0:
                        return True
                    rest = rest[12 + length :]
        return False

    def _settle(self, topic, partitions):
        """The broker learns of a change a moment after the controller has confirmed it."""

        def count():
            found = self._administer("describe_topics")  # of all: asking for one would create it
            return sum(len(entry["partitions"]) for entry in found if entry["topic"] == topic)

        eventually(lambda: count() == partitions, f"{topic} to have {partitions} partitions")

    def _administer(self, method, *arguments):
        async def call():
            admin = AIOKafkaAdminClient(bootstrap_servers=self.broker.address())
            try:
                await admin.start()
                return await getattr(admin, method)(*arguments)
            finally:
                await admin.close()

        return asyncio.run(call())

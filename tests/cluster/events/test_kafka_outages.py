"""A Kafka cluster of two brokers, of which one cannot be used. These tests need no Kubernetes cluster."""

import asyncio
import socket

import pytest
from confluent_kafka.admin import AdminClient, NewTopic

from hack.kafka import Broker
from tests.cluster.events.kafka_service import Kafka
from tests.cluster.harness import eventually
from tests.unit.connectors.stream_cases import values
from tidewheel.ports.connectors import PollRequest, PollResult, StreamSource

LISTENER = "SASL_PLAINTEXT"


@pytest.fixture
def brokers(tmp_path_factory):
    """On LISTENER, the second broker advertises a socket that never responds."""
    with socket.create_server(("127.0.0.1", 0)) as hung:
        first = Broker(tmp_path_factory.mktemp("first"))
        second = Broker(tmp_path_factory.mktemp("second"), first, {LISTENER: f"127.0.0.1:{hung.getsockname()[1]}"})
        try:
            first.start()
            second.start()
            yield first, second
        finally:
            first.kill()
            second.kill()


def test_a_broker_that_is_hung_or_down_fails_only_the_topics_that_it_leads(asker, brokers):
    first, second = brokers
    kafka = Kafka(first)
    with AdminClient({"bootstrap.servers": first.address()}) as admin:
        topics = [NewTopic(name, 1, replica_assignment=[[node]]) for name, node in (("healthy", 1), ("stuck", 2))]
        for created in admin.create_topics(topics).values():
            created.result()
    for topic in ("healthy", "stuck"):
        kafka.send(topic, *[b"x"] * 20)

    async def poll(topic, stream_id=None, position=0):
        source = StreamSource("kafka", ("space", "main"), topic, topic)
        return await asker.connectors.poll(PollRequest(("space", topic), source, stream_id, {0: position}, 1, {}, None))

    async def read_beside_the_stuck_topic():
        stuck, stream_id = asyncio.create_task(poll("stuck")), (await poll("healthy")).stream_id
        while not stuck.done():
            assert values(await poll("healthy", stream_id)) == [b"x"]
            await asyncio.sleep(0.2)
        return stuck.result()

    asker.secrets["main"] = kafka.secret(LISTENER)
    cause = asker.run(read_beside_the_stuck_topic())
    assert (cause.reason, "advertised" in cause.message) == ("Unreachable", True)

    asker.secrets["main"] = kafka.secret()
    stream_id = asker.run(poll("stuck")).stream_id
    second.kill()
    eventually(lambda: "has no leader" in asker.run(poll("stuck")).message, "the cluster to miss the broker")
    assert asker.run(read_beside_the_stuck_topic()).reason == "Unavailable"
    second.start()
    eventually(lambda: isinstance(asker.run(poll("stuck")), PollResult), "the broker to lead again")
    assert values(asker.run(poll("stuck", stream_id))) == [b"x"]

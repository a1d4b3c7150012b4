"""The Kafka connector against a real broker. These tests need no cluster."""

import asyncio
import logging
import socket

import pytest
import uvloop
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer

from hack.kafka import PASSWORD, USERNAME, free_ports
from tests.cluster.events.helpers import BROKER_B
from tests.cluster.harness import eventually
from tests.unit.connectors.asker import Asker
from tests.unit.connectors.stream_cases import StreamCases, values
from tidewheel.connectors.kafka_metadata import DescribeTopic
from tidewheel.ports.connectors import Extent, PollResult

pytestmark = BROKER_B


class TestKafka(StreamCases):
    kind = "kafka"

    @pytest.fixture
    def service(self, kafka):
        return kafka


@pytest.fixture(scope="module")
def topic(kafka):
    name = kafka.create()
    kafka.send(name, b"hello")
    return name


@pytest.mark.parametrize("compression", ["gzip", "snappy", "lz4", "zstd"])
def test_a_compressed_batch_is_read_from_its_middle(asker, kafka, compression):
    topic, sent = kafka.create(), [b"%d" % n * 100 for n in range(20)]
    kafka.send(topic, *sent, compression=compression)
    assert values(asker.read("kafka", kafka.secret(), topic, {0: 7})) == sent[7:]


def test_headers_and_a_tombstone(asker, kafka):
    topic, headers = kafka.create(), (("a", b"\xff"), ("b", None))
    kafka.send(topic, None, key=b"gone", headers=list(headers))
    (message,) = asker.read("kafka", kafka.secret(), topic, {0: 0}).messages
    assert (message.key, message.value, message.headers) == (b"gone", None, headers)


def test_only_committed_transactions_are_read_and_their_markers_are_passed(asker, kafka):
    topic = kafka.create()

    async def begin(value):
        await producer.begin_transaction()
        await producer.send_and_wait(topic, value)

    async def connect():
        return AIOKafkaProducer(bootstrap_servers=kafka.broker.address(), transactional_id=topic)

    def read_up_to(end, position):
        eventually(lambda: asker.poll("kafka", kafka.secret(), topic).extents == {0: Extent(0, end)}, "the markers")
        reply = asker.read("kafka", kafka.secret(), topic, {0: position})
        return values(reply), reply.reached

    producer = asker.run(connect())
    asker.run(producer.start())
    try:
        for value, end in [(b"kept", producer.commit_transaction), (b"aborted", producer.abort_transaction)]:
            asker.run(begin(value))
            asker.run(end())
        asker.run(begin(b"open"))
        assert read_up_to(4, 0) == ([b"kept"], {0: 4})
        assert read_up_to(4, 2) == ([], {0: 4})
        asker.run(producer.commit_transaction())
        assert read_up_to(6, 4) == ([b"open"], {0: 6})
    finally:
        asker.run(producer.stop())


def test_compacted_offsets_are_passed(asker, kafka):
    topic = kafka.create(settings={"cleanup.policy": "compact", "segment.ms": "1", "min.cleanable.dirty.ratio": "0"})
    kafka.send(topic, b"first", key=b"other", timestamp=1000)
    for number, value in enumerate([b"replaced", b"replaced", b"last"]):
        kafka.send(topic, value, key=b"same", timestamp=2000 + number)
    kafka.send(topic, b"active", key=b"active", timestamp=3000)

    def compacted():
        asker.hang_up()
        reply = asker.read("kafka", kafka.secret(), topic, {0: 1}, most=1)
        return values(reply) == [b"last"] and reply

    reply = eventually(compacted, "compaction")
    assert (reply.messages[0].offset, reply.reached) == (3, {0: 4})


@pytest.mark.parametrize("protocol", ["SASL_PLAINTEXT", "SASL_SSL"])
@pytest.mark.parametrize("mechanism", ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"])
def test_a_login_works_and_is_never_shown(asker, kafka, topic, caplog, protocol, mechanism):
    caplog.set_level(logging.DEBUG)
    secret = kafka.secret(protocol, saslMechanism=mechanism, password=f"{PASSWORD}\n")
    assert values(asker.read("kafka", secret, topic, {0: 0})) == [b"hello"]
    trouble = asker.poll("kafka", {**secret, "password": f"{PASSWORD}-wrong"}, topic)
    assert trouble.reason == "AuthenticationFailed"
    assert USERNAME not in trouble.message + caplog.text
    assert PASSWORD not in trouble.message + caplog.text


def test_the_mechanism_is_the_one_asked_for(asker, kafka, topic):
    secret = kafka.secret("SASL_PLAINTEXT", username="plain-only")
    assert isinstance(asker.poll("kafka", secret, topic), PollResult)
    assert asker.poll("kafka", {**secret, "saslMechanism": "SCRAM-SHA-256"}, topic).reason == "AuthenticationFailed"


def test_without_a_protocol_the_keys_choose_tls(asker, kafka, topic):
    for protocol in ("PLAINTEXT", "SSL", "SASL_SSL"):
        assert isinstance(asker.poll("kafka", kafka.secret(protocol, securityProtocol=None), topic), PollResult)


@pytest.mark.parametrize("loop", [None, uvloop.new_event_loop])
def test_tls_needs_the_right_authority_and_name(kafka, topic, loop):
    asker, secret = Asker(loop), kafka.secret("SSL")
    try:
        assert values(asker.read("kafka", secret, topic, {0: 0})) == [b"hello"]
        by_number = secret["bootstrapServers"].replace("localhost", "127.0.0.1")
        for wrong in ({"ca.crt": None}, {"bootstrapServers": by_number}):
            assert asker.poll("kafka", secret | wrong, topic).reason == "TLSFailed"
    finally:
        asker.close()


@pytest.mark.parametrize(
    ("listener", "spoken"),
    [("SSL", "PLAINTEXT"), ("SASL_PLAINTEXT", "PLAINTEXT"), ("PLAINTEXT", "SASL_PLAINTEXT"), ("PLAINTEXT", "SSL")],
)
def test_the_wrong_protocol_is_pointed_out(asker, kafka, topic, listener, spoken):
    secret = kafka.secret(spoken, bootstrapServers=kafka.broker.address(listener))
    assert "check securityProtocol" in asker.poll("kafka", secret, topic).message


def test_bootstrap_servers_that_are_down_or_hung_are_passed_over(asker, kafka, topic):
    with socket.create_server(("127.0.0.1", 0)) as hung:
        servers = f"127.0.0.1:{free_ports(1)[0]}, 127.0.0.1:{hung.getsockname()[1]},{kafka.broker.address()}"
        assert values(asker.read("kafka", kafka.secret(bootstrapServers=servers), topic, {0: 0})) == [b"hello"]


def test_an_advertised_broker_is_checked_too(asker, kafka, topic, names):
    secret = kafka.secret(bootstrapServers=kafka.broker.address().replace("127.0.0.1", "localhost"))
    names["127.0.0.1"] = ["169.254.0.7"]  # the host that the broker advertises
    assert asker.poll("kafka", secret, topic).reason == "AddressRefused"


def test_a_group_with_members_is_not_overwritten(asker, kafka, topic):
    async def join():
        member = AIOKafkaConsumer(topic, bootstrap_servers=kafka.broker.address(), group_id="busy")
        await member.start()
        while not member.assignment():
            await asyncio.sleep(0.1)
        return member

    member = asker.run(join())
    try:
        reply = asker.read("kafka", kafka.secret(), topic, {}, commit={0: 1}, group="busy")
        assert reply.reason == "ConsumerGroupInUse"
    finally:
        asker.run(member.stop())


def test_a_broker_without_topic_ids_is_read_and_creates_no_topic(asker, kafka, topic, monkeypatch):
    prepare = DescribeTopic.prepare
    monkeypatch.setattr(DescribeTopic, "prepare", lambda self, versions: prepare(self, {**versions, 3: (0, 9)}))
    assert values(asker.read("kafka", kafka.secret(), topic, {0: 0})) == [b"hello"]
    assert asker.poll("kafka", kafka.secret(), "absent-too").reason == "StreamNotFound"
    assert kafka.create(name="absent-too")

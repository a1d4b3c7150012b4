"""The Kafka connector against a real broker. These tests need no cluster."""

import asyncio
import logging
import os
import socket
from base64 import urlsafe_b64decode
from contextlib import suppress
from pathlib import Path

import pytest
import uvloop
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer
from confluent_kafka import Producer, Uuid

from hack.kafka import PASSWORD, USERNAME, free_ports, self_signed
from tests.cluster.events.helpers import BROKER_B
from tests.cluster.events.old_broker import old_broker
from tests.cluster.harness import eventually
from tests.unit.connectors.asker import Asker
from tests.unit.connectors.stream_cases import StreamCases, values
from tidewheel.connectors.kafka import format_topic_id
from tidewheel.ports.connectors import Extent, Message, PollRequest, PollResult, StreamSource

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
        asker.close_stream()
        reply = asker.read("kafka", kafka.secret(), topic, {0: 1}, most=1)
        return values(reply) == [b"last"] and reply

    reply = eventually(compacted, "compaction")
    assert (reply.messages[0].offset, reply.reached) == (3, {0: 4})


@pytest.mark.parametrize("protocol", ["SASL_PLAINTEXT", "SASL_SSL"])
@pytest.mark.parametrize("mechanism", ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"])
def test_a_login_works_and_is_never_shown(asker, kafka, topic, caplog, capfd, protocol, mechanism):
    caplog.set_level(logging.DEBUG)
    secret = kafka.secret(protocol, saslMechanism=mechanism, password=f"{PASSWORD}\n")
    assert values(asker.read("kafka", secret, topic, {0: 0})) == [b"hello"]
    cause = asker.poll("kafka", {**secret, "password": f"{PASSWORD}-wrong"}, topic)
    assert cause.reason == "AuthenticationFailed"
    shown = f"{cause.message} {caplog.text} {capfd.readouterr()}"
    assert USERNAME not in shown
    assert PASSWORD not in shown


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


def test_a_broker_without_topic_ids_is_read_and_creates_no_topic(asker, kafka, topic):
    with old_broker(kafka.broker) as address:
        secret = kafka.secret(bootstrapServers=address)
        response = asker.read("kafka", secret, topic, {0: 0})
        assert (values(response), response.stream_id) == ([b"hello"], "00" * 16)
        assert asker.poll("kafka", secret, "absent-too").reason == "StreamNotFound"
    assert kafka.create(name="absent-too")


def test_the_stream_id_is_the_one_that_existing_jobs_have_stored(asker, kafka, topic):
    """They hold the topic id's 16 bytes in hex."""
    in_base64 = (kafka.broker.data / f"{topic}-0" / "partition.metadata").read_text().split()[-1]
    assert asker.poll("kafka", kafka.secret(), topic).stream_id == urlsafe_b64decode(f"{in_base64}==").hex()
    assert format_topic_id(Uuid(-2, 1)) == "fffffffffffffffe0000000000000001"
    assert format_topic_id(Uuid(1, -2)) == "0000000000000001fffffffffffffffe"


def test_empty_and_missing_parts_of_a_message_stay_distinct(asker, kafka):
    topic, headers = kafka.create(), (("键", b""), ("twice", b"1"), ("twice", None), ("", b"\0"))
    kafka.send(topic, b"", key=b"", timestamp=1_700_000_000.125, headers=list(headers))
    kafka.send(topic, b"x", timestamp=0)
    assert asker.read("kafka", kafka.secret(), topic, {0: 0}).messages == [
        Message(0, 0, 1_700_000_000.125, b"", b"", headers),
        Message(0, 1, None, None, b"x", ()),
    ]


def test_a_message_larger_than_a_fetch_is_read(asker, kafka):
    topic, large = kafka.create(settings={"max.message.bytes": "9000000"}), os.urandom(5_000_000)
    kafka.send(topic, large, b"next")
    assert values(asker.read("kafka", kafka.secret(), topic, {0: 0})) == [large]
    assert values(asker.read("kafka", kafka.secret(), topic, {0: 1})) == [b"next"]


def test_an_empty_control_batch_is_passed(asker, kafka):
    cleaning = {"segment.ms": "1", "min.cleanable.dirty.ratio": "0", "delete.retention.ms": "0"}
    topic = kafka.create(settings={"cleanup.policy": "compact", **cleaning})

    def is_marker_emptied():
        kafka.send(topic, b"after", key=b"key")  # the cleaner runs again only when there is a new segment
        return kafka.has_empty_control_batch(topic)

    # A second producer aborts the first one's transaction. The marker is then the last trace of the producer's epoch,
    # so the cleaner keeps its batch.
    settings = {"bootstrap.servers": kafka.broker.address(), "transactional.id": topic}
    producer = Producer(settings)
    producer.init_transactions()
    producer.begin_transaction()
    producer.produce(topic, b"aborted", b"key")
    producer.flush()
    Producer(settings).init_transactions()
    eventually(lambda: asker.poll("kafka", kafka.secret(), topic).extents == {0: Extent(0, 2)}, "the marker")
    eventually(is_marker_emptied, "the cleaner to empty the transaction's marker")
    for position in (0, 1):
        assert values(asker.read("kafka", kafka.secret(), topic, {0: position}, most=1)) == [b"after"]
        asker.close_stream()


def test_the_host_name_check_can_be_turned_off_but_not_the_authority(asker, kafka, topic):
    by_number = kafka.broker.address("SSL").replace("localhost", "127.0.0.1")
    secret = kafka.secret("SSL", bootstrapServers=by_number, verifyHostname="false")
    assert values(asker.read("kafka", secret, topic, {0: 0})) == [b"hello"]
    other_authority = {"ca.crt": kafka.broker.client_certificate.read_text()}
    assert asker.poll("kafka", secret | other_authority, topic).reason == "TLSFailed"


def test_the_systems_authorities_are_trusted_only_without_ca_crt(asker, kafka, topic, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(kafka.broker.certificate))
    assert values(asker.read("kafka", kafka.secret("SSL", **{"ca.crt": None}), topic, {0: 0})) == [b"hello"]
    other_authority = {"ca.crt": kafka.broker.client_certificate.read_text()}
    assert asker.poll("kafka", kafka.secret("SSL", **other_authority), topic).reason == "TLSFailed"


def test_a_client_certificate(asker, kafka, topic, tmp_path):
    def pair(certificate, key):
        return {"tls.crt": certificate.read_text(), "tls.key": key.read_text()}

    secret, trusted = kafka.secret("MUTUAL_SSL"), pair(kafka.broker.client_certificate, kafka.broker.client_key)
    assert values(asker.read("kafka", secret | trusted, topic, {0: 0})) == [b"hello"]
    stranger = pair(*self_signed(tmp_path))
    for wrong in ({}, stranger):
        cause = asker.poll("kafka", secret | wrong, topic)
        assert (cause.reason, "tls.crt" in cause.message) == ("TLSFailed", True), cause
    mismatched = trusted | {"tls.key": stranger["tls.key"]}
    assert asker.poll("kafka", secret | mismatched, topic).reason == "InvalidConnection"


def test_what_the_user_may_not_do_is_named(asker, kafka, topic):
    secret, hidden, unreadable = kafka.secret("SASL_PLAINTEXT"), kafka.create(), kafka.create()
    kafka.send(unreadable, b"x")
    kafka.allow_only("TOPIC", hidden, "DESCRIBE_CONFIGS")
    kafka.allow_only("TOPIC", unreadable, "DESCRIBE")
    kafka.allow_only("GROUP", "closed", "DESCRIBE_CONFIGS")
    causes = {
        f"describe the topic {hidden}": asker.poll("kafka", secret, hidden),
        f"read the topic {unreadable}": asker.read("kafka", secret, unreadable, {0: 0}),
        "commit to the consumer group closed": asker.read("kafka", secret, topic, {}, commit={0: 1}, group="closed"),
    }
    assert causes == {action: ("AccessDenied", f"connection main: the user may not {action}") for action in causes}
    # A consumer is shared, so the group that it was made with must not matter to reading.
    assert values(asker.read("kafka", secret, topic, {0: 0}, group="closed")) == [b"hello"]


def test_jobs_share_their_clients_and_each_gets_its_own_messages(asker, kafka):
    topic, count = kafka.create(), 60
    kafka.send(topic, *(b"%d" % n for n in range(count)))
    before = librdkafka_clients()
    stream_id = asker.poll("kafka", kafka.secret(), topic).stream_id

    async def poll_all():
        sources = [StreamSource("kafka", ("space", "main"), topic, f"group-{n}") for n in range(count)]
        requests = [PollRequest(("space", f"{n}"), sources[n], stream_id, {0: n}, 1, {}, None) for n in range(count)]
        return await asyncio.gather(*map(asker.connectors.poll, requests))

    assert [values(response) for response in asker.run(poll_all())] == [[b"%d" % n] for n in range(count)]
    assert 2 <= len(librdkafka_clients() - before) <= 9
    asker.run(asker.connectors.close())
    eventually(lambda: librdkafka_clients() <= before, "the clients to be closed")


def test_a_job_that_moves_to_a_bad_connection_leaves_the_shared_client_open(asker, kafka, topic):
    assert isinstance(asker.poll("kafka", kafka.secret(), topic), PollResult)
    source = StreamSource("kafka", ("space", "main"), topic, "other")
    asker.run(asker.connectors.poll(PollRequest(("space", "other"), source, None, {}, 1, {}, None)))
    clients = librdkafka_clients()
    assert asker.poll("dis", {}, "stream").reason == "InvalidConnection"
    assert librdkafka_clients() == clients


def librdkafka_clients():
    """The ids of their main threads."""
    found = set()
    for thread in Path("/proc/self/task").iterdir():
        with suppress(OSError):
            if (thread / "comm").read_text().strip() == "rdk:main":
                found.add(thread.name)
    return found

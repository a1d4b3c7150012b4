"""Sends requests to Connectors, as the controller does, from a test that is not async."""

import asyncio
import socket
from ipaddress import ip_address

import pytest

from tidewheel.api.reasons import Cause
from tidewheel.connectors import kafka_client, kafka_consumers
from tidewheel.connectors.connectors import Connectors
from tidewheel.ports.connectors import CloseStreamRequest, ObjectExistsRequest, PollRequest, PollResult, StreamSource

JOB, GROUP = ("space", "job"), "tidewheel.space.job"


class Asker:
    def __init__(self, loop_factory=None):
        self.secrets = {}
        self._runner = asyncio.Runner(loop_factory=loop_factory)
        self.connectors = Connectors(self._read_secret)
        self.run = self._runner.run

    async def _read_secret(self, key):
        if key[1] not in self.secrets:
            return Cause("ConnectionNotFound", f"there is no {key[1]}")
        present = {name: value for name, value in self.secrets[key[1]].items() if value is not None}
        return {name: value if isinstance(value, bytes) else value.encode() for name, value in present.items()}

    def object_exists(self, secret, address):
        self.secrets["main"] = secret
        return self.run(self.connectors.object_exists(ObjectExistsRequest(("space", "main"), address, None)))

    def poll(self, kind, secret, stream, stream_id=None, positions=None, most=100, commit=None, group=GROUP):
        self.secrets["main"] = secret
        source = StreamSource(kind, ("space", "main"), stream, group)
        return self.run(
            self.connectors.poll(PollRequest(JOB, source, stream_id, positions or {}, most, commit or {}, None))
        )

    def read(self, kind, secret, stream, positions, **more):
        """Learns the stream's id first."""
        described = self.poll(kind, secret, stream)
        assert isinstance(described, PollResult), described
        return self.poll(kind, secret, stream, described.stream_id, positions, **more)

    def ask(self, kind, secret):
        """Any request that goes to this kind of service."""
        return self.object_exists(secret, "s3://raw/x") if kind == "s3" else self.poll(kind, secret, "orders")

    def close_stream(self):
        self.run(self.connectors.close_stream(CloseStreamRequest(JOB)))

    def close(self):
        self.run(self.connectors.close())
        self._runner.close()


@pytest.fixture
def names(monkeypatch):
    """Host names, and the addresses that they resolve to. No name is really looked up, and a connection to anything
    but loopback fails the test without being made."""
    known, strays = {"localhost": ["127.0.0.1"]}, []
    real_resolve, real_connect = socket.getaddrinfo, socket.socket.connect

    def resolve(host, port, family=0, type=0, proto=0, flags=0):
        numbers = known.get(host, [host])
        return [entry for n in numbers for entry in real_resolve(n, port, family, type, proto, socket.AI_NUMERICHOST)]

    def refuse(target):
        strays.append(target)
        raise ConnectionRefusedError(f"the test kept this from {target}")

    def connect(self, address):
        if self.family != socket.AF_UNIX and not _is_loopback(address[0]):
            refuse(address)
        return real_connect(self, address)

    def on_loopback(client_class):
        """librdkafka's resolver and sockets are not Python's, so it may be given only loopback servers."""

        def create(config):
            for server in config["bootstrap.servers"].split(","):
                host = server.rpartition(":")[0]
                if host != "localhost" and not _is_loopback(host):
                    refuse(server)
            return client_class(config)

        return create

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    monkeypatch.setattr(socket.socket, "connect", connect)
    monkeypatch.setattr(kafka_client, "AdminClient", on_loopback(kafka_client.AdminClient))
    monkeypatch.setattr(kafka_consumers, "Consumer", on_loopback(kafka_consumers.Consumer))
    yield known
    assert strays == []


@pytest.fixture
def asker(names):
    """On asyncio's own loop, whose sockets `names` can see."""
    made = Asker()
    yield made
    made.close()


def _is_loopback(host):
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return False

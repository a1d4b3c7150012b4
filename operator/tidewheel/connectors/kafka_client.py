"""The connections to one Kafka cluster, shared by all the Jobs whose Secrets hold the same keys and values.

Each librdkafka client has several threads and its own sockets, so one for each Job would not scale.
"""

import asyncio
import math
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from contextlib import ExitStack, closing, suppress
from typing import ClassVar, TypeVar

from confluent_kafka import KafkaError, KafkaException
from confluent_kafka.admin import AdminClient

from tidewheel.api.reasons import Reason
from tidewheel.connectors.connection import Connection
from tidewheel.connectors.errors import ConnectorError
from tidewheel.connectors.kafka_config import Config, client_config
from tidewheel.connectors.kafka_consumers import ConsumerPool
from tidewheel.connectors.kafka_errors import broker_error, cluster_error, request_error
from tidewheel.connectors.network import REQUEST_TIMEOUT, resolve
from tidewheel.connectors.threads import in_thread

_ERROR_POLL_INTERVAL = 0.1
_CHECK_HOST_AGAIN_AFTER = 30
_CLOSE_TIMEOUT = 1
_ADMIN_CONFIG: Config = {
    # Topics are described by the broker that the metadata calls the controller. KRaft names a random one each time, so
    # frequent refreshes move a waiting request off a broker that cannot be reached.
    "topic.metadata.refresh.interval.ms": 500,
    "metadata.max.age.ms": 60_000,
}

T = TypeVar("T")


class KafkaClient:
    """Once it has lost every broker it stays failed, and `acquire` makes a new one."""

    _shared: ClassVar[dict[frozenset[tuple[str, bytes]], "KafkaClient"]] = {}

    _admin: AdminClient
    consumers: ConsumerPool

    def __init__(self, connection: Connection, topic: str) -> None:
        self._connection = connection
        self._users = 0
        self._servers = ""
        self._failure: ConnectorError | None = None
        self._broker_errors: dict[str, ConnectorError] = {}
        self._hosts_checked_at: dict[str, float] = {}
        self._lock = threading.Lock()  # keeps `_destroy` from running during a blocking call
        self._resources = ExitStack()
        self._connecting = asyncio.create_task(self._connect(topic))

    @classmethod
    def acquire(cls, connection: Connection, topic: str) -> "KafkaClient":
        """Call `connected` before using the client, and `release` afterwards."""
        key = frozenset(connection.data.items())
        client = cls._shared.get(key)
        if client is None or client.has_failed():
            client = cls._shared[key] = cls(connection, topic)
        client._users += 1
        return client

    async def connected(self) -> None:
        await asyncio.shield(self._connecting)

    async def release(self) -> None:
        self._users -= 1
        if self._users:
            return
        key = frozenset(self._connection.data.items())
        if self._shared.get(key) is self:
            del self._shared[key]
        self._failure = self._failure or ConnectorError(Reason.UNREACHABLE, "the connection was closed")
        self._connecting.cancel()
        # A blocking call may last until its own timeout, and must not delay the caller or the process's exit.
        timeout = 0 if self._lock.locked() else _CLOSE_TIMEOUT
        with suppress(TimeoutError):
            await asyncio.wait_for(in_thread(self._destroy), timeout)

    def has_failed(self) -> bool:
        if self._connecting.done() and not self._failure:
            if self._connecting.cancelled() or self._connecting.exception():
                return True
            self._admin.poll(0)
        return self._failure is not None

    async def request(self, action: str, send: Callable[[AdminClient], Iterable[Future[T]]]) -> list[T]:
        """`send` makes one call that does not block, with a timeout, and returns its futures."""
        if self._failure:
            raise self._failure
        try:
            return await self._wait([asyncio.wrap_future(future) for future in send(self._admin)])
        except KafkaException as error:
            raise request_error(error.args[0], action) from None

    async def check_hosts(self, hosts: Iterable[str]) -> None:
        """Raises if a host that the cluster advertises does not resolve, or is one that connectors may not use."""
        for host in set(hosts):
            if time.monotonic() - self._hosts_checked_at.get(host, -math.inf) > _CHECK_HOST_AGAIN_AFTER:
                await resolve(host)
                self._hosts_checked_at[host] = time.monotonic()

    async def _connect(self, topic: str) -> None:
        config = await client_config(self._connection)
        self._servers = config["bootstrap.servers"]
        self.consumers = self._resources.enter_context(closing(ConsumerPool(config)))
        self._admin = await in_thread(self._create_admin, {**config, **_ADMIN_CONFIG, "error_cb": self._on_error})
        try:
            (hosts,) = await self._wait([in_thread(self._advertised_hosts, topic)])
        except KafkaException:
            raise cluster_error(self._broker_errors.values(), self._servers) from None
        self._broker_errors.clear()
        results = await asyncio.gather(*(self.check_hosts([host]) for host in hosts), return_exceptions=True)
        errors = [result for result in results if isinstance(result, ConnectorError)]
        # A broker that does not resolve matters only to the topics that it leads, unless no broker resolves.
        for error in errors:
            if error.reason == Reason.ADDRESS_REFUSED or len(errors) == len(hosts):
                raise error

    async def _wait(self, responses: list[asyncio.Future[T]]) -> list[T]:
        """librdkafka retries a failed connection until the request times out, and gives the cause only to `poll`."""
        try:
            while (await asyncio.wait(responses, timeout=_ERROR_POLL_INTERVAL))[1]:
                if not self._failure:
                    self._admin.poll(0)
                if self._failure:
                    raise self._failure
            return [response.result() for response in responses]
        finally:
            for response in responses:
                response.cancel()

    def _on_error(self, error: KafkaError) -> None:
        if error.name() == "_ALL_BROKERS_DOWN":
            self._failure = self._failure or cluster_error(self._broker_errors.values(), self._servers)
        elif cause := broker_error(error):
            self._broker_errors[cause.message] = cause

    def _create_admin(self, config: Config) -> AdminClient:
        with self._lock:
            if self._failure:  # released before this thread began
                raise self._failure
            try:
                return self._resources.enter_context(AdminClient(config))
            except KafkaException as error:
                if "ssl.key.pem" not in config:
                    raise
                fix = "tls.crt and tls.key must be a certificate and its unencrypted key, in PEM"
                raise self._connection.invalid(fix) from error

    def _advertised_hosts(self, topic: str) -> list[str]:
        """Only `list_topics` asks a bootstrap server. It is given a topic so that it does not list them all."""
        with self._lock:
            brokers = self._admin.list_topics(topic, timeout=REQUEST_TIMEOUT).brokers
        return sorted({str(broker.host) for broker in brokers.values()})

    def _destroy(self) -> None:
        with self._lock:
            self._resources.close()

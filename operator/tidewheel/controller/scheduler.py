"""The engine, with what feeds it and what sends its requests."""

from tidewheel.controller.cache import Cache
from tidewheel.controller.claims import Claims
from tidewheel.controller.connector_requests import ConnectorDispatcher
from tidewheel.controller.election import Election
from tidewheel.controller.metrics import Metrics
from tidewheel.controller.options import Options
from tidewheel.controller.writer import TokenBucket, Writer
from tidewheel.engine import Engine, EngineSettings
from tidewheel.kube.client import Client
from tidewheel.ports.requests import Response

_UNCLAIMED = Response(0, {"message": "not sent: this operator's claim on the namespace has lapsed"})


class Scheduler:
    def __init__(self, client: Client, options: Options, metrics: Metrics, election: Election, claims: Claims) -> None:
        engine = Engine(EngineSettings(expire_after=options.expire_after), metrics)
        bucket = TokenBucket(options.qps, options.burst)
        self.cache = Cache(engine, client)
        self.writer = Writer(engine, client, bucket, metrics, lambda: election.allows_writes)
        self._connectors = ConnectorDispatcher(engine, client, options.connections_in, self.writer.wake)
        self.writer.send_to_connector = self._connectors.send
        self.writer.withhold = self._withhold
        self.writer.is_paused = lambda: bool(self.cache.incomplete)
        self._metrics = metrics
        self._claims = claims

    def start(self) -> None:
        self._metrics.watch(self.cache.engine.state)
        self.writer.start()

    async def stop(self) -> None:
        await self.writer.stop()
        await self._connectors.close()

    def drop(self, namespace: str) -> None:
        self._connectors.cancel(namespace)
        self.cache.drop(namespace)
        self.writer.wake()

    def _withhold(self, namespace: str) -> Response | None:
        return None if namespace in self.cache.namespaces and self._claims.allows_writes(namespace) else _UNCLAIMED

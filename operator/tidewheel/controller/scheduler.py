"""One engine, with what feeds it and what sends its requests."""

from functools import partial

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
_DELETED = Response(404, {"message": "not sent: the namespace has been deleted"})


class Scheduler:
    def __init__(
        self,
        client: Client,
        options: Options,
        bucket: TokenBucket,
        metrics: Metrics,
        election: Election,
        claims: Claims,
    ) -> None:
        engine = Engine(EngineSettings(expire_after=options.expire_after), metrics)
        self.cache = Cache(engine, client)
        self.writer = Writer(engine, client, bucket, metrics, lambda: election.allows_writes)
        self._connectors = ConnectorDispatcher(engine, client, options.connections_in, self.writer.wake)
        self.writer.send_to_connector = self._connectors.send
        self.writer.withhold = partial(_withhold, self.cache, claims)
        self._metrics = metrics

    def start(self) -> None:
        self._metrics.watch(self.cache.engine.state)
        self.writer.start()

    async def stop(self) -> None:
        await self.writer.stop()
        await self._connectors.close()


def _withhold(cache: Cache, claims: Claims, namespace: str) -> Response | None:
    if namespace in cache.namespaces:
        return None if claims.allows_writes(namespace) else _UNCLAIMED
    return _UNCLAIMED if namespace in cache.passed_over else _DELETED

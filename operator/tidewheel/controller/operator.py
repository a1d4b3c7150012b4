"""The operator's work between start-up and shutdown: watch, win the lease, catch up, then let the engine act."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

from tidewheel.api import labels
from tidewheel.api.base import Invalid
from tidewheel.controller import probes
from tidewheel.controller.catching_up import catch_up
from tidewheel.controller.connector_requests import ConnectorDispatcher
from tidewheel.controller.lease import Lease
from tidewheel.controller.metrics import Metrics
from tidewheel.controller.options import Options
from tidewheel.controller.watches import WATCHED_BY_KOPF, Scope, Watches
from tidewheel.controller.writer import TokenBucket, Writer
from tidewheel.engine import Engine, EngineSettings
from tidewheel.kube.client import ApiError, Client
from tidewheel.ports.requests import WATCHED, Key, Request, Verb

_RESYNC_EVERY = 900  # a full comparison with the API server, in case a watch has lost something

log = logging.getLogger(__name__)


class Operator:
    def __init__(self, client: Client, options: Options, on_failure: Callable[[BaseException], None]) -> None:
        """`on_failure` is called when the operator cannot go on, and must bring about the shutdown."""
        self._client = client
        self._options = options
        self._on_failure = on_failure
        self._metrics = Metrics()
        self._engine = Engine(EngineSettings(expire_after=options.expire_after), self._metrics)
        self._lease = Lease(client, _lease_key(client, options), options.identity)
        bucket = TokenBucket(options.qps, options.burst)
        self._writer = Writer(self._engine, client, bucket, self._metrics, lambda: self._lease.allows_writes)
        self.watches = Watches(self._engine, options.namespaces, self._writer.wake, self._on_relisted)
        self._connectors = ConnectorDispatcher(self._engine, client, options.connections_in, self._writer.wake)
        self._writer.send_to_connector = self._connectors.send
        self._tasks: set[asyncio.Task[None]] = set()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        await _check_access(self._client, self._options.namespaces)
        async with AsyncExitStack() as stack:
            if (port := self._options.port) is not None:
                checks = self._liveness_problem, self._readiness_problem
                await stack.enter_async_context(probes.serve(self._options.host, port, *checks, self._metrics.registry))
            stack.push_async_callback(self._stop)
            for scope in self.watches.by_scope:
                if scope[0] not in WATCHED_BY_KOPF:
                    self._spawn(self.watches.watch_directly(self._client, scope, self._writer.in_a_burst))
            self._spawn(self._lead())
            yield

    async def _stop(self) -> None:
        # The tasks go first, so that none of them starts the writer again or renews the released lease.
        for task in self._tasks:
            task.cancel()
        await self._writer.stop()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self._lease.release()
        await self._connectors.close()

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._on_task_done)

    def _on_task_done(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            self._on_failure(error)

    async def _lead(self) -> None:
        for watch in self.watches.by_scope.values():
            await watch.listed.wait()
        log.info("watching %s; waiting for the lease", ", ".join(self._options.namespaces) or "all namespaces")
        await self._lease.acquire()
        self._spawn(self._lease.keep(self._writer.wake))
        await self._catch_up(*self.watches.by_scope)
        self._metrics.watch(self._engine.state)
        self._metrics.leader.set(1)
        self._writer.start()
        log.info("leading as %s", self._options.identity)
        while True:
            await asyncio.sleep(_RESYNC_EVERY)
            for scope in self.watches.by_scope:
                await self._catch_up(scope)

    async def _catch_up(self, *scopes: Scope) -> None:
        watches = self.watches.by_scope
        await asyncio.gather(*(catch_up(self._engine, self._client, scope, watches[scope]) for scope in scopes))
        self._writer.wake()

    def _on_relisted(self, scope: Scope) -> None:
        """A new list brings no event for the objects that were deleted since the last one."""
        self._spawn(self._catch_up(scope))

    def _liveness_problem(self) -> str | None:
        dead = self.watches.dead()
        return f"no word from the watch of {', '.join(dead)}" if dead else None

    def _readiness_problem(self) -> str | None:
        return None if all(watch.listed.is_set() for watch in self.watches.by_scope.values()) else "loading"


async def _check_access(client: Client, namespaces: list[str]) -> None:
    """The watches would retry for ever, so missing CRDs or rights are reported before they start."""
    for namespace in namespaces or [""]:
        for resource in WATCHED:
            response = await client.send(Request(Verb.LIST, resource, (namespace, ""), query={"limit": "1"}))
            if response.code == 404:
                fix = "tidewheel crds | kubectl apply --server-side -f -"
                raise Invalid("NoCRDs", f"the cluster has no {resource.plural}.{labels.GROUP}; run: {fix}")
            if not response.ok:
                raise ApiError(response)


def _lease_key(client: Client, options: Options) -> Key:
    """Operators with the same namespaces are replicas of each other, so they get the same Lease."""
    namespaces, credentials = sorted(options.namespaces), client.credentials
    name = f"tidewheel-{labels.digest(','.join(namespaces))}" if namespaces else "tidewheel"
    namespace = credentials.namespace if credentials.in_cluster else next(iter(namespaces), "default")
    return options.lease_namespace or namespace, options.lease_name or name

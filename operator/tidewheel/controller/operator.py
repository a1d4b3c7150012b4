"""The operator's process: watch, win the lease, catch up, then let the engine act until told to stop."""

import asyncio
import gc
import logging
import signal
from collections.abc import Coroutine
from contextlib import AsyncExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tidewheel.api import labels
from tidewheel.api.base import Invalid
from tidewheel.controller import probes
from tidewheel.controller.asking import Asker
from tidewheel.controller.catching_up import catch_up
from tidewheel.controller.lease import Lease, LeaseLost
from tidewheel.controller.metrics import Metrics
from tidewheel.controller.watches import Scope, Watches
from tidewheel.controller.writer import TokenBucket, Writer
from tidewheel.engine import Engine, EngineSettings
from tidewheel.kube.client import ApiError, Client, connect
from tidewheel.ports.requests import WATCHED, Request, Verb

_CHECK_EVERY = 900  # a full comparison with the API server, in case a watch has lost something

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Options:
    kubeconfig: Path | None
    context: str | None
    namespaces: list[str]
    connections_in: list[str]
    qps: float
    burst: int
    settings: EngineSettings
    identity: str
    lease_name: str | None
    lease_namespace: str | None
    host: str
    port: int | None


async def run(options: Options) -> None:
    async with connect(options.kubeconfig, options.context, agent="tidewheel-operator") as client:
        await _check_access(client, options.namespaces)
        await _Operator(client, options).run()


async def _check_access(client: Client, namespaces: list[str]) -> None:
    for namespace in namespaces or [""]:
        for resource in WATCHED:
            answer = await client.send(Request(Verb.LIST, resource, (namespace, ""), query={"limit": "1"}))
            if answer.code == 404:
                fix = "tidewheel crds | kubectl apply --server-side -f -"
                raise Invalid("NoCRDs", f"the cluster has no {resource.plural}.{labels.GROUP}; run: {fix}")
            if not answer.ok:
                raise ApiError(answer)


class _Operator:
    def __init__(self, client: Client, options: Options) -> None:
        self._client = client
        self._options = options
        self._metrics = Metrics()
        self._engine = Engine(options.settings, self._metrics)
        self._lease = Lease(client, _lease_key(client, options), options.identity)
        bucket = TokenBucket(options.qps, options.burst)
        self._writer = Writer(self._engine, client, bucket, self._metrics, lambda: self._lease.allows_writes)
        self._watches = Watches(self._engine, client, options.namespaces, self._writer.wake, self._after_relist)
        self._asker = Asker(self._engine, client, options.connections_in, self._writer.wake)
        self._writer.send_to_connector = self._asker.ask
        self._tasks: set[asyncio.Task[None]] = set()
        self._ended: asyncio.Future[None] = asyncio.get_running_loop().create_future()

    async def run(self) -> None:
        stop_watching, watching = asyncio.Event(), asyncio.Event()
        async with AsyncExitStack() as stack:
            if (port := self._options.port) is not None:
                server = probes.serve(self._options.host, port, self._dead, self._unready, self._metrics.registry)
                await stack.enter_async_context(server)
            watches = asyncio.create_task(self._watches.run(stop_watching, watching))
            watches.add_done_callback(lambda task: self._end(task.exception() if not task.cancelled() else None))
            self._spawn(self._lead(watching))
            try:
                await self._ended
            except LeaseLost as error:
                raise Invalid("LeaseLost", f"{error}; exiting, to start afresh as a standby") from None
            finally:
                await self._writer.stop()
                for task in self._tasks:
                    task.cancel()
                await asyncio.gather(*self._tasks, return_exceptions=True)
                await self._lease.release()
                asyncio.get_running_loop().set_exception_handler(_ignore_cut_generators)
                stop_watching.set()
                await self._asker.close()
                await asyncio.wait([watches])

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        def done(task: asyncio.Task[None]) -> None:
            self._tasks.discard(task)
            if not task.cancelled() and task.exception():
                self._end(task.exception())

        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(done)

    def _end(self, error: BaseException | None = None) -> None:
        if not self._ended.done():
            self._ended.set_exception(error) if error else self._ended.set_result(None)

    async def _lead(self, watching: asyncio.Event) -> None:
        await watching.wait()
        # In place of kopf's handlers: the lease must be released before the watches wind down.
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, self._end)
        for scope in self._watches.streams:
            if selector := WATCHED[scope[0]]:
                self._spawn(self._watches.follow(scope, selector, self._writer.in_a_burst))
        for stream in self._watches.streams.values():
            await stream.listed.wait()
        log.info("watching %s; waiting for the lease", ", ".join(self._options.namespaces) or "all namespaces")
        await self._lease.acquire()
        self._spawn(self._lease.keep(self._writer.wake))
        await self._catch_up(*self._watches.streams)
        self._metrics.watch(self._engine.state)
        self._metrics.leader.set(1)
        self._writer.start()
        log.info("leading as %s", self._options.identity)
        while True:
            await asyncio.sleep(_CHECK_EVERY)
            for scope in self._watches.streams:
                await self._catch_up(scope)

    async def _catch_up(self, *scopes: Scope) -> None:
        streams = self._watches.streams
        await asyncio.gather(*(catch_up(self._engine, self._client, scope, streams[scope]) for scope in scopes))
        self._writer.wake()

    def _after_relist(self, scope: Scope) -> None:
        self._spawn(self._catch_up(scope))

    def _dead(self) -> str | None:
        dead = self._watches.dead()
        return f"no word from the watch of {', '.join(dead)}" if dead else None

    def _unready(self) -> str | None:
        return None if all(stream.listed.is_set() for stream in self._watches.streams.values()) else "loading"


def _ignore_cut_generators(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """kopf's watches complain when they are closed in the middle of a batch of events."""
    if "asyncgen" not in context:
        loop.default_exception_handler(context)


def _lease_key(client: Client, options: Options) -> tuple[str, str]:
    """Operators with the same namespaces are replicas of each other."""
    namespaces, credentials = sorted(options.namespaces), client.credentials
    name = f"tidewheel-{labels.digest(','.join(namespaces))}" if namespaces else "tidewheel"
    home = credentials.namespace if credentials.in_cluster else next(iter(namespaces), "default")
    return options.lease_namespace or home, options.lease_name or name


def tune_garbage_collector() -> None:
    """The state is large and long-lived; the default thresholds would walk it again and again."""
    gc.freeze()
    gc.set_threshold(50_000, 20, 50)

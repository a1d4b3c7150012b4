"""The operator's work between start-up and shutdown: watch, win the election, then let the scheduler act."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from typing import NoReturn

from tidewheel.api import labels
from tidewheel.controller import finalizers, probes
from tidewheel.controller.access import NoCRDs, check_access, try_to_list
from tidewheel.controller.election import Election
from tidewheel.controller.metrics import Metrics
from tidewheel.controller.options import Options
from tidewheel.controller.process_mark import inherited_mark
from tidewheel.controller.serving import Serving
from tidewheel.controller.tasks import Tasks
from tidewheel.controller.watchdog import exit_when_stuck
from tidewheel.controller.watches import Scope
from tidewheel.kube.client import ApiError, Client
from tidewheel.kube.heartbeat import replace_silent_connections

USER_AGENT = "tidewheel-operator"
_CONFIRM_AFTER = 2  # an API server that has just started may not know a CRD yet
_CHECK_CLOCK_EVERY = 5
_NOTABLE_SKEW = 3

log = logging.getLogger(__name__)


class Operator:
    def __init__(self, client: Client, options: Options, on_failure: Callable[[BaseException], None]) -> None:
        """`on_failure` is called when the operator cannot go on, and must bring about the shutdown."""
        self._client = client
        self._options = options
        self._tasks = Tasks(on_failure)
        self._metrics = Metrics()
        self._election = Election(client, _lease_namespaces(client, options), _lease_name(options), options.identity)
        self._serving = Serving(client, options, self._election, self._metrics, on_failure, self._on_not_found)
        self._checking_crds = False
        self.watches = self._serving.watches
        self._metrics.clock_skew.set_function(client.clock.skew)
        self._metrics.unserved.set_function(self._serving.claims.count_unserved)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        await check_access(self._client, self._options.namespaces)
        async with AsyncExitStack() as stack:
            if self._options.is_named:
                name = f"{_lease_name(self._options)}/{self._options.identity}"
                self._election.mark = stack.enter_context(inherited_mark(name))
            if (port := self._options.port) is not None:
                checks = self._liveness_problem, self._readiness_problem
                await stack.enter_async_context(probes.serve(self._options.host, port, *checks, self._metrics.registry))
            stack.push_async_callback(self._stop)
            self._tasks.spawn(exit_when_stuck())
            self._tasks.spawn(replace_silent_connections(self._client, USER_AGENT))
            self._tasks.spawn(self._report_skew())
            await self._serving.start()
            self._tasks.spawn(self._lead())
            yield

    async def _stop(self) -> None:
        await self._tasks.close()
        await self._serving.stop()
        await asyncio.gather(self._election.release(), self._serving.claims.close())

    async def _lead(self) -> None:
        options = self._options
        await self.watches.wait_until_loaded()
        selected = f"the namespaces with {options.namespace_selector}" if options.namespace_selector else None
        log.info("watching %s; waiting for the lease", ", ".join(options.namespaces) or selected or "all namespaces")
        await self._election.acquire()
        self._tasks.spawn(self._election.keep(self._serving.wake))
        await self._serving.lead()
        self._metrics.leader.set(1)
        log.info("leading as %s", options.identity)

    def _on_not_found(self, scope: Scope) -> None:
        if not self._checking_crds:
            self._checking_crds = True
            self._tasks.spawn(self._exit_if_crd_is_gone(scope))

    async def _exit_if_crd_is_gone(self, scope: Scope) -> None:
        """The deletion of the other CRDs, and of the batch Jobs and pods, waits for our finalizers."""
        await asyncio.sleep(_CONFIRM_AFTER)
        if (await try_to_list(self._client, *scope)).code != 404:
            self._checking_crds = False
            return
        await self._serving.stop()
        for namespace in filter(self._serving.claims.allows_writes, self._serving.populated):
            try:
                await finalizers.release(self._client, namespace)
            except ApiError as error:
                log.warning("cannot take the finalizers off in %s: %s", namespace, error.message)
        raise NoCRDs(scope[0])

    async def _report_skew(self) -> NoReturn:
        reported = 0.0
        while True:
            skew = self._client.clock.skew()
            if abs(skew - reported) > _NOTABLE_SKEW:
                reported, side = skew, "ahead of" if skew > 0 else "behind"
                log.warning(
                    "this machine's clock is %.0f s %s the API server's, which is used instead", abs(skew), side
                )
            await asyncio.sleep(_CHECK_CLOCK_EVERY)

    def _liveness_problem(self) -> str | None:
        dead = self.watches.dead()
        return f"no word from the watch of {', '.join(dead)}" if dead else None

    def _readiness_problem(self) -> str | None:
        return None if self.watches.are_loaded() else "loading"


def _lease_name(options: Options) -> str:
    """Operators with the same namespaces are replicas of each other, so they get the same Lease."""
    served = ",".join(sorted(options.namespaces)) or (options.namespace_selector and f"-l {options.namespace_selector}")
    return options.lease_name or (f"tidewheel-{labels.digest(served)}" if served else "tidewheel")


def _lease_namespaces(client: Client, options: Options) -> list[str]:
    own = client.credentials.namespace if client.credentials.in_cluster else None
    return list(filter(None, [options.lease_namespace or own, *sorted(options.namespaces)])) or ["default"]

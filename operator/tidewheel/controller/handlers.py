"""kopf's handlers. kopf runs the process, and these start the operator, log in, pass on events and shut it down."""

import asyncio
import gc
import itertools
import signal
from contextlib import AsyncExitStack
from typing import Any, cast

import kopf
import uvloop

from tidewheel.api.base import Invalid
from tidewheel.controller import logs
from tidewheel.controller.kopf_session import KopfSessions
from tidewheel.controller.operator import USER_AGENT, Operator
from tidewheel.controller.options import Options
from tidewheel.controller.watches import PAGE, WATCH_SECONDS, WATCHED_BY_KOPF
from tidewheel.kube.client import connect
from tidewheel.kube.watching import GRACE
from tidewheel.ports.requests import Resource

_LONGEST_SHUTDOWN = 25  # then kopf kills the process; waiting for writes and releasing the lease take at most 15 s


def run(options: Options) -> None:
    """Does what `kopf run` does, and reports a failure as one line."""
    registry = kopf.OperatorRegistry()
    handlers = Handlers(options)
    handlers.register(registry)
    try:
        with asyncio.Runner(loop_factory=uvloop.new_event_loop) as runner:
            kopf.run(
                loop=runner.get_loop(),
                registry=registry,
                clusterwide=not options.namespaces,
                namespaces=options.namespaces,
                # Without an identity kopf looks up the user's name, and the image's user has none.
                identity=cast(Any, options.identity),
            )
    except Exception as error:
        # kopf has logged the error already, with its trace if it was unexpected.
        raise handlers.failure or Invalid("OperatorFailed", f"the operator has stopped: {error}") from None


class Handlers:
    _operator: Operator
    _sessions: KopfSessions

    def __init__(self, options: Options) -> None:
        self.failure: BaseException | None = None  # why the operator could not start or go on
        self._options = options
        self._cleanups = AsyncExitStack()
        self._stopping = False

    def register(self, registry: kopf.OperatorRegistry) -> None:
        logs.configure(as_json=self._options.json_logs, verbose=self._options.verbose)
        # By default kopf would retry a failed start-up or clean-up for ever.
        kopf.on.startup(id="startup", errors=kopf.ErrorsMode.PERMANENT, registry=registry)(self._on_startup)
        kopf.on.login(id="login", backoff=1, registry=registry)(self._on_login)
        kopf.on.cleanup(id="cleanup", errors=kopf.ErrorsMode.PERMANENT, registry=registry)(self._on_cleanup)
        for resource in WATCHED_BY_KOPF:
            self._register_event_handler(resource, registry)

    def _register_event_handler(self, resource: Resource, registry: kopf.OperatorRegistry) -> None:
        group, _, version = resource.api_version.rpartition("/")

        @kopf.on.event(group, version, resource.plural, id=resource.plural, registry=registry)
        async def on_event(event: kopf.RawEvent, **_: Any) -> None:
            self._operator.watches.on_events(resource, [event])

    async def _on_startup(self, settings: kopf.OperatorSettings, **_: Any) -> None:
        _tune_garbage_collector()
        asyncio.get_running_loop().set_exception_handler(_ignore_unclosed_generators)
        options = self._options
        try:
            # kopf runs no clean-up handler after a failed or interrupted start-up, so this block undoes its own work.
            async with AsyncExitStack() as stack:
                client = await stack.enter_async_context(connect(options.kubeconfig, options.context, USER_AGENT))
                self._operator = Operator(client, options, self._on_failure)
                _configure_kopf(settings)
                self._sessions = KopfSessions(client, self._operator.watches, USER_AGENT)
                await stack.enter_async_context(self._operator.running())
                self._cleanups = stack.pop_all()
        except Invalid as error:
            self.failure = error
            raise kopf.PermanentError(error.message) from None

    async def _on_login(self, **_: Any) -> kopf.AiohttpSession:
        return await self._sessions.login()

    async def _on_cleanup(self, **_: Any) -> None:
        self._stopping = True
        self._sessions.cancel_watches()
        await self._cleanups.aclose()
        # An error from a clean-up handler makes kopf exit with status 1.
        if isinstance(self.failure, Invalid):
            raise kopf.PermanentError(self.failure.message)
        if self.failure:
            raise self.failure

    def _on_failure(self, error: BaseException) -> None:
        self.failure = self.failure or error
        if not self._stopping:
            self._stopping = True
            # Under `kopf run`, a signal is the only way for a handler to stop kopf.
            signal.raise_signal(signal.SIGTERM)


class _NoDiffs(kopf.DiffBaseStorage):
    """Event handlers need no diffs, and building them would halve kopf's speed."""

    def build(self, *, body: kopf.Body, extra_fields: Any = None) -> Any:
        return None

    def fetch(self, *, body: kopf.Body) -> None:
        return None

    def store(self, *, body: kopf.Body, patch: kopf.Patch, essence: kopf.BodyEssence) -> None:
        return None


def _configure_kopf(settings: kopf.OperatorSettings) -> None:
    # The Lease chooses the leader. kopf's peering would stop a standby's watches.
    settings.peering.standalone = True
    settings.peering.mandatory = False
    settings.posting.enabled = False
    settings.scanning.disabled = True  # scanning needs the right to watch namespaces and CRDs
    settings.persistence.diffbase_storage = _NoDiffs()
    settings.queueing.idle_timeout = 0.1
    settings.queueing.exit_timeout = 0.1
    settings.watching.chunk_size = PAGE
    settings.watching.server_timeout = WATCH_SECONDS
    settings.watching.client_timeout = WATCH_SECONDS + GRACE
    settings.watching.connect_timeout = 10
    settings.networking.error_backoffs = itertools.repeat(1)
    settings.process.ultimate_exiting_timeout = _LONGEST_SHUTDOWN


def _tune_garbage_collector() -> None:
    """The state is large and long-lived; the default thresholds would walk it again and again."""
    gc.freeze()
    gc.set_threshold(50_000, 20, 50)


def _ignore_unclosed_generators(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """kopf's watches report a harmless error when they are cancelled in the middle of a batch of events."""
    if "asyncgen" not in context:
        loop.default_exception_handler(context)

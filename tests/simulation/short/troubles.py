"""What a company's cluster does to the requests of one namespace or Job, and faults of the operator on them."""

from contextlib import contextmanager
from dataclasses import dataclass
from unittest.mock import patch

from tidewheel.engine.core import engine
from tidewheel.engine.core.failures import Failures
from tidewheel.engine.model.lanes import classify_write
from tidewheel.engine.model.stages import Stage
from tidewheel.engine.model.state import State
from tidewheel.ports.requests import (
    BATCH_JOBS,
    HISTORIES,
    INSTANCES,
    JOBS,
    LONG_TIMEOUT,
    PODS,
    REVISIONS,
    Priority,
    Verb,
)
from tidewheel.simulator.replica import Mishap, Network

NAMESPACE = "bad"
_TARGETS = (
    *[{BATCH_JOBS}] * 4,
    {INSTANCES},
    {HISTORIES},
    {PODS},
    {BATCH_JOBS, PODS, INSTANCES, HISTORIES, JOBS, REVISIONS},
)
_STAGES = (Stage.INSTANCE, Stage.ATTEMPT, Stage.JOB_UPKEEP)


class Injected(Exception):
    pass


@dataclass
class Trouble:
    prefix: str  # of the names of the Jobs that have it
    resources: frozenset = frozenset()
    only_creations: bool = False
    stall: float = 0
    mishap: Mishap | None = None
    raises_in: object = None  # a Stage, "builder" or "response"

    @classmethod
    def choose(cls, random, prefix):
        if random.random() < 0.2:
            return cls(prefix, raises_in=random.choice((*_STAGES, "builder", "builder", "response")))
        stall = random.choice((0, 0, 0, 2, 10, 10, 30, 60))
        failures = (Mishap.DENIED, Mishap.SERVER_ERROR, Mishap.LOST_REQUEST)
        mishap = random.choice((None, None, None, Mishap.CUT_OFF, Mishap.SERVER_ERROR) if stall else failures)
        return cls(prefix, frozenset(random.choice(_TARGETS)), random.random() < 0.5, stall, mishap)

    def __str__(self):
        kinds = sorted(f"{resource.api_version}/{resource.plural}" for resource in self.resources)
        how = f"stall {self.stall}, {self.mishap}, raises in {self.raises_in!r}"
        return f"{NAMESPACE}/{self.prefix}* {kinds}{' creations' * self.only_creations}: {how}"

    @property
    def blocks_statuses(self):
        return INSTANCES in self.resources and not self.only_creations

    def hits(self, request):
        is_chosen = request.verb is Verb.CREATE if self.only_creations else request.verb not in (Verb.GET, Verb.LIST)
        is_ours = request.key[0] == NAMESPACE and request.key[1].startswith(self.prefix)
        return is_chosen and is_ours and request.resource in self.resources

    def raise_for(self, place, key):
        if place == self.raises_in:
            lane, sender = classify_write(key, Priority.STATUS)
            # Events have no sender. They and the write that shows a failure are the operator's last means to tell.
            is_telling = not sender or (isinstance(key, tuple) and key[0] is Failures)
            if lane.namespace == NAMESPACE and sender.startswith(self.prefix) and not is_telling:
                raise Injected


NO_TROUBLE = Trouble("")


class TroubledNetwork(Network):
    least_interval = 1 / 200

    def __init__(self, random):
        self.random, self.trouble = random, NO_TROUBLE
        self.on_long_request = lambda _request: None

    def stall(self, request):
        if request.timeout == LONG_TIMEOUT:
            self.on_long_request(request)
        return self.trouble.stall * self.random.uniform(0.9, 1.1) if self.trouble.hits(request) else 0

    def mishap(self, request):
        mishap = self.trouble.mishap if self.trouble.hits(request) else None
        is_spared = mishap is Mishap.CUT_OFF and (request.timeout != LONG_TIMEOUT or self.random.random() < 0.7)
        return None if is_spared else mishap

    @contextmanager
    def raising(self):
        """Makes the engine's own work raise wherever the trouble says."""
        queue_write = State.queue_write

        def queue_faulty_write(state, key, priority, build, min_interval=0):
            queue_write(state, key, priority, lambda: self._build(key, build), min_interval)

        reconcilers = {stage: self._reconciler(stage, engine._RECONCILERS[stage]) for stage in _STAGES}
        with patch.object(State, "queue_write", queue_faulty_write), patch.dict(engine._RECONCILERS, reconcilers):
            yield

    def _reconciler(self, stage, reconcile):
        def faulty(state, subject):
            self.trouble.raise_for(stage, subject)
            reconcile(state, subject)

        return faulty

    def _build(self, key, build):
        self.trouble.raise_for("builder", key)
        request = build()
        if request and self.trouble.raises_in == "response":
            handle = request.on_response or (lambda _response: None)
            request.on_response = lambda response: self.trouble.raise_for("response", key) or handle(response)
        return request

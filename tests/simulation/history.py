"""One random history, from its seed."""

from random import Random
from unittest.mock import patch

from tests.simulation import settling
from tests.simulation.faults import Faults
from tests.simulation.ledger import Ledger, require
from tests.simulation.lifetimes import Lifetimes
from tests.simulation.people import People
from tests.simulation.right_data import RightData
from tests.simulation.safety import Safety
from tests.simulation.scenery import Scenery
from tests.simulation.short import short_histories
from tests.simulation.trace import Trace
from tidewheel.engine.backfills import dispatch
from tidewheel.engine.jobs import backlog
from tidewheel.simulator.world import World

_MOST_REQUESTS = 30_000
_MOST_ROUNDS = 200  # of letting held runs go; it is left to the checks to say what has not come to rest


class History:
    def __init__(self, seed, traced=False):
        self.random = random = Random(seed)
        self.scenery = Scenery(random)
        self.faults = Faults(random, self.scenery.span)
        self.world = self.faults.world = world = World(self.scenery.start, network=self.faults)
        self.ledger = Ledger(world)
        self.people = People(world, self.scenery, self.ledger, random)
        self.meddling = random.choice((0, 0.02, 0.06))
        # Histories are too short to have a hundred periods waiting.
        self.most_waiting = random.choice((2, 4, backlog.MOST_WAITING, backlog.MOST_WAITING))
        Safety(world, self.ledger, self.faults.stale_for)
        RightData(world, self.ledger, self.faults.stale_for)
        world.server.observers.append(self._served)
        self._objects_come_at = {}
        world.server.refusal = self.faults.refusal
        world.outside.has_object = self._has_object
        if traced:
            self.trace = Trace(world)
            self.faults.note = self.trace.note
            self.trace.note(f"at most {self.most_waiting} due instances of a Job wait as objects")

    def play(self):
        with (
            patch.object(backlog, "MOST_WAITING", self.most_waiting),
            patch.object(dispatch, "MOST_WAITING", self.most_waiting),
        ):
            self._stir()
            self._calm_down()
            settling.check(self.world, self.ledger, self.most_waiting)

    def _stir(self):
        world, random, scenery = self.world, self.random, self.scenery
        self.people.set_up()
        world.workloads.delay = lambda: random.choice((0.02, 0.02, 0.5, 3))
        world.store.collection_delay = lambda: random.choice((0.05, 0.05, 20))
        for _ in range(random.choice((3, 15, 40))):
            world.clock.at(random.uniform(scenery.start, scenery.end), self.people.act)
        if self.faults.active:
            world.clock.at(random.uniform(scenery.start, scenery.end), self.faults.crash)
        for time in sorted(random.uniform(scenery.start, scenery.end) for _ in range(random.choice((0, 3)))):
            world.run_until(time)
            self._lull()
        world.run_until(scenery.end)

    def _lull(self):
        weather = self.faults.active, self.meddling
        self.faults.active, self.meddling = False, 0
        self.world.run(self.faults.stale_for)
        if self.world.operator.leading:
            self.faults.note("a lull: if the operator is idle, a new one checks its work")
            settling.nothing_is_overlooked(self.world)
        self.faults.active, self.meddling = weather

    def _calm_down(self):
        world, span = self.world, self.scenery.span
        self.faults.note("the faults stop")
        self.faults.active, self.meddling = False, 0
        world.run(span * 1.25)  # past every downtime, and every period that a calendar has moved
        for _ in range(_MOST_ROUNDS):
            sent = len(world.requests)
            self.people.clear_the_way()
            world.run(span / 4 + 7200)  # longer than any pod, or wait until expiry
            if len(world.requests) == sent:
                return

    def _served(self, _request):
        """Races are near the operator's writes, so that is when people meddle most."""
        require(len(self.world.requests) < _MOST_REQUESTS, "quiet", "the operator never stops writing")
        if self.random.random() < self.meddling:
            self.world.clock.after(self.random.choice((0, 0.002, 0.5, 10)), self.people.act)

    def _has_object(self, address):
        comes_at = self._objects_come_at.setdefault(address, self.world.now + self.random.choice((0, 900)))
        return comes_at <= self.world.now


def replay(seed):
    """The trace, and what went wrong or None."""
    history, lifetimes, failure = History(seed, traced=True), Lifetimes(seed, traced=True), None
    shorts = short_histories(seed, traced=True)
    try:
        history.play()
        lifetimes.play()
        for short in shorts:
            short.play()
    except Exception as error:
        failure = error
    return history.trace.lines + lifetimes.lines + [line for short in shorts for line in short.lines], failure

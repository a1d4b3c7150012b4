"""What the short histories share: a world with faults, and a way to let it come to rest."""

from random import Random

from tests.simulation.faults import STALE_FOR, Faults
from tests.simulation.ledger import require
from tests.simulation.trace import Trace
from tidewheel.api.values import parse_time
from tidewheel.simulator.world import World

MINUTE, HOUR, DAY = 60, 3600, 86400
FIRST_DAY = parse_time("2027-01-20T00:00:00Z")


class ShortHistory:
    def __init__(self, seed, traced=False):
        self.random = Random(f"short {seed}")
        self.faults = Faults(self.random, STALE_FOR)
        self.world = self.faults.world = World(FIRST_DAY, network=self.faults)
        self.world.workloads.on_start.append(self.pod_started)
        self.lines = []
        if traced:
            trace = Trace(self.world)
            self.lines, self.faults.note = trace.lines, trace.note

    def pod_started(self, pod):
        raise NotImplementedError

    def settle(self):
        """The faults go on for a while, and then pause until the operator has nothing more to send."""
        world, was_active = self.world, self.faults.active
        world.run(STALE_FOR)
        self.faults.active = False
        for _ in range(10):
            sent = len(world.requests)
            world.run(STALE_FOR)
            if len(world.requests) == sent:
                break
        require(len(world.requests) == sent, "quiet", world.requests[sent:][:3])
        self.faults.active = was_active


def plan_time_of(pod):
    return parse_time(pod.environment["TIDEWHEEL_PLAN_TIME"])

"""A request with the long timeout whose connection breaks is sent again at once, though it may still land."""

import pytest

from tests.simulation.builders import instance, job, ran
from tidewheel.ports.requests import BATCH_JOBS, LONG_TIMEOUT, Verb
from tidewheel.simulator.replica import Mishap
from tidewheel.simulator.workloads import Fate
from tidewheel.simulator.world import World


@pytest.mark.parametrize("new_leader", [False, True])
def test_the_work_starts_before_the_first_creation_lands_and_only_once(new_leader):
    world, cut = World(), []
    world.workloads.fate = lambda _pod: Fate(seconds=1)

    def stall(request):
        return 33 * ((request.resource, request.verb) == (BATCH_JOBS, Verb.CREATE) and not cut)

    def mishap(request):
        if request.timeout == LONG_TIMEOUT and not cut:
            cut.append(world.now)
            return Mishap.CUT_OFF
        return None

    world.network.stall, world.network.mishap = stall, mishap
    world.apply(job("load"), instance("once", "load"))
    world.run(15)
    assert cut and world.status("ji", "once")["phase"] == "Succeeded"
    if new_leader:
        world.restart()
    world.delete("ji", "once")
    world.run("2m")
    assert (ran(world), world.list("batch")) == (["once/1/main/1"], [])

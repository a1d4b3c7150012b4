"""What the console and the verbs say agrees with what the operator then does, on the simulator."""

import asyncio

from tests.simulation.builders import instance, job
from tests.unit.operations.builders import snapshot_of
from tidewheel.operations.views.instance import instance as instance_page
from tidewheel.simulator.world import World


def page_of(world, name):
    return asyncio.run(instance_page(snapshot_of(world), ("default", name), ()))


def test_a_later_run_can_be_confirmed_although_an_apply_confirmed_the_first():
    world = World()
    world.apply(job("load", requireConfirmation=True), instance("once", "load", confirmed=True))
    world.run("1m")
    for _ in range(2):
        world.apply(instance("once", "load", confirmed=True, run=2))
        world.run("1m")

    page = page_of(world, "once")
    assert (page["phase"], page["actions"]) == ("WaitingConfirmation", ["confirm", "force-success", "cancel"])
    assert {"name": "Confirmation", "state": "holding"} in page["gates"]

"""A stream that is deleted and created again with messages not taken stalls its Job until a person lets it go on."""

from tests.simulation.builders import job
from tidewheel.simulator.workloads import Fate
from tidewheel.simulator.world import World


def orders(start_from="LastPosition", **spec):
    return job("orders", trigger={"kafka": {"connection": "c", "topic": "orders"}, "startFrom": start_from}, **spec)


def test_the_stall_outlasts_a_restart():
    world = World()
    world.workloads.fate = lambda _pod: Fate(seconds=30)
    world.apply(orders())
    world.run(10)
    for _ in range(5):
        world.outside.publish("orders", b"old")
    world.run(15)
    world.outside.recreate("orders")
    world.run("2m")
    stalled = world.status("twjob", "orders")["trigger"]
    assert stalled["state"] == "Stalled" and "4 of its messages" in stalled["message"]
    world.restart()
    world.run(30)
    assert world.status("twjob", "orders")["trigger"]["message"] == stalled["message"]

    for suspend in (True, False):
        world.apply(orders("Latest", suspend=suspend))
        world.run(30)
    world.outside.publish("orders", b"new")
    world.restart()
    world.run("1m")
    assert [pod.environment["TIDEWHEEL_EVENT"] for pod in world.executions] == ["old", "new"]

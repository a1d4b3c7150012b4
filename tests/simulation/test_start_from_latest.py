"""Under startFrom: Latest, what `status.trigger.state` says holds for the next message, however slow the stream is."""

import pytest

from tests.simulation.builders import job
from tidewheel.simulator.world import World

TRIGGER = {"kafka": {"connection": "events", "topic": "orders"}, "startFrom": "Latest"}


@pytest.fixture
def world():
    """A poll takes three seconds to reach the stream, while the API server answers at once."""
    world = World()
    new_replica = world.new_replica

    def with_slow_polls():
        replica = new_replica()
        send = replica.send_to_connector
        replica.send_to_connector = lambda request: world.clock.after(3, send, request)
        return replica

    world.new_replica = with_slow_polls
    world.restart()
    world.apply(job("load", trigger=TRIGGER))
    world.run("1m")
    return world


def suspend(world, value, state):
    world.patch("twjob", "load", suspend=value)
    for _ in range(6000):
        world.run(0.01)
        if world.status("twjob", "load")["trigger"]["state"] == state:
            return
    raise AssertionError(world.status("twjob", "load"))


def taken(world):
    world.run("5m")
    return sorted(body["spec"]["event"]["value"] for body in world.list("ji"))


@pytest.mark.parametrize("restart", [False, True], ids=["running", "restarted"])
@pytest.mark.parametrize("offset", range(4))
def test_a_message_is_passed_over_once_it_says_suspended_and_taken_once_it_says_connected(world, offset, restart):
    world.run(offset)
    suspend(world, True, "Suspended")
    if restart:
        world.restart()
    world.outside.publish("orders", b"while suspended")
    world.run(20 + offset)
    suspend(world, False, "Connected")
    if restart:
        world.restart()
    world.outside.publish("orders", b"after")
    assert taken(world) == ["after"]


@pytest.mark.parametrize("offset", range(4))
def test_a_poll_from_before_the_resumption_passes_over_nothing_that_came_after_it(world, offset):
    suspend(world, True, "Suspended")
    world.run(20 + offset)
    world.outside.publish("orders", b"while suspended")
    world.patch("twjob", "load", suspend=False)
    world.run(0.1)
    world.outside.publish("orders", b"after")
    assert taken(world) == ["after"]


def test_a_partition_that_is_added_during_the_suspension_is_passed_over_whole(world):
    suspend(world, True, "Suspended")
    world.outside.publish("orders", b"while suspended", partition=1)
    world.run("1m")
    suspend(world, False, "Connected")
    world.outside.publish("orders", b"after", partition=1)
    assert taken(world) == ["after"]

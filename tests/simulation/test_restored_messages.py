"""No message whose run was unfinished in a copy is lost in the restore, or runs unasked."""

import pytest

from tests.simulation.backups import back_up, new_cluster, put_back
from tests.simulation.builders import job, manifest
from tests.simulation.snapshots import Snapshot
from tests.simulation.test_history_takeover import names
from tests.simulation.test_job_history import ready
from tidewheel.simulator.workloads import Fate
from tidewheel.simulator.world import World

STREAM = {"kafka": {"connection": "events", "topic": "orders"}, "onFailure": "Ignore"}


def resume(world):
    for suspend in (True, False):
        world.patch("twjob", "load", suspend=suspend)
        world.run("5m")


def with_a_queued_message(**spec):
    """Message 0 is running, and 1 waits for a task group."""
    old = World()
    old.workloads.fate = lambda _pod: Fate(seconds=3600)
    old.apply(
        manifest("TaskGroup", "one", limit=1), job("load", trigger=STREAM, concurrency=2, taskGroup="one", **spec)
    )
    old.run("1m")
    for _ in range(2):
        old.outside.publish("orders", b"order")
    old.run("5m")
    assert len(old.names("ji")) == 2
    return old


@pytest.mark.parametrize("order", ["tg twjob jh", "tg jh twjob"])
def test_unfinished_messages_hold_a_stream_that_is_restored_without_their_instances(order):
    old = with_a_queued_message()
    world = put_back(new_cluster(old), back_up(old), order.split())
    world.run("5m")
    assert (ready(world, "load"), names(world)) == (("False", "Restored"), [])
    resume(world)
    assert [name[-1] for name in names(world)] == ["0", "1"]


def test_unfinished_messages_hold_a_stream_in_a_snapshot_that_has_their_instances_deleted():
    old = with_a_queued_message()
    old.operator.kill()
    body = old.get("twjob", "load")
    old.delete("twjob", "load")
    old.apply(manifest("Job", "load", **body["spec"]))
    old.run(1)
    Snapshot(old).restore(world := new_cluster(old), downtime=1)
    world.run("5m")
    assert (ready(world, "load"), world.status("twjob", "load")["trigger"]["lag"]) == (("False", "Restored"), 2)


@pytest.mark.parametrize("kept", [0, 10])
@pytest.mark.parametrize("status", [False, True])
@pytest.mark.parametrize("order", ["tg twjob jh ji", "tg ji jh twjob", "tg twjob ji jh"])
def test_a_message_that_had_not_started_holds_the_stream_though_its_instance_is_restored(order, status, kept):
    old = with_a_queued_message(retention={"failed": kept})
    world = put_back(new_cluster(old), back_up(old), order.split(), status=status)
    world.run("5m")
    assert (ready(world, "load"), names(world)) == (("False", "Restored"), [])
    resume(world)
    # Only its status tells that the first was running. It is then listed as a failure.
    assert [name[-1] for name in names(world)] == (["1"] if status else ["0", "1"])
    world.delete("twjob", "load")
    world.run("5m")
    assert world.names("ji") == []

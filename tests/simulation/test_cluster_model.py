"""The cluster in memory keeps those of the API server's rules on which the engine relies."""

import pytest

from tests.simulation.builders import backfill, daily, instance, job, manifest
from tidewheel.engine.runtime.stored_status import StoredStatus
from tidewheel.ports.metadata import Meta, merge_patch
from tidewheel.ports.requests import BATCH_JOBS, INSTANCES, TASK_GROUPS, creation, deletion
from tidewheel.simulator.store import Refused
from tidewheel.simulator.workloads import Fate
from tidewheel.simulator.world import World

POOL = "default", "pool"


@pytest.fixture
def world():
    return World()


def test_only_a_change_raises_the_version_and_only_one_of_the_spec_the_generation(world):
    def seen():
        meta = Meta.of(world.get("tg", "pool"))
        return meta.version, meta.generation

    world.apply(manifest("TaskGroup", "pool", limit=1))
    assert (seen(), world.status("tg", "pool")) == ((1, 1), {"observedGeneration": -1})
    world.apply(manifest("TaskGroup", "pool", limit=1))
    assert seen() == (1, 1)
    world.run()
    assert seen() == (2, 1)
    world.patch("tg", "pool", limit=2)
    assert seen() == (3, 2)


def test_stale_writes_conflict(world):
    world.apply(manifest("TaskGroup", "pool", limit=1))
    old = Meta.of(world.get("tg", "pool"))
    world.patch("tg", "pool", limit=2)
    stale = [
        creation(TASK_GROUPS, {"metadata": {"namespace": "default", "name": "pool"}, "spec": {}}),
        merge_patch(TASK_GROUPS, POOL, old, {"spec": {"limit": 3}}),
        StoredStatus().write(TASK_GROUPS, POOL, old, {"running": 1}),
        deletion(TASK_GROUPS, POOL, old.uid, old.version),
        deletion(TASK_GROUPS, POOL, "another"),
    ]
    assert [world.server.serve(request).code for request in stale] == [409] * 5
    assert [world.server.serve(deletion(TASK_GROUPS, POOL, old.uid)).code for _ in range(2)] == [200, 404]


def test_a_patch_cannot_write_the_status(world):
    world.apply(manifest("TaskGroup", "pool", limit=1))
    world.server.merge(TASK_GROUPS, POOL, {"status": {"running": 9}}, "someone")
    assert "running" not in world.status("tg", "pool")


def test_finalizers_hold_what_the_garbage_collector_deletes(world):
    world.workloads.fate = lambda pod: Fate(seconds=7200)
    world.apply(job("load", daily("0:01")))
    world.run("2m")
    world.restart(downtime="1m")
    world.delete("twjob", "load")
    world.run()
    assert "deletionTimestamp" in world.get("ji", "load-20270104-0001")["metadata"]
    assert world.names("revision") == []
    with pytest.raises(Refused, match="no new finalizers"):
        world.server.merge(INSTANCES, ("default", "load-20270104-0001"), {"metadata": {"finalizers": ["a"]}}, "us")
    world.run("2m")
    assert [world.names(kind) for kind in ("ji", "batch", "pod")] == [[], [], []]
    assert world.executions[0].interrupted


def test_a_dry_run_stores_nothing_and_can_be_refused(world):
    world.apply(job("good"))
    world.run()
    world.server.refusal = lambda resource, body: "denied by a webhook" if resource is BATCH_JOBS else None
    world.apply(job("bad"))
    world.run()
    assert world.names("batch") == []
    assert world.status("twjob", "good")["conditions"][0]["status"] == "True"
    assert "denied by a webhook" in world.status("twjob", "bad")["conditions"][0]["message"]


def test_a_released_pod_leaves_the_watch(world):
    world.apply(job("load"), instance("once", "load"))
    standby = world.new_replica()
    world.run(0.5)
    assert len(list(standby.engine.inventory(BATCH_JOBS))) == 1
    world.run()
    assert (len(world.names("batch")), list(standby.engine.inventory(BATCH_JOBS))) == (1, [])


@pytest.mark.parametrize(
    "change", [{"rerun": True}, {"run": 2}, {"run": 0}, {"job": "other"}, {"planTime": "2027-01-01"}]
)
def test_a_running_instance_refuses(world, change):
    world.workloads.fate = lambda pod: Fate(seconds=600)
    world.apply(job("load"), instance("once", "load"))
    world.run()
    with pytest.raises(Refused, match=f"spec.{next(iter(change))}"):
        world.patch("ji", "once", **change)


def test_a_backfill_that_has_begun_keeps_its_ranges(world):
    world.apply(job("load", daily("1:00")), backfill("fill", ["load"], "2027-01-01", "2027-01-02"))
    world.patch("bf", "fill", existing="Rerun")
    world.run("1m")
    assert world.status("bf", "fill")["succeeded"] == 2
    with pytest.raises(Refused, match="fixed once"):
        world.patch("bf", "fill", existing="Keep")


@pytest.mark.parametrize(("make", "second_run"), [(World.apply, "WaitingConfirmation"), (World.create, "Succeeded")])
def test_the_engine_can_tell_an_apply_from_a_patch(world, make, second_run):
    once = instance("once", "load", confirmed=True)
    world.apply(job("load", requireConfirmation=True))
    make(world, once)
    world.run()
    world.patch("ji", "once", rerun=True)
    world.run()
    world.apply(once) if make is World.apply else world.patch("ji", "once", confirmed=True)
    world.run()
    assert world.status("ji", "once")["phase"] == second_run


def test_a_pod_on_a_lost_node_stays_until_the_node_is_back(world):
    world.workloads.fate = lambda _pod: Fate(seconds=60)
    world.apply(job("load"), instance("once", "load"))
    world.run()
    [pod] = world.executions
    world.workloads.lose_node(pod.key)
    world.run("1h")
    body = world.get("pod", pod.key[1])
    assert body["status"]["phase"] == "Running" and "deletionTimestamp" in body["metadata"]
    assert world.status("ji", "once")["phase"] == "Running"
    world.workloads.restore_node(pod.key)
    world.run()
    assert world.status("ji", "once")["phase"] == "Failed" and not pod.succeeded

"""The pod of a deleted run has no instance to say that it cannot be stopped, so those that wait for its slot do."""

import pytest

from tests.simulation.builders import daily, instance, job, manifest
from tidewheel.simulator.workloads import Fate
from tidewheel.simulator.world import World


def with_deleted_job(fate, **spec):
    world = World()
    world.workloads.fate = lambda pod: fate if pod.instance == "load-20270104-0001" else Fate()
    world.apply(manifest("TaskGroup", "one", limit=1), job("load", daily("0:01"), **spec))
    world.run(65)
    return world, world.executions[0]


@pytest.mark.parametrize("restarts", [False, True])
@pytest.mark.parametrize(("waiter", "spec"), [("other", {"taskGroup": "one"}), ("load", {})], ids=["group", "same Job"])
def test_a_waiter_names_the_pod_on_a_lost_machine_and_what_clears_it(waiter, spec, restarts):
    world, pod = with_deleted_job(Fate(seconds=600), **spec)
    world.workloads.lose_node(pod.key)
    world.delete("twjob", "load")
    world.run()
    assert world.names("ji") == []
    if restarts:
        world.restart()
        world.run()
    world.apply(job(waiter, **spec), instance("new", waiter))
    world.run("2m")
    status = world.status("ji", "new")
    assert (status["phase"], status["stuck"]["reason"], status["stuck"]["pod"]) == ("Queued", "CannotStop", pod.key[1])
    assert f"kubectl delete pod {pod.key[1]} -n default --force" in status["message"]
    world.workloads.force_delete(pod.key)
    world.run("1m")
    status = world.status("ji", "new")
    assert (status["phase"], status.get("stuck")) == ("Succeeded", None)


def test_a_pod_is_named_only_after_its_grace_period_and_until_it_has_stopped():
    world, _ = with_deleted_job(Fate(seconds=600, stopping=100), taskGroup="one")
    world.workloads.fate = lambda _pod: Fate(seconds=600)
    world.delete("twjob", "load")
    world.apply(job("other", taskGroup="one", concurrency=2), instance("a", "other"), instance("b", "other"))
    seen = []
    for seconds in (50, 30, 30):
        world.run(seconds)
        status = world.status("ji", "b")
        seen.append((status["phase"], "stuck" in status))
    assert seen == [("Queued", False), ("Queued", True), ("Queued", False)]

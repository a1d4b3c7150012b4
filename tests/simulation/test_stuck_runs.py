"""Runs whose pods do not start, end or stop, also across restarts of the operator."""

import pytest

from tests.simulation.builders import instance, job, ran
from tidewheel.simulator.workloads import Fate
from tidewheel.simulator.world import World


def started(fate, **spec):
    world = World()
    world.workloads.fate = lambda _pod: fate
    world.apply(job("load", **spec), instance("once", "load"))
    world.run()
    return world


def stuck(world):
    return world.status("ji", "once").get("stuck", {}).get("reason")


def ending(world):
    status = world.status("ji", "once")
    return status["phase"], status["reason"]


def test_a_lost_machine_is_reported_until_its_pod_is_deleted_by_force():
    world = started(Fate(seconds=600), retry={"interval": "1s"})
    [pod] = world.executions
    world.workloads.lose_node(pod.key)
    world.run("2m")
    assert stuck(world) == "NodeLost"
    world.run("1h")
    assert stuck(world) == "CannotStop" and len(world.executions) == 1
    assert sorted(event["reason"] for event in world.list("event")) == ["CannotStop", "NodeLost"]
    world.workloads.force_delete(pod.key)
    world.run("11m")
    assert (ending(world), stuck(world)) == (("Succeeded", "Completed"), None)
    assert world.get("pod", pod.key[1]) is None


def test_a_live_pod_that_is_deleted_by_force_stops_before_the_retry_starts():
    world = started(Fate(seconds=600, stopping=3), retry={"interval": "0s"})
    world.workloads.force_delete(world.executions[0].key)
    world.run("1m")
    first, second = world.executions
    assert first.ended <= second.started


def test_a_pod_that_outlasts_its_grace_period_stays_reported_across_a_restart():
    world = started(Fate(seconds=600, stopping=300))
    world.patch("ji", "once", cancel=True)
    world.run("50s")
    assert stuck(world) is None
    world.run("20s")
    before = world.get("ji", "once")
    assert stuck(world) == "CannotStop"
    world.restart()
    world.run("2m")
    assert world.get("ji", "once") == before
    world.run("2m")
    assert (ending(world), stuck(world)) == (("Canceled", "Canceled"), None)


def test_a_refused_start_is_reported_even_if_no_limit_fails_it():
    world = World()
    world.apply(job("load", startTimeout="0s"))
    world.run()
    world.server.refusal = lambda resource, _body: "not now" if resource.api_version == "batch/v1" else None
    world.apply(instance("once", "load"))
    world.run("14m")
    assert stuck(world) is None
    world.run("2m")
    assert stuck(world) == "NotStarting"


@pytest.mark.parametrize("restart_after", [30, 60.5, 61.01, 61.05, 61.2, 63])
def test_run_timeout_is_the_cause_whenever_the_operator_restarts(restart_after):
    world = started(Fate(seconds=600, stopping=5, exit_code_when_stopped=0), runTimeout="1m", retry={"interval": "0s"})
    world.run(restart_after - 5)
    world.restart("30s")
    world.run("2m")
    assert ending(world) == ("Failed", "RunTimeout") and len(world.executions) == 1


def test_work_that_ended_in_time_succeeds_though_the_operator_sees_it_late():
    world = started(Fate(seconds=30), runTimeout="1m")
    world.restart("10m")
    world.run("11m")
    assert ending(world) == ("Succeeded", "Completed")


def test_no_node_starts_after_the_run_timeout():
    world = started(Fate(seconds=30), runTimeout="1m", nodes=[{"name": "a"}, {"name": "b", "after": ["a"]}])
    world.restart("10m")
    world.run("11m")
    assert ending(world) == ("Failed", "RunTimeout") and ran(world) == ["once/1/a/1"]
    world.patch("ji", "once", rerun=True)
    world.run("1m")
    assert ending(world) == ("Succeeded", "Completed") and ran(world) == ["once/1/a/1", "once/2/b/1"]


def test_a_started_run_keeps_its_run_timeout():
    world = started(Fate(seconds=600), runTimeout="1m")
    world.apply(job("load"))
    world.restart()
    world.run("2m")
    assert ending(world) == ("Failed", "RunTimeout")

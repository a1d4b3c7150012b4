"""A run keeps its definition when its ControllerRevision is deleted, or its Job is deleted without its objects."""

import pytest

from tests.simulation.builders import daily, instance, job, manifest, ran
from tidewheel.ports.requests import JOBS, REVISIONS
from tidewheel.simulator.workloads import Fate
from tidewheel.simulator.world import World

PERIOD = "load-20270104-0001"
NODES = [{"name": "first"}, {"name": "second", "after": ["first"]}]


def running(*manifests):
    world = World()
    world.workloads.fate = lambda _pod: Fate(seconds=600)
    world.apply(*manifests)
    world.run("2m")
    return world


def load(version="1", **spec):
    return job("load", daily("0:01"), nodes=NODES, parameters={"VERSION": version}, **spec)


def delete_revisions(world):
    for name in world.names("revision"):
        world.delete("revision", name)


@pytest.mark.parametrize("while_down", [False, True])
def test_the_present_revision_is_made_again(while_down):
    world = running(load())
    [before] = world.list("revision")
    if while_down:
        world.restart(5)
    delete_revisions(world)
    world.run(10)
    [after] = world.list("revision")
    assert (after["metadata"]["name"], after["data"]) == (before["metadata"]["name"], before["data"])


def test_an_earlier_revision_is_made_again_for_as_long_as_a_run_uses_it():
    world = running(load())
    world.apply(load("2"))
    world.run()
    delete_revisions(world)
    world.run()
    assert len(world.names("revision")) == 2
    world.restart()
    world.run("30m")
    assert [pod.environment["VERSION"] for pod in world.executions] == ["1", "1"]
    assert world.status("ji", PERIOD)["phase"] == "Succeeded"
    assert world.names("revision") == [world.status("twjob", "load")["revision"]]


@pytest.mark.parametrize("back_after", [10, "30m"])
@pytest.mark.parametrize("trouble", [None, "operator down", "restart", "Jobs lag", "the rest lags"])
def test_a_run_goes_on_when_its_job_is_deleted_without_its_objects(trouble, back_after):
    world = running(load(concurrency=2), instance("mine", "load"))
    if trouble == "operator down":
        world.restart(3)
    elif trouble in ("Jobs lag", "the rest lags"):
        world.network.watch_delay = lambda resource: 2 if (resource is JOBS) == (trouble == "Jobs lag") else 0.001
    world.store.orphan(JOBS, ("default", "load"))
    world.run()
    if trouble == "restart":
        world.restart()
    world.run(back_after)
    assert world.names("twjob") == []
    world.apply(load("2", concurrency=2))
    world.run("25h")
    assert [world.status("ji", name)["reason"] for name in (PERIOD, "mine")] == ["Completed"] * 2
    assert [pod.environment["VERSION"] for pod in world.executions] == ["1"] * 4 + ["2"] * 2
    assert all(pod.succeeded for pod in world.executions)
    assert {span["outcome"] for span in world.status("twjob", "load")["history"]} == {"Succeeded"}


def test_a_later_deletion_with_its_objects_still_cancels_a_run():
    world = running(job("load"))
    world.store.orphan(JOBS, ("default", "load"))
    world.run()
    world.apply(job("load"), instance("mine", "load"))
    world.run()
    world.delete("twjob", "load")
    world.run()
    assert world.status("ji", "mine")["reason"] == "JobDeleted"
    assert len(world.store.objects[REVISIONS]) == 1


def test_a_run_without_its_job_does_not_guess_the_calendar():
    nodes = [NODES[0], {**NODES[1], "parameters": {"DAY": "{{ planDate | shift(workdays=1) }}"}}]
    office = manifest("SchedulingCalendar", "office", holidays=["2027-01-05"])
    world = running(office, job("load", daily("0:01"), nodes=nodes, calendar={"name": "office"}))
    world.store.orphan(JOBS, ("default", "load"))
    world.run("30m")
    assert "calendar is unknown" in world.status("ji", PERIOD)["message"]
    assert ran(world) == [f"{PERIOD}/1/first/1"]


@pytest.mark.parametrize("downtime", ["5s", "20m"])
def test_a_run_whose_earlier_revision_went_while_no_operator_ran_fails_and_can_be_rerun(downtime):
    world = running(load())
    world.apply(load("2"))
    world.run()
    world.restart(downtime)
    delete_revisions(world)
    world.run("21m")
    status = world.status("ji", PERIOD)
    assert (status["phase"], status["reason"]) == ("Failed", "DefinitionLost") and "rerun it" in status["message"]
    assert not world.workloads.unfinished
    world.patch("ji", PERIOD, rerun=True)
    world.run("21m")
    assert world.status("ji", PERIOD)["phase"] == "Succeeded"
    assert world.executions[-1].environment["VERSION"] == "2"

"""Objects that a rollback, a restore or an edit by hand has left in a state that the operator never writes."""

import pytest

from tests.simulation.builders import Lenient, backfill, daily, instance, job, manifest, ran
from tidewheel.api.status import internal_error
from tidewheel.ports.requests import HISTORIES, INSTANCES, JOBS
from tidewheel.simulator.workloads import Fate
from tidewheel.simulator.world import World


def with_jitter(recurrence):
    return recurrence.replace('{"daily"', '{"jitter":"5m","daily"')


DAMAGE = {
    "an old recurrence": lambda status: {**status, "recurrences": list(map(with_jitter, status["recurrences"]))},
    "the recurrence in force": lambda status: {**status, "recurrence": with_jitter(status["recurrence"])},
    "a recurrence that is not JSON": lambda status: {**status, "recurrence": "daily"},
    "an outcome": lambda status: {**status, "history": [{**status["history"][0], "outcome": "Newer"}]},
    "spans that overlap": lambda status: {**status, "history": status["history"] * 2},
    "a time": lambda status: {**status, "through": "yesterday"},
    "no start": lambda status: {name: value for name, value in status.items() if name != "since"},
    "stream positions": lambda status: {**status, "trigger": {"partitions": [{"partition": 0}]}},
}


def set_status(world, resource, kind, name, status):
    world.store.update_status(resource, {**world.get(kind, name), "status": status})


def as_released(world, name):
    """Puts the Job's history back into its status, where version 0.1.0 kept it."""
    for body in world.list("jh", f"tidewheel.dev/job={name}"):
        world.delete("jh", body["metadata"]["name"])
    return {field: value for field, value in world.status("twjob", name).items() if field != "jobHistory"}


def ready(world, name):
    return next(each for each in world.status("twjob", name)["conditions"] if each["type"] == "Ready")


def without_conditions(status):
    return {name: value for name, value in status.items() if name not in ("conditions", "observedGeneration")}


@pytest.mark.parametrize("damage", DAMAGE)
def test_an_unreadable_history_is_left_as_it_is_and_nothing_runs_until_it_is_mended(damage):
    world = World()
    world.apply(job("load", daily("1:00")), job("sum", daily("2:00"), dependencies=[{"job": "load"}]))
    world.run("3d")
    world.restart(downtime=10)
    world.apply(job("load", daily("1:00"), retention={"succeeded": 0}))
    good = as_released(world, "load")
    damaged, instances = DAMAGE[damage](good), {name for name in world.names("ji") if name.startswith("load")}
    set_status(world, JOBS, "twjob", "load", damaged)
    world.run("2d")
    assert (ready(world, "load")["status"], ready(world, "load")["reason"]) == ("False", "InvalidHistory")
    assert without_conditions(world.status("twjob", "load")) == without_conditions(damaged)
    assert {name for name in world.names("ji") if name.startswith("load")} == instances
    assert len(ran(world)) == 6
    assert "cannot be read" in world.status("ji", "load-20270107-0100")["message"]
    assert "cannot be read" in ready(world, "sum")["message"]
    assert "InvalidHistory" in [event["reason"] for event in world.list("event")]

    set_status(world, JOBS, "twjob", "load", good)
    world.run("30m")
    assert sorted(ran(world)[6:]) == [
        f"{name}-2027010{day}-{at}/1/main/1" for name, at in (("load", "0100"), ("sum", "0200")) for day in (7, 8)
    ]
    assert [span["outcome"] for span in world.status("twjob", "load")["history"]] == ["Succeeded"]


@pytest.mark.parametrize(
    "damage",
    [
        {"format": 2},
        {"periods": "AAAA"},
        {"runs": "e30="},
        {"periodPages": ["gone 0"]},
        {"through": "soon"},
        {"recurrence": "{}"},
    ],
    ids=str,
)
def test_an_unreadable_job_history_is_left_as_it_is(damage):
    world = World()
    world.apply(job("load", daily("1:00")))
    world.run("3d")
    world.restart(downtime=10)
    world.apply(job("load", daily("1:00"), retention={"succeeded": 0}))
    [good], instances = world.list("jh"), world.names("ji")
    damaged = world.store.update(HISTORIES, {**good, "spec": {**good["spec"], **damage}})
    world.run("1d")
    assert ready(world, "load")["reason"] == "InvalidHistory"
    assert (world.list("jh"), world.names("ji"), len(ran(world))) == ([damaged], instances, 3)
    world.store.update(HISTORIES, {**damaged, "spec": good["spec"]})
    world.run("10m")
    assert ran(world)[3:] == ["load-20270107-0100/1/main/1"]


def test_a_run_and_a_backfill_outlast_an_unreadable_history():
    world = World()
    world.workloads.fate = lambda pod: Fate(seconds=600)
    world.apply(job("load", daily("1:00")), backfill("fill", ["load"], "2027-01-01", "2027-01-03"))
    world.run("15m")
    world.restart(downtime=10)
    good = as_released(world, "load")
    set_status(world, JOBS, "twjob", "load", DAMAGE["a time"](good))
    world.run("30m")
    assert world.status("ji", "load-20270102-0100")["phase"] == "Succeeded"
    assert world.status("bf", "fill")["phase"] == "Running"
    assert "cannot be read" in world.status("bf", "fill")["message"]
    set_status(world, JOBS, "twjob", "load", good)
    world.run("2h")
    assert (world.status("bf", "fill")["phase"], world.status("bf", "fill")["succeeded"]) == ("Succeeded", 3)
    assert sorted(ran(world)) == [f"load-2027010{day}-0100/1/main/1" for day in (1, 2, 3, 4)]


@pytest.mark.parametrize("original_stays", [False, True])
def test_the_attempt_of_a_restored_running_instance_is_lost(original_stays):
    world = World()
    world.workloads.fate = lambda pod: Fate(seconds=600)
    world.apply(job("load", concurrency=3), instance("once", "load"))
    world.run("1m")
    running = world.status("ji", "once")
    world.restart(downtime=10)
    if not original_stays:
        world.delete("ji", "once")
    world.create(instance("copy", "load"))
    set_status(world, INSTANCES, "ji", "copy", running)
    world.create(instance("other", "load"))
    world.run("20m")
    assert (world.status("ji", "copy")["phase"], world.status("ji", "copy")["reason"]) == ("Failed", "Lost")
    assert world.status("ji", "other")["phase"] == "Succeeded"
    assert not original_stays or world.status("ji", "once")["phase"] == "Succeeded"


@pytest.mark.parametrize(("day", "nodes"), [(1, ["extract"]), (4, ["extract", "purge"])])
def test_a_node_that_waited_for_a_missing_calendar_still_follows_its_when(day, nodes):
    world, office = World(), manifest("SchedulingCalendar", "office")
    world.workloads.fate = lambda pod: Fate(seconds=60)
    purge = {"name": "purge", "after": ["extract"], "when": f"planDate | day == {day}"}
    world.apply(office, job("load", daily("1:00"), calendar={"name": "office"}, nodes=[{"name": "extract"}, purge]))
    world.run_until("2027-01-04T01:00:30Z")
    world.delete("cal", "office")
    world.run(60)
    assert world.status("ji", "load-20270104-0100")["nodes"]["purge"]["reason"] == "JobNotReady"
    world.apply(office)
    world.run("5m")
    assert [pod.node for pod in world.executions] == nodes


def test_an_instance_that_cannot_be_read_says_so_and_its_period_is_not_run_again():
    world = World(monitor=Lenient())
    world.apply(job("load", daily("1:00"), concurrency=2))
    world.run("2h")
    world.restart(downtime=10)
    good = world.status("ji", "load-20270104-0100")
    set_status(world, INSTANCES, "ji", "load-20270104-0100", {**good, "finishedAt": "this morning"})
    world.run("1d")
    assert "this morning" in internal_error(world.status("ji", "load-20270104-0100"))["message"]
    assert ran(world) == ["load-20270104-0100/1/main/1", "load-20270105-0100/1/main/1"]
    set_status(world, INSTANCES, "ji", "load-20270104-0100", good)
    world.run("1m")
    assert without_conditions(world.status("ji", "load-20270104-0100")) == without_conditions(good)
    assert internal_error(world.status("ji", "load-20270104-0100")) is None

"""What must not be lost, overwritten or slipped past a confirmation."""

import pytest

from tests.simulation.builders import backfill, daily, instance, job, ran
from tidewheel.simulator.workloads import Fate
from tidewheel.simulator.world import World


def outcomes(world, name):
    return [span["outcome"] for span in world.status("twjob", name)["history"]]


@pytest.mark.parametrize("stop", ["failure", "cancel", "deletion"])
def test_a_backfill_that_stops_leaves_the_periods_that_it_never_ran_as_they_were(stop):
    world = World()
    world.workloads.fate = lambda pod: Fate(seconds=600, exit_code=int(pod.run > 1))
    world.apply(job("up", daily("1:00")), job("down", daily("2:00"), dependencies=[{"job": "up"}]))
    world.run("3d")
    world.apply(
        backfill("redo", ["up"], "2027-01-04", "2027-01-06", existing="Rerun", downstream=True, stopOnFailure=True)
    )
    world.run("1m")
    assert world.status("ji", "down-20270106-0200")["reason"] == "Upstream"
    if stop == "cancel":
        world.patch("bf", "redo", cancel=True)
    elif stop == "deletion":
        world.delete("bf", "redo")
    world.run("30m")
    assert outcomes(world, "down") == ["Succeeded"]
    assert ran(world)[6:] == ["up-20270104-0100/2/main/1"]
    assert stop == "deletion" or (world.status("bf", "redo")["succeeded"], world.status("bf", "redo")["failed"]) == (
        0,
        1,
    )


def test_a_canceled_backfill_ends_and_leaves_a_waiting_live_period_alone():
    world = World()
    world.apply(job("pay", daily("1:00"), requireConfirmation=True))
    world.run("2h")
    world.apply(backfill("redo", ["pay"], "2027-01-03", "2027-01-04"))
    world.run("1m")
    world.patch("bf", "redo", cancel=True)
    world.run("1m")
    assert world.status("bf", "redo")["phase"] == "Canceled"
    assert world.status("ji", "pay-20270104-0100")["phase"] == "WaitingConfirmation"


def test_a_suspended_backfill_holds_no_live_period():
    world = World()
    world.apply(job("pay", daily("1:00"), requireConfirmation=True))
    world.run("2h")
    world.apply(backfill("redo", ["pay"], "2027-01-03", "2027-01-04", suspend=True))
    world.run("1m")
    world.patch("ji", "pay-20270104-0100", confirmed=True)
    world.run("1m")
    assert ran(world) == ["pay-20270104-0100/1/main/1"]


@pytest.mark.parametrize(("confirmed", "nodes"), [(True, ["prepare", "check", "pay"]), (False, ["prepare", "pay"])])
def test_skip_nodes_set_after_the_start_counts_only_where_nobody_confirmed_the_run(confirmed, nodes):
    world = World()
    world.workloads.fate = lambda pod: Fate(seconds=60)
    graph = [{"name": "prepare"}, {"name": "check", "after": ["prepare"]}, {"name": "pay", "after": ["check"]}]
    world.apply(job("pay", requireConfirmation=confirmed, nodes=graph))
    world.create(instance("once", "pay", confirmed=confirmed))
    world.run(10)
    world.patch("ji", "once", skipNodes=["check"])
    world.run("10m")
    assert [pod.node for pod in world.executions] == nodes


def test_outputs_that_no_annotation_could_hold_fail_the_run_that_reads_them():
    world = World()
    world.workloads.fate = lambda pod: Fate(outputs={pod.node: "x" * 4000})
    reader = {"dependencies": [{"job": "up"}], "parameters": {"FIRST": "{{ upstream['up'].outputs.n0 }}"}}
    world.apply(
        job("up", daily("1:00"), nodes=[{"name": f"n{n}"} for n in range(50)]), job("down", daily("2:00"), **reader)
    )
    world.run("3h")
    assert world.status("ji", "down-20270104-0200")["reason"] == "InvalidOutputs"


def test_outputs_that_no_status_could_hold_fail_their_node(monkeypatch):
    monkeypatch.setattr("tidewheel.engine.model.sizes._LARGEST_STATUS", 6000)
    world = World()
    world.workloads.fate = lambda pod: Fate(outputs={pod.node: "x" * 4000})
    world.apply(job("big", nodes=[{"name": "first"}, {"name": "second", "after": ["first"]}]), instance("once", "big"))
    world.run("1m")
    assert [node["reason"] for node in world.status("ji", "once")["nodes"].values()] == ["Completed", "InvalidOutputs"]


@pytest.mark.parametrize(("at", "before", "after"), [("2:30", "Asia/Kolkata", "UTC"), ("23:00", "UTC", "Asia/Tokyo")])
def test_a_change_of_zone_loads_each_date_once(at, before, after):
    world = World("2027-01-04T12:00:00Z")
    world.apply(job("load", daily(at), timeZone=before))
    world.run_until("2027-01-05T23:30:00Z")
    world.apply(job("load", daily(at), timeZone=after))
    world.run("3d")
    dates = [int(pod.instance.split("-")[1]) for pod in world.executions]
    assert dates == list(range(dates[0], 20270109))

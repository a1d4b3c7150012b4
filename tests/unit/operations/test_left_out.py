"""Trouble that only the gates can tell of, in simulated histories that end about now."""

import asyncio
import time

from tests.simulation.builders import HOURLY, backfill, daily, job
from tests.unit.operations.builders import snapshot_of
from tidewheel.api.values import format_time
from tidewheel.operations.attention import attention
from tidewheel.operations.blockers import explain
from tidewheel.operations.views.instance import instance as instance_page
from tidewheel.simulator.workloads import Fate
from tidewheel.simulator.world import World

DAY = 86400


def listed(world):
    items = asyncio.run(attention(snapshot_of(world), "default", None, (), world.now))["items"]
    return [(item["problem"], item["job"], item.get("count", 1)) for item in items]


def test_canceled_dependants_are_listed_after_the_mending_even_if_they_were_pruned():
    began = (int(time.time()) // DAY - 2) * DAY
    world, day = World(format_time(began + 60)), format_time(began)[:10]
    world.workloads.fate = lambda _: Fate(exit_code=1)
    cancels = [{"job": "raw", "onFailure": "Cancel"}]
    world.apply(job("raw", HOURLY), job("sum", HOURLY, dependencies=cancels, retention={"failed": 2}))
    world.run("6h30m")
    assert {problem for problem, _, _ in listed(world)} == {"Failed"}

    world.workloads.fate = lambda _: Fate()
    first, last = f"{day}T01:00", f"{day}T06:00"
    world.apply(backfill("mend", ["raw"], first, last))
    world.run("20m")
    assert listed(world) == [("Canceled", "sum", 1), ("Canceled", "sum", 1), ("Canceled", "sum", 4)]

    world.apply(backfill("follow", ["sum"], first, last))
    world.run("20m")
    assert listed(world) == []


def test_the_next_period_of_a_self_dependent_job_leads_to_the_failure_before_it():
    midnight = int(time.time()) // DAY * DAY
    world = World(format_time(midnight - 60))
    world.workloads.fate = lambda _: Fate(exit_code=1)
    world.apply(job("load", daily("0:00"), crossCycle="SelfDependent"))
    world.run("10m")
    failed, following = sorted(body["metadata"]["name"] for body in world.list("ji"))

    told = asyncio.run(explain(snapshot_of(world), ("default", following)))
    assert [(link.key[1], link.row["phase"]) for link in told.chain] == [(following, "Scheduled"), (failed, "Failed")]


def test_earlier_runs_go_further_back_than_the_status():
    world = World("2020-01-01T00:00:00Z")
    world.apply(job("load", daily("1:00")))
    world.run("2h")
    for _ in range(8):
        world.patch("ji", "load-20200101-0100", rerun=True)
        world.run("5m")

    page = asyncio.run(instance_page(snapshot_of(world), "default", ("default", "load-20200101-0100"), ()))
    assert [run["run"] for run in page["previousRuns"]] == list(range(1, 9))

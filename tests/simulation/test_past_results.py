"""What a period wrote, read and was stays so after it is forced, canceled or pruned, and after an edit."""

import pytest

from tests.simulation.builders import backfill, daily, job, manifest
from tests.simulation.test_job_history import NONE_KEPT, loaded
from tidewheel.engine import planned_periods
from tidewheel.simulator.workloads import Fate
from tidewheel.simulator.world import World

LOAD, ROWS = "load-20270104-0200", {"ROWS": "{{ upstream.load.outputs.rows | default(0) }}"}


def rows_read(world):
    world.apply(job("sum", daily("3:00"), dependencies=[{"job": "load", "onFailure": "Continue"}], parameters=ROWS))
    world.run("1h")
    return [pod.environment["ROWS"] for pod in world.executions if pod.job == "sum"]


@pytest.mark.parametrize("how", ["patch", "patch and prune", "prune and Backfill"])
def test_outputs_outlast_a_forced_success(how):
    world = World()
    world.workloads.fate = lambda pod: Fate(exit_code=1) if pod.node == "tell" else Fate(outputs={"rows": 42})
    world.apply(job("load", daily("2:00"), nodes=[{"name": "extract"}, {"name": "tell", "after": ["extract"]}]))
    world.run("130m")
    if "patch" in how:
        world.patch("ji", LOAD, forceSuccess=True)
        world.run(10)
    if "prune" in how:
        world.delete("ji", LOAD)
        world.run(10)
    if "Backfill" in how:
        world.apply(backfill("done", ["load"], "2027-01-04", "2027-01-04", forceSuccess=True))
        world.run(10)
    assert rows_read(world) == ["42"]


@pytest.mark.parametrize("pruned", [False, True])
def test_outputs_outlast_a_rerun_that_is_canceled_before_it_starts(pruned):
    world = World()
    world.workloads.fate = lambda _pod: Fate(outputs={"rows": 42})
    world.apply(job("load", daily("2:00")))
    world.run("130m")
    world.apply(job("load", daily("2:00"), requireConfirmation=True))
    for steering in ("rerun", "cancel"):
        world.patch("ji", LOAD, **{steering: True})
        world.run(10)
    if pruned:
        world.delete("ji", LOAD)
    assert rows_read(world) == ["42"]


@pytest.mark.parametrize("retention", [{}, NONE_KEPT])
@pytest.mark.parametrize(("time", "stale"), [("02:00", ["default/sum"]), ("12:05", None)])
def test_a_period_that_an_edit_added_to_a_window_afterwards_makes_nothing_stale(time, stale, retention):
    world = World()
    world.apply(
        job("load", daily("2:00")), job("sum", daily("3:00"), dependencies=[{"job": "load"}], retention=retention)
    )
    world.run("12h")
    world.apply(job("load", {"hourly": {"minutes": [5]}}))
    world.run("150m")
    world.apply(backfill("again", ["load"], f"2027-01-04T{time}", f"2027-01-04T{time}", existing="Rerun"))
    world.run("10m")
    assert world.status("bf", "again").get("staleDependants") == stale


def test_a_plan_shows_past_periods_in_the_mode_that_they_ran_in():
    world = World()
    start = world.now
    world.apply(job("load", daily("1:00"), calendar={"name": "office"}, retention=NONE_KEPT))
    for holiday, days in (("2027-01-05", "3d"), ("2027-01-06", "1m")):
        world.apply(manifest("SchedulingCalendar", "office", holidays=[holiday]))
        world.run(days)
    periods = planned_periods(loaded(world), int(start), int(world.now))
    assert [period.mode for period in periods] == ["Normal", "DryRun", "Normal"]

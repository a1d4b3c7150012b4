"""A Backfill names just the periods that were built on what it replaces, or redoes them."""

import pytest

from tests.simulation.builders import backfill, daily, job, manifest
from tests.simulation.test_right_data import CHAINED, after_five_nights, days_run, nightly, redo, stale_days
from tidewheel.simulator.workloads import Fate
from tidewheel.simulator.world import World

DAY_OFF = manifest("SchedulingCalendar", "office", holidays=["2027-01-06"])
ON_WORKDAYS = {"calendar": {"name": "office"}}
PRUNED = {"succeeded": 0, "failed": 0}


def keeping(body, retention):
    return {**body, "spec": {**body["spec"], "retention": retention}}


def while_report_runs(*jobs, exit_code=0):
    world = after_five_nights(*jobs)
    world.workloads.fate = lambda pod: (
        Fate(seconds=600, exit_code=exit_code) if pod.job == "report" else Fate(seconds=10)
    )
    world.run_until("2027-01-09T02:05:00Z")
    return world


@pytest.mark.parametrize(("downstream", "runs", "stale"), [(False, [9], [("report", 9, 9, 1)]), (True, [9, 9], [])])
def test_a_dependant_that_is_running_on_the_old_result_is_stale_or_redone(downstream, runs, stale):
    world = while_report_runs(nightly("raw"), nightly("report", "raw"))
    status = redo(world, "raw", 9, downstream=downstream)
    assert (days_run(world, "report"), stale_days(status)) == (runs, stale)


def test_a_running_period_of_a_chain_is_stale():
    world = while_report_runs(nightly("raw"), nightly("report", "raw", **CHAINED))
    assert stale_days(redo(world, "raw", 8)) == [("report", 8, 9, 2)]


def test_a_running_dependant_that_fails_before_the_backfill_ends_is_not_stale():
    world = while_report_runs(nightly("raw"), nightly("report", "raw"), exit_code=1)
    world.workloads.fate = lambda pod: Fate(seconds=1200)
    assert stale_days(redo(world, "raw", 9)) == []


def month_end_that_ran_ahead():
    """31 January 2027 is a Sunday."""
    world = World("2027-01-25T00:00:00Z")
    close = job(
        "close",
        {"monthly": {"days": [-1], "at": "1:00"}},
        calendar={"name": "office", "nonWorkdays": "PreviousWorkday"},
        dependencies=[{"job": "raw", "window": {"from": "-4d", "until": "-2d"}}],
    )
    world.apply(DAY_OFF, job("raw", daily("0:30")), close)
    world.run_until("2027-01-29T12:00:00Z")
    assert days_run(world, "close") == [31]
    return world


def test_a_month_end_that_ran_ahead_is_stale_and_can_be_mended_at_once():
    world = month_end_that_ran_ahead()
    status = redo(world, "raw", 28)
    assert stale_days(status) == [("close", 31, 31, 1)]
    [stale] = status["stalePeriods"]
    world.apply(backfill("mend", ["close"], stale["from"], stale["to"], existing="Rerun"))
    world.run("1h")
    assert days_run(world, "close") == [31, 31]


def test_downstream_redoes_a_month_end_that_ran_ahead():
    world = month_end_that_ran_ahead()
    assert stale_days(redo(world, "raw", 28, downstream=True)) == []
    world.run("4d")
    assert days_run(world, "close") == [31, 31]


@pytest.mark.parametrize("dry", [ON_WORKDAYS, {"mode": "DryRun"}], ids=["day-off", "mode"])
def test_a_dry_run_is_not_stale_and_makes_nothing_stale(dry):
    world = after_five_nights(DAY_OFF, nightly("raw"), nightly("report", "raw", **dry), nightly("mail", "report"))
    assert stale_days(redo(world, "raw", 6)) == []


def test_a_chain_goes_on_over_a_day_off():
    world = after_five_nights(DAY_OFF, nightly("balance", **CHAINED, **ON_WORKDAYS))
    assert stale_days(redo(world, "balance", 4)) == [("balance", 5, 5, 1), ("balance", 7, 8, 2)]


@pytest.mark.parametrize(
    ("retention", "stale"),
    [({"succeeded": 100}, []), (PRUNED, []), ({**PRUNED, "runs": 1}, [("report", 6, 6, 1)])],
    ids=["instance", "log", "forgotten"],
)
def test_a_period_that_is_known_to_have_run_before_its_dependency_was_added_is_not_stale(retention, stale):
    world = after_five_nights(nightly("raw"), keeping(nightly("report"), retention))
    world.apply(keeping(nightly("report", "raw"), retention))
    world.run("1m")
    assert stale_days(redo(world, "raw", 6)) == stale


@pytest.mark.parametrize("retention", [{"succeeded": 100}, PRUNED], ids=["instance", "log"])
def test_a_period_that_ran_on_an_empty_window_is_stale_once_that_is_filled(retention):
    raw = job("raw", {**daily("2:00"), "start": "2027-01-07"})
    world = after_five_nights(raw, keeping(nightly("report", "raw"), retention))
    assert stale_days(redo(world, "raw", 6)) == [("report", 6, 6, 1)]


@pytest.mark.parametrize("retention", [{"succeeded": 100}, PRUNED], ids=["instance", "log"])
def test_a_period_is_stale_though_its_upstream_was_renamed(retention):
    world = after_five_nights(nightly("raw"), keeping(nightly("report", "raw"), retention))
    world.delete("twjob", "raw")
    world.apply(nightly("ingest", previousNames=["raw"]), keeping(nightly("report", "ingest"), retention))
    world.run("10m")
    assert stale_days(redo(world, "ingest", 6)) == [("report", 6, 6, 1)]


def test_a_running_period_from_before_its_jobs_start_is_listed():
    report = nightly("report", "raw")
    report["spec"]["schedule"]["start"] = "2027-01-04"
    world = after_five_nights(nightly("raw"), report)
    world.workloads.fate = lambda pod: Fate(seconds=7200 if pod.job == "report" else 10)
    world.apply(backfill("earlier", ["raw", "report"], "2027-01-02", "2027-01-02"))
    world.run("5m")
    assert stale_days(redo(world, "raw", 2)) == [("report", 2, 2, 1)]

"""A Job that takes up a restored, deleted or renamed history repeats nothing and loses nothing."""

import pytest

from tests.simulation.backups import back_up, new_cluster, put_back
from tests.simulation.builders import HOURLY, backfill, daily, job, manifest, ran
from tests.simulation.test_job_history import hourly_world, hours, loaded, ready, record
from tidewheel.api import labels
from tidewheel.engine.preview.history import unresolved_periods
from tidewheel.ports.requests import HISTORIES
from tidewheel.simulator.workloads import Fate
from tidewheel.simulator.world import World

JOB_FIRST, HISTORY_FIRST = ("cal", "twjob", "jh", "ji", "bf"), ("cal", "jh", "twjob", "ji", "bf")
ORDERS = pytest.mark.parametrize("order", [JOB_FIRST, HISTORY_FIRST], ids=["job-first", "history-first"])
OFFICE = manifest("SchedulingCalendar", "office")


def names(world):
    return [pod.instance for pod in world.executions]


def month_end(non_workdays):
    """31 January 2027 is a Sunday."""
    calendar = {"name": "office", "nonWorkdays": non_workdays}
    return job("load", {"monthly": {"days": [-1], "at": "1:00"}}, calendar=calendar)


@ORDERS
def test_a_restore_does_not_repeat_a_period_that_ran_ahead_of_its_plan_time(order):
    old = World("2027-01-27T00:00:00Z")
    old.apply(OFFICE, month_end("PreviousWorkday"))
    old.run("1d")
    copy = back_up(old)
    old.run_until("2027-01-30T12:00:00Z")
    assert names(old) == ["load-20270131-0100"]
    world = put_back(new_cluster(old), copy, order)
    world.run("3d")
    assert names(world) == []


def test_a_marked_snapshot_does_not_repeat_a_period_that_fell_due_ahead_of_its_plan_time():
    world = World("2027-01-27T00:00:00Z")
    world.apply(OFFICE, job("load", daily("1:00"), calendar={"name": "office", "nonWorkdays": "PreviousWorkday"}))
    world.run("1d")
    world.executions.clear()
    world.restart(downtime="60h")
    world.run("59h")
    for name in world.names("jh"):
        mark = {"metadata": {"annotations": {labels.RESTORED: "true"}}}
        world.server.merge(HISTORIES, ("default", name), mark, "kubectl")
    world.run("1d")
    assert names(world) == []


def test_a_deletion_does_not_miss_a_period_that_is_not_due_yet():
    world = World("2027-01-27T00:00:00Z")
    world.apply(OFFICE, month_end("NextWorkday"))
    world.run_until("2027-01-31T10:00:00Z")
    world.delete("twjob", "load")
    world.run("2h")
    world.apply(month_end("NextWorkday"))
    world.run("2d")
    assert names(world) == ["load-20270131-0100"], record(world)


@ORDERS
def test_a_restore_does_not_repeat_a_date_whose_time_was_moved_since_the_copy(order):
    old = World()
    old.apply(job("load", daily("18:00")))
    old.run("20h")
    copy = back_up(old)
    old.apply(job("load", daily("6:00")))
    old.run_until("2027-01-05T12:00:00Z")
    assert names(old)[-1] == "load-20270105-0600"
    world = put_back(new_cluster(old), copy, order)
    world.run("1m")
    world.apply(job("load", daily("6:00")))  # git is ahead of the backup
    world.run("10h")
    assert (names(world), record(world)["05T06"]) == ([], "Unknown Restored")


def test_a_date_is_not_lost_when_git_is_ahead_of_a_history_that_comes_later():
    old = World()
    old.apply(job("load", daily("18:00")))
    old.run("20h")
    copy = back_up(old)
    old.run_until("2027-01-05T12:00:00Z")
    world = new_cluster(old)
    world.apply(job("load", daily("6:00")))
    world.run("1m")
    put_back(world, copy, ["jh"]).run("10h")
    assert (names(world), record(world)) == ([], {"04T18": "Succeeded", "05T06": "Unknown Restored"})


@ORDERS
def test_an_ended_backfill_does_not_run_after_a_second_restore(order):
    world = hourly_world()
    world.apply(backfill("fill", ["load"], "2027-01-04T01:00", "2027-01-04T02:00", existing="Rerun"))
    world.run("5m")
    for _ in range(2):
        world = put_back(new_cluster(world), back_up(world), order)
        world.run("5m")
        assert ran(world) == []


def test_an_ended_backfill_does_not_run_when_a_hundred_came_after_it():
    world = hourly_world()
    world.apply(backfill("fill", ["load"], "2027-01-04T01:00", "2027-01-04T01:00", existing="Rerun"))
    world.run("2m")
    for number in range(100):
        world.apply(backfill(f"mend-{number}", ["load"], "2027-01-04T02:00", "2027-01-04T02:00"))
        world.run(3)
    world = put_back(new_cluster(world), back_up(world), HISTORY_FIRST)
    world.run("5m")
    assert ran(world) == []


@pytest.mark.parametrize("status", [False, True])
@pytest.mark.parametrize("delete_job", [False, True])
def test_old_copies_of_instances_do_not_overwrite_a_newer_history(status, delete_job):
    world = hourly_world()
    world.workloads.fate = lambda pod: Fate(seconds=600)
    world.run("35m")
    copy = back_up(world)
    world.run_until("2027-01-04T09:30:00Z")
    before = record(world)
    if delete_job:
        world.delete("twjob", "load")
        world.run("1m")
    put_back(world, copy, JOB_FIRST, status=status)
    world.run("10m")
    assert record(world) == before


@pytest.mark.parametrize("kinds", [("jh", "twjob"), HISTORY_FIRST], ids=["definitions", "all"])
def test_a_rerun_that_was_under_way_in_the_copy_is_not_a_success(kinds):
    old = hourly_world()
    old.workloads.fate = lambda pod: Fate(seconds=900, exit_code=1)
    old.patch("ji", "load-20270104-0200", rerun=True)
    old.run("5m")
    copy = back_up(old)
    old.run("15m")
    assert record(old)["04T02"] == "Failed"
    world = put_back(new_cluster(old), copy, kinds)
    world.run("2m")
    assert record(world)["04T02"] == "Unknown Restored"


@ORDERS
@pytest.mark.parametrize("status", [False, True])
def test_a_period_that_was_canceled_ahead_stays_canceled_after_a_restore(order, status):
    old = World()
    old.apply(job("load", daily("18:00")))
    old.run("20h")
    old.patch("ji", "load-20270105-1800", cancel=True)
    old.run("1h")
    world = put_back(new_cluster(old), back_up(old), order[:3], status=status)
    world.run("1d")
    assert names(world) == []


@ORDERS
def test_a_restored_stream_holds_in_any_order(order):
    trigger = {"kafka": {"connection": "events", "topic": "orders"}}
    old = World()
    old.apply(job("load", trigger=trigger))
    old.run("1m")
    old.outside.publish("orders", b"before")
    old.run("5m")
    world = new_cluster(old)
    world.outside._streams = old.outside._streams
    world.outside.publish("orders", b"since")
    put_back(world, back_up(old), order)
    world.run("5m")
    assert (ready(world, "load"), ran(world)) == (("False", "Restored"), [])
    for suspend in (True, False):
        world.apply(job("load", trigger=trigger, suspend=suspend))
        world.run("1m")
    assert [name.rpartition("-")[2] for name in names(world)] == ["1"]


@pytest.mark.parametrize("late", [False, True])
def test_a_renamed_stream_loses_and_repeats_nothing(late):
    trigger = {"kafka": {"connection": "events", "topic": "orders"}}
    world = World()
    world.apply(job("load", trigger=trigger))
    world.run("1m")
    world.outside.publish("orders", b"before")
    world.run("5m")
    world.delete("twjob", "load")
    world.run("1m")
    world.outside.publish("orders", b"between")
    if late:
        world.apply(job("ingest", trigger=trigger))
        world.run("1m")
    world.apply(job("ingest", trigger=trigger, previousNames=["load"]))
    world.run("5m")
    assert [name.rpartition("-")[2] for name in names(world)] == ["0", "1"]


def test_a_waiting_rerun_is_not_dropped_in_silence_by_a_short_deletion():
    world = hourly_world()
    world.apply(job("load", HOURLY, requireConfirmation=True))
    world.patch("ji", "load-20270104-0200", rerun=True)
    world.run("1m")
    world.delete("twjob", "load")
    world.run(3)
    world.apply(job("load", HOURLY))
    world.run("10m")
    assert record(world)["04T02"] == "Canceled Interrupted"
    assert [span.count() for span in unresolved_periods(loaded(world), world.now)] == [1]


def test_previous_names_added_while_both_jobs_exist_repeats_no_period():
    world = hourly_world()
    world.apply(job("ingest", HOURLY))
    world.run("1m")
    world.apply(job("ingest", HOURLY, previousNames=["load"]))
    world.run("3h")
    world.delete("twjob", "load")
    world.run("10m")
    assert hours(world) == ["01", "02", "03", "04", "05"], names(world)


def test_a_revert_over_two_renames_repeats_no_period():
    world = hourly_world()
    world.delete("twjob", "load")
    world.apply(job("ingest", HOURLY, previousNames=["load"]))
    world.run("1h")
    world.delete("twjob", "ingest")
    world.apply(job("third", HOURLY, previousNames=["ingest"]))
    world.run("1h")
    world.apply(job("load", HOURLY))
    world.run("1h")
    world.delete("twjob", "third")
    world.run("10m")
    assert hours(world) == ["01", "02", "03", "04", "05"], names(world)

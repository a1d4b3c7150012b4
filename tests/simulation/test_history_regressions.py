"""Faults of the history that a real cluster or the soak has shown."""

import pytest

from tests.simulation.builders import backfill, daily, instance, job, manifest, ran
from tidewheel.ports.requests import Verb, key_of
from tidewheel.simulator.replica import Mishap
from tidewheel.simulator.workloads import Fate
from tidewheel.simulator.world import KINDS, World


def restore(world, kind, body):
    """Without its status, UID or owner."""
    metadata = {key: value for key, value in body["metadata"].items() if key in ("name", "labels", "annotations")}
    world.create(
        {"apiVersion": body["apiVersion"], "kind": KINDS[kind].kind, "metadata": metadata, "spec": body["spec"]}
    )


def restore_status(world, kind, body):
    created = world.store.get(KINDS[kind], key_of(body))
    world.store.update_status(KINDS[kind], {**created, "status": body["status"]})


@pytest.mark.parametrize("job_is_there", [False, True])
@pytest.mark.parametrize(("seconds", "phase"), [(15, "Canceled"), (60, "Succeeded")])
def test_a_backfill_whose_status_is_restored_after_its_creation_does_not_run(job_is_there, seconds, phase):
    source, load = World(), job("load", daily("02:00"))
    source.workloads.fate = lambda _pod: Fate(seconds=6)
    source.apply(load, backfill("reload", ["load"], "2027-01-01", "2027-01-03"))
    source.run(seconds)
    copy = source.get("bf", "reload")

    world = World(source.now + 60)
    if job_is_there:
        world.apply(load)
        world.run(10)
    restore(world, "bf", copy)
    world.run(0.0015 if job_is_there else 1)  # with its Job there, the operator's own plan is on its way
    restore_status(world, "bf", copy)
    world.run(1)
    world.apply(load)
    world.run(60)
    assert ran(world) == []
    status = world.status("bf", "reload")
    assert (status["phase"], status["succeeded"]) == (phase, copy["status"]["succeeded"])


def test_a_run_under_way_that_is_restored_before_its_job_is_unknown():
    source = World()
    source.workloads.fate = lambda _pod: Fate(seconds=7200)
    source.apply(job("load", daily("02:00")))
    source.run("3h")

    world = World(source.now + 60)
    for kind in ("jh", "ji", "twjob"):
        for body in source.list(kind):
            restore(world, kind, body)
        world.run(5)
    assert [span["outcome"] for span in world.status("twjob", "load")["history"]] == ["Unknown"]
    assert world.status("ji", "load-20270104-0200")["reason"] == "Unknown"
    assert ran(world) == []


@pytest.mark.parametrize("restart", [False, True])
def test_a_backfilled_period_of_the_old_schedule_does_not_take_the_date_of_the_new(restart):
    world = World()
    world.run("10h")
    world.workloads.fate = lambda pod: Fate(seconds=7200 if pod.instance.endswith("0700") else 5)
    world.apply(
        job("load", {"hourly": {}}, concurrency=2), backfill("old", ["load"], "2027-01-04T07:00", "2027-01-04T07:00")
    )
    world.run("70m")
    world.apply(job("load", daily("18:00"), concurrency=2))
    world.run("1m")
    if restart:
        world.restart()
    world.run("3h")
    world.restart()
    world.run("5h")
    assert "load-20270104-1800/1/main/1" in ran(world)
    assert world.status("twjob", "load")["through"] >= "2027-01-04T18:00:00Z"


def test_a_job_status_that_is_written_over_is_put_right():
    world = World()
    world.apply(job("load", daily("02:00")))
    world.run("1m")
    body = world.get("twjob", "load")
    world.store.update_status(KINDS["twjob"], {**body, "status": {**body["status"], "observedGeneration": -1}})
    world.run("1m")
    assert world.status("twjob", "load")["observedGeneration"] == 1


def test_a_paused_period_whose_rerun_waits_when_its_job_is_deleted_does_not_run_again():
    world = World()
    world.workloads.fate = lambda _pod: Fate(exit_code=1)
    world.apply(job("load", daily("02:00"), onFailure="Pause"))
    world.run("3h")
    world.patch("ji", "load-20270104-0200", rerun=True, skipNodes=["typo"])
    world.run("1m")
    world.delete("twjob", "load")
    world.run("1m")
    world.apply(job("load", daily("02:00"), onFailure="Pause"))
    world.run("10m")
    assert ran(world) == ["load-20270104-0200/1/main/1"]
    assert [span["outcome"] for span in world.status("twjob", "load")["history"]] == ["Canceled"]


def test_a_rerun_that_ends_like_the_last_run_before_that_is_stored_is_not_run_again():
    world = World()
    world.apply(job("load", mode="DryRun"), instance("once", "load"))
    world.run("1m")
    world.network.mishap = lambda request: Mishap.SERVER_ERROR if request.verb is Verb.PATCH_STATUS else None
    world.patch("ji", "once", rerun=True)
    world.run("10s")
    assert world.status("ji", "once")["run"] == 1
    world.patch("ji", "once", rerunNote="again")  # any edit makes the operator look at it again
    world.run("10s")
    world.network.mishap = lambda _request: None
    world.run("5m")
    assert (world.get("ji", "once")["spec"]["run"], world.status("ji", "once")["run"]) == (2, 2)


def test_a_period_that_fell_due_early_is_not_missed_by_a_deletion_that_ends_before_its_plan_time():
    world = World("2027-01-08T00:00:00Z")  # a Friday, on which the weekend's periods fall due too
    load = job("load", daily("02:00"), calendar={"name": "office", "nonWorkdays": "PreviousWorkday"})
    world.apply(
        manifest("SchedulingCalendar", "office"), {**load, "spec": {**load["spec"], "requireConfirmation": True}}
    )
    world.run("3h")
    world.delete("twjob", "load")
    world.run("2h")
    world.apply(load)
    world.run("1h")
    assert [span["outcome"] for span in world.status("twjob", "load")["history"]] == ["Missed", "Succeeded"]
    assert ran(world) == ["load-20270109-0200/1/main/1", "load-20270110-0200/1/main/1"]


def test_an_instance_status_that_is_written_over_before_its_write_is_answered_is_sent_again():
    world = World()
    world.network.delay = lambda: 1  # the watch is quicker, so it reports both writes before the answer comes
    world.apply(job("load", requireConfirmation=True))
    world.run("1m")
    world.create(instance("once", "load"))
    default = world.get("ji", "once")
    while world.status("ji", "once")["phase"] != "WaitingConfirmation":
        world.run(0.1)
    restore_status(world, "ji", default)
    world.run("1m")
    assert world.status("ji", "once")["phase"] == "WaitingConfirmation"


def test_a_backfilled_period_of_the_old_schedule_is_recorded_when_its_job_is_deleted():
    world = World()
    world.run("10h")
    world.workloads.fate = lambda _pod: Fate(seconds=7200)
    world.apply(job("load", {"hourly": {}}), backfill("old", ["load"], "2027-01-04T07:00", "2027-01-04T07:00"))
    world.run("1m")
    edited = job("load", {"hourly": {"minutes": [30]}})
    world.apply(edited)
    world.run("1m")
    world.restart(downtime=10)
    world.delete("twjob", "load")
    world.run("1m")
    world.apply(edited)
    world.run("1m")
    spans = world.status("twjob", "load")["history"]
    assert [(span["from"][11:16], span["outcome"]) for span in spans] == [("07:00", "Canceled")]


def test_a_restart_does_not_change_which_failure_is_the_cause():
    world = World()
    world.workloads.fate = lambda pod: Fate(seconds=10 if pod.node == "extract" else 60, exit_code=1)
    nodes = [{"name": "extract"}, {"name": "clean"}]
    world.apply(job("load", daily("02:00"), nodes=nodes, onFailure="Pause"))
    world.run("3h")
    world.restart()
    world.run("1m")
    assert world.status("ji", "load-20270104-0200")["message"].startswith("node extract: ")


def test_a_forced_success_that_was_taken_back_does_not_return_when_its_job_is_deleted():
    world = World()
    world.apply(job("load", daily("02:00")))
    for steering in ("forceSuccess", "rerun"):
        world.run("1m")
        world.patch("ji", "load-20270104-0200", **{steering: True})
    world.run("1m")
    world.delete("twjob", "load")
    world.run(3)
    world.apply(job("load", daily("02:00")))
    world.run("3h")
    assert [span["outcome"] for span in world.status("twjob", "load")["history"]] == ["Canceled"]


def test_a_period_that_was_forced_ahead_and_withdrawn_is_not_recorded_again_by_a_second_edit():
    world = World()
    world.apply(job("load", daily("02:00")))
    world.run("1m")
    world.patch("ji", "load-20270104-0200", forceSuccess=True)
    world.run("1m")
    world.operator.break_watch(KINDS["ji"], 30)
    for priority in (1, 2):
        world.apply(job("load", daily("03:00"), priority=priority))
        world.run(5)
    world.run("4h")
    assert ran(world) == ["load-20270104-0300/1/main/1"]
    assert [span["from"][11:16] for span in world.status("twjob", "load")["history"]] == ["03:00"]


def test_the_previous_plan_time_is_the_nearest_on_record_behind_periods_that_never_ran():
    world = World()
    world.run("10h")
    world.apply(job("load", {"hourly": {}}))
    world.run("65m")
    world.apply(job("load", {"hourly": {"minutes": [10, 40]}}))
    world.apply(backfill("old", ["load"], "2027-01-04T10:10", "2027-01-04T10:10"))
    world.run("2m")
    world.patch("ji", "load-20270104-1100", rerun=True)
    world.run("1m")
    assert world.executions[-1].environment["TIDEWHEEL_PREVIOUS_PLAN_TIME"] == "2027-01-04T10:10:00+00:00"


def test_a_copy_of_a_period_that_a_calendar_brought_forward_does_not_run_before_its_history_comes():
    office = manifest("SchedulingCalendar", "office")
    load = job("load", daily("10:00"), calendar={"name": "office", "nonWorkdays": "PreviousWorkday"})
    source = World("2027-01-08T09:00:00Z")
    source.apply(office, load)
    source.run("2h")
    weekend = ["load-20270109-1000", "load-20270110-1000"]
    assert [source.status("ji", name)["phase"] for name in weekend] == ["Succeeded"] * 2

    world = World(source.now + 60)
    for name in weekend:
        restore(world, "ji", source.get("ji", name))
    world.apply(office, load)
    world.run("1m")
    assert ran(world) == []
    for history in source.list("jh"):
        restore(world, "jh", history)
    world.run("1m")
    assert ran(world) == []
    assert [span["outcome"] for span in world.status("twjob", "load")["history"]] == ["Succeeded"]

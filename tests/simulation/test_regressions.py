"""Bugs that histories have found, each cut down to its cause."""

import pytest

from tests.simulation.builders import HOURLY, backfill, daily, instance, job, manifest, ran
from tidewheel.engine.jobs import backlog
from tidewheel.ports.requests import HISTORIES, INSTANCES, JOBS, PODS, Verb
from tidewheel.simulator.replica import Mishap
from tidewheel.simulator.workloads import Fate
from tidewheel.simulator.world import World


def test_a_late_deadline_patch_does_not_turn_a_deleted_pod_into_a_success():
    world = World()
    world.workloads.fate = lambda pod: Fate(seconds=600, exit_code_when_stopped=0)
    world.apply(job("load", timeout="30s"), instance("once", "load"))
    world.run("10s")
    world.operator.break_watch(PODS, 60)
    world.delete("pod", world.names("pod")[0])
    world.run("5m")
    assert world.status("ji", "once")["phase"] == "Failed"


def test_a_period_that_ended_early_hides_none_of_an_edited_schedule():
    world = World("2027-01-04T09:30:00Z")
    world.apply(job("load", HOURLY))
    world.run_until("2027-01-04T10:10:00Z")
    world.patch("ji", "load-20270104-1100", forceSuccess=True)
    world.run()
    world.apply(job("load", {"minutely": {"every": 30}}))
    world.run_until("2027-01-04T11:40:00Z")
    assert [pod.instance for pod in world.executions] == [f"load-20270104-{time}" for time in (1000, 1030, 1130)]


def test_the_rerun_of_a_success_runs_its_pod():
    world = World()
    world.workloads.delay = lambda: 2
    world.apply(job("load"), instance("once", "load"))
    world.run("1m")
    world.patch("ji", "once", rerun=True)
    world.run("1m")
    assert ran(world) == ["once/1/main/1", "once/2/main/1"]
    assert world.status("ji", "once")["phase"] == "Succeeded"


def test_equals_in_a_queue_go_by_name_whatever_their_uids():
    world = World()
    world.apply(manifest("TaskGroup", "pool", limit=1))
    for name in "cab":
        world.apply(job(name, daily("1:00"), taskGroup="pool"))
        world.run()
    world.run("2h")
    assert [pod.job for pod in world.executions] == ["a", "b", "c"]


def test_the_pods_of_a_deleted_manual_instance_keep_its_place_until_they_stop():
    world = World()
    world.workloads.fate = lambda pod: Fate(seconds=600, stopping=30)
    world.apply(job("load"), instance("first", "load"), instance("second", "load"))
    world.run()
    world.delete("ji", "first")
    world.run("1m")
    first, second = world.executions
    assert first.ended <= second.started


def test_a_forced_success_is_on_the_record_before_its_instance_is_pruned():
    world = World()
    world.workloads.fate = lambda pod: Fate(exit_code=1)
    world.apply(job("load", daily("0:01"), retention={"succeeded": 0, "failed": 0}))
    world.run("70s")
    world.restart(downtime="5m")
    world.patch("ji", "load-20270104-0001", forceSuccess=True)
    recorded_at_removal, until = [], world.now + 310

    def note(_resource, _old, new):
        if new is None:
            recorded_at_removal.extend(span["outcome"] for span in world.status("twjob", "load")["history"])

    world.store.listeners[INSTANCES].append(note)
    world.network.mishap = lambda request: (
        Mishap.SERVER_ERROR if request.resource is JOBS and world.now < until else None
    )
    world.run("10m")
    assert recorded_at_removal == ["Succeeded"]


def test_a_backfill_runs_a_period_that_an_earlier_one_was_letting_go():
    world = World()
    world.apply(job("load", daily("1:00"), requireConfirmation=True))
    for name in ("first", "second"):
        world.apply(backfill(name, ["load"], "2027-01-01", "2027-01-01"))
        world.run()
    world.network.mishap = lambda request: Mishap.SERVER_ERROR if request.verb is Verb.PATCH_STATUS else None
    world.delete("bf", "first")
    world.run()
    world.network.mishap = lambda request: None
    world.run("1m")
    world.patch("ji", "load-20270101-0100", confirmed=True)
    world.run("1m")
    assert world.status("bf", "second")["succeeded"] == 1


def test_a_backfill_waits_for_a_running_upstream_period_whose_schedule_was_edited():
    world = World()
    world.workloads.fate = lambda pod: Fate(seconds=600)
    world.apply(
        job("a", {**daily("1:00"), "start": "2027-01-04"}), job("b", daily("3:00"), dependencies=[{"job": "a"}])
    )
    world.apply(backfill("fill", ["a", "b"], "2027-01-01", "2027-01-01"))
    world.run(10)
    world.apply(job("a", {**daily("2:00"), "start": "2027-01-04"}))
    world.run("30m")
    a, b = world.executions
    assert a.ended <= b.started


def test_a_period_backfilled_from_before_start_wakes_those_whose_window_it_joins():
    world = World("2027-01-04T01:30:00Z")
    world.workloads.fate = lambda pod: Fate(seconds=1 if pod.instance == "a-20270104-0000" else 600, exit_code=1)
    today = {"job": "a", "window": {"from": "0d", "until": "1d"}, "onFailure": "Cancel"}
    world.apply(job("a", {**HOURLY, "start": "2027-01-04T12:00"}), job("b", daily("2:00"), dependencies=[today]))
    world.run("1h")
    world.apply(backfill("fill", ["a"], "2027-01-04T00:00", "2027-01-04T01:00"))  # its second period keeps it going
    world.run()
    assert world.status("ji", "b-20270104-0200")["phase"] == "Canceled"


def test_a_period_revived_under_its_name_from_before_a_change_of_zone_does_not_run():
    world = World()
    world.workloads.fate = lambda pod: Fate(seconds=600)
    world.apply(job("load", HOURLY, timeZone="Asia/Tokyo", suspend=True))
    world.apply(backfill("fill", ["load"], "2027-01-03T05:00", "2027-01-03T05:00"))
    world.run("1m")
    world.apply(job("load", HOURLY, suspend=True))
    world.run("20m")
    world.delete("ji", "load-20270103-0500")
    world.run("1m")
    world.create(instance("load-20270103-0500", "load", planTime="2027-01-03T05:00:00+09:00"))
    world.run("1m")
    assert (len(world.executions), world.status("ji", "load-20270103-0500")["phase"]) == (1, "Succeeded")


def test_a_period_made_beyond_the_cap_is_not_withdrawn_and_made_again(monkeypatch):
    monkeypatch.setattr("tidewheel.engine.jobs.backlog.MOST_WAITING", 1)
    world = World()
    world.workloads.fate = lambda pod: Fate(exit_code=int(pod.instance == "up-20270104-0100"))
    world.apply(manifest("TaskGroup", "closed", limit=0), job("up", HOURLY))
    world.apply(
        job("down", HOURLY, dependencies=[{"job": "up"}], crossCycle="Independent", concurrency=2, taskGroup="closed")
    )
    for name in ("first", "second"):
        world.create(instance(name, "down"))
    world.run_until("2027-01-04T02:00:05Z")
    before = len(world.requests)
    world.run(30)
    assert len(world.requests) == before


@pytest.mark.parametrize("policy", ["Omit", "DryRun"])
def test_a_waiting_period_keeps_its_working_day_across_a_change_of_zone(policy):
    world = World("2027-01-03T12:00:00Z")
    spec = {"calendar": {"name": "office", "nonWorkdays": policy}, "requireConfirmation": True}
    world.apply(manifest("SchedulingCalendar", "office"), job("load", daily("0:00"), timeZone="Europe/Berlin", **spec))
    world.run("12h")
    world.apply(job("load", daily("0:00"), **spec))  # in UTC, Monday's period lies on Sunday
    world.run("1m")
    world.patch("ji", "load-20270104-0000", confirmed=True)
    world.run("1m")
    assert [pod.instance for pod in world.executions] == ["load-20270104-0000"]


def test_a_period_that_was_forced_rerun_and_deleted_before_its_time_still_runs():
    world, name = World(), "load-20270104-0100"
    world.apply(job("load", daily("1:00")))
    for steering in ({"forceSuccess": True}, {"rerun": True}):
        world.run("1m")
        world.patch("ji", name, **steering)
    world.run("1m")
    world.restart(downtime="2h")
    world.delete("ji", name)
    world.run("3h")
    assert [pod.instance for pod in world.executions] == [name]


def test_a_period_that_loses_its_instance_beyond_a_full_backlog_still_runs(monkeypatch):
    monkeypatch.setattr(backlog, "MOST_WAITING", 1)
    world = World("2027-01-04T00:30:00Z")
    world.workloads.fate = lambda pod: Fate(exit_code=int(pod.instance == "up-20270104-0100"))
    world.apply(job("up", HOURLY), job("down", HOURLY, concurrency=2, dependencies=[{"job": "up"}]))
    world.run_until("2027-01-04T01:30:00Z")
    world.restart(downtime="2h")
    world.delete("ji", "down-20270104-0200")
    world.run_until("2027-01-04T03:45:00Z")
    assert sorted(pod.instance for pod in world.executions if pod.job == "down") == [
        "down-20270104-0200",
        "down-20270104-0300",
    ]


def test_a_rerun_that_is_asked_of_a_deleted_jobs_instance_leaves_its_success():
    world, name = World(), "load-20270104-0100"
    world.store.collection_delay = lambda: 20
    world.apply(job("load", daily("1:00")))
    world.run("2h")
    world.delete("twjob", "load")
    world.apply(job("load", daily("1:00")))
    world.run(2)
    world.patch("ji", name, rerun=True)
    world.run("5m")
    assert ran(world) == [f"{name}/1/main/1"]
    assert [span["outcome"] for span in world.status("twjob", "load")["history"]] == ["Succeeded"]


def test_a_force_on_a_half_pruned_instance_outlasts_the_deletion_of_its_job():
    world, name, load = World(), "load-20270104-0100", job("load", daily("1:00"), retention={"failed": 0})
    world.workloads.fate = lambda _pod: Fate(exit_code=1)
    world.network.mishap = lambda request: Mishap.SERVER_ERROR if request.verb is Verb.DELETE else None
    world.apply(load)
    world.run_until("2027-01-04T01:02:00Z")
    assert not world.get("ji", name)["metadata"]["finalizers"]
    world.restart(downtime=10)
    world.patch("ji", name, forceSuccess=True)
    world.network.mishap = lambda request: Mishap.SERVER_ERROR if request.resource is HISTORIES else None
    world.run(15)
    assert world.status("ji", name)["phase"] == "Succeeded"
    world.restart(downtime="1m")
    world.delete("twjob", "load")
    world.network.mishap = lambda _request: None
    world.run("2m")
    world.apply(load)
    world.run("1m")
    assert [span["outcome"] for span in world.status("twjob", "load")["history"]] == ["Succeeded"]


def test_a_backfill_under_a_new_schedule_runs_every_hour_before_the_old_ones_first_period():
    world = World()
    world.apply(job("load", daily("2:00")))
    world.run("4h")
    world.apply(job("load", HOURLY), backfill("fill", ["load"], "2027-01-03", "2027-01-03"))
    world.run("50m")
    assert sum("20270103" in pod.instance for pod in world.executions) == 24


@pytest.mark.parametrize("until", ["0d", "1d"], ids=["empty", "partly matched"])
def test_a_dependant_waits_for_a_period_that_is_backfilled_from_before_its_upstreams_start(until):
    world = World()
    world.workloads.fate = lambda pod: Fate(seconds=3 * 3600 if pod.instance == "up-20270103-0100" else 1)
    world.apply(job("up", {**daily("1:00"), "start": "2027-01-04"}, concurrency=2))
    world.apply(job("down", daily("2:00"), dependencies=[{"job": "up", "window": {"from": "-1d", "until": until}}]))
    world.apply(backfill("fill", ["up"], "2027-01-03", "2027-01-03"))
    world.run("150m")
    assert world.status("ji", "down-20270104-0200")["message"] == "waiting for up-20270103-0100"
    world.run("1h")
    assert world.status("ji", "down-20270104-0200")["phase"] == "Succeeded"

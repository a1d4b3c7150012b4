"""Restores and deletions that race with the operator's watches and writes, or come in an awkward order."""

import pytest

from tests.simulation.backups import back_up, new_cluster, put_back, restore
from tests.simulation.builders import HOURLY, backfill, daily, instance, job, manifest
from tests.simulation.snapshots import Snapshot
from tests.simulation.test_history_takeover import OFFICE, names
from tests.simulation.test_job_history import hourly_world, loaded, ready, record
from tidewheel.engine import last_runs
from tidewheel.engine.model.claim import Claim
from tidewheel.ports.requests import key_of
from tidewheel.simulator.replica import Mishap, Network
from tidewheel.simulator.workloads import Fate
from tidewheel.simulator.world import KINDS, World

STREAM = {"kafka": {"connection": "events", "topic": "orders"}}


def office_job(policy):
    return job("load", daily("10:00"), calendar={"name": "office", "nonWorkdays": policy})


def test_a_due_period_stays_due_when_the_watch_of_jobs_is_behind_that_of_instances():
    world = World()
    world.workloads.fate = lambda pod: Fate(seconds=5400 if pod.instance.endswith("0100") else 1)
    world.apply(job("load", HOURLY))
    world.run("130m")
    world.operator.break_watch(KINDS["twjob"], 2)
    world.delete("twjob", "load")
    world.run("1m")
    world.apply(job("load", HOURLY))
    world.run("10m")
    assert record(world)["04T02"] == "Succeeded"


@pytest.mark.parametrize("order", ["cal twjob ji jh", "ji cal twjob jh", "twjob ji cal jh"])
def test_a_date_that_is_due_later_runs_when_its_instance_is_restored_before_the_history(order):
    old = World("2027-01-08T00:00:00Z")
    old.apply(OFFICE, office_job("NextWorkday"))
    old.run_until("2027-01-09T12:00:00Z")
    world = put_back(new_cluster(old), back_up(old), order.split())
    world.run("3d")
    assert "load-20270109-1000" in names(world), record(world)


@pytest.mark.parametrize("order", [("jh", "twjob", "cal"), ("twjob", "jh", "cal")], ids="-".join)
def test_a_date_that_ran_ahead_does_not_run_again_when_the_calendar_is_restored_last(order):
    old = World("2027-01-07T00:00:00Z")
    old.apply(OFFICE, office_job("PreviousWorkday"))
    old.run("1d")
    copy = back_up(old)
    old.run("12h")
    assert "load-20270109-1000" in names(old)
    world = put_back(new_cluster(old), copy, order)
    world.run("1d")
    assert names(world) == []


def test_an_old_instance_with_its_owner_does_not_make_its_message_run_again():
    world = World()
    world.apply(job("load", trigger=STREAM))
    world.run("1m")
    world.outside.publish("orders", b"order")
    world.run("5m")
    copy = back_up(world)
    world.delete("twjob", "load")
    world.run("1m")
    put_back(world, copy, ("ji", "twjob"), owners=True)
    world.run("5m")
    assert len(names(world)) == 1


def test_a_held_stream_says_so_after_the_status_of_its_job_is_restored():
    old = World()
    old.apply(job("load", trigger=STREAM))
    old.run("5m")
    copy = back_up(old)
    old.outside.publish("orders", b"since")
    world = put_back(new_cluster(old), copy, ("jh", "twjob"), pause=5)
    assert ready(world, "load") == ("False", "Restored")
    world.store.update_status(KINDS["twjob"], {**world.get("twjob", "load"), "status": old.status("twjob", "load")})
    world.run("1h")
    assert ready(world, "load") == ("False", "Restored")


@pytest.mark.parametrize("body", [OFFICE, manifest("TaskGroup", "office", limit=1)], ids=["cal", "tg"])
def test_a_restored_status_of_a_calendar_or_group_is_put_right(body):
    world, kind = World(), "cal" if body is OFFICE else "tg"
    world.apply(body)
    world.run(1)
    stored = world.get(kind, "office")
    world.store.update_status(KINDS[kind], {**stored, "status": {**stored["status"], "observedGeneration": 7}})
    world.run("1h")
    assert world.status(kind, "office")["observedGeneration"] == 1


def with_two_histories(old):
    """A restore with the Job first, whose operator stops before it has merged the history."""
    copy = back_up(old)
    world = put_back(new_cluster(old), copy, ("cal", "twjob"), pause=10)
    world.operator.kill()
    return put_back(world, copy, ("jh",))


def test_a_copy_with_two_histories_passes_over_no_message():
    old = World()
    old.apply(job("load", trigger=STREAM))
    old.run("5m")
    old.operator.kill()
    old.outside.publish("orders", b"unread")
    middle = with_two_histories(old)
    world = new_cluster(middle)
    for body in sorted(middle.list("jh"), key=lambda body: body["spec"]["since"]):
        restore(world, "jh", body, status=False)
        world.run(1)
    put_back(world, back_up(middle), ("twjob",))
    world.run("5m")
    assert ready(world, "load") == ("False", "Restored")


def test_a_snapshot_with_two_histories_does_not_repeat_a_date_that_has_fallen_due_since():
    old = World("2027-01-08T00:00:00Z")
    old.apply(OFFICE, office_job("NextWorkday"))
    old.run_until("2027-01-09T12:00:00Z")
    middle = with_two_histories(old)
    snapshot = Snapshot(middle)
    middle.restart()
    middle.run_until("2027-01-11T12:00:00Z")
    assert "load-20270109-1000" in names(middle)
    snapshot.restore(world := new_cluster(middle), downtime=1)
    world.run("1h")
    assert names(world) == []


class HistoryWritesFail(Network):
    def mishap(self, request):
        return Mishap.SERVER_ERROR if request.resource is KINDS["jh"] else None


class InstanceWritesFail(Network):
    def mishap(self, request):
        return Mishap.SERVER_ERROR if request.resource is KINDS["ji"] else None


def test_a_restored_history_survives_the_deletion_of_its_job_before_the_merge_is_stored():
    old = hourly_world()
    world = new_cluster(old, network=HistoryWritesFail())
    put_back(world, back_up(old), ("twjob", "jh"))
    world.delete("twjob", "load")
    world.operator.network = Network()
    world.run("5m")
    assert world.names("jh")


def test_a_run_that_starts_before_the_history_names_its_job_is_recorded():
    world = hourly_world()
    world.delete("twjob", "load")
    world.run("40m")
    world.operator.network = HistoryWritesFail()
    world.apply(job("load", HOURLY))
    world.run("1m")
    world.restart(downtime="1m")
    world.delete("twjob", "load")
    world.run("2m")
    world.apply(job("load", HOURLY))
    world.run("5m")
    assert names(world).count("load-20270104-0300") == 1


def test_a_backfill_in_a_snapshot_that_no_operator_had_seen_does_not_run():
    old = hourly_world()
    old.operator.kill()
    old.apply(backfill("fill", ["load"], "2027-01-04T01:00", "2027-01-04T01:00", existing="Rerun"))
    snapshot = Snapshot(old)
    old.run("10m")
    snapshot.restore(world := new_cluster(old), downtime=1)
    world.run("5m")
    assert names(world) == []


def test_a_run_that_fell_due_after_a_snapshot_was_restored_is_recorded_when_its_job_is_deleted():
    old = World("2027-01-08T00:00:00Z")
    old.apply(OFFICE, office_job("NextWorkday"))
    old.run_until("2027-01-09T12:00:00Z")
    Snapshot(old).restore(world := new_cluster(old), downtime=1)
    world.workloads.fate = lambda pod: Fate(seconds=3600)
    world.run_until("2027-01-11T10:05:00Z")
    world.restart(downtime="1m")
    world.delete("twjob", "load")
    world.run(3)
    world.apply(office_job("NextWorkday"))
    world.run("5h")
    assert names(world).count("load-20270109-1000") == 1


def test_an_old_instance_that_had_not_started_does_not_turn_missed_into_unknown():
    world = hourly_world()
    world.apply(job("load", HOURLY, requireConfirmation=True))
    world.run("40m")
    copy = back_up(world)
    world.delete("twjob", "load")
    world.run("2h")
    world.apply(job("load", HOURLY))
    world.run("1m")
    assert record(world)["04T03"] == "Missed JobAbsent"
    put_back(world, copy, ("ji",), status=True)
    world.run("5m")
    assert record(world)["04T03"] == "Missed JobAbsent"


def test_a_rename_takes_over_both_histories_of_a_job_that_had_not_merged_them():
    old = hourly_world()
    world = with_two_histories(old)
    world.delete("twjob", "load")
    world.apply(job("ingest", HOURLY, previousNames=["load"]))
    world.restart()
    world.run("5m")
    assert record(world, "ingest") == {"04T01": "Succeeded", "04T02": "Succeeded"}
    assert len(world.names("jh")) == 1


def test_an_instance_that_is_claimed_while_it_is_pruned_is_still_forced():
    world = World()
    world.workloads.fate = lambda _pod: Fate(seconds=1, exit_code=1)
    world.apply(job("load", HOURLY, retention={"failed": 0}))
    world.run("60m")

    def force_as_the_finalizer_comes_off(_resource, old, new):
        if old and new and old["metadata"]["finalizers"] and not new["metadata"].get("finalizers"):
            claim = Claim("moved", world.get("bf", "moved")["metadata"]["uid"], 1, live=True, force=True)
            patch = {"metadata": claim.metadata()}
            world.clock.after(0, world.server.merge, KINDS["ji"], key_of(new), patch, "tidewheel")

    world.apply(backfill("moved", ["load"], "2027-01-04T01:00", "2027-01-04T01:00", forceSuccess=True, suspend=True))
    world.store.listeners[KINDS["ji"]].append(force_as_the_finalizer_comes_off)
    world.run("5m")
    assert record(world)["04T01"] == "Succeeded Forced"


def test_a_backfill_goes_on_once_an_old_instance_gives_up_its_name():
    world, ended = World(), job("load", {**HOURLY, "end": "2027-01-04T01:00"})
    world.apply(ended)
    world.run("90m")
    world.store.collection_delay = lambda: 120
    world.delete("twjob", "load")
    world.run(3)
    world.apply(ended, backfill("fill", ["load"], "2027-01-04T01:00", "2027-01-04T01:00", existing="Rerun"))
    world.run("10m")
    assert world.status("bf", "fill")["phase"] == "Succeeded"


def test_a_canceled_backfill_that_is_deleted_while_its_pod_stops_still_cancels_that_run():
    world = hourly_world()
    world.workloads.fate = lambda _pod: Fate(seconds=3600, stopping=30, exit_code_when_stopped=143)
    world.apply(backfill("fill", ["load"], "2027-01-04T01:00", "2027-01-04T01:00", existing="Rerun"))
    world.run("1m")
    world.patch("bf", "fill", cancel=True)
    world.run(5)
    world.delete("bf", "fill")
    world.run("2m")
    assert world.status("ji", "load-20270104-0100")["reason"] == "BackfillCanceled"


def test_a_date_that_is_due_later_runs_when_its_instance_is_restored_late_and_before_the_history():
    old = World("2027-01-08T00:00:00Z")
    old.apply(OFFICE, office_job("NextWorkday"))
    old.run_until("2027-01-11T09:55:00Z")
    copy = back_up(old)
    world = put_back(new_cluster(old), copy, ("cal", "twjob"), pause=200)
    put_back(world, copy, ("ji", "jh"))
    world.run("1h")
    assert names(world).count("load-20270109-1000") == 1, record(world)


def test_a_restored_instance_does_not_start_before_the_history_names_its_job():
    world = hourly_world()
    copy = back_up(world)
    world.delete("twjob", "load")
    world.run("40m")
    world.operator.network = HistoryWritesFail()
    put_back(world, copy, ("twjob", "ji"))
    world.run("1m")
    assert "not stored yet" in world.status("ji", "load-20270104-0300")["message"]
    assert "load-20270104-0300" not in names(world)
    world.operator.network = Network()
    world.run("5m")
    assert record(world)["04T03"] == "Succeeded"


def test_an_ended_period_stays_when_an_instance_of_it_goes_without_a_status():
    world = hourly_world()
    body = world.get("ji", "load-20270104-0100")
    world.delete("ji", "load-20270104-0100")
    world.run("1m")
    world.operator.network = InstanceWritesFail()
    restore(world, "ji", {**body, "metadata": {**body["metadata"], "finalizers": []}}, status=False)
    world.run(1)
    world.delete("ji", "load-20270104-0100")
    world.run("1m")
    assert record(world)["04T01"] == "Succeeded"


def test_the_run_of_a_hand_made_instance_is_logged_though_it_is_deleted_while_the_operator_is_down():
    world = World()
    world.workloads.fate = lambda _pod: Fate(seconds=60)
    world.apply(job("load"), instance("once", "load"))
    world.run(30)
    world.operator.network = HistoryWritesFail()
    world.run("1m")
    world.restart(downtime="1m")
    world.operator.network = Network()
    world.delete("ji", "once")
    world.run("5m")
    assert [(run["instance"], run["phase"]) for run in last_runs(loaded(world))] == [("once", "Succeeded")]
    assert world.names("ji") == []


@pytest.mark.parametrize("trouble", ["renamed", "previous Job", "unreadable"])
def test_a_hand_made_instance_can_be_deleted_whatever_becomes_of_its_history(trouble):
    world = World()
    world.apply(job("load", HOURLY, requireConfirmation=True), job("old", HOURLY), instance("once", "load"))
    world.run("2m")
    if trouble == "renamed":
        world.delete("twjob", "load")
        world.apply(job("new", HOURLY, previousNames=["load"]))
    elif trouble == "previous Job":
        world.apply(job("load", HOURLY, previousNames=["old"]))
    else:
        world.restart(downtime=5)
        world.patch("jh", world.status("twjob", "load")["jobHistory"], periods="garbage")
    world.delete("ji", "once")
    world.run("5m")
    assert world.get("ji", "once") is None


def test_a_date_that_is_due_later_runs_though_an_older_copy_of_its_history_is_merged():
    world = World("2027-01-08T00:00:00Z")
    world.apply(OFFICE, office_job("NextWorkday"))
    world.run_until("2027-01-09T12:00:00Z")
    copy = back_up(world)
    for old, new, previous in (("load", "ingest", ["load"]), ("ingest", "load", [])):
        world.delete("twjob", old)
        world.apply(manifest("Job", new, **office_job("NextWorkday")["spec"], previousNames=previous))
        world.run("1m")
    put_back(world, copy, ("jh",))
    world.run("2d")
    assert names(world).count("load-20270109-1000") == 1, record(world)


class HistoryAnswersAreLost(Network):
    def mishap(self, request):
        return Mishap.LOST_ANSWER if request.resource is KINDS["jh"] else None


def test_a_date_runs_once_though_its_time_is_moved_back_and_forth_before_a_crash():
    world = World()
    world.apply(job("load", daily("11:30")))
    world.run_until("2027-01-04T11:29:58Z")
    world.operator.network = HistoryAnswersAreLost()
    world.apply(job("load", daily("11:57")))
    world.run(1)
    world.operator.network = HistoryWritesFail()
    world.apply(job("load", daily("11:30")))
    world.run(30)
    world.restart(downtime="3m")
    world.operator.network = Network()
    world.apply(job("load", daily("3:46")))
    world.run("1h")
    assert len(names(world)) == 1

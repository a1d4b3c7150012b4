"""A Job's history is fact, outlives the Job, and stays small."""

from collections import Counter
from itertools import pairwise, permutations
from random import Random

import pytest

from tests.simulation.backups import back_up, new_cluster, restore
from tests.simulation.builders import HOURLY, backfill, daily, instance, job, manifest, ran
from tidewheel.api import labels
from tidewheel.api.values import format_time, parse_time
from tidewheel.engine.preview.history import known_runs, last_runs, unresolved_periods
from tidewheel.engine.preview.loading import load_objects
from tidewheel.periods.history import PeriodFacts
from tidewheel.periods.record import Outcome, Segment
from tidewheel.ports.requests import HISTORIES, INSTANCES, encode
from tidewheel.simulator.workloads import Fate
from tidewheel.simulator.world import World

NONE_KEPT = {"succeeded": 0, "failed": 0}


def loaded(world, name="load"):
    bodies = [body for kind in ("cal", "twjob", "jh") for body in world.list(kind)]
    return load_objects(bodies, world.now).jobs["default", name]


def record(world, name="load"):
    """Each stored period, as its day and hour with its outcome and any detail."""
    return {
        format_time(t)[8:13]: f"{span.outcome} {span.facts.detail}".strip()
        for span in loaded(world, name).record.spans
        for t in span.periods()
    }


def hours(world):
    return [pod.instance[-4:-2] for pod in world.executions]


def ready(world, name):
    found = next(each for each in world.status("twjob", name)["conditions"] if each["type"] == "Ready")
    return found["status"], found["reason"]


def hourly_world(**spec):
    """It has run at 01:00 and 02:00, and it is 02:30."""
    world = World()
    world.apply(job("load", HOURLY, **spec))
    world.run("150m")
    return world


def test_a_holiday_that_is_deleted_later_does_not_become_a_success():
    world = World()
    office = {"name": "office", "nonWorkdays": "Omit"}
    world.apply(
        manifest("SchedulingCalendar", "office", holidays=["2027-01-06"]), job("load", daily("1:00"), calendar=office)
    )
    world.run_until("2027-01-08T12:00:00Z")
    world.apply(manifest("SchedulingCalendar", "office", holidays=["2027-01-05"]))
    world.restart()
    world.run("1m")
    assert record(world) == {f"0{day}T01": "Succeeded" for day in (4, 5, 7, 8)}


def test_a_pruned_dry_day_stays_dry():
    world = World("2027-01-08T00:00:00Z")
    world.apply(
        manifest("SchedulingCalendar", "office"),
        job("load", daily("1:00"), calendar={"name": "office"}, retention=NONE_KEPT),
    )
    world.run("2d")
    world.apply(manifest("SchedulingCalendar", "office", workdays=["2027-01-09"]))
    world.create(instance("load-20270109-0100", "load"))
    world.run("1m")
    assert record(world) == {"08T01": "Succeeded", "09T01": "Succeeded Dry"}
    assert world.status("ji", "load-20270109-0100")["reason"] == "DryRun"


@pytest.mark.parametrize("down", [False, True])
@pytest.mark.parametrize(
    ("edited_on", "edit", "closed_on"),
    [
        (28, {"workdays": ["2027-01-30"]}, "28"),
        (27, {"holidays": ["2027-01-28..2027-01-29"]}, "26"),
        (26, {"workdays": ["2027-01-30"]}, "29"),
    ],
)
def test_a_month_closes_once_wherever_the_calendar_moves_its_day(edited_on, edit, closed_on, down):
    world = World("2027-01-25T00:00:00Z")
    monthly = {"monthly": {"nthWorkdays": [-2], "at": "1:00"}}
    world.apply(manifest("SchedulingCalendar", "office"), job("close", monthly, calendar={"name": "office"}))
    world.run_until(f"2027-01-{edited_on}T12:00:00Z")
    if down:
        world.restart(downtime="1h")
    world.apply(manifest("SchedulingCalendar", "office", **edit))
    world.run_until("2027-02-26T00:00:00Z")
    assert [pod.instance for pod in world.executions] == [f"close-202701{closed_on}-0100", "close-20270225-0100"]


def test_two_years_of_a_flaky_minutely_job_are_kept_whole_in_under_a_megabyte():
    world, random = World("2029-01-04T00:00:30Z"), Random(0)
    world.apply(job("load", {"minutely": {"every": 1}}))
    world.run(10)
    ours, first = world.operator.engine.state.jobs["default", "load"], parse_time("2027-01-04T00:00:00Z")
    failed = {t for t in range(first, int(world.now), 60) if random.random() < 0.05}
    edges = sorted({first, *failed, *(t + 60 for t in failed), int(world.now) // 60 * 60 + 60})
    for lo, end in pairwise(edges):
        outcome, step = Outcome.FAILED if lo in failed else Outcome.SUCCEEDED, 60 if end - lo > 60 else 0
        ours.record.overwrite([Segment(lo, end - 60, outcome, ours.record.timetable, step=step, facts=PeriodFacts(1))])
    world.workloads.fate = lambda pod: Fate(seconds=random.uniform(5, 40), exit_code=int(random.random() < 0.05))
    world.run("3h")
    assert sum(len(encode(body)) for body in world.list("jh")) < 1_000_000
    stored = loaded(world).record.stored(first, edges[-1] - 1)
    assert sum(span.count() for span in stored) == 731 * 1440 + 1
    assert {t for span in stored if span.outcome is Outcome.FAILED for t in span.periods()} == failed

    written = Counter()
    world.store.listeners[HISTORIES].append(
        lambda _, old, new: written.update({world.now // 60: len(encode(new or {}))})
    )
    world.run("70h")
    assert len(written) >= 70 * 60 and max(written.values()) < 16_000
    assert len(world.status("twjob", "load")["history"]) <= 20
    head = next(body["spec"] for body in world.list("jh") if "pageOf" not in body["spec"])
    assert len(world.list("jh")) == 1 + len(head["periodPages"]) + len(head.get("runPages", ()))

    old = min(failed)
    world.apply(backfill("mend", ["load"], format_time(old), format_time(old)))
    world.workloads.fate = lambda pod: Fate(seconds=1)
    world.run("5m")
    assert (loaded(world).record.at(old).outcome, loaded(world).record.at(old).facts.runs) == ("Succeeded", 2)


@pytest.mark.parametrize("outputs", [None, 900])
def test_the_last_hundred_runs_are_kept(outputs):
    world, random = World(), Random(0)
    world.workloads.fate = lambda pod: Fate(
        seconds=random.uniform(5, 900), outputs=outputs and {"token": random.randbytes(outputs // 2).hex()}
    )
    world.apply(job("load", HOURLY))
    world.run("130h20m")
    runs = last_runs(loaded(world))
    assert [run["instance"] for run in runs] == [pod.instance for pod in world.executions[-100:]]
    assert all(
        abs(run["nodes"]["main"] - (pod.ended - pod.started)) < 2
        for run, pod in zip(runs, world.executions[-100:], strict=False)
    )
    assert all(("outputs" in run) == bool(outputs) for run in runs)
    assert sum(len(encode(body)) for body in world.list("jh")) < (120_000 if outputs else 15_000)
    stored = [body["spec"] for body in world.list("jh")]
    world.restart()
    world.run(1)
    assert last_runs(loaded(world)) == runs and len(world.list("jh")) == len(stored)


@pytest.mark.parametrize("name", ["load", "long-" * 9 + "name"])
def test_a_stream_that_always_fails_keeps_its_newest_failures_in_a_small_history(name):
    world, random, written = World(), Random(0), Counter()
    world.workloads.fate = lambda pod: Fate(seconds=random.uniform(5, 40), exit_code=1)
    trigger = {"kafka": {"connection": "events", "topic": "orders"}, "onFailure": "Ignore", "pollInterval": "1m"}
    world.apply(job(name, trigger=trigger, retention=NONE_KEPT))
    world.run("1m")
    world.store.listeners[HISTORIES].append(
        lambda _, old, new: written.update({len(world.executions): len(encode(new or {}))})
    )
    for _ in range(260):
        world.outside.publish("orders", b"order")
        world.run(random.uniform(150, 900))
    kept = [run["instance"] for run in known_runs(loaded(world, name))]
    assert kept == [pod.instance for pod in world.executions[-200:]]
    assert sum(len(encode(body)) for body in world.list("jh")) < 15_000 and max(written.values()) < 16_000


def test_runs_keep_who_steered_them_and_why():
    world, name = World(), "load-20270104-0100"
    world.workloads.fate = lambda pod: Fate(seconds=600, exit_code=1)
    world.apply(job("load", daily("1:00"), requireConfirmation=True))
    world.run("61m")
    for steering in (
        {"confirmed": True, "confirmedBy": "approver", "confirmNote": "checked"},
        {"rerun": True, "rerunBy": "on-call", "rerunNote": "disk was full"},
        {"cancel": True, "canceledBy": "lead", "cancelNote": "not needed"},
        {"rerun": True},
        {"forceSuccess": True, "forcedBy": "approver", "forceNote": "done by hand"},
    ):
        world.patch("ji", name, **steering)
        world.run("20m")
    shown = ("run", "phase", "confirmedBy", "rerunBy", "canceledBy", "forcedBy", "note")
    assert [tuple(map(run.get, shown)) for run in last_runs(loaded(world))] == [
        (1, "Failed", "approver", None, None, None, "checked"),
        (2, "Canceled", None, "on-call", "lead", None, "disk was full; not needed"),
        (3, "Succeeded", None, None, None, "approver", "done by hand"),
    ]


def test_a_pruned_period_counts_on_from_its_last_run():
    world, name = World(), "load-20270104-0100"
    world.apply(job("load", daily("1:00"), retention={**NONE_KEPT, "runs": 0}))
    world.run("2h")
    for number in range(2):
        world.apply(backfill(f"again-{number}", ["load"], "2027-01-04", "2027-01-04", existing="Rerun"))
        world.run("10m")
        assert world.get("ji", name) is None
    world.create(instance(name, "load"))
    world.run("1m")
    world.patch("ji", name, rerun=True)
    world.run("5m")
    assert [pod.run for pod in world.executions] == [1, 2, 3, 4]


@pytest.mark.parametrize("down", [False, True])
@pytest.mark.parametrize(("gap", "outcome"), [("50m", "Succeeded"), ("70m", "Missed JobAbsent")])
def test_a_job_of_the_same_name_takes_the_history_up(gap, outcome, down):
    world = hourly_world()
    if down:
        world.restart(downtime="80m")
    world.delete("twjob", "load")
    world.run(gap)
    world.apply(job("load", HOURLY))
    world.run_until("2027-01-04T04:30:00Z")
    assert record(world) == {"04T01": "Succeeded", "04T02": "Succeeded", "04T03": outcome, "04T04": "Succeeded"}
    assert hours(world) == ["01", "02", *(["03"] if outcome == "Succeeded" else []), "04"]
    assert len(unresolved_periods(loaded(world), world.now)) == (outcome != "Succeeded")


def test_a_job_that_is_replaced_during_a_long_downtime_catches_up():
    world = hourly_world()
    world.restart(downtime="5h")
    world.run("4h")
    world.delete("twjob", "load")
    world.run(3)
    world.apply(job("load", HOURLY))
    world.run_until("2027-01-04T07:50:00Z")
    assert hours(world) == [f"0{hour}" for hour in range(1, 8)]


@pytest.mark.parametrize("down", [False, True])
def test_a_run_that_a_deletion_interrupts_is_listed_and_not_repeated(down):
    world = hourly_world()
    world.workloads.fate = lambda pod: Fate(seconds=1200)
    world.run("35m")
    if down:
        world.restart(downtime="1m")
    world.delete("twjob", "load")
    world.run(3)
    world.apply(job("load", HOURLY))
    world.run("30m")
    assert (record(world)["04T03"], hours(world)) == ("Canceled Interrupted", ["01", "02", "03"])
    assert [span.facts.detail for span in unresolved_periods(loaded(world), world.now)] == ["Interrupted"]


def test_a_history_expires_ninety_days_after_its_job():
    world = hourly_world()
    world.delete("twjob", "load")
    world.run("89d")
    world.restart()
    world.run("23h")
    assert world.names("jh")
    world.run("2h")
    assert (world.names("jh"), world.operator.engine.state.jobs) == ([], {})


@pytest.mark.parametrize("down", [False, True])
def test_deleting_the_history_starts_afresh_and_runs_nothing_again(down):
    world = hourly_world(retention=NONE_KEPT)
    if down:
        world.restart(downtime="1m")
    world.delete("jh", world.names("jh")[0])
    world.run("1h")
    assert (record(world), hours(world)) == ({"04T03": "Succeeded"}, ["01", "02", "03"])


def test_a_stream_goes_on_from_its_position_under_a_new_job():
    world, reader = World(), job("load", trigger={"kafka": {"connection": "events", "topic": "orders"}})
    world.apply(reader)
    for act in (lambda: None, lambda: world.delete("twjob", "load"), lambda: world.apply(reader)):
        world.run("2m")
        act()
        world.run("1m")
        world.outside.publish("orders", b"order")
    world.run("5m")
    assert [pod.instance.rpartition("-")[2] for pod in world.executions] == ["0", "1", "2"]


def test_a_rename_waits_for_the_old_job_and_a_revert_takes_the_history_back():
    world = hourly_world()
    world.apply(job("ingest", HOURLY, previousNames=["load"]))
    world.run("1h")
    assert (ready(world, "ingest"), world.list("ji", "tidewheel.dev/job=ingest")) == (("False", "PreviousJob"), [])
    world.delete("twjob", "load")
    world.run("1h")
    assert list(record(world, "ingest").values()) == ["Succeeded"] * 4
    assert {body["spec"]["job"] for body in world.list("jh")} == {"ingest"}
    world.apply(job("load", HOURLY))
    world.run("1h")
    assert ready(world, "load") == ("False", "PreviousJob")
    world.delete("twjob", "ingest")
    world.run("1h")
    assert list(record(world).values()) == ["Succeeded"] * 6
    assert [pod.job for pod in world.executions] == ["load"] * 3 + ["ingest"] * 2 + ["load"]
    assert len(last_runs(loaded(world))) == 6


def test_previous_names_can_be_added_after_the_rename():
    world = hourly_world()
    world.delete("twjob", "load")
    world.apply(job("ingest", HOURLY))
    world.run("1h")
    world.apply(job("ingest", HOURLY, previousNames=["load"]))
    world.run("1m")
    assert list(record(world, "ingest").values()) == ["Succeeded"] * 3


def test_a_backfill_that_forces_marks_a_range_without_running_it():
    world = World()
    world.workloads.fate = lambda pod: Fate(exit_code=pod.instance.endswith("0100"))
    world.apply(
        job("load", HOURLY),
        job("sum", daily("2:10"), dependencies=[{"job": "load", "window": {"from": "-1d", "until": "0d"}}]),
    )
    world.run("150m")
    assert world.status("ji", "sum-20270104-0210")["reason"] == "UpstreamFailed"
    world.apply(
        backfill(
            "moved",
            ["load"],
            "2026-01-01",
            "2027-01-04",
            forceSuccess=True,
            requestedBy="approver",
            note="from Airflow",
        )
    )
    world.run("2m")
    status = world.status("bf", "moved")
    assert (status["phase"], status["succeeded"], status["kept"]) == ("Succeeded", 368 * 24 + 2, 1)
    assert ran(world)[2:] == ["sum-20270104-0210/1/main/1"]
    assert (record(world)["04T01"], record(world)["04T02"]) == ("Succeeded Forced", "Succeeded")
    forced = [run for run in last_runs(loaded(world)) if run["reason"] == "Forced"]
    assert [(run["forcedBy"], run["note"]) for run in forced] == [("approver", "from Airflow")] * 2


@pytest.mark.parametrize("status", [False, True])
@pytest.mark.parametrize("order", list(permutations(("twjob", "ji", "bf", "jh"))), ids="-".join)
def test_a_restore_in_any_order_runs_nothing_that_may_have_run(order, status):
    old = hourly_world(retry={"limit": 3, "interval": "0s"})
    old.apply(backfill("fill", ["load"], "2027-01-03T05:00", "2027-01-03T06:00", existing="Rerun"))
    old.run("25m")
    old.workloads.fate = lambda pod: Fate(seconds=1200)
    old.run("6m")
    old.create(instance("by-hand", "load"))
    old.run("1m")
    copy = back_up(old)
    old.run("150m")
    world = new_cluster(old)
    for kind in order:
        for body in (body for each, body in copy if each == kind):
            restore(world, kind, body, status=status)
        world.run(1)
    world.run("1h")
    assert ran(world) == ["load-20270104-0600/1/main/1"]
    assert list(record(world).values()) == ["Succeeded"] * 4 + ["Unknown Restored"] * 3 + ["Succeeded"]
    assert sum(span.count() for span in unresolved_periods(loaded(world), world.now)) == 3
    assert len(world.list("jh")) == 1
    world.apply(backfill("mend", ["load"], "2027-01-04T03:00", "2027-01-04T05:00"))
    world.run("10m")
    assert set(record(world).values()) == {"Succeeded"}


def test_a_copy_of_a_history_that_was_written_only_once_is_known_as_a_copy():
    old = World()
    old.apply(job("load", HOURLY))
    old.run("30m")
    copy = back_up(old)
    old.run("35m")
    world = new_cluster(old)
    for kind, body in reversed(copy):
        restore(world, kind, body, status=False)
    world.run("10m")
    assert (ran(world), record(world)) == ([], {"04T01": "Unknown Restored"})


@pytest.mark.parametrize("status", [False, True])
def test_a_rerun_that_was_asked_for_in_a_copy_does_not_run(status):
    old = hourly_world()
    old.operator.kill()
    old.patch("ji", "load-20270104-0200", run=2)
    world = new_cluster(old)
    world.run("5m")
    for kind, body in back_up(old):
        restore(world, kind, body, status=status)
    world.run("5m")
    assert ran(world) == []
    world.patch("ji", "load-20270104-0200", rerun=True)
    world.run("5m")
    assert hours(world) == ["02"]


def test_an_instance_that_is_made_while_its_job_is_away_does_not_run_its_period_again():
    world = hourly_world()
    world.delete("twjob", "load")
    world.run("5m")
    world.create(instance("load-20270104-0100", "load", planTime="2027-01-04T01:00:00Z", ignoreDependencies=True))
    world.run("1m")
    world.apply(job("load", HOURLY))
    world.run("5m")
    assert (hours(world), world.status("ji", "load-20270104-0100")["phase"]) == (["01", "02"], "Succeeded")


def test_a_suspended_backfill_forces_nothing():
    world = hourly_world(requireConfirmation=True)
    world.apply(backfill("moved", ["load"], "2027-01-04", "2027-01-04", forceSuccess=True, suspend=True))
    world.run("2m")
    assert set(record(world).values()) == {"Pending"}
    world.patch("bf", "moved", suspend=False)
    world.run("2m")
    assert set(record(world).values()) == {"Succeeded Forced"}


def test_marking_the_histories_of_a_snapshot_has_the_same_effect():
    world = hourly_world(retry={"limit": 3, "interval": "0s"})
    world.workloads.fate = lambda pod: Fate(
        seconds=86400 if pod.instance.endswith("0300") else 10, exit_code_when_stopped=143
    )
    world.run("35m")
    world.restart(downtime="150m")
    world.run("149m")
    for name in world.names("jh"):
        world.server.merge(
            HISTORIES, ("default", name), {"metadata": {"annotations": {labels.RESTORED: "true"}}}, "kubectl"
        )
    world.run("1h")
    assert hours(world) == ["01", "02", "03", "06"]
    assert list(record(world).values()) == ["Succeeded"] * 2 + ["Unknown Restored"] * 3 + ["Succeeded"]
    assert labels.RESTORED not in world.list("jh")[0]["metadata"].get("annotations", {})


@pytest.mark.parametrize(("start_from", "offsets"), [("LastPosition", ["1", "2"]), ("Latest", ["2"])])
def test_a_restored_stream_waits_for_a_person(start_from, offsets):
    trigger = {"kafka": {"connection": "events", "topic": "orders"}, "startFrom": start_from}
    old = World()
    old.apply(job("load", trigger=trigger))
    old.run("1m")
    old.outside.publish("orders", b"before")
    old.run("5m")
    world = new_cluster(old)
    world.outside._streams = old.outside._streams
    world.outside.publish("orders", b"since")
    for kind, body in back_up(old):
        restore(world, kind, body, status=False)
    world.run("5m")
    assert (ready(world, "load"), ran(world)) == (("False", "Restored"), [])
    for suspend in (True, False):
        world.apply(job("load", trigger=trigger, suspend=suspend))
        world.run("1m")
    world.outside.publish("orders", b"after")
    world.run("5m")
    assert [pod.instance.rpartition("-")[2] for pod in world.executions] == offsets


@pytest.mark.parametrize("days_run", [0, 1])
def test_moving_todays_period_into_the_past_runs_it_once_at_once(days_run):
    world = World("2027-01-04T11:00:00Z")
    world.apply(job("load", daily("18:00")))
    world.run(days_run * 86400 + 3600)
    world.apply(job("load", daily("6:00")))
    world.run("1m")
    assert world.executions[-1].instance == f"load-2027010{4 + days_run}-0600"
    world.run("1d")
    assert len(world.executions) == days_run + 2


@pytest.mark.parametrize("pruned", [False, True])
def test_a_rerun_waits_for_the_periods_that_its_first_run_matched(pruned):
    world, name = World(), "sum-20270104-0300"
    world.apply(
        job("load", daily("2:00")),
        job("sum", daily("3:00"), dependencies=[{"job": "load"}], retention=NONE_KEPT if pruned else {}),
    )
    world.run("12h")
    world.apply(job("load", {"hourly": {"minutes": [5]}}))
    world.run("10m")
    if pruned:
        world.create(instance(name, "sum"))
        world.run("1m")
    world.patch("ji", name, rerun=True)
    world.run("5m")
    assert ran(world)[-1] == f"{name}/2/main/1"
    assert world.status("ji", name)["upstreams"][0]["last"] == "2027-01-04T02:00:00+00:00"


@pytest.mark.parametrize(
    ("outputs", "runs", "rows"),
    [
        ({"rows": 42}, 100, "42"),
        (None, 100, "0"),
        (None, 0, "0"),
        ({"rows": 42}, 0, None),
        ({"rows": 42, "pad": "x" * 1100}, 100, None),
    ],
)
def test_default_covers_only_outputs_that_were_never_written(outputs, runs, rows):
    world = World()
    world.workloads.fate = lambda pod: Fate(outputs=outputs)
    world.apply(job("load", daily("1:00"), retention={**NONE_KEPT, "runs": runs}))
    world.run("2h")
    assert world.get("ji", "load-20270104-0100") is None
    parameters = {"ROWS": "{{ upstream['load'].outputs.rows | default(0) }}"}
    world.apply(job("sum", daily("3:00"), dependencies=[{"job": "load"}], parameters=parameters))
    world.run("2h")
    if rows is None:
        status = world.status("ji", "sum-20270104-0300")
        assert (status["phase"], status["blockedBy"]["name"]) == ("Waiting", "load-20270104-0100")
    else:
        assert {"name": "ROWS", "value": rows} in world.executions[-1].pod["spec"]["containers"][0]["env"]


def test_a_failure_stays_unresolved_for_seven_days_unless_it_is_mended():
    world = World()
    world.workloads.fate = lambda pod: Fate(exit_code=pod.instance[-7:-5] in ("04", "05") and pod.run == 1)
    world.apply(job("load", daily("1:00"), retention=NONE_KEPT))
    world.run("2d")
    world.apply(backfill("mend", ["load"], "2027-01-05", "2027-01-05"))
    world.run("4d")
    assert [format_time(span.last)[:10] for span in unresolved_periods(loaded(world), world.now)] == ["2027-01-04"]
    world.run("2d")
    assert unresolved_periods(loaded(world), world.now) == []


def test_a_period_that_expired_stays_unresolved_once_it_is_pruned():
    world = World()
    world.apply(job("load", daily("1:00"), retention=NONE_KEPT, requireConfirmation=True, expireAfter="1h"))
    world.run("5h")
    assert "load-20270104-0100" not in world.names("ji")
    assert record(world) == {"04T01": "Canceled Expired"}
    assert [span.count() for span in unresolved_periods(loaded(world), world.now)] == [1]


def test_a_deletion_that_nothing_dates_counts_as_downtime():
    world = hourly_world(retention=NONE_KEPT)
    world.restart(downtime="2h")
    for name in world.names("ji"):
        world.server.merge(INSTANCES, ("default", name), {"metadata": {"finalizers": None}}, "kubectl")
    world.run("100m")
    world.delete("twjob", "load")
    world.run("5m")
    world.apply(job("load", HOURLY))
    world.run("20m")
    assert hours(world) == ["01", "02", "03", "04"]

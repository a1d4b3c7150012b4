"""Which periods get an instance: ahead of time, after edits, and after downtime."""

import time
from datetime import UTC, datetime, timedelta

from tests.cluster.harness import eventually, instance, job, period_name
from tests.cluster.noon import Noon, has_history, has_instances, instances_of, logs, ran
from tidewheel.api.values import parse_time


def test_the_next_instance_follows_its_job(ns):
    noon = Noon()
    ns.apply(noon.job("load", at="18:00"), noon.job("early", at="02:00"))
    has_instances(ns, "early", noon.name("early", 1))  # nothing runs for the past
    first = noon.name("load", 0, "18:00")
    ns.reaches(first, "Scheduled")

    uid = ns.get("ji", first)["metadata"]["uid"]
    ns.kubectl("delete", "ji", first)
    eventually(lambda: (body := ns.get("ji", first)) and body["metadata"]["uid"] != uid, "it to come back")

    ns.operator.kill()
    ns.patch("twjob", "load", schedule={"daily": {"at": "19:00"}})
    ns.operator.start()
    moved = noon.name("load", 0, "19:00")
    has_instances(ns, "load", moved)

    ns.patch("twjob", "load", timeZone=noon.zone_to_the_west(1))
    later = noon.at(0, "20:00").timestamp()
    eventually(lambda: (body := ns.get("ji", moved)) and parse_time(body["spec"]["planTime"]) == later, "the new zone")
    eventually(lambda: parse_time(ns.status("twjob", "load")["nextPlanTime"]) == later, "nextPlanTime")

    ns.patch("twjob", "load", suspend=True)
    has_instances(ns, "load")
    assert ns.ready("load")["reason"] == "Suspended"
    ns.patch("twjob", "load", suspend=False)
    has_instances(ns, "load", moved)
    assert not ns.status("twjob", "load").get("history")
    assert not ns.list("pod")


def test_a_period_falls_due_by_the_clock_unless_suspended(ns):
    schedule, kept = {"minutely": {"every": 1}}, {"succeeded": 100}
    ns.apply(job("tick", schedule=schedule, retention=kept), job("paused", schedule=schedule, suspend=True))
    plan_time = parse_time(ns.get("twjob", "tick")["metadata"]["creationTimestamp"]) // 60 * 60 + 60
    name = period_name("tick", plan_time)
    eventually(lambda: instances_of(ns, "tick"), "the first instance")
    ns.operator.restart()

    ns.reaches(name, "Succeeded", "Completed", timeout=180)
    assert ran(ns, name)[0] >= plan_time
    assert instances_of(ns, "tick")[0] == name
    eventually(lambda: ns.get("ji", period_name("tick", plan_time + 60)), "the next instance")
    history = eventually(lambda: ns.status("twjob", "paused").get("history"), "a missed period")
    assert [span["outcome"] for span in history] == ["Missed"]
    assert not instances_of(ns, "paused")


def test_an_edit_neither_loads_a_day_twice_nor_loses_one(new_workspace):
    ns, noon = new_workspace(), Noon()
    noon.since(ns, 0, noon.job("loaded"), noon.job("waiting", requireConfirmation=True))
    ns.reaches(noon.name("loaded"), "Succeeded")
    ns.reaches(noon.name("waiting"), "WaitingConfirmation")

    # As when 02:00 becomes 03:00 at 02:30: the old time has passed today, and the new one has not.
    for name in ("loaded", "waiting"):
        ns.patch("twjob", name, schedule={"daily": {"at": "15:00"}})
        has_instances(ns, name, noon.name(name), noon.name(name, 1, "15:00"))
    ns.operator.restart()
    ns.patch("ji", noon.name("waiting"), confirmed=True)
    ns.reaches(noon.name("waiting"), "Succeeded", "Completed")
    has_instances(ns, "loaded", noon.name("loaded"), noon.name("loaded", 1, "15:00"))
    assert len(ns.pods(noon.name("loaded"))) == 1


def test_catching_up_after_downtime(new_workspace):
    ns, noon = new_workspace(), Noon()
    just_now = f"{datetime.now(noon.midnight.tzinfo):%H:%M}"

    def daily(name, at="02:00", suspend=False, **schedule):
        return noon.job(name, "sleep 1", schedule={"daily": {"at": at}, **schedule}, suspend=suspend)

    noon.since(
        ns,
        -2,
        daily("all"),
        daily("latest", catchUp="Latest"),
        daily("none", catchUp="None"),
        daily("none-on-time", just_now, catchUp="None"),
        daily("suspended", suspend=True),
        daily("bounded", start=noon.date(-1), end=noon.date(-1)),
    )
    ns.reaches(noon.name("all", -2), "Succeeded")
    ns.operator.restart()

    has_history(ns, "all", (noon.at(-2), noon.at(0), "Succeeded"))
    times = [moment for day in (-2, -1, 0) for moment in ran(ns, noon.name("all", day))]
    assert times == sorted(times)
    has_history(ns, "latest", (noon.at(-2), noon.at(-1), "Missed"), (noon.at(0), noon.at(0), "Succeeded"))
    has_instances(ns, "latest", noon.name("latest"), noon.name("latest", 1))
    has_history(ns, "none", (noon.at(-2), noon.at(0), "Missed"))
    has_instances(ns, "none", noon.name("none", 1))
    ns.reaches(noon.name("none-on-time", 0, just_now), "Succeeded", "Completed")
    has_instances(ns, "none-on-time", *(noon.name("none-on-time", day, just_now) for day in (0, 1)))
    has_history(ns, "bounded", (noon.at(-1), noon.at(-1), "Succeeded"))
    assert ns.ready("bounded")["reason"] == "Ended"

    ns.patch("twjob", "suspended", suspend=False)
    has_instances(ns, "suspended", noon.name("suspended", 1))
    has_history(ns, "suspended", (noon.at(-2), noon.at(0), "Missed"))


def test_a_hundred_stuck_periods_keep_out_no_later_one_and_none_is_lost(new_workspace):
    ns, noon = new_workspace(), Noon()
    minutes = {"minutely": {"every": 1, "from": "01:00", "to": "02:59"}, "end": noon.date(0)}
    noon.since(
        ns,
        0,
        noon.job("source", schedule={**minutes, "catchUp": "Latest"}),
        noon.job("sink", schedule=minutes, dependencies=[{"job": "source"}], concurrency=2),
    )
    last = noon.name("sink", 0, "02:59")
    ns.reaches(last, "Succeeded", "Completed")
    oldest = [f"sink-{noon.at(0, '01:00') + timedelta(minutes=n):%Y%m%d-%H%M}" for n in range(100)]
    has_instances(ns, "sink", *oldest, last)
    ns.reaches(oldest[-1], "Waiting", "UpstreamFailed")

    ns.patch("twjob", "sink", dependencies=None, rules=[{"name": "dry", "when": "true", "mode": "DryRun"}])
    ns.reaches(oldest[0], "Succeeded", "DryRun")
    ns.operator.restart()
    has_history(ns, "sink", (noon.at(0, "01:00"), noon.at(0, "02:59"), "Succeeded"))
    assert len(instances_of(ns, "sink")) == 120


def test_names_stay_valid_and_distinct(new_workspace):
    ns, noon = new_workspace(), Noon()
    twins = ["x" * 62 + ending for ending in "ab"]
    script = "echo $TIDEWHEEL_JOB $TIDEWHEEL_PLAN_TIME"
    noon.since(
        ns,
        0,
        *(noon.job(name, script) for name in (*twins, "dotted.name", "taken")),
        noon.job("moved", schedule={"hourly": {"at": ["11:00"]}}),
        job("other"),
        instance(noon.name("taken"), "other"),
    )
    for name in (*twins, "dotted.name", "taken"):
        has_history(ns, name, (noon.at(0), noon.at(0), "Succeeded"))
        today = instances_of(ns, name)[0]
        assert len(today) <= 63
        assert logs(ns, today) == [f"{name} {noon.text(0)}"]
    assert ns.get("ji", noon.name("taken"))["spec"]["job"] == "other"

    # Three zones to the west, today's 11:00 is still to come.
    usual = noon.name("moved", 0, "11:00")
    ns.reaches(usual, "Succeeded")
    ns.patch("twjob", "moved", timeZone=noon.zone_to_the_west(3))
    (spare,) = eventually(lambda: [n for n in instances_of(ns, "moved") if n.startswith(f"{usual}-")], "a spare name")
    assert parse_time(ns.get("ji", spare)["spec"]["planTime"]) == noon.at(0, "14:00").timestamp()
    has_instances(ns, "moved", usual, spare)


def test_the_repeated_hour_of_autumn_has_two_periods(new_workspace):
    ns = new_workspace()
    schedule = {"hourly": {}, "start": "2025-10-26T01:00", "end": "2025-10-26T03:00"}
    clock = job("clock", schedule=schedule, timeZone="Europe/Berlin", mode="DryRun", retention={"succeeded": 9})
    ns.after_downtime(time.time() - datetime(2025, 10, 25, tzinfo=UTC).timestamp(), clock)
    has_instances(ns, "clock", *(f"clock-20251026-{stamp}" for stamp in ("0100", "0200", "0200b", "0300")))
    assert ns.reaches("clock-20251026-0200b", "Succeeded")["planTime"] == "2025-10-26T02:00:00+01:00"

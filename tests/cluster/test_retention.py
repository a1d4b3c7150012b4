"""Pruning, and what the history still answers afterwards. Nothing is pruned within a minute, so the tests are long."""

import time
from datetime import UTC, datetime, timedelta

from tests.cluster.harness import eventually, instance, job, manifest, period_name, timestamp
from tests.cluster.nights import always, backfill, date, ended, named, night, nightly, run_nights
from tests.cluster.runs import FAILS_IN_RUN_1, Watch, emit, label, printed, ran, rerun, settle

NONE_KEPT = {"retention": {"succeeded": 0, "failed": 0}}


def pruned(ns, *names):
    def left():
        return {body["metadata"]["name"] for body in ns.list("ji")} & set(names)

    eventually(lambda: not left(), lambda: f"{left()} to be pruned", timeout=240)


def test_what_is_pruned_what_stays_and_how_a_period_comes_back(ns):
    def reader(name, upstream, **spec):
        parameters = {"ROWS": f"{{{{ upstream['{upstream}'].outputs.rows }}}}"}
        return nightly(name, "echo $ROWS", dependencies=[{"job": upstream}], parameters=parameters, **spec)

    skips = [{"name": "old", "when": f"planDate <= '{date(4)}'", "mode": "Skip"}, *always("DryRun")]
    with Watch(ns, "pod") as pods, Watch(ns, "ji", keep=lambda body: (time.time(), body)) as instances:
        ns.apply(job("by-hand", mode="DryRun", **NONE_KEPT), instance("manual", "by-hand"))
        run_nights(
            ns,
            1,
            nightly("good", emit(rows=1), **NONE_KEPT),
            nightly("bad", FAILS_IN_RUN_1, **NONE_KEPT),
            nightly("blocking", mode="Skip", **NONE_KEPT),
            nightly("blocked", dependencies=[{"job": "blocking"}]),
            nightly("wanted", emit(rows=2), **NONE_KEPT),
            reader("slow-reader", "wanted", requireConfirmation=True),
        )
        ns.apply(
            nightly("counted", rules=skips, retention={"succeeded": 1, "failed": 2}),
            job("defaults", rules=skips, schedule=nightly("any")["spec"]["schedule"]),
            backfill("counted", "counted", 7, 0),
            backfill("defaults", "defaults", 15, 0),
        )
        ns.reaches(named("blocked", 0), "Waiting", "UpstreamFailed")
        ns.reaches(named("slow-reader", 0), "WaitingConfirmation")
        good, bad = named("good", 0), named("bad", 0)
        ns.reaches(good, "Succeeded")
        ns.reaches(bad, "Failed")
        for name in ("counted", "defaults"):
            ended(ns, name)

        # The newest that end last in this test: once they are gone, the rest have had their chance.
        ns.apply(nightly("last", rules=always("DryRun"), **NONE_KEPT), backfill("last", "last", 0))
        ended(ns, "last")
        beyond = [*(named("counted", n) for n in (7, 6, 3, 2, 1)), *(named("defaults", n) for n in (15, 14, 3))]
        pruned(ns, good, bad, named("last", 0), *beyond)
        settle(ns)
        assert {body["metadata"]["name"] for _, body in instances.seen("DELETED")} == {
            good,
            bad,
            named("last", 0),
            *beyond,
        }
        for seen_at, body in instances.seen("DELETED"):
            assert timestamp(seen_at - 60) >= body["status"]["finishedAt"]
        eventually(lambda: not ns.pods(good) + ns.pods(bad), "their pods to go")

        ns.operator.restart()
        ns.apply(backfill("nothing", "good", 0), reader("late-reader", "good"), backfill("late", "late-reader", 0))
        assert ended(ns, "nothing") == ("NothingToRun", {"total": 1, "kept": 1})
        ns.reaches(named("late-reader", 0), "Succeeded")
        assert printed(ns, named("late-reader", 0)) == "1"

        ns.apply(
            instance(good, "good", planTime=timestamp(night(0))), instance(bad, "bad", planTime=timestamp(night(0)))
        )
        ns.reaches(good, "Succeeded")
        ns.reaches(bad, "Failed")
        assert ran(ns, good) == ran(ns, bad) == []
        rerun(ns, good, "Succeeded", "Completed")
        rerun(ns, bad, "Succeeded", "Completed")
        ns.patch("ji", named("slow-reader", 0), confirmed=True)
        ns.reaches(named("slow-reader", 0), "Succeeded")
        assert printed(ns, named("slow-reader", 0)) == "2"
        pruned(ns, named("wanted", 0))
    for name in (good, bad):
        assert [label(pod, "run") for pod in pods.seen("ADDED") if label(pod, "instance") == name] == ["1", "2"]


def test_a_monthly_job_reads_last_months_pruned_days(ns):
    first = datetime.now(UTC).replace(day=1, hour=0, minute=0, second=0, microsecond=0)
    last_day = first - timedelta(days=1)
    days = [int((last_day - timedelta(days=n)).timestamp()) for n in range(last_day.day)]
    month = [{"from": f"{last_day:%Y-%m}-01", "to": f"{last_day:%Y-%m-%d}"}]
    daily = {
        "schedule": {"daily": {"at": "00:00"}},
        "rules": [{"name": "one-pod", "when": "planDate | day != 15", "mode": "DryRun"}],
        **NONE_KEPT,
    }
    ns.apply(
        nightly("whole", **daily),
        nightly("holed", "false", **daily),
        manifest("Backfill", "month", jobs=["whole", "holed"], ranges=month, concurrency=5),
    )
    assert ended(ns, "month") == ("Failed", {"total": 2 * len(days), "succeeded": 2 * len(days) - 1, "failed": 1})
    pruned(ns, *(period_name(job, day) for job in ("whole", "holed") for day in days))

    def close(upstream):
        dependency = {"job": upstream, "window": {"from": "-1mo", "until": "0mo"}}
        schedule = {"monthly": {"days": [1], "at": "00:00"}}
        return nightly(f"close-{upstream}", schedule=schedule, dependencies=[dependency])

    ns.after_downtime(time.time() - first.timestamp() + 60, close("whole"), close("holed"))
    started, held = (period_name(f"close-{upstream}", first.timestamp()) for upstream in ("whole", "holed"))
    ns.reaches(started, "Succeeded", "Completed")
    failed_day = last_day.replace(day=15).timestamp()
    failed = period_name("holed", failed_day)
    assert failed in ns.reaches(held, "Waiting", "UpstreamFailed")["message"]
    assert ran(ns, held) == []

    ns.apply(instance(failed, "holed", planTime=timestamp(failed_day)))
    ns.reaches(failed, "Failed")
    ns.patch("ji", failed, forceSuccess=True)
    ns.reaches(held, "Succeeded", "Completed")
    assert ran(ns, failed) == []

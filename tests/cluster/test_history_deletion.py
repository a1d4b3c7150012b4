"""A history outlives its Job, and passes to the next Job of that name or of a new one."""

import time
from datetime import datetime, timedelta

from tests.cluster.harness import eventually, instance
from tests.cluster.histories import backdate, completed, executed, has_runs, head, heads, runs_of, until
from tests.cluster.noon import UNTIL_RELEASED, Noon, has_history, has_instances, running_pod
from tests.cluster.runs import Watch, rerun, settle
from tidewheel.api.values import parse_time


def is_taken_up(ns, name):
    uid = ns.get("twjob", name)["metadata"]["uid"]
    eventually(lambda: [body["spec"].get("jobUid") for body in heads(ns, name)] == [uid], f"the history of {name}")


def test_a_job_that_is_created_again_keeps_its_past_and_repeats_no_interrupted_run(new_workspace):
    ns, noon = new_workspace(), Noon()
    script = f'[ "$TIDEWHEEL_PLAN_DATE-$TIDEWHEEL_RUN" != {noon.date(0)}-1 ] || {UNTIL_RELEASED}'
    jobs = {name: noon.job(name, script) for name in ("seen", "unseen")}
    with Watch(ns, "pod") as pods:
        noon.since(ns, -1, *jobs.values())
        for name in jobs:
            running_pod(ns, noon.name(name))

        ns.kubectl("delete", "twjob", "seen")
        has_instances(ns, "seen")
        kept = eventually(lambda: "expiresAt" in (spec := head(ns, "seen")["spec"]) and spec, "an expiry")
        assert round((parse_time(kept["expiresAt"]) - parse_time(kept["jobDeletedAt"])) / 86400) == 90
        ns.apply(jobs["seen"])
        is_taken_up(ns, "seen")

        ns.operator.kill()
        ns.kubectl("delete", "twjob", "unseen")
        ns.apply(jobs["unseen"])
        ns.operator.start()

        for name in jobs:
            is_taken_up(ns, name)
            has_history(ns, name, (noon.at(-1), noon.at(-1), "Succeeded"), (noon.at(0), noon.at(0), "Canceled"))
            has_runs(ns, name, completed(noon.name(name, -1)), (noon.name(name), 1, "Canceled", "JobDeleted"))
            has_instances(ns, name, noon.name(name, 1))
            assert "expiresAt" not in head(ns, name)["spec"]
            assert "troubledAt" in ns.status("twjob", name)
        eventually(lambda: not ns.list("pod") and not ns.list("batch"), "the pods to go")

        ns.apply(instance(noon.name("unseen"), "unseen"))
        ns.reaches(noon.name("unseen"), "Canceled")
        ns.patch("ji", noon.name("unseen"), rerun=True)
        has_history(ns, "unseen", (noon.at(-1), noon.at(0), "Succeeded"))
    first_runs = [(noon.name(name, day), 1) for name in jobs for day in (-1, 0)]
    assert executed(pods) == [*first_runs, (noon.name("unseen"), 2)]


def test_a_short_gap_is_downtime_and_a_long_one_is_missed(new_workspace):
    ns, noon = new_workspace(), Noon()
    at = f"{datetime.now(noon.midnight.tzinfo) - timedelta(minutes=10):%H:%M}"
    jobs = {
        "short": noon.job("short", at=at),
        "no-catch-up": noon.job("no-catch-up", schedule={"daily": {"at": at}, "catchUp": "None"}, mode="Skip"),
        "long": noon.job("long", at=at),
    }
    yesterday, today = noon.at(-1, at), noon.at(0, at)
    with Watch(ns, "pod") as pods:
        noon.since(ns, -1, *(until(body, noon.date(-1)) for body in jobs.values()))
        for name in ("short", "long"):
            has_history(ns, name, (yesterday, yesterday, "Succeeded"))
        ns.kubectl("delete", "twjob", "--all")
        eventually(lambda: not ns.list("ji") and all("jobDeletedAt" in head(ns, name)["spec"] for name in jobs))
        ns.operator.stop()
        for name, minutes in (("short", 30), ("no-catch-up", 30), ("long", 90)):
            backdate(ns, jobs[name], jobDeletedAt=time.time() - minutes * 60)
        ns.apply(*jobs.values())
        ns.operator.start()

        has_history(ns, "short", (yesterday, yesterday, "Succeeded"), (today, today, "Succeeded"))
        has_history(ns, "no-catch-up", (yesterday, yesterday, "Missed"), (today, today, "Missed"))
        has_history(ns, "long", (yesterday, yesterday, "Succeeded"), (today, today, "Missed"))
        has_instances(ns, "long", noon.name("long", 1, at))
        assert "troubledAt" in ns.status("twjob", "long")
        assert "troubledAt" not in ns.status("twjob", "short")
    assert executed(pods) == [
        (noon.name(name, day, at), 1) for name, day in (("long", -1), ("short", -1), ("short", 0))
    ]


def test_deleting_the_history_starts_afresh_and_runs_nothing_again(new_workspace):
    ns, noon = new_workspace(), Noon()
    names = ("gone", "living")
    with Watch(ns, "pod") as pods:
        noon.since(ns, 0, *map(noon.job, names))
        for name in names:
            has_runs(ns, name, completed(noon.name(name)))
        old = {name: head(ns, name)["metadata"]["name"] for name in names}
        ns.kubectl("delete", "twjob/gone", f"ji/{noon.name('living')}")
        has_instances(ns, "gone")
        ns.kubectl("delete", "jobhistories", "--all")
        ns.apply(noon.job("gone"))

        for name in names:
            is_taken_up(ns, name)
            new = head(ns, name)["metadata"]["name"]
            assert new != old[name]
            eventually(lambda name=name, new=new: ns.status("twjob", name).get("jobHistory") == new, "the new history")
        ns.operator.restart()
        settle(ns)
        for name in names:
            has_history(ns, name)
            has_instances(ns, name, noon.name(name, 1))
            assert runs_of(ns, name) == []
    assert executed(pods) == [(noon.name(name), 1) for name in names]


def test_a_rename_and_its_revert_carry_the_history(new_workspace):
    ns, noon = new_workspace(), Noon()
    past = (noon.at(-1), noon.at(0), "Succeeded")
    runs = [completed(noon.name("old", day)) for day in (-1, 0)]
    with Watch(ns, "pod") as pods:
        noon.since(ns, -1, noon.job("old"))
        has_history(ns, "old", past)

        ns.apply(noon.job("new", previousNames=["old"]))
        waiting = ns.ready("new", "False")
        assert waiting["reason"] == "PreviousJob"
        assert "Job old still exists" in waiting["message"]
        has_instances(ns, "new")
        assert heads(ns, "new") == []

        ns.kubectl("delete", "twjob", "old")
        ns.ready("new")
        has_history(ns, "new", past)
        has_runs(ns, "new", *runs)
        has_instances(ns, "new", noon.name("new", 1))
        eventually(lambda: not heads(ns, "old"), "the old JobHistory to go")

        ns.apply(instance(noon.name("new"), "new"))
        ns.reaches(noon.name("new"), "Succeeded")
        rerun(ns, noon.name("new"), "Succeeded", "Completed")
        runs.append(completed(noon.name("new"), 2))

        # A revert in git brings the old manifest back, which knows nothing of the new name.
        ns.operator.restart()
        ns.apply(noon.job("old"))
        assert "Job new" in ns.ready("old", "False")["message"]
        has_instances(ns, "old")
        ns.kubectl("delete", "twjob", "new")
        ns.ready("old")
        has_history(ns, "old", past)
        has_runs(ns, "old", *runs)
        has_instances(ns, "old", noon.name("old", 1))
        eventually(lambda: not heads(ns, "new"), "the other JobHistory to go")
    assert executed(pods) == sorted((name, run) for name, run, *_ in runs)

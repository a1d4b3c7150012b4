"""The procedure of docs/operations/backup.md."""

import time
from datetime import UTC, datetime

from tests.cluster.harness import eventually, instance, job, period_name, timestamp
from tests.cluster.noon import has_history
from tests.cluster.runs import rerun


def at(instant):
    return datetime.fromtimestamp(instant, UTC)


def test_a_restored_job_runs_nothing_twice_and_an_unfinished_period_only_when_asked(new_workspace):
    before, after = new_workspace(), new_workspace()
    hour = int(time.time()) // 3600 * 3600
    first, second = period_name("hourly", hour - 3600), period_name("hourly", hour)
    definition = job("hourly", schedule={"hourly": {}, "end": timestamp(hour)}, requireConfirmation=True)
    before.after_downtime(time.time() - hour + 3660, definition, instance("by-hand", "hourly", confirmed=True))
    before.reaches(first, "WaitingConfirmation")
    before.patch("ji", first, confirmed=True)
    before.reaches("by-hand", "Succeeded")
    eventually(lambda: "Succeeded" in str(before.status("twjob", "hourly").get("history")), "the history")
    before.operator.stop()

    history = before.status("twjob", "hourly")["jobHistory"]
    for kind, name in (("twjob", "hourly"), ("jh", history), ("ji", "by-hand")):
        body = before.get(kind, name)
        body["metadata"] = {"name": name, **{key: body["metadata"].get(key) for key in ("labels", "annotations")}}
        after.api.call("POST", after.path(kind), body).raise_for_status()
    after.operator.start()

    after.reaches("by-hand", "Skipped", "Restored")
    has_history(after, "hourly", (at(hour - 3600), at(hour - 3600), "Succeeded"), (at(hour), at(hour), "Unknown"))
    assert after.list("batch") == []

    after.apply(instance(second, "hourly"))
    after.reaches(second, "Skipped", "Unknown")
    rerun(after, second, "WaitingConfirmation")
    after.patch("ji", second, confirmed=True)
    after.reaches(second, "Succeeded")
    assert [pod["metadata"]["labels"]["tidewheel.dev/instance"] for pod in after.list("pod")] == [second]

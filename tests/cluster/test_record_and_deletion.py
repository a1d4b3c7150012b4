"""The Job's record of its periods, and what deleting instances and Jobs does to it."""

from tests.cluster.harness import eventually, instance
from tests.cluster.noon import FAILS_ONCE, UNTIL_RELEASED, Noon, has_history, has_instances, running_pod


def test_the_record_outlives_its_instances(new_workspace):
    ns, noon = new_workspace(), Noon()
    noon.since(ns, -3, noon.job("load", f'[ "$TIDEWHEEL_PLAN_DATE" != {noon.date(-1)} ] || {FAILS_ONCE}'))
    record = [
        (noon.at(-3), noon.at(-2), "Succeeded"),
        (noon.at(-1), noon.at(-1), "Failed"),
        (noon.at(0), noon.at(0), "Succeeded"),
    ]
    has_history(ns, "load", *record)
    ns.kubectl("delete", "ji", *(noon.name("load", day) for day in range(-3, 1)))
    eventually(lambda: not ns.list("pod"), "their pods to go")

    noon.since(ns, -1, noon.job("after", mode="DryRun", concurrency=2, dependencies=[{"job": "load"}]))
    failed = noon.name("load", -1)
    ns.reaches(noon.name("after"), "Succeeded")
    assert ns.reaches(noon.name("after", -1), "Waiting", "UpstreamFailed")["message"] == f"{failed} failed"
    has_instances(ns, "load", noon.name("load", 1))
    has_history(ns, "load", *record)

    ns.apply(instance(failed, "load"))
    ns.reaches(failed, "Failed")
    assert not ns.list("pod")
    ns.patch("ji", failed, rerun=True)
    has_history(ns, "load", (noon.at(-3), noon.at(0), "Succeeded"))
    ns.reaches(noon.name("after", -1), "Succeeded")


def test_a_missed_period_is_revived_without_running(new_workspace):
    ns, noon = new_workspace(), Noon()
    noon.since(ns, -1, noon.job("load", suspend=True))
    has_history(ns, "load", (noon.at(-1), noon.at(0), "Missed"))
    ns.apply(instance(noon.name("load"), "load"))
    assert "rerun" in ns.reaches(noon.name("load"), "Skipped", "Missed")["message"]
    ns.patch("ji", noon.name("load"), forceSuccess=True)
    has_history(ns, "load", (noon.at(-1), noon.at(-1), "Missed"), (noon.at(0), noon.at(0), "Succeeded"))
    assert not ns.list("batch")


def test_deleting_a_due_instance_cancels_it(new_workspace):
    ns, noon = new_workspace(), Noon()
    noon.since(ns, -1, noon.job("load", UNTIL_RELEASED))
    running, waiting = noon.name("load", -1), noon.name("load")
    running_pod(ns, running)
    ns.reaches(waiting, "Waiting", "PreviousPeriod")
    ns.kubectl("delete", "ji", waiting)
    ns.operator.kill()
    ns.kubectl("delete", "ji", running, "--wait=false")
    ns.operator.start()
    has_history(ns, "load", (noon.at(-1), noon.at(0), "Canceled"))
    has_instances(ns, "load", noon.name("load", 1))
    eventually(lambda: not ns.list("pod") and not ns.list("batch"), "the pod to go")


def test_deleting_a_job_deletes_what_it_made_and_a_new_one_has_only_its_history(new_workspace):
    ns, noon = new_workspace(), Noon()
    script = f'[ "$TIDEWHEEL_PLAN_DATE" != {noon.date(0)} ] || {UNTIL_RELEASED}'
    noon.since(ns, -1, noon.job("gone", script), noon.job("reborn", script), instance("mine", "gone", cancel=True))
    for name in ("gone", "reborn"):
        running_pod(ns, noon.name(name))
        has_history(ns, name, (noon.at(-1), noon.at(-1), "Succeeded"))

    ns.kubectl("delete", "twjob", "gone")
    has_instances(ns, "gone", "mine")
    ns.operator.kill()
    ns.kubectl("delete", "twjob", "reborn")
    ns.apply(noon.job("reborn"))
    ns.operator.start()

    uid = ns.get("twjob", "reborn")["metadata"]["uid"]

    def owners(kind):
        return [owner["uid"] for body in ns.list(kind) for owner in body["metadata"].get("ownerReferences", ())]

    eventually(lambda: owners("ji") == owners("revision") == [uid], "only the new Job's objects to be left")
    has_instances(ns, "reborn", noon.name("reborn", 1))
    eventually(lambda: not ns.list("pod") and not ns.list("batch"), "the pods to go")
    ns.ready("reborn")
    has_history(ns, "reborn", (noon.at(-1), noon.at(-1), "Succeeded"), (noon.at(0), noon.at(0), "Canceled"))

"""A period runs once, even when its instance loses its status or is deleted behind the operator's back."""

from tests.cluster.harness import API_VERSION, FINISHED, eventually, instance, job
from tests.cluster.nights import always, backfill, ended, named, nightly, run_nights
from tests.cluster.runs import HOLD, Watch, ran, rerun, running, settle, start


def test_instances_restored_without_status_do_not_run_again(ns, new_workspace):
    run_nights(ns, 1, nightly("load"))
    start(ns, job("once"))
    ns.apply(backfill("reload", "load", 3))
    names = (named("load", 0), named("load", 3), "once")
    for name in names:
        ns.reaches(name, "Succeeded")

    restored = new_workspace()
    for kind in ("twjob", "ji"):
        for body in ns.list(kind):
            metadata = {key: body["metadata"].get(key) for key in ("name", "labels", "annotations", "finalizers")}
            copy = {"apiVersion": API_VERSION, "kind": body["kind"], "metadata": metadata, "spec": body["spec"]}
            restored.api.call("POST", restored.path(kind), copy).raise_for_status()
    restored.operator.start()
    for name in names:
        eventually(lambda name=name: restored.status("ji", name).get("phase") in FINISHED, f"{name} to be at rest")
    settle(restored)
    assert restored.list("batch") == []

    for name in (named("load", 0), "once"):
        rerun(restored, name, "Succeeded", "Completed")
        assert ran(restored, name) == ["main"]


def test_an_instance_deleted_while_the_operator_is_down_is_canceled(ns):
    name = named("load", 0)
    with Watch(ns, "pod") as pods:
        run_nights(ns, 1, nightly("load", HOLD), nightly("report", dependencies=[{"job": "load"}]))
        running(ns, 1)
        ns.operator.kill()
        ns.kubectl("delete", "ji", name, "--wait=false")
        ns.operator.start()
        assert name in ns.reaches(named("report", 0), "Waiting", "UpstreamFailed")["message"]
        eventually(lambda: not ns.list("pod") and not ns.get("ji", name), "the instance and its pod to go")
        settle(ns)
    assert len(pods.seen("ADDED")) == 1


def test_a_new_backfill_of_the_same_name_starts_afresh(ns):
    ns.apply(nightly("load", rules=always("DryRun")))
    for run in (1, 2):
        ns.apply(backfill("reload", "load", 2, 1, existing="Rerun"))
        assert ended(ns, "reload") == ("Succeeded", {"total": 2, "succeeded": 2})
        assert [ns.status("ji", named("load", ago))["run"] for ago in (2, 1)] == [run, run]
        ns.kubectl("delete", "bf", "reload")


def test_a_restored_running_instance_loses_its_attempt_and_holds_up_nothing(ns):
    start(ns, job("slow", HOLD, concurrency=2))
    running(ns, 1)
    status = eventually(lambda: (now := ns.status("ji", "slow"))["nodes"]["main"]["phase"] == "Running" and now)
    ns.operator.stop()
    ns.apply(instance("copy", "slow"), job("other"), instance("other", "other"))
    ns.api.call("PATCH", ns.path("ji", "copy") + "/status", {"status": status}).raise_for_status()
    ns.operator.start()
    ns.reaches("copy", "Failed", "Lost")
    ns.reaches("other", "Succeeded")
    assert ns.status("ji", "slow")["phase"] == "Running"
    ns.operator.stop()

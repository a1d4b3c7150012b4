"""Every attempt can be ended, or says what stands in the way."""

import json
import time
from contextlib import ExitStack

import pytest

from tests.cluster.harness import eventually, job, manifest, timestamp
from tests.cluster.noon import Noon
from tests.cluster.policies import PODS, quota, requiring
from tests.cluster.runs import HOLD, pod_of, running, says, start


@pytest.fixture
def silent_machine(ns):
    """A Node that has reported once and has no kubelet. Only a pod that names it gets there."""
    now, path = timestamp(time.time()), "api/v1/nodes"
    ready = {"type": "Ready", "status": "True", "lastHeartbeatTime": now, "lastTransitionTime": now}
    taints = [{"key": "example.com/test", "effect": "NoSchedule"}]
    body = {"metadata": {"name": ns.name}, "spec": {"taints": taints}, "status": {"conditions": [ready]}}
    ns.api.call("POST", path, body).raise_for_status()
    yield ns.name
    ns.api.call("DELETE", f"{path}/{ns.name}")


def report_running(ns, pod):
    """As the machine's kubelet did before it was lost."""
    now = timestamp(time.time())
    kinds = ("PodScheduled", "Initialized", "ContainersReady", "Ready")
    status = {
        "phase": "Running",
        "conditions": [{"type": kind, "status": "True", "lastTransitionTime": now} for kind in kinds],
        "containerStatuses": [{"name": "main", "ready": True, "state": {"running": {"startedAt": now}}}],
    }
    ns.api.call("PATCH", ns.path("pod", pod) + "/status", {"status": status}).raise_for_status()


def test_a_lost_machine_is_named_and_a_forced_deletion_ends_the_attempt(ns, silent_machine):
    there = {"spec": {"nodeName": silent_machine, "terminationGracePeriodSeconds": 1}}
    start(
        ns,
        manifest("TaskGroup", "one", limit=1),
        job("left", template=there, taskGroup="one"),
        job("limited", template=there, timeout="2s"),
        job("canceled", template=there),
    )
    pods = {name: pod_of(ns, name)["metadata"]["name"] for name in ("left", "limited", "canceled")}
    for pod in pods.values():
        report_running(ns, pod)
    start(ns, job("next", taskGroup="one"))
    ns.patch("ji", "canceled", cancel=True)

    for name, reason in (("left", "NodeLost"), ("limited", "CannotStop"), ("canceled", "CannotStop")):
        says(ns, name, f"machine {silent_machine} has stopped reporting")
        status = ns.status("ji", name)
        assert (status["phase"], status["stuck"]["reason"], status["stuck"]["pod"]) == ("Running", reason, pods[name])
        assert f"kubectl delete pod {pods[name]} -n {ns.name} --force" in status["message"]
    assert ns.status("ji", "next")["phase"] == "Queued"

    ns.kubectl("delete", "pod", *pods.values(), "--force", "--timeout=100s")
    assert "stuck" not in ns.reaches("left", "Failed", "PodDeleted")
    ns.reaches("limited", "Failed", "Timeout")
    ns.reaches("canceled", "Canceled")
    ns.reaches("next", "Succeeded")


@pytest.mark.parametrize("refuser", ["quota", "policy"])
def test_a_pod_is_deleted_where_the_patch_that_stops_it_is_refused(ns, refuser):
    start(ns, job("canceled", HOLD))
    [pod] = running(ns, 1)

    def is_refused():
        patch = {"spec": {"activeDeadlineSeconds": 1}}
        return not ns.api.call("PATCH", ns.path("pod", pod["metadata"]["name"]), patch, dryRun="All").ok

    with ExitStack() as stack:
        if refuser == "quota":
            quota(ns, {"pods": "0"}, scopes=["Terminating"])
            eventually(is_refused)
        else:
            stack.enter_context(requiring(ns, PODS, "UPDATE", "!has(object.spec.activeDeadlineSeconds)", is_refused))
        start(ns, job("limited", HOLD, timeout="2s"))
        ns.patch("ji", "canceled", cancel=True)
        ns.reaches("canceled", "Canceled")
        ns.reaches("limited", "Failed", "Timeout")
        eventually(lambda: not ns.list("pod"), "the pods to go")


def test_a_deleted_jobs_pod_on_a_lost_machine_is_named_by_the_run_that_waits_for_its_slot(ns, silent_machine):
    noon, there = Noon(), {"spec": {"nodeName": silent_machine, "terminationGracePeriodSeconds": 1}}
    ns.apply(manifest("TaskGroup", "one", limit=1))
    noon.since(ns, 0, noon.job("gone", template=there, taskGroup="one"))
    pod = pod_of(ns, noon.name("gone"))["metadata"]["name"]
    report_running(ns, pod)
    ns.kubectl("delete", "twjob", "gone")
    eventually(lambda: not ns.list("ji"), "its instances to go")
    start(ns, job("next", taskGroup="one"))

    says(ns, "next", f"kubectl delete pod {pod} -n {ns.name} --force")
    [item] = json.loads(ns.tidewheel("status", "-o", "json", check=False).stdout)["items"]
    assert (item["problem"], item["name"], item["reason"]) == ("Stuck", "next", "CannotStop")
    assert pod in item["message"]
    ns.kubectl("delete", "pod", pod, "--force", "--timeout=100s")
    assert "stuck" not in ns.reaches("next", "Succeeded")

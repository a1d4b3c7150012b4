"""Runs that wait for capacity or admission: they wait, say why, and end at `runTimeout`."""

import pytest
import yaml

from tests.cluster.harness import eventually, instance, job, manifest, shell
from tests.cluster.policies import quota
from tests.cluster.runs import HOLD, is_live, node, node_status, pod_of, ran, release, running, says, start

NOWHERE = {"nodeSelector": {"example.com/pool": "gone"}}


def test_a_converted_deadline_ends_a_pod_that_fits_no_machine(ns):
    pod = {**NOWHERE, "restartPolicy": "Never", "containers": [{"name": "work", **shell("true")}]}
    batch = {"activeDeadlineSeconds": 4, "template": {"spec": pod}}
    spec = {"schedule": "0 0 1 1 *", "concurrencyPolicy": "Forbid", "jobTemplate": {"spec": batch}}
    cronjob = {"apiVersion": "batch/v1", "kind": "CronJob", "metadata": {"name": "stuck"}, "spec": spec}
    converted = yaml.safe_load(ns.tidewheel("convert", "-f", "-", stdin=yaml.safe_dump(cronjob)).stdout)
    ns.apply(converted, instance("first", "stuck"), instance("second", "stuck"))
    for name in ("first", "second"):
        status = ns.reaches(name, "Failed", "RunTimeout")
        assert "waiting for capacity" in status["message"] and status["nodes"]["main"]["attempt"] == 1
    eventually(lambda: not ns.list("pod"), "the pods to go")


def test_run_timeout_ends_a_run_whatever_it_is_doing(ns):
    limit = {"runTimeout": "15s"}
    start(
        ns,
        manifest("TaskGroup", "closed", limit=0),
        job("working", HOLD, retry={"onTimeout": True, "interval": "1s"}, onFailure="Ignore", **limit),
        job("retrying", "false", retry={"interval": "1h"}, **limit),
        job("paused", "false", onFailure="Pause", **limit),
        job("queued", nodes=[node("a", mode="DryRun"), node("b"), node("c", taskGroup="closed")], **limit),
        job("in-time", **limit),
    )
    for name in ("working", "retrying", "paused", "queued"):
        assert "runTimeout of 15s" in ns.reaches(name, "Failed", "RunTimeout")["message"]
        assert len(ran(ns, name)) == 1
    assert not any(map(is_live, ns.list("pod")))
    ns.reaches("in-time", "Succeeded")


def test_a_full_quota_is_a_wait_for_capacity(ns):
    quota(ns, {"pods": "1"})
    start(ns, job("holder", HOLD))
    [holder] = running(ns, 1)
    start(ns, job("waiter", startTimeout="8s"))
    stuck = eventually(lambda: ns.status("ji", "waiter").get("stuck"))
    assert stuck["reason"] == "NotStarting" and "exceeded quota" in stuck["message"]
    assert ns.status("ji", "waiter")["reason"] == "QuotaFull"
    assert "exceeded quota" in ns.tidewheel("status", check=False).stdout
    release(ns, holder)
    status = ns.reaches("waiter", "Succeeded")
    assert status["nodes"]["main"]["attempt"] == 1 and "stuck" not in status


def test_a_quota_that_kept_batch_jobs_fill_names_retention(ns):
    quota(ns, {"count/jobs.batch": "1"})
    start(ns, job("kept"))
    ns.reaches("kept", "Succeeded")
    start(ns, job("waiter", startTimeout="5s"))
    assert "`retention`" in eventually(lambda: ns.status("ji", "waiter").get("stuck"))["message"]
    quota(ns, {"count/jobs.batch": "2"})
    assert ns.reaches("waiter", "Succeeded")["nodes"]["main"]["attempt"] == 1


@pytest.mark.parametrize("operator", ["up", "down"])
def test_a_preempted_attempt_is_queued_again_and_uses_no_retry(ns, operator):
    polite = f"trap 'exit 0' TERM; {HOLD}"
    start(ns, job("preempted", polite), job("deleted-later", polite))
    names = ("preempted", "deleted-later")
    first = {pod["metadata"]["name"] for pod in running(ns, 2)}
    eventually(lambda: all(node_status(ns, name).get("phase") == "Running" for name in names))
    batches = [node_status(ns, name)["batchJob"] for name in names]

    def suspend(value):
        for batch in batches:
            ns.api.call("PATCH", ns.path("batch", batch), {"spec": {"suspend": value}}).raise_for_status()

    if operator == "down":
        ns.operator.kill()
    suspend(True)
    eventually(lambda: not any(map(is_live, ns.list("pod"))), "the pods to stop")
    if operator == "up":
        for name in names:
            ns.reaches(name, "Running", "Suspended")
    suspend(False)
    second = running(ns, 2)
    assert first.isdisjoint(pod["metadata"]["name"] for pod in second)
    if operator == "down":
        ns.operator.start()
    eventually(lambda: len(ns.list("pod")) == 2, "the preempted pods to go")
    release(ns, pod_of(ns, "preempted"))
    main = ns.reaches("preempted", "Succeeded", "Completed")["nodes"]["main"]
    assert main["attempt"] == 1 and "failures" not in main
    ns.kubectl("delete", "pod", pod_of(ns, "deleted-later")["metadata"]["name"])
    ns.reaches("deleted-later", "Failed", "PodDeleted")


def test_an_old_warning_is_not_given_as_the_cause_of_a_slow_start(ns):
    """The pod is refused at first and then gets warnings that block nothing, while it waits for a sidecar."""
    probe = {"exec": {"command": ["false"]}, "periodSeconds": 30, "failureThreshold": 100}
    sidecar = {"name": "proxy", **shell("sleep 999"), "restartPolicy": "Always", "startupProbe": probe}
    pod = {
        "serviceAccountName": "late",
        "terminationGracePeriodSeconds": 1,
        "volumes": [{"name": "scratch", "emptyDir": {}}],
        "initContainers": [sidecar],
    }
    start(ns, job("slow", template={"spec": pod}, startTimeout="20s"))
    says(ns, "slow", "late")
    ns.kubectl("create", "serviceaccount", "late")
    message = ns.reaches("slow", "Failed", "StartTimeout")["message"]
    assert message == "could not start in 20s: waiting for container proxy"

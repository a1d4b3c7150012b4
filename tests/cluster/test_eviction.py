"""A pod that is stopped from outside has not done its work, even if it exits 0."""

import time

import pytest

from tests.cluster.harness import eventually, job
from tests.cluster.runs import HOLD, Watch, exit_of, is_live, label, pod_of, release, start
from tidewheel.api.values import parse_time

POLITE = f"[ $TIDEWHEEL_ATTEMPT = 2 ] && exit; trap 'exit 0' TERM; echo trapped; {HOLD}"


def evict(ns, name):
    body = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}
    ns.api.call("POST", ns.path("pod", name) + "/eviction", body).raise_for_status()


def delete(ns, name):
    ns.api.call("DELETE", ns.path("pod", name)).raise_for_status()


def end_is_provable(pod):
    """Before Kubernetes 1.34 only timestamps in whole seconds tell that a pod had ended before its deletion."""
    reported = max(parse_time(entry["time"]) for entry in pod["metadata"]["managedFields"])
    return "observedGeneration" in pod["status"] or time.time() > reported + 3


@pytest.mark.parametrize("operator", ["up", "down"])
def test_a_pod_that_exits_0_on_sigterm_is_a_failed_attempt(ns, operator):
    stops = {"evicted": evict, "deleted": delete, "retried": evict}
    template = {"spec": {"terminationGracePeriodSeconds": 100}}
    with Watch(ns, "pod") as watch:
        start(
            ns,
            *(job(name, POLITE, template=template) for name in ("evicted", "deleted", "ended")),
            job("retried", POLITE, template=template, retry={"interval": "1s"}),
        )
        pods = {name: pod_of(ns, name) for name in (*stops, "ended")}
        eventually(lambda: all(ns.log(pod) == "trapped\n" for pod in pods.values()), "the traps to be set")
        if operator == "down":
            ns.operator.kill()
        for name, stop in stops.items():
            stop(ns, pods[name]["metadata"]["name"])
        release(ns, pods["ended"])
        eventually(lambda: end_is_provable(ns.get("pod", pods["ended"]["metadata"]["name"])), "its end to be past")
        delete(ns, pods["ended"]["metadata"]["name"])

        def exit_codes():
            ends = (pod for _, _, pod in list(watch.events) if not is_live(pod) and label(pod, "attempt") == "1")
            return {label(pod, "instance"): exit_of(pod)["exitCode"] for pod in ends}

        eventually(lambda: len(exit_codes()) == len(pods), "the pods to stop")
        assert exit_codes() == dict.fromkeys(pods, 0)
    if operator == "down":
        ns.operator.start()

    assert "evicted" in ns.reaches("evicted", "Failed")["message"]
    assert "deleted" in ns.reaches("deleted", "Failed")["message"]
    assert ns.reaches("retried", "Succeeded")["nodes"]["main"]["attempt"] == 2
    ns.reaches("ended", "Succeeded", "Completed")
    eventually(lambda: not any(ns.get("pod", pod["metadata"]["name"]) for pod in pods.values()), "the pods to go")

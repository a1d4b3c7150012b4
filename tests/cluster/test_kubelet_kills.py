"""Work that its kubelet stops has not run to its end, though it exits 0 and its pod may say Succeeded."""

import tempfile
from pathlib import Path

import pytest

from hack import cluster
from tests.cluster.conftest import with_crds
from tests.cluster.harness import Workspace, eventually, job, shell
from tests.cluster.runs import exit_of, is_live, pod_of, start

POLITE = "trap 'exit 0' TERM; echo trapped; while :; do sleep 0.5; done"


def test_an_overfull_volume_and_a_failed_probe_are_failures(ns):
    volume = {"spec": {"volumes": [{"name": "scratch", "emptyDir": {"sizeLimit": "1Mi"}}]}}
    filling = {
        **shell(f"dd if=/dev/zero of=/scratch/file bs=1M count=3; {POLITE}"),
        "volumeMounts": [{"name": "scratch", "mountPath": "/scratch"}],
    }
    probe = {"initialDelaySeconds": 2, "periodSeconds": 1, "failureThreshold": 1}
    start(
        ns,
        job("overfull", container=filling, template=volume),
        job(
            "dead", container={**shell(POLITE), "livenessProbe": {**probe, "exec": {"command": ["false"]}}}, template={}
        ),
        job("alive", container={**shell("true"), "livenessProbe": {**probe, "exec": {"command": ["true"]}}}),
    )
    ns.reaches("alive", "Succeeded", "Completed")
    assert "Liveness probe failed" in ns.reaches("dead", "Failed", "Killed")["message"]
    # The kubelet measures a volume every minute or two.
    assert "scratch" in ns.reaches("overfull", "Failed", "Evicted", timeout=240)["message"]
    # The kubelet may report an evicted pod as Failed before it reports the end of its container.
    eventually(lambda: "terminated" in pod_of(ns, "overfull")["status"]["containerStatuses"][0]["state"])
    assert [exit_of(pod_of(ns, name))["exitCode"] for name in ("overfull", "dead")] == [0, 0]


@pytest.fixture
def own_ns(tmp_path):
    with tempfile.TemporaryDirectory(prefix="tidewheel-") as folder:
        try:
            workspace = Workspace(with_crds(cluster.up(Path(folder))), tmp_path)
            try:
                workspace.operator.start()
                yield workspace
            finally:
                workspace.operator.kill()
        finally:
            cluster.down(Path(folder))


def test_a_kubelet_that_restarts_under_memory_pressure_evicts(own_ns):
    """It turns away the pod without requests, which leaves only an Event, and then evicts the other."""
    ns, names = own_ns, ("best-effort", "burstable")
    requesting = {**shell(POLITE), "resources": {"requests": {"memory": "1Ki"}}}
    start(ns, job(names[0], POLITE, template={}), job(names[1], container=requesting, template={}))
    eventually(lambda: all(ns.log(pod_of(ns, name)) == "trapped\n" for name in names), "the traps to be set")
    cluster.restart_kubelet(["--eviction-hard=memory.available<99.9%"], ns.api.cluster.folder)
    for name in names:
        assert "memory" in ns.reaches(name, "Failed", "Evicted")["message"].lower()
        assert not is_live(pod_of(ns, name))

"""`tidewheel release` by hand. test_chart.py has it as the uninstall hook."""

from tests.cluster.harness import eventually, instance, job, manifest, period_name
from tidewheel.api.labels import FINALIZER

NO_PODS = {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "full"}, "spec": {"hard": {"pods": "0"}}}


def held(ns):
    bodies = [(kind, body["metadata"]) for kind in ("ji", "batch", "pod") for body in ns.list(kind)]
    return sorted(kind for kind, metadata in bodies if FINALIZER in metadata.get("finalizers", ()))


def test_a_pod_that_is_made_afterwards_has_no_finalizer_and_still_counts(ns):
    ns.apply(NO_PODS, job("hello", "echo done"), instance("once", "hello"))
    [before] = eventually(lambda: ns.list("batch"), "the batch Job")
    ns.operator.stop()
    assert ns.tidewheel("release").stdout == f"released in {ns.name}: instances: 1, batch Jobs: 1, pods: 0\n"
    [after] = ns.list("batch")
    for field in ("name", "labels", "annotations", "ownerReferences"):
        assert after["metadata"][field] == before["metadata"][field]
    ns.kubectl("delete", "resourcequota", "full")
    eventually(lambda: ns.pods("once"), "the pod")
    assert held(ns) == []
    ns.operator.start()
    assert ns.reaches("once", "Succeeded")["nodes"]["main"]["attempt"] == 1
    assert [ns.log(pod) for pod in ns.pods("once")] == ["done\n"]


def test_it_leaves_a_live_operator_and_others_finalizers_alone(ns):
    schedule, day = {"daily": {}, "start": "2025-01-01", "end": "2025-01-01"}, "2025-01-01"
    backfill = manifest("Backfill", "day", jobs=["slow"], ranges=[{"from": day, "to": day}])
    ns.apply(job("slow", "sleep 3600", schedule=schedule), backfill)
    name = period_name("slow", 1735689600)
    eventually(lambda: ns.pods(name), "the pod")
    ns.api.call("PATCH", ns.path("ji", name), {"metadata": {"finalizers": ["example.com/audit", FINALIZER]}})
    lease = f"--lease={ns.name}/{ns.elections()[0]['metadata']['name']}"

    refused = ns.tidewheel("release", lease, check=False)
    assert (refused.returncode, held(ns)) == (1, ["batch", "ji", "pod"])
    assert "an operator still holds it" in refused.stderr

    ns.operator.stop()
    assert ns.tidewheel("release", lease).stdout.endswith("instances: 1, batch Jobs: 1, pods: 1\n")
    assert held(ns) == []
    assert ns.get("ji", name)["metadata"]["finalizers"] == ["example.com/audit"]
    assert ns.tidewheel("release").stdout.endswith("instances: 0, batch Jobs: 0, pods: 0\n")

    ns.operator.start()
    eventually(lambda: "ji" in held(ns), "the period to be protected again")


def test_wrong_usage(new_workspace):
    ns = new_workspace()
    for flag, complaint in (("--lease=tidewheel", "NAMESPACE/NAME"), ("-A", "not both")):
        done = ns.tidewheel("release", flag, check=False)
        assert done.returncode == 2
        assert complaint in done.stderr

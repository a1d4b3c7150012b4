"""What kstatus and Argo CD make of the operator's own objects, and what Argo CD's actions do to them."""

import json

import pytest

from tests.cluster.harness import condition, eventually, instance, job, manifest, shell
from tests.unit.gitops import argo

PAST = {"daily": {}, "start": "2025-01-01"}
DAY = [{"from": "2025-01-01", "to": "2025-01-01"}]
TRACKING = {
    "labels": {"app.kubernetes.io/instance": "tracked-app"},
    "annotations": {"argocd.argoproj.io/tracking-id": "tracked-app:tidewheel.dev/Job:a/b"},
}


def kstatus(body):
    """Its rules for a kind that it does not know."""
    generation = body["metadata"]["generation"]
    if body.get("status", {}).get("observedGeneration", generation) != generation:
        return "InProgress"
    for kind, verdict in (("Reconciling", "InProgress"), ("Stalled", "Failed")):
        if condition(body, kind).get("status") == "True":
            return verdict
    return "Current" if condition(body, "Ready").get("status", "True") == "True" else "InProgress"


def verdicts(ns, keys):
    bodies = {key: ns.get(*key) for key in keys}
    return {key: (kstatus(body), argo.health(body)["status"]) for key, body in bodies.items()}


def test_every_kind_tells_its_health(new_workspace):
    good, bad = ("Current", "Healthy"), ("Failed", "Degraded")
    cases = [
        ("twjob", job("fine", schedule=PAST), good),
        ("twjob", job("failing", "false", schedule=PAST), good),
        ("twjob", job("gated", requireConfirmation=True), good),
        ("twjob", job("resting", schedule=PAST, suspend=True), ("Current", "Suspended")),
        ("twjob", job("lost", timeZone="Mars/Olympus"), bad),
        ("tg", manifest("TaskGroup", "slots", limit=1), good),
        ("cal", manifest("SchedulingCalendar", "office"), good),
        ("cal", manifest("SchedulingCalendar", "nowhere", publicHolidays={"country": "ZZ"}), bad),
        ("bf", manifest("Backfill", "fine", jobs=["fine"], ranges=DAY), good),
        ("bf", manifest("Backfill", "failing", jobs=["failing"], ranges=DAY), bad),
        ("bf", manifest("Backfill", "held", jobs=["resting"], ranges=DAY, suspend=True), ("InProgress", "Suspended")),
        ("ji", instance("fine", "fine"), good),
        ("ji", instance("failing", "failing"), bad),
        ("ji", instance("gated", "gated"), ("InProgress", "Suspended")),
        ("ji", instance("lost", "lost"), ("InProgress", "Progressing")),
    ]
    expected = {(kind, body["metadata"]["name"]): verdict for kind, body, verdict in cases}
    ns = new_workspace()
    ns.apply(*({**body, "metadata": body["metadata"] | TRACKING} for _, body, _ in cases))
    assert set(verdicts(ns, expected).values()) == {("InProgress", "Progressing")}
    ns.operator.start()
    eventually(lambda: verdicts(ns, expected) == expected, lambda: verdicts(ns, expected).items() - expected.items())

    made = [ns.list("ji", "tidewheel.dev/origin"), ns.list("batch"), ns.list("pod"), ns.list("revision")]
    assert all(made)
    assert "tracked-app" not in str(made)

    ns.operator.stop()
    ns.patch("twjob", "lost", timeZone="UTC")
    assert verdicts(ns, [("twjob", "lost")]) == {("twjob", "lost"): ("InProgress", "Progressing")}
    ns.operator.start()
    eventually(lambda: set(verdicts(ns, [("twjob", "lost"), ("ji", "lost")]).values()) == {good}, "it to mend")


def test_the_actions_steer_an_instance(ns):
    ns.apply(job("gated", "false", requireConfirmation=True), instance("once", "gated"))
    ns.reaches("once", "WaitingConfirmation")
    for action, phase in [
        ("confirm", "Failed"),
        ("rerun", "WaitingConfirmation"),
        ("cancel", "Canceled"),
        ("force-success", "Succeeded"),
    ]:
        run_action(ns, action, "once")
        ns.reaches("once", phase)


def run_action(ns, action, name):
    """As Argo CD does: any change to the status first, then the rest. Returns the change to the status."""
    body = ns.get("ji", name)
    assert action in argo.offered(body)
    patch = argo.patch_of(action, body)
    if status := patch.pop("status", None):
        ns.api.call("PATCH", ns.path("ji", name) + "/status", {"status": status}).raise_for_status()
    ns.api.call("PATCH", ns.path("ji", name), patch).raise_for_status()
    return status


def test_an_action_leaves_the_outputs_of_a_kept_node_exact(ns):
    outputs = {"cursor": None, "gaps": [1, None, 2], "id": 2**53 + 1}
    nodes = [
        {"name": "extract", "container": shell(f"echo '{json.dumps(outputs)}' >/dev/termination-log")},
        {
            "name": "load",
            "after": ["extract"],
            "parameters": {"ID": "{{ nodes.extract.outputs.id }}"},
            "container": shell("echo $ID; test $TIDEWHEEL_RUN -gt 1"),
        },
    ]
    ns.apply(job("etl", nodes=nodes), instance("once", "etl"))
    ns.reaches("once", "Failed")
    ns.operator.stop()
    assert run_action(ns, "rerun", "once")["nodes"]["extract"]["outputs"]["gaps"] == [1, 2]
    ns.operator.start()
    extract = ns.reaches("once", "Succeeded")["nodes"]["extract"]
    assert (extract["kept"], extract["outputs"]) == (True, outputs)
    assert [ns.log(pod) for pod in ns.list("pod", "tidewheel.dev/run=2")] == [f"{outputs['id']}\n"]


@pytest.mark.parametrize("flags", [[], ["--server-side", "--force-conflicts"]], ids=["client-side", "server-side"])
def test_a_rerun_by_a_patch_blocks_no_sync(ns, flags):
    def sync(run):
        text = json.dumps(instance("kept", "pay", run=run, confirmed=True))
        ns.kubectl("apply", *flags, "-f", "-", stdin=text)
        return lambda: ns.kubectl("diff", *flags, "-f", "-", stdin=text)

    def runs():
        return sorted(pod["metadata"]["labels"]["tidewheel.dev/run"] for pod in ns.pods("kept"))

    ns.apply(job("pay", requireConfirmation=True))
    sync(1)
    ns.reaches("kept", "Succeeded")
    ns.patch("ji", "kept", rerun=True)
    ns.reaches("kept", "WaitingConfirmation")

    is_in_sync = sync(1)
    ns.operator.restart()
    # The confirmation in git was for the first run, though git's `run` is in the spec again.
    assert ns.reaches("kept", "WaitingConfirmation")["run"] == 2
    is_in_sync()
    ns.tidewheel("confirm", "kept", "--wait")
    assert runs() == ["1", "2"]

    ns.patch("ji", "kept", rerun=True)
    assert ns.reaches("kept", "WaitingConfirmation")["run"] == 3
    sync(2)
    ns.patch("ji", "kept", cancel=True)
    assert ns.reaches("kept", "Canceled")["run"] == 3
    sync(4)
    assert ns.reaches("kept", "WaitingConfirmation")["run"] == 4
    assert runs() == ["1", "2"]

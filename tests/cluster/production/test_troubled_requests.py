"""A webhook that never answers, a quota that refuses, and a fault of the operator hold up nothing but their own."""

import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest
import requests

from tests.cluster.harness import Operator, condition, eventually, instance, job, manifest, shell
from tests.cluster.production.endpoints import Endpoints
from tidewheel.api.status import internal_error

WEBHOOKS = "apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations"
MINUTELY = {"minutely": {"every": 1}}
# Such a pod waits for ever and costs the machine nothing.
UNSCHEDULED = {"spec": {"schedulingGates": [{"name": "test"}]}}


def create(ns, kind, *bodies):
    for body in bodies:
        ns.api.call("POST", ns.path(kind), body).raise_for_status()


@pytest.fixture
def pair(new_workspace):
    """Two namespaces under one operator, which has not been started."""
    bad, good = new_workspace(), new_workspace()
    bad.operator = Operator(bad.api.cluster.kubeconfig, [bad.name, good.name], bad.operator.log)
    return bad, good


@contextmanager
def silent_webhook(ns, seconds=10):
    """For the creation of batch Jobs in this namespace. It fails open, so kubectl gets through."""
    container = {"name": "main", **shell("exec nc -ll -p 8443 -e sleep 40")}
    container["readinessProbe"] = {"tcpSocket": {"port": 8443}, "periodSeconds": 1}
    spec = {"containers": [container], "terminationGracePeriodSeconds": 1}
    create(ns, "pod", {"metadata": {"name": "webhook"}, "spec": spec})
    eventually(lambda: condition(ns.get("pod", "webhook"), "Ready").get("status") == "True", "the webhook's pod")
    webhook = {
        "name": "silent.tidewheel.test",
        "clientConfig": {"url": f"https://{ns.status('pod', 'webhook')['podIP']}:8443/"},
        "rules": [{"apiGroups": ["batch"], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["jobs"]}],
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": ns.name}},
        "failurePolicy": "Ignore",
        "timeoutSeconds": seconds,
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
    }
    ns.api.call("POST", WEBHOOKS, {"metadata": {"name": ns.name}, "webhooks": [webhook]}).raise_for_status()
    try:
        eventually(lambda: stalls(ns), "the webhook to take effect")
        yield
    finally:
        ns.api.call("DELETE", f"{WEBHOOKS}/{ns.name}")


def stalls(ns):
    pod = {"spec": {"containers": [{"name": "main", **shell("true")}], "restartPolicy": "Never"}}
    probe = {"metadata": {"name": "probe"}, "spec": {"template": pod}}
    try:
        return ns.api.call("POST", ns.path("batch"), probe, dryRun="All", timeout="1s").status_code == 504
    except requests.ConnectionError:  # the API server's other way of giving up
        return True


def reasons(ns):
    return [body["status"].get("reason") for body in ns.list("ji")]


def test_150_stuck_starts_say_why_and_get_through_while_another_namespace_works(pair):
    slow, good = pair
    slow.operator.start()
    create(slow, "twjob", *(job(f"j{number}", concurrency=50, template=UNSCHEDULED) for number in range(3)))
    for number in range(3):
        slow.ready(f"j{number}")
    with silent_webhook(slow):
        create(slow, "ji", *(instance(f"run-{number}", f"j{number % 3}") for number in range(150)))
        create(good, "twjob", job("tick", schedule={"daily": {}}))
        create(good, "ji", instance("once", "tick"))
        eventually(lambda: len(good.list("ji")) == 2 and good.list("batch"), "an instance and a start")
        assert len(slow.list("batch")) < 75
        eventually(lambda: reasons(slow).count("SlowAPI") + len(slow.list("batch")) >= 150, lambda: reasons(slow))
        assert "webhook" in next(b["status"]["message"] for b in slow.list("ji") if b["status"]["reason"] == "SlowAPI")
        eventually(lambda: slow.list("batch"), "a creation to get past the webhook")
        good.reaches("once", "Succeeded")
    eventually(lambda: len(slow.list("batch")) == 150, "every start")


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL], ids=["clean stop", "kill"])
def test_a_slow_creation_keeps_its_slot_under_the_next_leader(ns, how):
    ns.apply(manifest("TaskGroup", "one", limit=1), job("late", taskGroup="one"), job("urgent", taskGroup="one"))
    ns.ready("late")
    ns.ready("urgent")
    with silent_webhook(ns, 30):
        create(ns, "ji", instance("late", "late"))
        eventually(lambda: ns.status("ji", "late").get("nodes", {}).get("main", {}).get("slowCreation"), "the mark")
        ns.operator.stop(how)
    create(ns, "ji", instance("urgent", "urgent", priority=9))
    ns.operator.start()
    ns.reaches("urgent", "Queued", "TaskGroup")
    for name in ("late", "urgent"):
        ns.reaches(name, "Succeeded")
        assert len(ns.pods(name)) == 1


def test_a_quota_that_refuses_the_instances_of_50_jobs_leaves_the_rate_limit_to_the_others(pair):
    full, good = pair
    endpoints, quotas = Endpoints(), f"api/v1/namespaces/{full.name}/resourcequotas"
    hard = {"count/jobinstances.tidewheel.dev": "0"}
    full.api.call("POST", quotas, {"metadata": {"name": "none"}, "spec": {"hard": hard}}).raise_for_status()
    eventually(lambda: full.api.call("GET", f"{quotas}/none").json()["status"].get("used"), "the quota to count")
    full.operator.arguments.append(endpoints.flag)
    full.after_downtime(6000, *(job(f"j{number}", schedule=MINUTELY, mode="DryRun") for number in range(50)))

    def refused():
        return endpoints.metric("api_requests_total", verb="create", code="403") or 0

    def causes():
        return {condition(body, "Ready").get("reason") for body in full.list("twjob")}

    eventually(lambda: causes() == {"InstanceRefused"}, causes)
    good.apply(job("tick", schedule={"daily": {}}), instance("once", "tick"))
    good.reaches("once", "Succeeded")
    assert len(good.list("ji")) == 2
    before, since = refused(), time.monotonic()
    eventually(lambda: refused() >= before + 20, "more tries")
    assert (refused() - before) / (time.monotonic() - since) < 20
    assert refused() < 1000  # of the 5,000 that are wanted


FAULTY = """
import pathlib, sys
from tidewheel.cli.main import main
from tidewheel.engine.instances import launch
from tidewheel.kube.client import Client

place, switch = sys.argv.pop(1), pathlib.Path(sys.argv.pop(1))
build, send = launch.batch_job, Client.send

def is_bad(name):
    return name.startswith("bad-1-1") and switch.exists()

if place == "builder":
    launch.batch_job = lambda step, meta, *rest: 1 / 0 if is_bad(meta["name"]) else build(step, meta, *rest)
else:
    Client.send = lambda client, request, *rest: 1 / 0 if is_bad(request.key[1]) else send(client, request, *rest)
main()
"""


@pytest.mark.parametrize("place", ["builder", "client"])
def test_a_request_that_raises_is_shown_and_tried_again(new_workspace, place):
    ns = new_workspace()
    switch, log = ns.folder / "faulty", ns.folder / "faulty.log"
    switch.touch()
    with log.open("w") as output:
        command = [sys.executable, "-c", FAULTY, place, switch, "operator", *ns.operator.arguments]
        ns.operator.process = subprocess.Popen(command, stderr=output)
    ns.apply(job("load", concurrency=2), instance("bad", "load"), instance("good", "load"))
    ns.reaches("good", "Succeeded")
    eventually(lambda: "ZeroDivisionError" in ns.status("ji", "bad").get("message", ""), log.read_text)
    assert "Traceback" in log.read_text()
    switch.unlink()
    ns.reaches("bad", "Succeeded")
    eventually(lambda: not internal_error(ns.status("ji", "bad")), "the error to go")
    assert len(ns.pods("bad")) == 1


def test_a_request_that_a_policy_refuses_shows_on_its_object(ns):
    policies = "apis/admissionregistration.k8s.io/v1/validatingadmissionpolic"
    rule = {"apiGroups": ["batch"], "apiVersions": ["v1"], "operations": ["UPDATE"], "resources": ["jobs"]}
    policy = {"matchConstraints": {"resourceRules": [rule]}, "validations": [{"expression": "false", "message": "no"}]}
    here = {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": ns.name}}}
    binding = {"policyName": ns.name, "validationActions": ["Deny"], "matchResources": here}
    specs = {f"{policies}ies": policy, f"{policies}ybindings": binding}
    try:
        for path, spec in specs.items():
            ns.api.call("POST", path, {"metadata": {"name": ns.name}, "spec": spec}).raise_for_status()
        ns.apply(job("load", "sleep 3"), instance("once", "load"))
        shown = eventually(lambda: internal_error(ns.status("ji", "once")), "the refusal to show")
        assert shown["reason"] == "RequestsFailing" and "denied request: no" in shown["message"]
        assert "denied request: no" in ns.tidewheel("status", check=False).stdout
    finally:
        for path in specs:
            ns.api.call("DELETE", f"{path}/{ns.name}")
    eventually(lambda: not internal_error(ns.status("ji", "once")), "the refusal to go")
    assert "finalizers" not in ns.list("batch")[0]["metadata"]

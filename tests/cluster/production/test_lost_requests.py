"""A request or a watch that is lost loses nothing, and delays little."""

import pytest

from tests.cluster.harness import Operator, eventually, instance, job
from tests.cluster.production.endpoints import Endpoints
from tests.cluster.production.test_connections import AT_WORK_WITHIN, started_through
from tests.cluster.production.test_namespaces import runs
from tests.cluster.production.test_troubled_requests import WEBHOOKS, create, silent_webhook
from tidewheel.api.labels import SLOW_CREATION
from tidewheel.api.leases import CLAIM


@pytest.mark.parametrize("watch", ["on time", "silent"])
def test_a_lost_answer_loses_neither_the_event_nor_the_count_of_a_failure(new_workspace, proxy, watch):
    ns, endpoints = new_workspace(), Endpoints()
    ns.operator = Operator(proxy.kubeconfig, [ns.name], ns.operator.log)
    ns.operator.start(endpoints.flag)
    proxy.loses_answer_to, proxy.silent_after_loss = b'"phase":"Failed"', watch == "silent"
    ns.apply(job("load", "false"), instance("once", "load"))
    ns.reaches("once", "Failed")
    eventually(lambda: "Failed" in [event["reason"] for event in ns.list("event")], "the Event")
    assert (proxy.done["lost answer"], endpoints.metric("runs_finished_total", phase="Failed")) == (1, 1)


def test_silent_watches_are_replaced_in_time_with_25_namespaces(api, new_workspace, proxy):
    ns = new_workspace()
    others = [f"{ns.name}-{number}" for number in range(24)]
    ns.operator = Operator(proxy.kubeconfig, [ns.name, *others], ns.operator.log)
    try:
        for name in others:
            api.call("POST", "api/v1/namespaces", {"metadata": {"name": name}}).raise_for_status()
        ns.operator.start()
        proxy.freeze_watches(ns.name)
        create(ns, "twjob", job("hello"))
        create(ns, "ji", instance("once", "hello"))
        eventually(lambda: ns.list("batch"), "the start", AT_WORK_WITHIN)
    finally:
        ns.operator.kill()
        for name in others:
            api.call("DELETE", f"api/v1/namespaces/{name}")


def test_a_slow_creation_is_sent_again_once_its_connection_has_broken(new_workspace, proxy):
    ns = started_through(proxy, new_workspace())
    ns.apply(job("hello"))
    ns.ready("hello")
    proxy.cuts_long_request = True
    with silent_webhook(ns):
        create(ns, "ji", instance("once", "hello"))
        eventually(lambda: not proxy.cuts_long_request, "the request with the long timeout")
    eventually(lambda: ns.list("batch"), "the start", AT_WORK_WITHIN)
    ns.reaches("once", "Succeeded")
    assert SLOW_CREATION in ns.list("batch")[0]["metadata"]["annotations"]
    eventually(lambda: "finalizers" not in ns.list("batch")[0]["metadata"], "its release")
    assert len(ns.pods("once")) == 1


def test_a_namespace_whose_leases_are_slow_is_served_and_holds_up_no_other(new_workspace):
    slow, good = new_workspace(), new_workspace()
    slow.operator = Operator(slow.api.cluster.kubeconfig, [slow.name, good.name], slow.operator.log)
    with silent_webhook(slow):
        path = f"{WEBHOOKS}/{slow.name}"
        [webhook] = slow.api.call("GET", path).json()["webhooks"]
        rule = {"apiGroups": ["coordination.k8s.io"], "operations": ["CREATE", "UPDATE"], "resources": ["leases"]}
        webhook["rules"] = [{**rule, "apiVersions": ["v1"]}]
        slow.api.call("PATCH", path, {"webhooks": [webhook]}).raise_for_status()
        slow.operator.start("--lease-namespace", good.name)
        assert not (slow.get("lease", CLAIM) or {"spec": {}})["spec"].get("holderIdentity")
        runs(good)
        runs(slow)


@pytest.mark.parametrize("hangs", [False, True])
@pytest.mark.parametrize("plural", ["jobinstances", "taskgroups"])
def test_a_namespace_that_cannot_be_listed_holds_up_no_other_at_the_start(new_workspace, proxy, plural, hangs):
    broken, good = sorted((new_workspace(), new_workspace()), key=lambda ns: ns.name)
    path = f"{broken.name}/{plural}"
    proxy.hung, proxy.refused = (path, {}) if hangs else (None, {path: 500})
    broken.operator = Operator(proxy.kubeconfig, [broken.name, good.name], broken.operator.log)
    broken.operator.start()
    runs(good)
    assert broken.get("lease", CLAIM) is None
    proxy.hung, proxy.refused = None, {}
    runs(broken)

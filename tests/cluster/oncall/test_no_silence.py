"""`status` and the console say that all is well only when they know it."""

import json
import re
import signal
import time

import pytest
from playwright.sync_api import expect

from tests.cluster.harness import BIN, Operator, eventually, instance, job, manifest, shell, timestamp
from tests.cluster.oncall import scenes
from tests.cluster.oncall.scenes import as_json, kubeconfig_of
from tests.cluster.production.proxy import Proxy
from tidewheel.api.leases import CLAIM

pytestmark = pytest.mark.xdist_group("oncall-silence")

ALL_CLEAR = "Nothing needs attention"


def reasons(ns, *flags):
    found = as_json(ns, "status", *flags)
    assert found["allClear"] == (not found["warnings"] and not found["items"])
    return [warning["reason"] for warning in found["warnings"]]


def test_a_namespace_that_is_not_served_and_an_operator_that_freezes(new_workspace, page):
    ns = new_workspace()
    with scenes.console(ns) as console:
        console.open(page)
        banner, main = page.locator("#no-operator"), page.locator("main")
        expect(banner).to_contain_text(f"No operator is acting in {ns.name}")
        expect(main).to_contain_text("Cannot say that all is well")
        lines = ns.tidewheel("status").stdout.splitlines()
        assert lines[0].startswith(f"No operator is acting in {ns.name}")
        assert lines[1] == f"  tidewheel check -n {ns.name}" and lines[-1].startswith("Cannot say that all is well.")

        ns.apply(job("idle"))
        ns.operator.start()
        expect(main).to_contain_text(ALL_CLEAR)
        expect(banner).to_be_empty()
        assert ns.tidewheel("status").stdout.startswith(ALL_CLEAR)

        page.get_by_role("link", name="Task groups").click()
        ns.operator.process.send_signal(signal.SIGSTOP)
        expect(banner).to_contain_text("none holds the Lease")
        everywhere = json.loads(ns.run([BIN / "tidewheel", "status", "-A", "-o", "json"]).stdout)
        assert any(ns.name in each["namespaces"] for each in everywhere["warnings"] if each["reason"] == "NoOperator")


def test_an_operator_that_holds_its_lease_and_answers_nothing(ns, page):
    ns.apply(job("load", mode="DryRun"), instance("once", "load"))
    ns.reaches("once", "Succeeded")
    ns.operator.kill()
    forever = {"renewTime": timestamp(time.time()).replace("Z", ".000000Z"), "leaseDurationSeconds": 3600}
    for lease in ns.list("lease"):
        ns.api.call("PATCH", ns.path("lease", lease["metadata"]["name"]), {"spec": forever}).raise_for_status()
    assert reasons(ns) == []

    ns.patch("ji", "once", rerun=True)
    with scenes.console(ns) as console:
        console.open(page)
        expect(page.locator("#no-operator")).to_contain_text(re.compile("once has had no answer.*holds the Lease"))
    eventually(lambda: reasons(ns) == ["NoOperator"], "status to tell")
    assert "once has had no answer" in ns.tidewheel("check", check=False).stdout


def test_what_cannot_be_read_or_followed_is_named(ns, page, tmp_path):
    ns.apply(job("idle"))
    ns.ready("idle")
    reader = kubeconfig_of(ns, "reader", ["get", "list", "watch"], "jobs,jobinstances,taskgroups.tidewheel.dev")
    assert set(reasons(ns, "--kubeconfig", reader)) == {"OperatorUnknown", "Unreadable"}
    said = ns.tidewheel("status", "--kubeconfig", reader).stdout
    assert "Cannot read backfills" in said and CLAIM in said and ALL_CLEAR not in said
    main = page.locator("main")
    with scenes.console(ns, kubeconfig=reader) as console:
        console.open(page)
        for text in (
            "Cannot tell whether an operator is acting",
            "Cannot read backfills",
            "Cannot say that all is well",
        ):
            expect(main).to_contain_text(text)

    with Proxy(ns.api, tmp_path) as proxy, scenes.console(ns, kubeconfig=proxy.kubeconfig) as console:
        console.open(page)
        expect(page.get_by_text(ALL_CLEAR)).to_be_visible()
        proxy.refused_watches = {"jobinstances": 500}
        proxy.end_watches("jobinstances")
        expect(main).to_contain_text("Cannot follow changes to jobinstances")
        expect(main).not_to_contain_text(ALL_CLEAR)
        proxy.refused_watches = {}
        expect(page.get_by_text(ALL_CLEAR)).to_be_visible()
    expect(page.locator("#outage")).to_contain_text("The console has stopped")
    expect(page.get_by_text(ALL_CLEAR)).to_be_hidden()


def test_a_status_that_cannot_be_written_is_told_from_its_event(new_workspace, tmp_path):
    ns = new_workspace()
    with Proxy(ns.api, tmp_path) as proxy:
        ns.operator = Operator(proxy.kubeconfig, [ns.name], ns.operator.log)
        ns.operator.start()
        ns.apply(job("load", "until [ -e /tmp/go ]; do sleep 1; done"), instance("once", "load"))
        [pod] = eventually(lambda: [pod for pod in ns.pods("once") if pod["status"]["phase"] == "Running"], "the pod")
        ns.reaches("once", "Running")
        proxy.refused = {"once/status": 403}
        ns.kubectl("exec", pod["metadata"]["name"], "--", "touch", "/tmp/go")
        eventually(lambda: "RequestsFailing" in [event["reason"] for event in ns.list("event")], "the Event")
        [warning] = as_json(ns, "status")["warnings"]
        assert warning["reason"] == "StatusNotStored"
        assert "JobInstance once" in warning["message"] and "the proxy says 403" in warning["message"]
        proxy.refused = {}
        ns.reaches("once", "Succeeded")
        eventually(lambda: as_json(ns, "status")["allClear"], "all to be clear")
        ns.operator.stop()


def test_runs_that_do_not_start_or_end_are_listed(ns, page):
    nowhere = {"spec": {"nodeSelector": {"pool": "none"}}}
    containers = [{"name": "main", **shell("true")}, {"name": "helper", **shell("sleep 3000")}]
    ns.apply(
        job("unplaced", template=nowhere, startTimeout="5s"),
        job("lingers", template={"spec": {"containers": containers, "terminationGracePeriodSeconds": 1}}),
        instance("unplaced-1", "unplaced"),
        instance("lingers-1", "lingers"),
    )
    for name in ("unplaced-1", "lingers-1"):
        eventually(lambda: "stuck" in ns.status("ji", name), f"{name} to be stuck")  # noqa: B023
    listed = {item["name"]: (item["problem"], item["reason"]) for item in as_json(ns, "status")["items"]}
    assert listed == {"unplaced-1": ("Stuck", "NotStarting"), "lingers-1": ("Stuck", "Lingering")}
    with scenes.console(ns) as console:
        console.open(page)
        expect(page.get_by_role("row").filter(has_text="lingers-1")).to_contain_text(re.compile("Stuck.*helper"))
        expect(page.get_by_role("row").filter(has_text="unplaced-1")).to_contain_text("Stuck")
    *_, cancel = as_json(ns, "why", "unplaced-1")["remedies"]
    scenes.paste(ns, cancel["command"])
    ns.reaches("unplaced-1", "Canceled")


@pytest.mark.parametrize("reason", ["InternalError", "RequestsFailing"])
def test_objects_that_the_operator_keeps_failing_on_are_listed_even_if_they_succeeded(ns, page, reason):
    ns.apply(job("load", mode="DryRun"), instance("once", "load"), manifest("SchedulingCalendar", "office"))
    ns.reaches("once", "Succeeded")
    ns.ready("office", kind="cal")
    ns.operator.stop()
    failure = {"type": "Ready", "status": "False", "reason": reason, "message": "it keeps failing"}
    failure |= {"observedGeneration": 1, "lastTransitionTime": timestamp(time.time())}
    for kind, name in (("ji", "once"), ("cal", "office")):
        status = {"internalError": True, "conditions": [failure]}
        ns.api.call("PATCH", ns.path(kind, name) + "/status", {"status": status}).raise_for_status()
    listed = {(item["problem"], item["name"], item["reason"]) for item in as_json(ns, "status")["items"]}
    assert listed == {("NotReady", "once", reason), ("NotReady", "office", reason)}
    with scenes.console(ns) as console:
        console.open(page)
        for name in ("once", "SchedulingCalendar office"):
            expect(page.get_by_role("row").filter(has_text=name)).to_contain_text("it keeps failing")

"""Edits that are easy to miss are noticed when an operator holds its Lease and does not answer them."""

import time

from playwright.sync_api import expect

from tests.cluster.harness import eventually, instance, job, timestamp
from tests.cluster.oncall import scenes
from tests.cluster.oncall.scenes import as_json


def stop_answering(ns):
    ns.operator.kill()
    forever = {"renewTime": timestamp(time.time()).replace("Z", ".000000Z"), "leaseDurationSeconds": 3600}
    for lease in ns.list("lease"):
        ns.api.call("PATCH", ns.path("lease", lease["metadata"]["name"]), {"spec": forever}).raise_for_status()
    assert as_json(ns, "status")["allClear"]


def test_an_edit_that_only_removes_a_field(ns, page):
    ns.apply(job("load", deadline="1h", owner="sales"))
    ns.ready("load")
    ns.patch("twjob", "load", owner=None)
    assert as_json(ns, "status")["allClear"]
    stop_answering(ns)
    ns.patch("twjob", "load", deadline=None)
    with scenes.console(ns) as console:
        console.open(page)
        [warning] = as_json(ns, "status")["warnings"]
        assert warning["reason"] == "NoOperator" and "Job load has had no answer" in warning["message"]
        expect(page.locator("#no-operator")).to_contain_text("Job load has had no answer")


def test_a_new_run_number_on_an_instance_that_has_succeeded(ns):
    ns.apply(job("load", mode="DryRun"), instance("once", "load"))
    ns.reaches("once", "Succeeded")
    stop_answering(ns)
    ns.apply(instance("once", "load", run=2))
    [warning] = eventually(lambda: time.sleep(5) or as_json(ns, "status")["warnings"], "status to tell")
    assert warning["reason"] == "NoOperator" and "JobInstance once has had no answer" in warning["message"]

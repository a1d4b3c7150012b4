"""What one view tells of a calendar, a Backfill or a run, the others tell too."""

import os
import pty
import re
import subprocess
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from tests.cluster.harness import BIN, Operator, instance, job, manifest
from tests.cluster.oncall import scenes
from tests.cluster.oncall.scenes import after, begin, daily, date, period

pytestmark = pytest.mark.xdist_group("oncall-same-everywhere")


def test_a_calendar_that_lacks_a_year_needs_attention(ns, page):
    year = datetime.now(UTC).year
    ns.apply(manifest("SchedulingCalendar", "office", holidays=[f"{year - 1}-05-03"]))
    ns.ready("office", kind="cal")
    said = ns.tidewheel("status").stdout
    assert re.search(f"DaysMissing +SchedulingCalendar office .*{year}", said) and "1 with days missing." in said
    with scenes.console(ns) as console:
        console.open(page)
        expect(page.locator("tbody tr")).to_have_text([re.compile(f"Days missingSchedulingCalendar office.*{year}")])
        ns.patch("cal", "office", holidays=[f"{year}-05-03", f"{year + 1}-05-03"])
        expect(page.get_by_text("Nothing needs attention")).to_be_visible()


def test_the_progress_bar_does_not_call_a_canceled_period_failed(new_workspace):
    ns = new_workspace()
    begin(ns, daily("held", taskGroup="missing", suspend=True))
    ours, theirs = pty.openpty()
    words = ["backfill", "held", "--from", date(1), "-y", "-n", ns.name, "--kubeconfig", ns.api.cluster.kubeconfig]
    with subprocess.Popen([BIN / "tidewheel", *words], stderr=theirs, env={**os.environ, "TERM": "xterm"}):
        os.close(theirs)
        ns.reaches(period("held", 1), "Queued")
        ns.patch("ji", period("held", 1), cancel=True)
        drawn = b""
        with open(ours, "rb", buffering=0) as terminal, pytest.raises(OSError, match="Input/output"):
            while True:
                drawn += terminal.read(4096)
    assert b"0 running, 1 canceled" in drawn and b"1 failed" not in drawn


def test_a_preview_gives_the_namespace_of_a_dependant_that_is_not_ready(new_workspace):
    ns, theirs = new_workspace(), new_workspace()
    begin(ns, daily("raw", mode="DryRun", sharedWith=[theirs.name]))
    theirs.apply(daily("sum", dependencies=after("raw", namespace=ns.name), calendar={"name": "absent"}))
    theirs.operator.start()
    theirs.ready("sum", "False")
    said = ns.tidewheel("backfill", "raw", "--from", date(1), "--dry-run").stderr
    assert f"{theirs.name}/sum depends on this and is not ready" in said


def test_the_chart_of_durations_leaves_out_a_forced_run(ns, page):
    ns.apply(job("fails", "false"), instance("forced", "fails"))
    ns.reaches("forced", "Failed")
    ns.tidewheel("force-success", "forced", "--wait")
    with scenes.console(ns) as console:
        console.open(page, f"job/{ns.name}/fails")
        expect(page.locator(".runs tbody tr").first).to_contain_text("forced by")
        expect(page.locator('.durations [data-tone="good"]')).to_have_count(0)


def test_an_instance_on_which_the_operator_keeps_failing_says_so_once(new_workspace, page):
    ns = new_workspace()
    ns.apply(job("load"), instance("once", "load"))
    failing = {"type": "Stalled", "status": "True", "reason": "InternalError", "message": "it cannot go on"}
    failing |= {"lastTransitionTime": "2020-01-01T00:00:00Z", "observedGeneration": 1}
    status = {"phase": "Waiting", "conditions": [failing]}
    assert ns.api.call("PATCH", ns.path("ji", "once") + "/status", {"status": status}).ok
    with scenes.console(ns) as console:
        console.open(page, f"instance/{ns.name}/once")
        expect(page.locator(".heading .badge")).to_have_text(["Not ready"])


def test_attention_and_a_queue_show_that_a_job_blocks_another(new_workspace, page):
    ns = new_workspace()
    ns.apply(manifest("TaskGroup", "pool", limit=1))
    begin(ns, daily("raw", "exit 3", taskGroup="pool"), daily("sum", dependencies=after("raw")))
    ns.reaches(period("sum"), "Waiting", "UpstreamFailed")
    ns.patch("tg", "pool", limit=0)
    ns.apply(instance("by-hand", "raw"))
    with scenes.console(ns) as console:
        for address, name in (("", period("raw")), ("queues", "by-hand")):
            console.open(page, address)
            line = page.locator("tbody tr").filter(has=page.get_by_text("Blocks 1"))
            expect(line).to_have_text([re.compile(name)])
            expect(line.get_by_text("Blocks 1")).to_have_attribute("data-tone", "bad")


def test_a_wait_in_a_namespace_that_one_may_not_read_is_not_called_well(new_workspace, page):
    theirs, ns = new_workspace(), new_workspace()
    begin(theirs, daily("raw", requireConfirmation=True, sharedWith=[ns.name]))
    theirs.operator.stop()
    ns.operator = Operator(ns.api.cluster.kubeconfig, [ns.name, theirs.name], ns.operator.log)
    begin(ns, daily("sum", dependencies=after("raw", namespace=theirs.name)))
    ns.reaches(period("sum"), "Waiting", "Upstream")
    user = scenes.kubeconfig_of(ns, "member", ["get", "list", "watch"])
    doubt = f"Cannot tell whether what runs wait for in {theirs.name} is moving"
    said = ns.tidewheel("status", "--kubeconfig", user).stdout
    assert doubt in said and "Nothing needs attention" not in said
    with scenes.console(ns, kubeconfig=user) as console:
        console.open(page)
        expect(page.locator("main")).to_contain_text(doubt)

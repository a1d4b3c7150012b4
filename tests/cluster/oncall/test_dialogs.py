"""A dialog does what it showed, once, and can be used on a phone and by keyboard alone."""

import re
from datetime import date as calendar_date

import pytest
from playwright.sync_api import expect

from tests.cluster.harness import eventually, instance, job, manifest, shell
from tests.cluster.oncall import scenes
from tests.cluster.oncall.scenes import FAILS_ONCE, after, begin, daily, date, period
from tests.cluster.production.proxy import Proxy

pytestmark = pytest.mark.xdist_group("oncall-dialogs")

MARKUP = "<img src=x onerror=alert(1)>"
LONG = "n" * 60
EVERY_DAY = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]
OFF = [{"name": "off", "when": "true", "mode": "DryRun"}]
WRITE = re.compile(r"/api/.*\?expect=")  # a preview's query begins otherwise


def steps(**second):
    return [{"name": "a"}, {"name": "b", "after": ["a"], "container": shell(FAILS_ONCE), **second}]


@pytest.fixture(scope="module")
def ns(shared):
    weekday = f"{calendar_date.fromisoformat(date(4)):%a}"
    skips = [{"name": "closed", "when": f"planDate | weekday == '{weekday}'", "mode": "Skip"}]
    days_off = [date(days) for days in (1, 2, 3)]
    stubborn = {"spec": {"terminationGracePeriodSeconds": 3000}}
    begin(
        shared,
        job("pay", 'echo "paid $AMOUNT"', requireConfirmation=True, parameters={"AMOUNT": "100", "MEMO": MARKUP}),
        daily("source", rules=OFF),
        daily("dependant", rules=OFF, dependencies=after("source")),
        daily("graph", nodes=steps()),
        daily("pauses", nodes=steps(onFailure="Pause")),
        daily("keys", requireConfirmation=True, taskGroup="missing"),
        job("held", taskGroup="missing", concurrency=5),
        job("once", mode="DryRun"),
        job("stubborn", "trap '' TERM; echo begun; while true; do sleep 1; done", template=stubborn),
        manifest("SchedulingCalendar", "office", workweek=EVERY_DAY, holidays=days_off),
        daily("week", calendar={"name": "office"}, rules=skips, taskGroup="missing"),
        daily("unready", dependencies=after("week", "nobody")),
        daily(LONG, mode="DryRun", parameters={"P" * 80: "v" * 300}, nodes=[{"name": LONG}, {"name": "other"}]),
    )
    return shared


@pytest.fixture(scope="module")
def console(ns):
    with scenes.console(ns) as serving:
        yield serving


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def opened(page, name, scope=None, submit=None):
    """The dialog behind a button, once it shows what will happen, and its own button."""
    button(scope or page.locator(".heading"), name).first.click()
    dialog = page.get_by_role("dialog")
    expect(button(dialog, submit or name)).to_be_enabled()
    return dialog, button(dialog, submit or name)


def test_confirm_shows_the_values_and_is_refused_once_they_have_changed(ns, console, page):
    ns.apply(instance("payout", "pay"))
    ns.reaches("payout", "WaitingConfirmation")
    console.open(page, f"instance/{ns.name}/payout")
    dialog, confirm = opened(page, "Confirm")
    expect(dialog.get_by_label("Values")).to_have_text(f"AMOUNT100MEMO{MARKUP}")
    expect(dialog.get_by_label("Nodes")).to_contain_text('echo "paid $AMOUNT"')
    ns.patch("ji", "payout", parameters={"AMOUNT": "999999"})
    confirm.click()
    expect(dialog.get_by_role("alert")).to_contain_text("is no longer as it was shown, so nothing was done")
    expect(confirm).to_be_disabled()
    assert "confirmed" not in ns.get("ji", "payout")["spec"]
    button(dialog, "Look again").click()
    expect(dialog.get_by_label("Values")).to_contain_text("AMOUNT999999")
    confirm.click()
    ns.reaches("payout", "Succeeded")
    assert [ns.log(pod) for pod in ns.pods("payout")] == ["paid 999999\n"]


def test_a_rerun_with_downstream_is_refused_once_someone_else_has_mended_the_run(ns, console, page):
    ns.reaches(period("dependant"), "Succeeded")
    console.open(page, f"instance/{ns.name}/{period('source')}")
    dialog, rerun = opened(page, "Rerun")
    dialog.get_by_label("Also rerun everything").check()
    expect(dialog.get_by_role("row").filter(has_text="dependant").first).to_be_visible()
    ns.patch("ji", period("source"), rerun=True)
    eventually(lambda: ns.reaches(period("source"), "Succeeded")["run"] == 2)
    rerun.click()
    expect(dialog.get_by_role("alert").first).to_contain_text("has gone on to run 2")
    expect(rerun).to_be_disabled()
    assert ns.list("bf") == []


def test_in_an_outage_the_dialog_stays_until_there_is_an_outcome(ns, page):
    ns.apply(instance("cut-off", "held"))
    ns.reaches("cut-off", "Queued")
    with Proxy(ns.api, ns.folder) as proxy, scenes.console(ns, kubeconfig=proxy.kubeconfig) as behind:
        behind.open(page, f"instance/{ns.name}/cut-off")
        dialog, force = opened(page, "Force success")
        proxy.hung = "/cut-off"
        force.click()
        expect(dialog.get_by_role("status")).to_contain_text("Waiting for the outcome")
        expect(button(dialog, "Back")).to_be_disabled()
        for _ in range(3):
            page.keyboard.press("Escape")
        page.go_back()
        expect(page).to_have_title(re.compile("^Attention"))
        proxy.refused, proxy.hung = {"/cut-off": 503}, None
        expect(dialog).to_contain_text(re.compile("the proxy says 503.*Nothing was changed"))
        assert proxy.done["refusal"] == 1 and "forceSuccess" not in ns.get("ji", "cut-off")["spec"]

        proxy.refused, proxy.lost_answers = {}, 1
        force.click()
        expect(dialog.get_by_role("alert")).to_contain_text("The outcome is unknown")
        forced = ns.reaches("cut-off", "Succeeded", "Forced")
        proxy.lost_answers = 0
        force.click()
        expect(page.locator("#toast")).to_have_text("cut-off has succeeded already")
        assert ns.status("ji", "cut-off") == forced


def lose_the_next_response(page):
    def lose(route):
        route.fetch()
        route.abort()

    page.route(WRITE, lose, times=1)


@pytest.mark.parametrize(("name", "submit", "kind"), [("once", "Run now", "ji"), ("source", "Run 1 period", "bf")])
def test_sending_it_again_after_a_lost_response_creates_one(ns, console, page, name, submit, kind):
    def created():
        return [each for each in ns.list(kind) if name in (each["spec"].get("job"), *each["spec"].get("jobs", ()))]

    console.open(page, f"job/{ns.name}/{name}?day={date(3)}")
    dialog, go = opened(page, "Run now" if kind == "ji" else "Backfill", submit=submit)
    lose_the_next_response(page)
    go.click()
    expect(dialog.get_by_role("alert")).to_contain_text("The outcome is unknown")
    (first,) = created()
    go.click()
    expect(page.locator("#toast")).to_have_text(f"{first['metadata']['name']} has been created already")
    assert len(created()) == 1
    ns.kubectl("delete", kind, first["metadata"]["name"])


def test_a_cancel_after_a_force_is_refused_while_the_pod_stops(ns, console, page):
    ns.apply(instance("stopping", "stubborn"))
    pod = eventually(lambda: [pod for pod in ns.pods("stopping") if "begun" in ns.log(pod)])[0]
    console.open(page, f"instance/{ns.name}/stopping")
    opened(page, "Cancel run")[1].click()
    ns.reaches("stopping", "Running", "Stopping")
    opened(page, "Force success")[1].click()
    expect(page.locator("#toast")).to_contain_text("Force success: sent")
    button(page.locator(".heading"), "Cancel run").click()
    dialog = page.get_by_role("dialog")
    expect(dialog.get_by_role("alert")).to_contain_text("is being forced to succeed")
    expect(button(dialog, "Cancel run")).to_be_disabled()
    assert "is being forced to succeed" in scenes.refused(ns, "cancel", "stopping")
    ns.kubectl("delete", "pod", pod["metadata"]["name"], "--grace-period=1", "--wait=false")


def test_a_backfills_preview_tells_of_dry_and_skipped_periods_and_a_dependant_that_is_not_ready(ns, console, page):
    ns.ready("unready", "False")
    console.open(page, f"job/{ns.name}/week?day={date(1)}")
    dialog, _ = opened(page, "Backfill", submit="Run 1 period")
    dialog.get_by_label("From").fill(date(7))
    expect(button(dialog, "Run 7 periods")).to_be_enabled()
    expect(dialog).to_contain_text("week: 3 of 7 periods will be dry")
    expect(dialog).to_contain_text("week: 1 of 7 periods will be skipped, which fails the Backfill")
    expect(dialog).to_contain_text(re.compile("unready depends on this and is not ready.*nobody does not exist"))
    button(dialog, "Run 7 periods").click()
    expect(page.locator(".heading")).to_contain_text("Backfills")
    (created,) = ns.list("bf")
    ns.apply(manifest("TaskGroup", "week", limit=4))
    ns.patch("twjob", "week", taskGroup="week", concurrency=4, retention={"succeeded": 10})
    assert ns.reaches(created["metadata"]["name"], "Failed", kind="bf")["failed"] == 1
    reasons = [ns.status("ji", period("week", days))["reason"] for days in range(1, 8)]
    assert reasons == ["DryRun"] * 3 + ["Skipped"] + ["Completed"] * 3
    ns.kubectl("delete", "bf", created["metadata"]["name"])


def test_attention_offers_redo_from_a_node_but_not_together_with_downstream(ns, console, page):
    ns.reaches(period("graph"), "Failed")
    console.open(page)
    dialog, rerun = opened(page, "Rerun", page.get_by_role("row").filter(has_text=period("graph")))
    nodes, redo = dialog.get_by_label("Nodes", exact=True), dialog.get_by_role("combobox")
    downstream = dialog.get_by_label("Also rerun everything")
    expect(nodes).to_contain_text("akept from the last run")
    downstream.check()
    expect(redo.get_by_role("option", name="a and after")).to_be_disabled()
    downstream.uncheck()
    expect(redo.get_by_role("option", name="a and after")).to_be_enabled()
    redo.select_option("a")
    expect(downstream).to_be_disabled()
    expect(nodes).not_to_contain_text("kept")
    rerun.click()
    eventually(lambda: ns.status("ji", period("graph"))["run"] == 2)
    assert "kept" not in ns.reaches(period("graph"), "Succeeded")["nodes"]["a"]


def test_going_on_without_a_node_is_named_so(ns, console, page):
    ns.reaches(period("pauses"), "Paused")
    console.open(page, f"instance/{ns.name}/{period('pauses')}")
    dialog, go_on = opened(page, "Go on without b", page.locator("main"))
    expect(dialog).to_contain_text("bpassed over")
    expect(dialog.get_by_label("Also rerun everything")).to_be_hidden()
    go_on.click()
    assert ns.reaches(period("pauses"), "Succeeded")["nodes"]["b"]["phase"] == "Skipped"


def test_a_dialog_works_by_keyboard_alone_and_the_focus_stays_in_the_page(ns, console, page):
    name = period("keys")
    ns.reaches(name, "WaitingConfirmation")
    console.open(page, f"instance/{ns.name}/{name}")
    opener, dialog = button(page.locator(".heading"), "Confirm"), page.get_by_role("dialog", name=f"Confirm: {name}")
    opener.press("Enter")
    expect(button(dialog, "Back")).to_be_focused()
    page.keyboard.press("Escape")
    expect(opener).to_be_focused()
    page.keyboard.press("Enter")
    expect(button(dialog, "Confirm")).to_be_enabled()
    for _ in range(2):  # back over the nodes, which can be scrolled
        page.keyboard.press("Shift+Tab")
    page.keyboard.type("checked")
    page.keyboard.press("Enter")
    expect(opener).to_have_count(0)
    assert ns.get("ji", name)["spec"]["confirmNote"] == "checked"
    assert page.evaluate("document.querySelector('main').contains(document.activeElement)")


@pytest.mark.parametrize(("route", "name"), [("instance", "Rerun"), ("job", "Backfill"), ("job", "Run now")])
def test_nothing_in_a_dialog_runs_off_a_phones_screen(ns, console, page, route, name):
    found = eventually(lambda: [i for i in ns.list("ji", f"tidewheel.dev/job={LONG}") if "mode" in i["status"]])
    page.set_viewport_size({"width": 360, "height": 700})
    console.open(page, f"{route}/{ns.name}/{LONG if route == 'job' else found[0]['metadata']['name']}?day={date(2)}")
    dialog, _ = opened(page, name, submit="Run 1 period" if name == "Backfill" else None)
    for summary in dialog.locator("summary").all():
        summary.click()
    edge = dialog.bounding_box()["x"] + dialog.bounding_box()["width"]
    boxes = [each.bounding_box() for each in dialog.locator("input, select, button, dd, h2").filter(visible=True).all()]
    assert edge <= 360 and all(box["x"] >= 0 and box["x"] + box["width"] <= edge for box in boxes)
    assert dialog.evaluate("dialog => dialog.scrollWidth <= dialog.clientWidth")

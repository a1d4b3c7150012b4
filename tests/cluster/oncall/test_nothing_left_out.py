"""Trouble that no single object's status shows is still told by `status`, `why` and the console."""

import re
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from tests.cluster.harness import Operator, eventually, instance, job, period_name
from tests.cluster.oncall import scenes
from tests.cluster.oncall.scenes import DAY, FAILS_ONCE, LATEST, after, as_json, begin, daily, date, paste, period
from tests.cluster.production.proxy import Proxy

pytestmark = pytest.mark.xdist_group("oncall-left-out")

NOTHING_TO_CLEAR = "There is nothing to clear"
TONIGHT = LATEST + DAY // 2


def problems(ns, *flags):
    return {item["name"]: item["problem"] for item in as_json(ns, "status", *flags)["items"]}


def row(page, name):
    return page.locator(f'tr[data-key$="/{name}"]')


def test_a_rerun_that_no_operator_takes_up_stays_listed(ns, page):
    ns.apply(job("load", FAILS_ONCE), instance("once", "load"), job("slow", "sleep 3000"), instance("long", "slow"))
    ns.reaches("once", "Failed")
    ns.reaches("long", "Running")
    assert NOTHING_TO_CLEAR in ns.tidewheel("why", "long").stdout
    ns.operator.stop()
    ns.patch("ji", "once", rerun=True)

    assert problems(ns) == {"once": "Failed"}
    for name in ("once", "long"):
        said = ns.tidewheel("why", name).stdout
        assert f"No operator is acting in {ns.name}" in said and NOTHING_TO_CLEAR not in said
    with scenes.console(ns) as console:
        console.open(page)
        expect(row(page, "once")).to_contain_text(re.compile("Failed.*the operator has not taken it up"))
        ns.operator.start()
        expect(page.get_by_text("Nothing needs attention")).to_be_visible()


def test_a_period_that_is_not_due_leads_to_the_failure_that_will_hold_it(new_workspace, page):
    ns, window = new_workspace(), {"from": "-1d", "until": "1d"}
    tonight = {"daily": {"at": f"{datetime.fromtimestamp(TONIGHT, UTC):%H:%M}"}}
    begin(
        ns,
        daily("raw", FAILS_ONCE, schedule={"start": date()}),
        daily("sum", schedule=tonight, dependencies=after("raw", window=window)),
        daily("report", schedule=tonight, dependencies=after("sum")),
    )
    report, chain = period_name("report", TONIGHT), [period_name("sum", TONIGHT), period("raw")]
    ns.reaches(period("raw"), "Failed")
    ns.reaches(report, "Scheduled")

    told = eventually(lambda: (found := as_json(ns, "why", report))["needsAction"] and found, "the failure")
    assert [link["name"] for link in told["chain"]] == [report, *chain]
    assert NOTHING_TO_CLEAR not in ns.tidewheel("why", report).stdout
    with scenes.console(ns) as console:
        console.open(page, f"instance/{ns.name}/{report}")
        expect(page.locator(".chain").get_by_role("link")).to_have_text(chain)
        paste(ns, told["remedies"][0]["command"])
        ns.reaches(period("raw"), "Succeeded")
        expect(page.locator(".chain li")).to_have_count(1)
    assert NOTHING_TO_CLEAR in ns.tidewheel("why", report).stdout


def test_a_canceled_dependant_is_listed_once_its_upstream_is_mended(new_workspace, page):
    ns = new_workspace()
    begin(
        ns,
        daily("raw", FAILS_ONCE),
        daily("sum", mode="DryRun", dependencies=after("raw", onFailure="Cancel")),
        daily("report", mode="DryRun", dependencies=after("sum", onFailure="Cancel")),
    )
    ns.reaches(period("report"), "Canceled", "UpstreamFailed")
    assert problems(ns) == {period("raw"): "Failed"}
    ns.tidewheel("rerun", period("raw"), "--wait")
    assert problems(ns) == {period("sum"): "Canceled", period("report"): "Canceled"}

    with scenes.console(ns) as console:
        console.open(page)
        expect(row(page, period("sum"))).to_contain_text("it does not start again by itself")
        row(page, period("report")).get_by_role("button").click()
        page.get_by_role("dialog").get_by_role("button", name="Rerun").click()
        ns.reaches(period("report"), "Succeeded")
        console.open(page)
        expect(page.get_by_text("Nothing needs attention")).to_be_visible()


def test_a_user_of_one_namespace_sees_what_a_failure_in_another_holds(new_workspace, page):
    theirs, ns = new_workspace(), new_workspace()
    begin(theirs, daily("raw", "exit 3", sharedWith=[ns.name]))
    theirs.operator.stop()
    ns.operator = Operator(ns.api.cluster.kubeconfig, [ns.name, theirs.name], ns.operator.log)
    begin(
        ns,
        daily("sum", dependencies=after("raw", namespace=theirs.name)),
        daily("strict", dependencies=after("raw", namespace=theirs.name, onFailure="Cancel")),
    )
    ns.reaches(period("sum"), "Waiting", "UpstreamFailed")
    ns.reaches(period("strict"), "Canceled", "UpstreamFailed")
    user = scenes.kubeconfig_of(ns, "member", ["get", "list", "watch", "patch"])

    assert problems(ns, "--kubeconfig", user) == {period("sum"): "Blocked", period("strict"): "Canceled"}
    for name in (period("sum"), period("sum", -1)):
        said = ns.tidewheel("why", name, "--kubeconfig", user).stdout
        assert f"Ask someone who may read it, in namespace {theirs.name}" in said and NOTHING_TO_CLEAR not in said
    with scenes.console(ns, kubeconfig=user) as console:
        console.open(page)
        blocked = row(page, period("sum"))
        expect(blocked).to_contain_text(re.compile(f"Blocked.*{theirs.name}/{period('raw')} Forbidden"))
        expect(row(page, period("strict")).get_by_role("button")).to_have_text("Rerun")
        blocked.locator(".root").get_by_role("link").click()
        expect(page.locator("main").get_by_role("alert")).to_contain_text("RBAC")
        for tab in ("Jobs", "Graph", "Task groups", "Backfills"):
            page.get_by_role("navigation").get_by_role("link", name=tab).click()
            expect(page).to_have_title(f"{tab} · Tidewheel")
            expect(page.locator("main .notice")).to_have_count(0)
        expect(page.locator(".live")).to_have_text("Live")


def test_an_outage_of_the_api_server_is_shown_for_as_long_as_it_lasts(ns, page, tmp_path):
    ns.apply(job("load", "echo no such bucket; false"), instance("once", "load"))
    ns.reaches("once", "Failed")
    live, banner, logs = page.locator(".live"), page.locator("#outage"), page.get_by_role("region", name="Logs")
    with Proxy(ns.api, tmp_path) as proxy, scenes.console(ns, kubeconfig=proxy.kubeconfig) as console:
        console.open(page)
        proxy.refused = {"": 503}
        proxy.end_watches("")
        expect(live).to_have_text("Offline")
        expect(banner).to_contain_text(re.compile("may be out of date.*the proxy says 503"))
        row(page, "once").get_by_role("link").click()
        expect(page.locator(".heading")).to_contain_text("Failed")
        expect(logs).to_contain_text("the proxy says 503")

        proxy.refused = {}
        expect(logs.locator(".log")).to_have_text("no such bucket")
        expect(live).to_have_text("Live")
        expect(banner).to_be_hidden()

        proxy.hung = "/log"
        page.reload()
        expect(page.locator(".heading")).to_contain_text("Failed")
        expect(logs).to_contain_text("Loading…")
        proxy.hung = None
        expect(logs.locator(".log")).to_have_text("no such bucket")


def test_the_header_is_not_live_while_the_credentials_or_the_token_are_refused(new_workspace, page, tmp_path):
    ns, live, banner = new_workspace(), page.locator(".live"), page.locator("#outage")
    with Proxy(ns.api, tmp_path) as proxy, scenes.console(ns, kubeconfig=proxy.kubeconfig) as console:
        console.open(page)
        for code in (401, 403):
            proxy.refused = {"": code}
            proxy.end_watches("")
            expect(live).to_have_text("Refused")
            expect(banner).to_contain_text(f"the proxy says {code}")
            proxy.refused = {}
            expect(live).to_have_text("Live")

        page.evaluate("localStorage.setItem('token', 'of an earlier console')")
        ns.apply(job("idle"))
        expect(live).to_have_text("Refused")
        expect(banner).to_contain_text("with its token")

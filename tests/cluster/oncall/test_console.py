import re
import socket

import pytest
from playwright.sync_api import expect

from tests.cluster.harness import eventually, instance, job, manifest, shell
from tests.cluster.oncall import scenes
from tests.cluster.oncall.scenes import FAILS_ONCE, after, begin, daily, date, kubeconfig_of, period, prune, user_of

pytestmark = pytest.mark.xdist_group("oncall-console")

MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"
STEPS = [
    {"name": "extract", "container": shell("echo extracted")},
    {
        "name": "load",
        "after": ["extract"],
        "container": shell(f'echo "{MARKUP} $TIDEWHEEL_ATTEMPT"; false'),
        "retry": {"limit": 1, "interval": "0s"},
    },
]


@pytest.fixture(scope="module")
def ns(shared):
    dry = {"mode": "DryRun"}
    begin(
        shared,
        daily("etl", nodes=STEPS, description=MARKUP, owner=MARKUP, labels={"team": "etl"}),
        daily("mart", dependencies=after("etl")),
        daily("payout", requireConfirmation=True),
        daily("locked", requireConfirmation=True),
        daily("flaky", FAILS_ONCE),
        daily("behind-flaky", dependencies=after("flaky"), **dry),
        daily("source", **dry),
        daily("dependant", dependencies=after("source"), **dry),
        daily("feed", **dry),
        daily("digest", dependencies=after("feed"), rules=[{"name": "dry", "when": "true", "mode": "DryRun"}]),
        daily("archived", mode="Skip"),
        daily("history", parameters={"REGION": "all"}, taskGroup="closed"),
        manifest("SchedulingCalendar", "office", holidays=["2099-03-04"]),
        daily("workdays", calendar={"name": "office"}, dependencies=after("source")),
        manifest("TaskGroup", "warehouse", limit=1),
        manifest("TaskGroup", "closed", limit=0),
        job("query", "echo begun; sleep 3000", taskGroup="warehouse", concurrency=5),
        job("greet", "echo $WHO; sleep 5; echo bye", parameters={"WHO": "nobody"}),
    )
    shared.reaches(period("mart"), "Waiting", "UpstreamFailed")
    return shared


@pytest.fixture(scope="module")
def console(ns):
    with scenes.console(ns) as serving:
        yield serving


def press(page, scope, button):
    """A button, and then the same one in its dialog."""
    scope.get_by_role("button", name=button, exact=True).first.click()
    page.get_by_role("dialog").get_by_role("button", name=button, exact=True).click()


def heading(page):
    return page.locator(".heading")


def test_attention_confirms_and_follows_the_cluster(ns, console, page):
    console.open(page)
    assert console.token not in page.url
    blocked = page.get_by_role("row").filter(has_text=period("mart"))
    expect(blocked).to_contain_text(f"At the root: {period('etl')} Failed")
    page.get_by_role("link", name="Needs confirmation").click()
    expect(blocked).to_have_count(0)
    asking = page.get_by_role("row").filter(has_text=period("payout"))
    press(page, asking, "Confirm")
    expect(asking).to_have_count(0)
    assert ns.reaches(period("payout"), "Succeeded")["steering"]["confirmedBy"] == user_of(ns)


def test_the_grid_shows_history_and_a_pruned_period_can_be_forced(ns, console, page):
    name = period("archived")
    ns.reaches(name, "Skipped")
    prune(ns, name)
    console.open(page, "grid")
    expect(page.get_by_role("link", name=f"{period('etl')}: 1 failed")).to_be_visible()
    expect(page.get_by_role("link", name=f"{period('etl', 3)}: 1 not run")).to_be_attached()
    page.get_by_role("link", name="Hours").click()
    expect(page.locator("th.column")).to_have_count(24)
    page.get_by_role("link", name=f"{name}: 1 skipped").click()
    expect(page.get_by_text("from the history: it was skipped")).to_be_visible()
    press(page, heading(page), "Force success")
    expect(heading(page)).to_contain_text("Succeeded")
    expect(page.locator(".facts")).to_contain_text(f"Forced by{user_of(ns)}")


def test_the_grid_searches_filters_and_turns_back(console, page):
    console.open(page, "grid")
    jobs = page.get_by_role("rowheader").get_by_role("link")
    page.get_by_role("searchbox").press_sequentially("flaky")
    expect(jobs).to_have_text(["behind-flaky", "flaky"])
    page.get_by_role("searchbox").fill("team=etl")
    expect(jobs).to_have_text(["etl"])
    page.get_by_role("link", name="Earlier").click()
    expect(page.get_by_role("link", name=f"{period('etl', 30)}: ")).to_be_attached()
    page.get_by_role("searchbox").fill("ar")
    expect(jobs).to_have_text(["archived", "mart"])
    page.get_by_role("link", name="Needing attention").click()
    expect(jobs).to_have_text(["mart"])


def test_the_graph_shows_live_state(ns, console, page):
    console.open(page, "graph")
    upstream, dependant = (page.locator(f'.node[data-key="{ns.name}/{name}"]') for name in ("flaky", "behind-flaky"))
    expect(upstream).to_contain_text("Failed")
    assert upstream.bounding_box()["x"] + upstream.bounding_box()["width"] < dependant.bounding_box()["x"]
    page.get_by_role("link", name="Focus on flaky").click()
    expect(page.locator(".node")).to_have_count(2)
    expect(page.locator(".canvas path")).to_have_count(1)
    ns.patch("ji", period("flaky"), rerun=True)
    expect(upstream).to_contain_text("Succeeded")
    expect(dependant).to_contain_text("Dry run")


def test_an_instance_shows_its_gates_and_leads_to_nodes_attempts_and_logs_as_text(ns, console, page):
    console.open(page, f"instance/{ns.name}/{period('mart')}")
    expect(page.locator('.gates [data-state="holding"]')).to_contain_text("Dependencies")
    expect(page.locator('.gates [data-state="passed"]')).to_have_count(2)
    page.locator(".chain").get_by_role("link", name=period("etl")).click()
    expect(page.locator('tr[data-key="load"]')).to_contain_text(re.compile("extractFailed2.*attempt 1: "))
    expect(page.locator(".log")).to_have_text(f"{MARKUP} 2")
    page.get_by_role("link", name="load · run 1 · attempt 1").click()
    expect(page.locator(".log")).to_have_text(f"{MARKUP} 1")
    page.locator(".facts").get_by_role("link", name="etl").click()
    expect(heading(page)).to_contain_text(MARKUP)
    assert page.locator("main img").count() == 0


def test_rerun_alone_and_with_downstream(ns, console, page):
    ns.reaches(period("dependant"), "Succeeded")
    console.open(page, f"instance/{ns.name}/{period('source')}")
    press(page, heading(page), "Rerun")
    expect(page.get_by_role("region", name="Earlier runs")).to_contain_text("Succeeded")
    assert ns.status("ji", period("dependant"))["run"] == 1
    heading(page).get_by_role("button", name="Rerun").click()
    page.get_by_label("Also rerun everything").check()
    page.get_by_role("dialog").get_by_role("button", name="Rerun").click()
    expect(heading(page)).to_contain_text("Backfills")
    eventually(lambda: ns.status("ji", period("dependant"))["run"] == 2)


def test_queues_are_in_order_and_cancel_frees_a_slot(ns, console, page):
    ns.apply(instance("first", "query"))
    ns.reaches("first", "Running")
    ns.apply(instance("ordinary", "query"), instance("urgent", "query", priority=5))
    console.open(page, "queues")
    group = page.get_by_role("region", name="warehouse")
    expect(group).to_contain_text("1 of 1 slots in use · 2 queued")
    expect(group.get_by_role("link")).to_have_text(["first", "urgent", "ordinary"])
    group.get_by_role("link", name="first").click()
    press(page, heading(page), "Cancel run")
    expect(heading(page)).to_contain_text("Canceled")
    page.go_back()
    expect(group.locator("tbody tr")).to_have_text([re.compile("^Runningurgent"), re.compile("^#1 in lineordinary")])


def test_the_month_previews_modes_and_waits(ns, console, page):
    console.open(page, f"job/{ns.name}/workdays?day=2099-02-10")
    page.get_by_role("link", name="Next month").click()
    expect(page.locator('.day[data-mode="Normal"]')).to_have_count(21)  # 22 weekdays, less the holiday
    expect(page.locator('.day[data-mode="DryRun"]')).to_have_count(10)
    page.locator('.day[data-key="2099-03-04"]').click()
    listed = page.get_by_role("region", name="Wednesday, March 4")
    expect(listed).to_contain_text(re.compile("data of 2099-03-03Dry run, by .*office.*after source 2099-03-04"))


def test_a_backfill_is_previewed_followed_and_steered(ns, console, page):
    console.open(page, f"job/{ns.name}/history?day={date(1)}")
    page.get_by_role("button", name="Backfill").click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("From").fill("someday")
    expect(dialog.get_by_role("alert")).to_contain_text("'someday' is not a date")
    expect(dialog.get_by_role("button", name="Run")).to_be_disabled()
    dialog.get_by_label("From").fill(date(3))
    dialog.get_by_label("At once").fill("3")
    dialog.get_by_label("Periods that have run").select_option("Keep")
    dialog.get_by_label("Stop at the first failure").check()
    dialog.get_by_text("Parameters").click()
    dialog.get_by_label("REGION").fill("emea")
    dialog.get_by_role("button", name="Run 3 periods").click()
    card = page.get_by_role("region", name="history-")
    expect(card).to_contain_text("0 of 3 done")
    (spec,) = [body["spec"] for body in ns.list("bf") if body["spec"]["jobs"] == ["history"]]
    wanted = {"concurrency": 3, "existing": "Keep", "stopOnFailure": True, "parameters": {"REGION": "emea"}}
    assert spec.items() >= wanted.items()
    ns.reaches(period("history", 1), "Queued")
    ns.patch("ji", period("history", 1), forceSuccess=True)
    expect(card.get_by_role("progressbar")).to_have_attribute("aria-valuenow", "1")
    press(page, card, "Suspend")
    press(page, card, "Resume")
    press(page, card, "Cancel backfill")
    expect(card.get_by_role("heading")).to_contain_text("Canceled")


def test_a_backfill_shows_what_it_leaves_stale(ns, console, page):
    ns.reaches(period("digest"), "Succeeded")
    console.open(page, f"job/{ns.name}/feed?day={date(0)}")
    page.get_by_role("button", name="Backfill").click()
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("tidewheel backfill digest --from")
    dialog.get_by_role("button", name="Run 1 period").click()
    card = page.get_by_role("region", name="feed-")
    expect(card).to_contain_text("1 of 1 done")
    expect(card.get_by_role("row").last).to_contain_text("tidewheel backfill digest --from")


def test_a_job_is_suspended_resumed_and_run(ns, console, page):
    console.open(page, f"job/{ns.name}/greet")
    press(page, heading(page), "Suspend")
    press(page, heading(page), "Resume")
    page.get_by_role("button", name="Run now").click()
    page.get_by_text("Parameters").click()
    page.get_by_label("WHO").fill("world")
    page.get_by_role("dialog").get_by_role("button", name="Run now").click()
    expect(page.locator(".log")).to_have_text("world\nbye")
    assert ns.get("twjob", "greet")["spec"]["suspend"] is False


def test_light_and_dark(console, page):
    def brightness():
        return int(re.search(r"\d+", page.evaluate("getComputedStyle(document.body).backgroundColor"))[0])

    console.open(page)
    assert brightness() > 200
    page.emulate_media(color_scheme="dark")
    assert brightness() < 50
    page.get_by_role("button", name="light and dark").click()
    page.reload()
    assert brightness() > 200


def test_rbac_refusals_are_shown_as_such_and_an_outage_too(ns, page):
    # Without `watch`, too: the pages must still follow the cluster.
    reader = kubeconfig_of(ns, "reader", ["get", "list"], "jobs,jobinstances.tidewheel.dev")
    with scenes.console(ns, kubeconfig=reader) as limited:
        limited.open(page, f"instance/{ns.name}/{period('locked')}")
        expect(page.locator("#session")).to_contain_text(f"system:serviceaccount:{ns.name}:reader")
        press(page, heading(page), "Confirm")
        expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text(re.compile("RBAC.*cannot patch"))
        assert "confirmed" not in ns.get("ji", period("locked"))["spec"]
        ns.patch("ji", period("locked"), cancel=True)
        expect(heading(page)).to_contain_text("Canceled")
        limited.open(page, f"instance/{ns.name}/{period('etl')}")
        expect(page.get_by_role("region", name="Logs")).to_contain_text(re.compile('RBAC.*cannot list resource "pods"'))
        page.get_by_role("link", name="Task groups").click()
        expect(page.locator("main").get_by_role("alert")).to_contain_text(re.compile("RBAC.*taskgroups"))
    expect(page.locator("#outage")).to_contain_text("The console has stopped")


def test_a_page_without_the_token_shows_nothing(console, page):
    page.goto(console.root)
    expect(page.locator("main")).to_contain_text("lacks the console's token")


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Authorization": ""}, 401),
        ({"Authorization": "Bearer wrong-é"}, 401),
        ({"Host": "rebound.example"}, 421),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_other_sites_and_users_are_kept_out(ns, console, headers, status):
    assert console.ask("api/attention", **headers).status_code == status
    answer = console.ask(f"api/jobs/{ns.name}/mart/suspend", {}, **headers)
    assert answer.status_code == status and "default-src 'none'" in answer.headers["Content-Security-Policy"]
    assert "suspend" not in ns.get("twjob", "mart")["spec"]


def test_bad_requests_change_nothing(ns, console):
    path = f"api/instances/{ns.name}/{period('mart')}"
    assert console.ask(f"{path}/cancel", {"run": 2}).json()["reason"] == "Stale"
    assert console.ask(f"{path}/cancel", {"run": "one"}).status_code == 400
    assert console.ask(f"{path}/explode", {}).status_code == 404
    assert console.ask("api/grid?page=-1").status_code == 400
    assert ns.get("ji", period("mart"))["metadata"]["generation"] == 1


def test_a_port_can_be_given_and_a_taken_one_is_named(ns):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        assert f"cannot listen on port {port}" in scenes.refused(ns, "console", "--port", port)

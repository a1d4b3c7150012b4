"""Attention, an instance's page and its logs: where a night's alert leads."""

import re
import time

import pytest
from playwright.sync_api import expect

from tests.cluster.harness import eventually, instance, job, manifest, shell
from tests.cluster.oncall import scenes
from tests.cluster.oncall.scenes import FAILS_ONCE, after, begin, daily, period, prune, refused
from tidewheel.api.values import parse_time

pytestmark = pytest.mark.xdist_group("oncall-instance")

LONG = "consolidated-regional-revenue-by-customer-segment-and-channel"
WORD = LONG.replace("-", "")
STEPS = [
    {"name": "extract", "container": shell("echo extracted in run $TIDEWHEEL_RUN")},
    {"name": "load", "after": ["extract"], "container": shell(FAILS_ONCE)},
]
CHATTY = r"""awk 'BEGIN { for (i = 1; i <= %d; i++) printf "%%04d %%0%dd\n", i, 0 }'"""
FETCH = {"name": "fetch", **shell("echo no such bucket in run $TIDEWHEEL_RUN; exit 1")}


@pytest.fixture(scope="module")
def ns(shared):
    awaited = [{"connection": "lake", "object": "s3://bucket/ready"}]
    begin(
        shared,
        daily(WORD, rf"printf '\033[1;31merror\033[0m: {WORD * 3}\n'; false", owner=f"{WORD}@example.com"),
        daily(LONG, dependencies=after(WORD), deadline="1h", parameters={"REGION": WORD}),
        daily("payout", requireConfirmation=True),
        daily("import", waitForObjects=awaited),
        daily("revived", FAILS_ONCE),
        manifest("TaskGroup", "gate", limit=1),
        job("steps", nodes=STEPS, taskGroup="gate"),
        job("fails", "false"),
        job("init", template={"spec": {"initContainers": [FETCH]}}),
    )
    shared.reaches(period_of(shared, LONG), "Waiting", "UpstreamFailed")
    return shared


def period_of(ns, job):
    """Its name is cut, since the Job's is long."""
    named = eventually(lambda: [each for each in ns.list("ji") if each["spec"]["job"] == job], f"a period of {job}")
    return min(each["metadata"]["name"] for each in named)


@pytest.fixture(scope="module")
def console(ns):
    with scenes.console(ns) as serving:
        yield serving


def region(page, name):
    return page.get_by_role("region", name=name)


def fact(page, name):
    return page.locator(".facts div").filter(has_text=name).locator("dd")


def after_the_second_of(text):
    eventually(lambda: time.time() > parse_time(text) + 3, "a later time")


def test_a_rerun_that_has_not_started_shows_nothing_of_the_last_run(ns, console, page):
    ns.apply(instance("steps-1", "steps"))
    ns.reaches("steps-1", "Failed")
    console.open(page, f"instance/{ns.name}/steps-1")
    page.get_by_role("link", name="extract · run 1").click()
    expect(page.locator(".log")).to_have_text("extracted in run 1")

    ns.patch("tg", "gate", limit=0)
    eventually(lambda: ns.status("tg", "gate")["observedGeneration"] == 2, "the group to close")
    ns.patch("ji", "steps-1", rerun=True, rerunFrom="*")
    expect(page.locator(".heading")).to_contain_text("Queued")
    expect(region(page, "Nodes").get_by_text("not reached")).to_have_count(2)
    expect(region(page, "Logs")).to_contain_text("Run 2 has no pod")
    assert "run 1, node load" in ns.tidewheel("logs", "steps-1").stderr

    ns.patch("tg", "gate", limit=1)
    expect(page.locator(".log")).to_have_text("run 2")


def test_the_duration_of_a_forced_run_leaves_out_the_wait(ns, console, page):
    ns.apply(instance("forced", "fails"))
    failed = ns.reaches("forced", "Failed")
    took = parse_time(failed["nodes"]["main"]["finishedAt"]) - parse_time(failed["startedAt"])
    after_the_second_of(failed["finishedAt"])
    ns.tidewheel("force-success", "forced", "--wait")
    console.open(page, f"instance/{ns.name}/forced")
    expect(page.locator(".heading")).to_contain_text("Succeeded")
    expect(fact(page, "Duration")).to_have_text(f"{took // 60}m {took % 60}s".removeprefix("0m "))


def test_the_run_before_a_revival_keeps_its_date(ns, console, page):
    failed = ns.reaches(period("revived"), "Failed")
    prune(ns, period("revived"))
    after_the_second_of(failed["finishedAt"])
    ns.tidewheel("rerun", period("revived"), "--wait")
    console.open(page, f"instance/{ns.name}/{period('revived')}")
    expect(region(page, "Earlier runs").locator("time")).to_have_attribute("title", failed["startedAt"])


def test_a_later_run_has_a_confirm_button_although_an_apply_confirmed_the_first(ns, console, page):
    ns.apply(job("pay", requireConfirmation=True), instance("pay-1", "pay", confirmed=True))
    ns.reaches("pay-1", "Succeeded")
    for _ in range(2):
        ns.apply(instance("pay-1", "pay", confirmed=True, run=2))
        ns.reaches("pay-1", "WaitingConfirmation")
    console.open(page, f"instance/{ns.name}/pay-1")
    page.locator(".heading").get_by_role("button", name="Confirm").click()
    page.get_by_role("dialog").get_by_role("button", name="Confirm").click()
    assert ns.reaches("pay-1", "Succeeded")["run"] == 2


def test_the_log_of_a_failed_init_container_is_shown_for_every_run(ns, console, page):
    ns.apply(instance("init-1", "init"))
    ns.reaches("init-1", "Failed")
    ns.tidewheel("rerun", "init-1", "--wait", check=False)
    assert ns.tidewheel("logs", "init-1").stdout == "no such bucket in run 2\n"
    assert ns.tidewheel("logs", "init-1", "--run", "1").stdout == "no such bucket in run 1\n"
    console.open(page, f"instance/{ns.name}/init-1")
    expect(page.locator(".log")).to_have_text("no such bucket in run 2")
    page.get_by_role("link", name="main · run 1").click()
    expect(page.locator(".log")).to_have_text("no such bucket in run 1")


@pytest.mark.parametrize(("lines", "width", "shown"), [(900, 2042, 512), (2001, 1, 2000), (2000, 1, 2000)])
def test_a_cut_log_says_so_has_whole_lines_and_leads_to_the_rest(ns, console, page, lines, width, shown):
    name, whole = f"chatty-{lines}", [f"{number:04} {'0' * width}" for number in range(1, lines + 1)]
    ns.apply(job(name, CHATTY % (lines, width)), instance(f"{name}-1", name))
    ns.reaches(f"{name}-1", "Succeeded")
    console.open(page, f"instance/{ns.name}/{name}-1")
    assert page.locator(".log").text_content().split("\n") == whole[-shown:]
    if shown == lines:
        expect(page.locator(".cut")).to_have_count(0)
        return
    expect(page.locator(".cut")).to_contain_text(f"cut to its last {shown:,} lines")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download all of it").click()
    assert download.value.path().read_text().splitlines() == whole


def test_many_attempts_are_all_within_reach_and_the_chosen_tab_is_in_view(ns, console, page):
    retry = {"limit": 10, "interval": "0s"}
    ns.apply(job("retried", "echo try $TIDEWHEEL_ATTEMPT; false", retry=retry), instance("retried-1", "retried"))
    ns.reaches("retried-1", "Failed")
    page.set_viewport_size({"width": 375, "height": 2000})
    console.open(page, f"instance/{ns.name}/retried-1")
    expect(page.locator(".log")).to_have_text("try 11")
    expect(page.locator(".tabs [aria-current]")).to_be_in_viewport(ratio=0.99)
    expect(region(page, "Nodes")).to_contain_text(re.compile(r"Not listed: \d+ earlier attempts"))
    assert "and 1 earlier, as listed by: kubectl get pods" in refused(ns, "logs", "retried-1", "--attempt", "12")


def test_colour_codes_are_not_shown(ns, console, page):
    console.open(page, f"instance/{ns.name}/{period_of(ns, WORD)}")
    expect(page.locator(".log")).to_have_text(f"error: {WORD * 3}")
    assert f"| error: {WORD * 3}\n" in ns.tidewheel("why", period_of(ns, WORD)).stdout


def test_a_secret_at_the_root_is_named_with_its_cause_and_is_no_link(ns, console, page):
    eventually(lambda: "blockedBy" in ns.status("ji", period("import")), "the connection to fail")
    console.open(page)
    root = page.get_by_role("row").filter(has_text=period("import")).locator(".root")
    expect(root).to_have_text("At the root: Secret lake Unusable check this connection's address and keys")
    expect(root.get_by_role("link")).to_have_count(0)
    console.open(page, f"instance/{ns.name}/{period('import')}")
    expect(page.locator(".chain li").last).to_contain_text(re.compile("^Secret lakeUnusable"))
    expect(page.locator(".chain").get_by_role("link")).to_have_count(0)


def test_a_tile_with_nothing_under_it_does_not_say_that_all_is_well(console, page):
    console.open(page)
    page.get_by_role("link", name=re.compile("^0 ?Paused")).click()
    expect(page.locator(".attention")).to_have_text("None of these. Show the other problems")
    page.get_by_role("link", name="Show the other problems").click()
    expect(page.get_by_role("row").filter(has_text=period("payout"))).to_be_visible()


def off_screen(page):
    """What lies beyond the window's sides. Only the log's tabs may scroll sideways."""
    return page.evaluate(
        """() => [...document.querySelectorAll("header *, main *")]
            .filter((each) => !each.closest(".tabs a"))
            .filter((each) => [...each.getClientRects()].some((box) => box.left < 0 || box.right > innerWidth))
            .map((each) => each.outerHTML.slice(0, 100))"""
    )


@pytest.mark.parametrize("width", [375, 1280])
def test_long_names_leave_causes_and_buttons_on_the_screen(ns, console, page, width):
    page.set_viewport_size({"width": width, "height": 800})
    console.open(page)
    for button in ("Rerun", "Rerun root", "Confirm"):
        expect(page.get_by_role("button", name=button, exact=True).first).to_be_visible()
    assert off_screen(page) == []
    assert page.locator(".scroll").evaluate("(table) => table.scrollWidth <= table.clientWidth")
    for name, last_to_come in ((LONG, ".remedies"), (WORD, ".log")):
        console.open(page, f"instance/{ns.name}/{period_of(ns, name)}")
        expect(page.locator(last_to_come)).to_be_visible()
        assert off_screen(page) == []


def tab_to(page, target):
    expect(target).to_be_visible()
    for _ in range(60):
        page.keyboard.press("Tab")
        if target.evaluate("(element) => element === document.activeElement"):
            return
    pytest.fail(f"the Tab key does not reach {target}")


def test_a_failure_is_read_and_rerun_by_keyboard_alone(ns, console, page):
    ns.apply(job("keyed", FAILS_ONCE), instance("keyed-1", "keyed"))
    console.open(page)
    tab_to(page, page.get_by_role("button", name="Skip to the content"))
    page.keyboard.press("Enter")
    link = page.get_by_role("link", name="keyed-1")
    tab_to(page, link)
    ns.apply(instance("listed-above", "fails"))
    expect(page.get_by_role("link", name="listed-above")).to_be_visible()
    expect(link).to_be_focused()

    page.keyboard.press("Enter")
    expect(page.locator(".log")).to_have_text("run 1")
    expect(page.locator("main")).to_be_focused()
    tab_to(page, page.locator(".log"))
    tab_to(page, page.locator(".heading").get_by_role("button", name="Rerun"))
    page.keyboard.press("Enter")
    submit = page.get_by_role("dialog").get_by_role("button", name="Rerun")
    expect(submit).to_be_enabled()
    tab_to(page, submit)
    page.keyboard.press("Enter")
    expect(page.locator(".log")).to_have_text("run 2")
    assert page.evaluate("document.querySelector('main').contains(document.activeElement)")

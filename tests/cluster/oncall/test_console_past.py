"""The console's pages over four days of live history, made on the simulator's clock. No operator runs meanwhile."""

import re
import time
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from tests.cluster.harness import period_name, timestamp
from tests.cluster.oncall import scenes
from tests.cluster.oncall.scenes import DAY, LATEST, after, date, period
from tests.cluster.oncall.simulated_past import transplant
from tests.simulation.builders import HOURLY, backfill, in_namespace, instance, job, manifest
from tidewheel.simulator.workloads import Fate
from tidewheel.simulator.world import World

pytestmark = pytest.mark.xdist_group("oncall-console-past")

DAILY = {"daily": {"at": f"{datetime.fromtimestamp(LATEST, UTC):%H:%M}"}}
PRUNED = {"retention": {"succeeded": 0, "failed": 0}}
RED_HOUR = LATEST - 3600
BAD_MINUTE = period_name("ticks", RED_HOUR + 55 * 60)
BAD_DAY, SKIPPED_DAY = period("orders", 2), period("rates", 2)
THREE_MODES = [
    {"name": "night", "when": "(planTime | hour) < 6", "mode": "Skip"},
    {"name": "evening", "when": "(planTime | hour) >= 20", "mode": "DryRun"},
]


def fate(pod):
    fails = pod.instance in (BAD_MINUTE, BAD_DAY) or pod.job in ("broken", "forgetful")
    return Fate(
        seconds=10 * DAY if "slow" in pod.job and pod.instance != period("slow", 9) else 20, exit_code=int(fails)
    )


@pytest.fixture(scope="module")
def ns(shared):
    world, now = World(LATEST - 4 * DAY - 600), time.time()
    world.workloads.fate = fate

    def apply(*manifests):
        world.apply(*in_namespace(shared.name, *manifests))
        world.run(10)

    ticks = {"minutely": {"every": 1}, "start": timestamp(RED_HOUR - 3600), "end": timestamp(RED_HOUR + 3599)}
    skips = [{"name": "once", "when": f"planDate == '{date(2)}'", "mode": "Skip"}]
    apply(
        job("ticks", ticks),
        job("orders", DAILY, **PRUNED),
        job("sales", DAILY, dependencies=after("orders")),
        job("rates", DAILY, rules=skips),
        job("optional", DAILY, rules=skips),
        job("prices", DAILY, dependencies=after("rates")),
        job("moods", HOURLY, rules=THREE_MODES, **PRUNED),
        job("rehearsed", DAILY, rules=[{"name": "dry", "when": "true", "mode": "DryRun"}], **PRUNED),
        job("audience", DAILY, dependencies=after("rehearsed")),
        job("paused", DAILY, suspend=True, dependencies=after("rehearsed")),
        job("broken", DAILY, suspend=True, retention={"failed": 20}),
        job("forgetful", DAILY, suspend=True, **PRUNED),
        job("slow", DAILY, suspend=True),
        manifest("TaskGroup", "closed", limit=0),
        job("crowd", taskGroup="closed", concurrency=100),
    )
    world.run_until(now - 900)
    world.patch("twjob", f"{shared.name}/moods", mode="Skip", rules=None)
    world.delete("ji", f"{shared.name}/{BAD_DAY}")
    apply(
        instance("orders-by-hand", "orders"),
        backfill("twelve", ["broken"], date(21), date(10), concurrency=12),
        backfill("pruned", ["forgetful"], date(12), date(10), concurrency=3),
        backfill("under-way", ["slow"], date(9), date(6), order="OldestFirst"),
        backfill("of-orders", ["orders"], date(9), date(9)),
        *(instance(f"crowd-{number:02}", "crowd") for number in range(53)),
    )
    world.run_until(now)
    transplant(world, shared)
    return shared


@pytest.fixture(scope="module")
def console(ns):
    with scenes.console(ns) as serving:
        yield serving


def is_red(locator):
    expect(locator).to_have_attribute("data-tone", "bad")


def listed(page):
    return page.locator(".columns .periods li")


def test_a_red_hour_opens_on_its_failure_and_the_list_filters_by_state(console, page):
    console.open(page, "grid?scale=hour")
    page.get_by_role("link", name=re.compile("^ticks .*: 1 failed, 59 succeeded")).click()
    expect(listed(page)).to_have_text([re.compile(f"^{BAD_MINUTE}Failed.*exit")])
    page.get_by_role("link", name="All 60").click()
    expect(listed(page).first).to_contain_text(period_name("ticks", RED_HOUR))
    expect(page.locator(".pager")).to_contain_text("48 of 60")
    page.get_by_role("link", name="59 succeeded", exact=True).click()
    page.get_by_role("link", name="Next", exact=True).click()
    expect(listed(page)).to_have_count(11)
    page.get_by_role("link", name="Whole day").click()
    page.get_by_role("link", name="1 failed", exact=True).click()
    expect(listed(page)).to_have_text([re.compile(f"^{BAD_MINUTE}")])


@pytest.mark.parametrize(
    ("name", "blocker", "state"),
    [("orders", BAD_DAY, "Failed"), ("rates", SKIPPED_DAY, "Skipped")],
    ids=["pruned", "skip"],
)
def test_what_blocks_a_period_is_red_wherever_its_job_is_although_later_runs_succeeded(
    ns, console, page, name, blocker, state
):
    console.open(page, "graph")
    node = page.locator(f'.node[data-key="{ns.name}/{name}"]')
    expect(node).to_contain_text(re.compile(f"{state}{date(2)}.*Blocks 3"))
    is_red(node)
    node.get_by_role("link", name=state).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(blocker)
    is_red(page.locator(".heading").get_by_text("Blocks 3"))
    console.open(page, f"instance/{ns.name}/{period(name)}")
    is_red(page.locator(".facts").get_by_text("Blocks 3"))
    expect(page.locator(".heading .badge")).to_have_text(["Succeeded"])

    console.open(page, "grid?troubled=true")
    is_red(page.get_by_role("link", name=f"{blocker}: 1 {state.lower()}, blocks others"))
    page.get_by_role("link", name="Earlier").click()
    expect(page.get_by_role("link", name=blocker)).to_have_count(0)
    is_red(page.locator(f'tr[data-key="{ns.name}/{name}"]').get_by_text("Blocks 3"))

    console.open(page, f"job/{ns.name}/{name}?day={date(2)}")
    is_red(page.locator(".heading").get_by_text("Blocks 3"))
    is_red(page.locator(f'.day[data-key="{date(2)}"] .bar i'))
    page.get_by_role("link", name="Next month").click()
    expect(page.get_by_role("region", name="Blocks other periods")).to_contain_text(f"{blocker}{state}")


def test_a_waiting_period_gives_its_reason_as_text_and_its_upstream_is_red(ns, console, page):
    console.open(page, f"job/{ns.name}/sales?day={date(2)}")
    expect(listed(page)).to_contain_text(f"Waiting{BAD_DAY} failed")
    is_red(page.locator(".facts").get_by_text("Blocks 3"))
    console.open(page, "graph")
    expect(page.locator(f'.node[data-key="{ns.name}/sales"]')).to_contain_text(f"{BAD_DAY} failed")
    console.open(page, "backfills")
    is_red(page.get_by_role("region", name="of-orders").get_by_text("Blocks 3"))


def test_past_days_keep_their_three_modes_after_an_edit_and_pruning(ns, console, page):
    assert len(ns.list("ji", "tidewheel.dev/job=moods")) <= 2
    console.open(page, f"job/{ns.name}/moods?day={date(2)}")
    words = page.locator(f'.day[data-key="{date(2)}"] .words')
    expect(words).to_have_text([re.compile(text) for text in ("Runs .14", "Skipped .6", "Dry run .4")])
    expect(listed(page).first.locator(".plan div")).to_have_text("Skipped")  # by a rule that is gone, and not by `mode`
    console.open(page, f"job/{ns.name}/moods?day={date(9)}")
    expect(page.locator(f'.day[data-key="{date(9)}"] .words')).to_have_text("24 not run")
    expect(listed(page).first).not_to_contain_text("Skipped")


def test_pruned_dry_runs_stay_dry_and_a_suspended_job_is_marked_in_the_graph(ns, console, page):
    assert ns.get("ji", period("rehearsed")) is None
    console.open(page, "grid")
    expect(page.get_by_role("link", name=re.compile("^rehearsed-.*: 1 dry run"))).to_have_count(5)
    page.get_by_role("link", name="Graph").click()
    expect(page.locator(f'.node[data-key="{ns.name}/rehearsed"] .state')).to_contain_text("Dry run")
    expect(page.locator(".node").filter(has_text="Suspended")).to_have_text([re.compile("^paused")])


def test_the_legend_has_every_look_of_the_grid(console, page):
    console.open(page, "grid")
    expect(page.locator(".legend")).to_contain_text(re.compile("Skipped.*Not run"))
    cells = page.locator('a.cell:not([title$="blocks others"])')
    looks = "cells => cells.map(cell => cell.dataset.tone + cell.textContent).filter(look => !/[0-9]/.test(look))"
    assert {"off»", "none"} <= set(cells.evaluate_all(looks)) <= set(page.locator("i.cell").evaluate_all(looks))


def test_needing_attention_stays_on_the_same_days(console, page):
    console.open(page, "grid")
    page.get_by_role("link", name="Earlier").click()
    then = page.get_by_role("link", name=f"{period('orders', 30)}: ")
    expect(then).to_be_attached()
    page.get_by_role("link", name="Needing attention").click()
    expect(page.get_by_role("rowheader").filter(has_text="audience")).to_have_count(0)
    expect(then).to_be_attached()


def test_a_backfill_leads_to_all_of_its_failures_and_to_pruned_ones(ns, console, page):
    console.open(page, "backfills")
    twelve, pruned = (page.get_by_role("region", name=name, exact=True) for name in ("twelve", "pruned"))
    expect(twelve.get_by_role("listitem")).to_have_count(8)
    twelve.get_by_role("link", name="and 4 more").click()
    expect(twelve.locator("li a")).to_have_text([period("broken", days) for days in range(21, 9, -1)])
    page.get_by_role("link", name="Show all").click()
    assert not ns.list("ji", "tidewheel.dev/job=forgetful")
    pruned.get_by_role("link", name="Show the 3 that did not succeed").click()
    expect(pruned.locator("li a")).to_have_text([period("forgetful", days) for days in (12, 11, 10)])
    pruned.locator("li a").first.click()
    expect(page.locator("main")).to_contain_text("from the history: it failed")


def test_progress_fills_from_the_left_and_a_suspension_shows_before_the_operator_has_seen_it(ns, console, page):
    console.open(page, "backfills")
    card = page.get_by_role("region", name="under-way")
    expect(card).to_contain_text("1 of 4 done")
    lefts = [card.locator(f'.bar [data-tone="{tone}"]').bounding_box()["x"] for tone in ("good", "run", "none")]
    assert lefts == sorted(lefts)
    ns.patch("bf", "under-way", suspend=True)
    expect(card.get_by_role("heading")).to_contain_text("Suspension requested, and not yet seen by the operator")
    expect(card.get_by_role("button", name="Resume")).to_be_visible()


def test_a_long_queue_is_paged_and_its_closed_group_is_red(console, page):
    console.open(page, "queues")
    group = page.get_by_role("region", name="closed")
    is_red(group.get_by_text("Closed", exact=True))
    expect(group).to_contain_text("50 of 53")
    group.get_by_role("link", name="Next").click()
    expect(group.locator("tbody tr")).to_have_text([re.compile(f"^#{n + 1} in linecrowd-{n}") for n in (50, 51, 52)])


@pytest.mark.parametrize("width", [360, 640, 1024])
def test_the_month_breaks_no_word_and_fits_the_screen(ns, console, page, width):
    page.set_viewport_size({"width": width, "height": 800})
    console.open(page, f"job/{ns.name}/moods?day={date(2)}")
    expect(page.locator(f'.day[data-key="{date(2)}"] small:visible')).to_have_count(3)
    broken = page.locator(".day small:visible").evaluate_all(
        """lines => lines.flatMap(line => [...line.childNodes].filter(node => node instanceof Text)).flatMap(text =>
            [...text.data.matchAll(/\\S+/g)].filter(word => {
                const range = new Range();
                range.setStart(text, word.index);
                range.setEnd(text, word.index + word[0].length);
                return range.getClientRects().length > 1 || text.parentNode.scrollWidth > text.parentNode.clientWidth;
            }).map(word => word[0]))"""
    )
    assert broken == []
    assert page.locator("main").evaluate("main => main.scrollWidth") <= width

"""The console's pages against a running operator: the order of a queue, a Job's plan, the graph, and a stream."""

import re
from random import Random

import pytest
from playwright.sync_api import expect

from tests.cluster.events.helpers import connection, consumer, instance_of, restart, start
from tests.cluster.harness import eventually, manifest, shell
from tests.cluster.histories import runs_of
from tests.cluster.oncall import scenes
from tests.cluster.oncall.scenes import after, begin, daily, date, kubeconfig_of, labelled, period, prune
from tests.cluster.runs import Watch, label
from tests.simulation.builders import backfill
from tests.unit.connectors.conftest import dis  # noqa: F401
from tests.unit.operations.seeded_jobs import UPSTREAMS, plan_rows, seeded_job

pytestmark = pytest.mark.xdist_group("oncall-console-pages")

LONG = "a-job-with-a-name-of-sixty-characters-as-some-teams-like-it1"
SEEDS = (1, 2, 3, 7)  # between them, these Jobs have every mode, ending and kind of wait
WORDS = {
    "DryRun": "Dry run",
    "Skip": "Skipped",
    "Missed": "Would be missed",
    "Canceled": "Would be canceled",
    "Failed": "Would fail",
}


@pytest.fixture(scope="module")
def ns(shared):
    shared.apply(
        *(daily(f"link{n}", mode="DryRun", dependencies=after(f"link{n - 1}") if n else []) for n in range(7)),
        labelled(daily("first", mode="DryRun"), {"team": "a"}),
        labelled(daily("second", mode="DryRun"), {"team": "b"}),
        labelled(daily("third", mode="DryRun"), {"team": "c"}),
        daily(LONG, suspend=True, calendar={"name": "absent"}),
    )
    shared.operator.start()
    return shared


@pytest.fixture(scope="module")
def console(ns):
    with scenes.console(ns) as serving:
        yield serving


def test_the_queue_page_gives_the_order_in_which_pods_start(new_workspace, page):
    """Three Jobs tie, one has two first nodes, and a person reruns a period that was once backfilled."""
    ns, in_group = new_workspace(), {"taskGroup": "db", "concurrency": 3}
    pair = [{"name": name, "container": shell("true")} for name in ("write", "read")]
    jobs = [*(daily(name, **in_group) for name in "cba"), daily("pair", nodes=pair, **in_group)]
    begin(ns, manifest("TaskGroup", "db", limit=0), manifest("TaskGroup", "other", limit=1), *jobs)
    ns.apply(backfill("earlier", ["c"], date(3), date(3)))
    ns.reaches(period("c", 3), "Queued")
    ns.patch("ji", period("c", 3), forceSuccess=True)
    ns.reaches("earlier", "Succeeded", kind="bf")
    ns.patch("ji", period("c", 3), rerun=True)
    ns.apply(backfill("later", ["a"], date(5), date(5)))
    with scenes.console(ns) as console, Watch(ns, "pod") as pods:
        console.open(page, "queues")
        group = page.get_by_role("region", name="db")
        expect(group).to_contain_text("0 of 0 slots in use · 7 queued")
        rows = [row.split("\t") for row in group.locator("tbody tr").all_inner_texts()]
        shown = [(name.removesuffix(" backfill"), node) for _, name, node, *_ in rows]
        ns.patch("tg", "db", limit=1)
        ns.reaches("later", "Succeeded", kind="bf")
        assert [(label(pod, "instance"), label(pod, "node")) for pod in pods.seen("ADDED")] == shown
        assert (shown[0][0], shown[-1][0]) == (period("c", 3), period("a", 5))

        ns.apply(daily("held", "sleep 3000", **in_group), backfill("holds", ["held"], date(1), date(1)))
        expect(group.locator("tbody tr")).to_have_text([re.compile("^Runningheld")])
        ns.patch("twjob", "held", taskGroup="other", suspend=True)
        ns.ready("held")
        page.reload()
        expect(group).to_contain_text("1 of 1 slots in use")
        expect(page.get_by_role("region", name="other")).to_contain_text("0 of 1 slots in use")

        ns.patch("ji", period("held", 1), cancel=True)
        page.get_by_role("link", name="Backfills").click()
        expect(page.get_by_role("region", name="holds")).to_contain_text("0 succeeded · 0 failed · 1 canceled")


def test_a_jobs_page_says_what_plan_says(ns, console, page):
    jobs, seen = [seeded_job(Random(seed), f"job{seed}") for seed in SEEDS], set()
    ns.apply(*({**each, "spec": {**each["spec"], "suspend": True}} for each in UPSTREAMS[1:]), UPSTREAMS[0], *jobs)
    for name in (each["metadata"]["name"] for each in jobs):
        ns.ready(name)
        done = ns.tidewheel("plan", name, "--from", "2099-03-06", "--to", "2099-03-08", check=False)
        for instance, (mode, by, waits) in plan_rows(done.stdout, done.stderr).items():
            console.open(page, f"job/{ns.name}/{name}?day=2099-03-{instance[-7:-5]}")
            plan = page.locator(f'li[data-key="{instance}"] .plan')
            same_day = re.sub(r"^(\S+ (\S+) \S+ to )(?=\d\d:)", r"\1\2 ", waits)
            words = "" if mode == "Normal" else WORDS[mode] + (f", by {by}" if by else ": .+?")
            expect(plan).to_have_text(
                re.compile(rf"^data of [-\d]{{10}}{words}{re.escape(waits and f'after {same_day}')}$")
            )
            expect(page.locator(".day[aria-current]")).to_contain_text(WORDS.get(mode, "Runs"))
            seen |= {mode, *re.findall("any of|all", waits)}
    assert seen == {"Normal", *WORDS, "any of", "all"}


def test_an_upstream_of_another_namespace_keeps_its_namespace_and_a_user_of_one_is_told(
    ns, new_workspace, console, page
):
    other = new_workspace()
    other.apply(daily("first", sharedWith=[ns.name]))
    ns.apply(daily("across", dependencies=[{"job": "first", "namespace": other.name}]))
    console.open(page, f"job/{ns.name}/across?day=2099-03-06")
    upstream = page.locator(".plan").get_by_role("link")
    expect(upstream).to_have_text(f"{other.name}/first")
    expect(upstream).to_have_attribute("href", f"#/job/{other.name}/first")

    with scenes.console(ns, kubeconfig=kubeconfig_of(ns, "local", ["get", "list", "watch"])) as limited:
        limited.open(page, f"job/{ns.name}/across")
        expect(page.locator("main")).to_contain_text(re.compile("No preview of modes.*forbidden"))
        page.get_by_role("link", name="Show in graph").click()
        expect(page.locator(f'.node[data-key="{other.name}/first"]')).to_contain_text("Elsewhere")


def test_a_graph_that_is_cut_says_so_and_leads_to_the_rest(ns, console, page):
    console.open(page, f"graph?focus={ns.name}/link0")
    expect(page.locator(".node")).to_have_count(4)
    expect(page.locator(".node .undrawn")).to_have_text(["+1"])
    expect(page.get_by_role("link", name="Focus on link3")).to_have_text("+1")
    page.get_by_role("link", name="Show 3 more Jobs farther away").click()
    expect(page.locator(".node")).to_have_count(7)
    expect(page.locator(".node .undrawn")).to_have_count(0)


def test_the_search_takes_every_form_of_selector(console, page):
    console.open(page, "grid")
    for text, found in (
        ("team in (a,b)", ["first", "second"]),
        ("team,team notin (a)", ["second", "third"]),
        ("team", [LONG, "first", "second", "third"]),  # the long name has it as a word
    ):
        page.get_by_role("searchbox").fill(text)
        expect(page.get_by_role("rowheader").get_by_role("link")).to_have_text(found)
    page.get_by_role("searchbox").fill("team in (a")
    expect(page.locator("main").get_by_role("alert")).to_contain_text("cannot read 'team in (a'")


@pytest.mark.parametrize("route", ["grid?search=sixty", "graph?search=sixty"])
def test_a_long_name_hides_no_badge(console, page, route):
    page.set_viewport_size({"width": 1280, "height": 800})
    console.open(page, route)
    for text in ("Not ready", "Suspended"):
        expect(page.locator(".job, .node").get_by_text(text, exact=True)).to_be_in_viewport(ratio=1)


def test_a_job_with_a_stream_shows_its_connection_and_its_runs_also_once_they_are_pruned(new_workspace, dis, page):  # noqa: F811
    ns, stream = new_workspace(), dis.create()
    restart(ns)
    start(
        ns, connection("events", dis.secret()), consumer("load", dis.trigger(stream), '[ "$TIDEWHEEL_EVENT" != bad ]')
    )
    dis.send(stream, b"good", b"bad")
    good, bad = (instance_of(ns, "load", value) for value in ("good", "bad"))
    day = ns.reaches(bad, "Failed")["planTime"][:10]
    with scenes.console(ns) as console:
        console.open(page, f"job/{ns.name}/load?day={day}")
        expect(page.locator(".facts")).to_contain_text(re.compile(f"Stream.*{stream}ConnectionHeld: {bad} failed"))
        expect(page.get_by_role("button", name="Backfill")).to_have_count(0)
        eventually(lambda: len(runs_of(ns, "load")) == 2, "both runs to be in the history")
        prune(ns, good)
        prune(ns, bad)
        expect(page.locator(".facts")).to_contain_text(re.compile("ConnectionConnected.*Unread messages0"))
        page.get_by_role("link", name="Jobs", exact=True).click()
        page.get_by_role("link", name=f"load {day}: 1 failed, 1 succeeded").click()
        page.locator(".periods").get_by_role("link", name=bad).click()
        expect(page.locator("main")).to_contain_text("send its message again")


def test_the_order_of_a_valid_folder_makes_no_warning(ns):
    names = [f"step{number}" for number in range(4)]
    for name, upstream in reversed([*zip(names[1:], names, strict=False)]):
        ns.apply(daily(name, dependencies=after(upstream)))
    assert ns.ready(names[1], "False")["reason"] == "UpstreamNotFound"
    ns.apply(daily(names[0]), daily("step-alone", dependencies=after("never-applied")))

    def warned():
        return [name for event in ns.list("event") if (name := event["involvedObject"]["name"]).startswith("step")]

    assert eventually(warned, "the Event of the Job whose upstream stays missing") == ["step-alone"]

"""A Job's history as the verbs and the console show it."""

import pytest
from playwright.sync_api import expect

from tests.cluster.harness import eventually, timestamp
from tests.cluster.oncall import scenes
from tests.cluster.oncall.scenes import (
    DAY,
    FAILS_ONCE,
    LATEST,
    as_json,
    begin,
    daily,
    date,
    kubeconfig_of,
    paste,
    period,
    prune,
    refused,
    user_of,
)

pytestmark = pytest.mark.xdist_group("oncall-history")

MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"
LOG_URL = "https://logs.example/{{ instance }}/{{ run }}"


@pytest.fixture(scope="module")
def ns(shared):
    asking = {"requireConfirmation": True}
    begin(
        shared,
        daily("flaky", FAILS_ONCE, logURL=LOG_URL),
        daily("asks", **asking),
        daily("unwanted", **asking),
        daily("moved", mode="DryRun"),
        daily("source", mode="DryRun"),
        daily("gone"),
        daily("dry", rules=[{"name": "always", "when": "true", "mode": "DryRun"}]),
        daily("slow", "sleep 3000"),
        daily("charted", f"sleep 1; {FAILS_ONCE}", logURL=LOG_URL),
        daily("scripted", logURL="javascript:alert({{ run }})"),
    )
    return shared


def runs_of(ns, name, count):
    def listed():
        runs = as_json(ns, "history", name)
        return len(runs) >= count and runs

    return eventually(listed, f"{count} runs of {name}")


def problems_of(ns, name):
    items = as_json(ns, "status", "-l", f"tidewheel.dev/job={name}")["items"]
    return [(item["problem"], item["name"], item.get("count", 1)) for item in items]


def test_a_pruned_failure_stays_listed_links_to_its_logs_and_counts_on(ns):
    name = period("flaky")
    ns.reaches(name, "Failed")
    prune(ns, name)
    eventually(lambda: problems_of(ns, "flaky") == [("Failed", name, 1)], "the pruned failure")
    assert ns.tidewheel("logs", name).stdout == f"https://logs.example/{name}/1\n"
    assert "at most 256" in refused(ns, "rerun", name, "--note", "x" * 257) and ns.get("ji", name) is None

    ns.tidewheel("rerun", name, "--note", "late \x1b[2J", "--wait")
    assert problems_of(ns, "flaky") == []
    prune(ns, name)
    ns.tidewheel("rerun", name, "--wait")

    me = user_of(ns)
    assert [(run["run"], run["phase"], run["by"], run["note"]) for run in runs_of(ns, "flaky", 3)] == [
        (1, "Failed", None, None),
        (2, "Succeeded", me, "late \x1b[2J"),
        (3, "Succeeded", me, None),
    ]
    table = ns.tidewheel("history", "flaky").stdout
    assert r"late \x1b[2J" in table and f"https://logs.example/{name}/3" in table
    assert ns.tidewheel("logs", name, "--run", "2").stdout == f"https://logs.example/{name}/2\n"


def test_each_verb_records_the_caller_and_the_note(ns):
    me = user_of(ns)
    ns.tidewheel("confirm", period("asks"), "--note", "checked", "--wait")
    ns.tidewheel("cancel", period("unwanted"), "--note", "not today", "--wait")
    ns.tidewheel("force-success", period("unwanted"), "--note", "done by hand", "--wait")
    ns.reaches(period("source"), "Succeeded")
    ns.tidewheel("rerun", period("source"), "--downstream", "--note", "new data", "--wait")
    (confirmed,), forced, again = runs_of(ns, "asks", 1), runs_of(ns, "unwanted", 1)[-1], runs_of(ns, "source", 2)[-1]
    assert (confirmed["confirmedBy"], confirmed["note"]) == (me, "checked")
    assert (forced["forcedBy"], forced["canceledBy"], forced["note"]) == (me, me, "not today; done by hand")
    assert (again["rerunBy"], again["note"]) == (me, "new data")


def test_a_backfill_marks_a_range_and_runs_nothing(ns):
    words = "backfill", "moved", "--from", date(5), "--to", date(1), "--force-success"
    assert "runs nothing" in refused(ns, *words, "--existing", "Rerun", status=2)
    done = ns.tidewheel(*words, "--note", "ran elsewhere", stdin="y\n")
    assert "TO MARK" in done.stdout and "Mark 5 periods as succeeded?" in done.stderr
    (forced,) = [run for run in as_json(ns, "history", "moved") if run["periods"]]
    assert (forced["periods"], forced["by"], forced["note"]) == (5, user_of(ns), "ran elsewhere")
    assert "was forced" in ns.tidewheel("why", period("moved", 3)).stdout
    assert "nothing to mark" in ns.tidewheel(*words).stderr


def test_a_deleted_job_has_its_history_and_what_it_interrupted_is_listed(ns):
    before = runs_of(ns, "gone", 1)
    ns.reaches(period("slow"), "Running")
    ns.kubectl("delete", "twjob", "gone", "slow")
    assert as_json(ns, "history", "gone") == before
    assert "no history" in refused(ns, "history", "never")
    eventually(lambda: ns.get("ji", period("slow")) is None, "the instance to go")
    ns.apply(daily("slow"))
    eventually(lambda: problems_of(ns, "slow") == [("Interrupted", period("slow"), 1)], "the interruption")
    assert "interrupted when its Job was deleted" in ns.tidewheel("why", period("slow")).stdout


def test_a_restored_range_is_one_item_with_a_command_that_mends_it(ns, page):
    history = next(body for body in histories_of(ns, "source") if "pageOf" not in body["spec"])
    then = timestamp(LATEST - 3 * DAY + 60)
    kept = {name: history["spec"][name] for name in ("recurrence", "suspended", "jobUid", "ownUid")}
    spec = {**kept, "job": "restored", "since": then, "through": then, "appliedAt": then}
    metadata = {"name": "restored-history", "labels": {"tidewheel.dev/job": "restored"}}
    ns.apply({**history, "metadata": metadata, "spec": spec}, daily("restored"))
    eventually(lambda: problems_of(ns, "restored") == [("Unknown", period("restored", 2), 3)], "the unknown range")
    with scenes.console(ns) as console:
        console.open(page)
        row = page.get_by_role("row").filter(has_text=period("restored", 2))
        expect(row).to_contain_text("and 2 more periods")
        row.get_by_role("button", name="Backfill").click()
        expect(page.get_by_role("button", name="Run 3 periods")).to_be_enabled()
        page.get_by_label("Run nothing").check()
        expect(page.get_by_role("button", name="Mark 3 periods succeeded")).to_be_enabled()
    lines = ns.tidewheel("status").stdout.splitlines()
    paste(ns, next(line for line in lines if "backfill restored" in line and "--force-success" in line), "y\n")
    assert problems_of(ns, "restored") == []


def test_the_periods_of_a_long_deletion_are_listed_as_missed_until_they_run(ns):
    history = next(body for body in histories_of(ns, "source") if "pageOf" not in body["spec"])
    then = timestamp(LATEST - 2 * DAY + 60)
    kept = {name: history["spec"][name] for name in ("recurrence", "suspended", "jobUid")}
    times = dict.fromkeys(("since", "through", "appliedAt", "jobDeletedAt"), then)
    metadata = {"name": "away-history", "labels": {"tidewheel.dev/job": "away"}}
    ns.operator.stop()  # until the history knows its own UID, it would be taken for a restored copy
    ns.apply({**history, "metadata": metadata, "spec": {**kept, **times, "job": "away"}}, daily("away", mode="DryRun"))
    ns.patch("jh", "away-history", ownUid=histories_of(ns, "away")[0]["metadata"]["uid"])
    ns.operator.start()
    eventually(lambda: problems_of(ns, "away") == [("Missed", period("away", 1), 2)], "the missed range")
    assert "missed while its Job was deleted" in ns.tidewheel("why", period("away")).stdout
    (item,) = as_json(ns, "status", "-l", "tidewheel.dev/job=away")["items"]
    paste(ns, item["remedy"]["command"], "y\n")
    assert problems_of(ns, "away") == []


def test_the_grid_shows_a_pruned_dry_run_as_dry(ns, page):
    ns.reaches(period("dry"), "Succeeded")
    prune(ns, period("dry"))
    with scenes.console(ns) as console:
        console.open(page, "grid")
        expect(page.get_by_role("link", name=f"{period('dry')}: 1 dry run")).to_be_visible()


def histories_of(ns, name):
    path = ns.path("twjob").replace("/jobs", "/jobhistories")
    return ns.api.call("GET", path, labelSelector=f"tidewheel.dev/job={name}").json()["items"]


def test_whoever_may_not_list_histories_is_told_so(ns):
    kubeconfig = kubeconfig_of(ns, "no-histories", ["get", "list"], "jobs,jobinstances.tidewheel.dev")
    for words in (("history", "moved"), ("plan", "moved"), ("why", period("moved", 9))):
        assert 'cannot list resource "jobhistories"' in refused(ns, *words, "--kubeconfig", str(kubeconfig))


def test_a_bad_log_url_makes_the_job_not_ready(ns):
    ns.apply(daily("typo", logURL="https://logs.example/{{ instanse }}"))
    assert "did you mean 'instance'" in ns.ready("typo", "False")["message"]


def test_the_console_charts_runs_takes_a_note_and_links_only_to_the_web(ns, page):
    name = period("charted")
    ns.reaches(name, "Failed")
    with scenes.console(ns) as console:
        console.open(page, f"instance/{ns.name}/{name}")
        expect(page.get_by_role("link", name="Open the logs")).to_have_attribute(
            "href", f"https://logs.example/{name}/1"
        )
        page.locator(".heading").get_by_role("button", name="Rerun").click()
        page.get_by_label("Note").fill(MARKUP)
        page.get_by_role("dialog").get_by_role("button", name="Rerun").click()
        expect(page.get_by_role("dialog")).to_be_hidden()

        console.open(page, f"job/{ns.name}/charted")
        runs = page.get_by_role("region", name="Runs")
        expect(runs.get_by_role("img", name="2 timed runs").locator("rect")).to_have_count(2)
        newest = runs.locator("tbody tr").first
        expect(newest).to_contain_text(f"rerun by {user_of(ns)}{MARKUP}")
        expect(newest.get_by_role("link", name="Logs")).to_have_attribute("href", f"https://logs.example/{name}/2")

        console.open(page, f"job/{ns.name}/scripted")
        expect(runs).to_contain_text("javascript:alert(1)")
        expect(page.locator('a[href^="javascript"]')).to_have_count(0)

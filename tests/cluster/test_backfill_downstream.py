"""A Backfill and the Jobs that depend on what it runs."""

import json

from tests.cluster.harness import manifest
from tests.cluster.nights import always, backfill, ended, named, nightly, run_nights
from tests.cluster.runs import FAILS_IN_RUN_1, in_order, node, pod_of, ran, says, settle


def after(*jobs, **fields):
    return {"dependencies": [{"job": job, **fields} for job in jobs]}


def test_one_backfill_mends_a_night_whose_first_job_failed(ns):
    run_nights(
        ns,
        1,
        nightly("extract", FAILS_IN_RUN_1),
        nightly("clean", **after("extract")),
        nightly("stats", **after("extract", onFailure="Cancel")),
        nightly("report", **after("clean", "stats")),
        nightly("other", rules=always("DryRun")),
    )
    extract, clean, stats, report = (named(job, 0) for job in ("extract", "clean", "stats", "report"))
    ns.reaches(clean, "Waiting", "UpstreamFailed")
    ns.reaches(stats, "Canceled")
    ns.apply(backfill("mend", "extract", 0, downstream=True))
    assert ended(ns, "mend") == ("Succeeded", {"total": 4, "succeeded": 4})

    for name in (clean, stats, report):
        assert ran(ns, name) == ["main"]
    for middle in (clean, stats):
        assert in_order(pod_of(ns, extract, run=2), *ns.pods(middle), *ns.pods(report))
    assert ns.status("ji", named("other", 0))["run"] == 1


def test_downstream_redoes_all_nodes_of_whatever_read_the_old_result(ns):
    """`partial` ran on a failed upstream, and its own second node failed. `report` also reads `extract` directly."""
    nodes = [node("a"), node("b", FAILS_IN_RUN_1, "a")]
    run_nights(
        ns,
        1,
        nightly("extract", FAILS_IN_RUN_1),
        nightly("partial", nodes=nodes, **after("extract", onFailure="Continue")),
        nightly("report", **after("extract", "partial", onFailure="Continue")),
    )
    extract, partial, report = (named(job, 0) for job in ("extract", "partial", "report"))
    ns.reaches(report, "Succeeded")
    ns.apply(backfill("mend", "extract", 0, downstream=True, concurrency=5))
    assert ended(ns, "mend") == ("Succeeded", {"total": 3, "succeeded": 3})
    steps = ((extract, "main"), (partial, "a"), (partial, "b"), (report, "main"))
    assert in_order(*(pod_of(ns, name, step, run=2) for name, step in steps))

    ns.apply(backfill("alone", "extract", 0, existing="Rerun"))
    assert ended(ns, "alone") == ("Succeeded", {"total": 1, "succeeded": 1})
    assert [ns.get("ji", name)["spec"]["run"] for name in (extract, partial, report)] == [3, 2, 2]


def test_downstream_follows_windows_and_a_backfill_releases_live_dependants(ns):
    dry = {"rules": always("DryRun")}
    run_nights(
        ns, 1, nightly("day", **dry), nightly("rollup", **dry, **after("day", window={"from": "-2d", "until": "1d"}))
    )
    says(ns, named("rollup", 0), "backfill day")
    ns.apply(backfill("fill", "day", 9, 1))
    ns.reaches(named("rollup", 0), "Succeeded")
    ended(ns, "fill")

    ns.apply(backfill("correct", "day", 5, existing="Rerun", downstream=True))
    assert ended(ns, "correct") == ("Succeeded", {"total": 4, "succeeded": 4})
    taken = {body["metadata"]["name"] for body in ns.list("ji", "tidewheel.dev/backfill=correct")}
    assert taken == {named("day", 5), *(named("rollup", ago) for ago in (5, 4, 3))}


def test_an_empty_traditional_window_does_not_cancel(ns):
    ns.apply(
        nightly("younger", schedule={"daily": {"at": "01:00"}, "start": "2024-03-01"}),
        nightly("daily", schedule={"daily": {"at": "02:00"}}, **after("younger", rule="Traditional")),
        manifest("Backfill", "reload", jobs=["daily"], ranges=[{"from": "2024-02-10", "to": "2024-02-10"}]),
    )
    assert ended(ns, "reload") == ("Succeeded", {"total": 1, "succeeded": 1})
    assert ran(ns, "daily-20240210-0200") == ["main"]


def test_dependants_in_other_namespaces_are_named_and_left_alone(new_workspace):
    raw, mart = new_workspace(), new_workspace()
    raw.operator.arguments += ["-n", mart.name]
    dry = {"rules": always("DryRun")}
    run_nights(raw, 1, nightly("orders", sharedWith=[mart.name], **dry))
    mart.apply(nightly("sales", **dry, **after("orders", namespace=raw.name)), backfill("first", "sales", 0))
    assert ended(mart, "first")[0] == "Succeeded"

    previewed = raw.tidewheel("rerun", named("orders", 0), "--downstream", "--dry-run", "-o", "json")
    raw.apply(backfill("reload", "orders", 0, existing="Rerun", downstream=True))
    assert ended(raw, "reload") == ("Succeeded", {"total": 1, "succeeded": 1})
    assert raw.status("bf", "reload")["staleDependants"] == [f"{mart.name}/sales"]
    [stale] = raw.status("bf", "reload")["stalePeriods"]
    assert (stale["namespace"], stale["job"], stale["periods"]) == (mart.name, "sales", 1)
    assert [each["stalePeriods"] for each in json.loads(previewed.stdout)] == [[stale]]
    settle(mart)
    assert mart.get("ji", named("sales", 0))["spec"]["run"] == 1

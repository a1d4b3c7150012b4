"""What a history says of periods and runs, and the data that later runs get from it."""

from tests.cluster.harness import eventually, instance, job, manifest
from tests.cluster.histories import completed, executed, has_runs
from tests.cluster.nights import ended
from tests.cluster.noon import FAILS_ONCE, Noon, has_history, has_instances, logs
from tests.cluster.runs import Watch, emit, node, rerun, settle, start
from tidewheel.api.values import parse_time


def days(noon, name, job, first, last, **spec):
    return manifest("Backfill", name, jobs=[job], ranges=[{"from": noon.date(first), "to": noon.date(last)}], **spec)


def prune(ns, *names):
    """A finished instance that is deleted leaves the same behind as one that is pruned, a minute sooner."""
    ns.kubectl("delete", "ji", *names)
    eventually(lambda: not any(ns.pods(name) for name in names), "their pods to go")


def test_the_past_does_not_change_with_a_calendar(new_workspace):
    ns, noon = new_workspace(), Noon()
    dry = [{"name": "dry", "when": "true", "mode": "DryRun"}]
    omitting = noon.job("load", rules=dry, calendar={"name": "office", "nonWorkdays": "Omit"})
    noon.since(ns, -3, noon.calendar("office", -2), omitting)
    has_history(ns, "load", (noon.at(-3), noon.at(0), "Succeeded"))
    prune(ns, *(noon.name("load", day) for day in (-3, -1, 0)))

    ns.apply(noon.calendar("office", -1))
    window = {"from": "-3d", "until": "0d"}
    noon.since(ns, 0, noon.job("sum", rules=dry, dependencies=[{"job": "load", "window": window}]))
    [used] = ns.reaches(noon.name("sum"), "Succeeded")["upstreams"]
    assert (used["first"], used["last"]) == (noon.text(-3), noon.text(-1))

    ns.apply(days(noon, "was-off", "load", -2, -2), days(noon, "is-off", "load", -1, -1))
    assert ended(ns, "was-off")[1] == {}
    assert ended(ns, "is-off") == ("NothingToRun", {"total": 1, "kept": 1})
    has_history(ns, "load", (noon.at(-3), noon.at(0), "Succeeded"))


def test_runs_are_logged_with_who_steered_them(ns):
    nodes = [node("extract", f"sleep 1; {emit(rows=42)}"), node("load", "false", "extract")]
    start(ns, job("pay", nodes=nodes, requireConfirmation=True))
    ns.reaches("pay", "WaitingConfirmation")
    ns.patch("ji", "pay", confirmed=True, confirmedBy="ann", confirmNote="totals checked")
    failed = ns.reaches("pay", "Failed")
    for body in (*ns.list("batch"), *ns.pods("pay")):
        assert body["metadata"]["labels"]["velero.io/exclude-from-backup"] == "true"
    assert len(ns.list("batch")) == len(ns.pods("pay")) == 2

    rerun(ns, "pay", "WaitingConfirmation", rerunBy="bob", rerunNote="disk was full")
    ns.patch("ji", "pay", cancel=True, canceledBy="cy", cancelNote="too late")
    ns.reaches("pay", "Canceled")
    rerun(ns, "pay", "WaitingConfirmation")
    ns.patch("ji", "pay", forceSuccess=True, forcedBy="di", forceNote="paid by hand")
    ns.reaches("pay", "Succeeded", "Forced")
    ends = (1, "Failed", failed["reason"]), (2, "Canceled", "Canceled"), (3, "Succeeded", "Forced")
    prune(ns, "pay")
    ns.operator.restart()

    first, second, third = has_runs(ns, "pay", *(("pay", *end) for end in ends))
    for name in ("startedAt", "finishedAt"):
        assert first[name] == parse_time(failed[name])
    assert first["outputs"] == {"rows": 42}
    assert first["nodes"] == {
        name: parse_time(status["finishedAt"]) - parse_time(status["startedAt"])
        for name, status in failed["nodes"].items()
    }

    def people(run):
        return {name: value for name, value in run.items() if name.endswith("By") or name == "note"}

    assert people(first) == {"confirmedBy": "ann", "note": "totals checked"}
    assert people(second) == {"rerunBy": "bob", "canceledBy": "cy", "note": "disk was full; too late"}
    assert people(third) == {"forcedBy": "di", "note": "paid by hand"}


def test_a_pruned_period_keeps_its_run_number_and_its_outputs(new_workspace):
    ns, noon = new_workspace(), Noon()
    load = noon.name("load")

    def reader(upstream):
        parameters = {"ROWS": f"{{{{ upstream['{upstream}'].outputs.rows | default(0) }}}}"}
        return noon.job(f"reads-{upstream}", "echo $ROWS", dependencies=[{"job": upstream}], parameters=parameters)

    upstreams = (
        noon.job("load", emit(rows=42)),
        noon.job("silent"),
        noon.job("forgetful", emit(rows=42), retention={"runs": 0}),
    )
    names = [body["metadata"]["name"] for body in upstreams]
    noon.since(ns, 0, *upstreams)
    for name in names:
        ns.reaches(noon.name(name), "Succeeded")
    rerun(ns, load, "Succeeded")
    prune(ns, *map(noon.name, names))

    noon.since(ns, 0, *map(reader, names))
    for name, rows in (("reads-load", "42"), ("reads-silent", "0")):
        ns.reaches(noon.name(name), "Succeeded")
        assert logs(ns, noon.name(name)) == [rows]
    assert noon.name("forgetful") in ns.reaches(noon.name("reads-forgetful"), "Waiting", "Upstream")["message"]

    with Watch(ns, "pod") as pods:
        ns.apply(instance(load, "load"))
        ns.reaches(load, "Succeeded")
        ns.patch("ji", load, rerun=True)
        has_runs(ns, "load", *(completed(load, run) for run in (1, 2, 3)))
        prune(ns, load)
        ns.apply(days(noon, "again", "load", 0, 0, existing="Rerun"))
        has_runs(ns, "load", *(completed(load, run) for run in (1, 2, 3, 4)))
    assert executed(pods) == [(load, 3), (load, 4)]


def test_a_backfill_marks_a_range_as_done_and_runs_nothing(new_workspace):
    ns, noon = new_workspace(), Noon()
    month = {"job": "load", "window": {"from": "-30d", "until": "0d"}}
    with Watch(ns, "pod") as pods:
        noon.since(ns, -1, noon.job("load", f'[ "$TIDEWHEEL_PLAN_DATE" = {noon.date(0)} ] || {FAILS_ONCE}'))
        noon.since(ns, 0, noon.job("close", dependencies=[month]))
        ns.reaches(noon.name("load"), "Succeeded")
        ns.reaches(noon.name("close"), "Waiting", "UpstreamFailed")

        ns.apply(days(noon, "moved-in", "load", -30, 0, forceSuccess=True, requestedBy="ann", note="ran in Airflow"))
        assert ended(ns, "moved-in") == ("Succeeded", {"total": 31, "succeeded": 30, "kept": 1})
        ns.reaches(noon.name("close"), "Succeeded", "Completed")
        ns.reaches(noon.name("load", -1), "Succeeded", "Forced")
        ns.operator.restart()
        settle(ns)
        has_history(ns, "load", (noon.at(-30), noon.at(0), "Succeeded"))
        has_instances(ns, "load", *(noon.name("load", day) for day in (-1, 0, 1)))
        forced = [(noon.name("load", day), 1, "Succeeded", "Forced") for day in (-2, -1)]
        runs = has_runs(ns, "load", completed(noon.name("load")), *forced)
        signed = sorted((run.get("periods", 1), run["forcedBy"], run["note"]) for run in runs if "forcedBy" in run)
        assert signed == [(1, "ann", "ran in Airflow"), (29, "ann", "ran in Airflow")]
    assert executed(pods) == [(noon.name("close"), 1), (noon.name("load", -1), 1), (noon.name("load"), 1)]


def test_a_date_whose_time_is_moved_into_the_past_runs_once_at_once(new_workspace):
    ns, noon = new_workspace(), Noon()
    with Watch(ns, "pod") as pods:
        noon.since(ns, -1, noon.job("old", at="18:00"))
        ns.apply(noon.job("new", at="18:00"))
        ns.reaches(noon.name("old", -1, "18:00"), "Succeeded")
        for name in ("old", "new"):
            ns.reaches(noon.name(name, 0, "18:00"), "Scheduled")
            ns.patch("twjob", name, schedule={"daily": {"at": "06:00"}})
        for name in ("old", "new"):
            ns.reaches(noon.name(name, 0, "06:00"), "Succeeded", "Completed")
        ns.operator.restart()

        ns.patch("twjob", "new", schedule={"daily": {"at": "18:00"}})
        has_instances(ns, "new", noon.name("new", 0, "06:00"), noon.name("new", 1, "18:00"))
        has_instances(ns, "old", noon.name("old", -1, "18:00"), *(noon.name("old", day, "06:00") for day in (0, 1)))
    periods = ("new", 0, "06:00"), ("old", -1, "18:00"), ("old", 0, "06:00")
    assert executed(pods) == [(noon.name(*period), 1) for period in periods]


def test_a_rerun_waits_only_for_the_upstream_periods_that_its_first_run_matched(new_workspace):
    ns, noon = new_workspace(), Noon()
    dependants = [noon.job(name, at="03:00", dependencies=[{"job": "load"}]) for name in ("kept", "pruned")]
    kept, pruned = (noon.name(name, 0, "03:00") for name in ("kept", "pruned"))
    noon.since(ns, 0, noon.job("load"), *dependants)
    for name in (kept, pruned):
        ns.reaches(name, "Succeeded")
    prune(ns, pruned)

    ns.patch("twjob", "load", schedule={"daily": None, "hourly": {}})
    ns.ready("load")
    ns.patch("ji", kept, rerun=True)
    ns.apply(days(noon, "again", "pruned", 0, 0, existing="Rerun"))
    for job_name, name in (("kept", kept), ("pruned", pruned)):
        runs = has_runs(ns, job_name, completed(name), completed(name, 2))
        assert [run["upstreams"] for run in runs] == [[(f"{ns.name}/load", noon.at(0).timestamp())]] * 2

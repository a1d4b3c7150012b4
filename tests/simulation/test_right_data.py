"""A run works on the right data after an edit, a rerun or a backfill, and what is left stale is named."""

import shlex

import pytest

from tests.simulation.backups import back_up, new_cluster, restore
from tests.simulation.builders import HOURLY, backfill, daily, instance, job, manifest
from tidewheel.engine.backfills import stale
from tidewheel.engine.backfills.built_on import STEPS_AT_ONCE
from tidewheel.periods.intervals import Intervals
from tidewheel.ports.requests import BATCH_JOBS, INSTANCES
from tidewheel.simulator.workloads import Fate
from tidewheel.simulator.world import World

KEEP_ALL = {"retention": {"succeeded": 1000, "failed": 1000}}
CHAINED = {"crossCycle": "SelfDependent"}


def previous_plan_times(world):
    return {pod.instance: pod.environment["TIDEWHEEL_PREVIOUS_PLAN_TIME"][:16] for pod in world.executions}


def test_the_previous_plan_time_is_on_record_after_an_edit_of_the_schedule():
    world = World()
    world.apply(job("load", daily("2:00")))
    world.run_until("2027-01-04T12:00:00Z")
    world.apply(job("load", {"hourly": {"minutes": [5]}}))
    world.run_until("2027-01-04T13:30:00Z")
    assert previous_plan_times(world) == {
        "load-20270104-0200": "2027-01-03T02:00",
        "load-20270104-1205": "2027-01-04T02:00",
        "load-20270104-1305": "2027-01-04T12:05",
    }


def test_the_previous_plan_time_passes_over_fillers():
    world = World()
    world.apply(job("load", {"weekly": {"days": ["Mon"], "at": "2:00"}, "fillOffDays": True}))
    world.run_until("2027-01-07T12:00:00Z")
    world.apply(job("load", daily("2:00")))
    world.run("1d")
    assert previous_plan_times(world)["load-20270108-0200"] == "2027-01-04T02:00"


def test_the_previous_plan_time_does_not_reach_back_to_an_older_backfill():
    world = World()
    world.apply(job("load", {**daily("2:00"), "start": "2027-01-04"}))
    for day in ("2026-03-01", "2026-06-10"):
        world.apply(backfill(f"fill-{day}", ["load"], day, day))
        world.run("1m")
    assert previous_plan_times(world)["load-20260610-0200"] == "2026-06-09T02:00"


def test_the_previous_plan_time_may_be_a_backfilled_period_that_is_still_running():
    world = World()
    world.workloads.fate = lambda pod: Fate(seconds=600)
    world.apply(job("load", daily("2:00"), concurrency=2), backfill("old", ["load"], "2027-01-02", "2027-01-02"))
    world.run("10s")
    world.apply(job("load", daily("23:00"), concurrency=2))
    world.run()
    world.apply(backfill("new", ["load"], "2027-01-02T12:00", "2027-01-02"))
    world.run("1m")
    assert previous_plan_times(world)["load-20270102-2300"] == "2027-01-02T02:00"


def node(name, after="", **fields):
    return {"name": name, "after": after.split(), **fields}


def failed_once(*nodes, failing=("last",), **spec):
    """A manual run of these nodes and one after the last of them. The failing ones fail in run 1."""
    world = World()
    world.workloads.fate = lambda pod: Fate(exit_code=int(pod.run == 1 and pod.node in failing))
    world.apply(job("load", nodes=[*nodes, node("last", nodes[-1]["name"])], **spec), instance("once", "load"))
    world.run("1m")
    return world


def rerun(world, name="once", **steering):
    """The nodes that it runs."""
    before = len(world.executions)
    world.patch("ji", name, rerun=True, **steering)
    world.run("1m")
    assert world.status("ji", name)["phase"] == "Succeeded"
    return sorted(pod.node for pod in world.executions[before:])


@pytest.mark.parametrize("between", [{}, {"when": "false"}, {"mode": "DryRun"}])
def test_all_that_follows_a_redone_node_is_redone(between):
    nodes = node("side"), node("a", onFailure="Ignore"), node("b", "a", **between), node("c", "b side")
    world = failed_once(*nodes, failing=("a",))
    assert world.status("ji", "once")["reason"] == "FailureIgnored"
    assert rerun(world) == (["a", "c", "last"] if between else ["a", "b", "c", "last"])


@pytest.mark.parametrize(
    ("first", "steering"),
    [({"when": "false"}, {}), ({"mode": "DryRun"}, {}), ({"onFailure": "Ignore"}, {"skipNodes": ["a"]})],
)
def test_a_node_that_does_not_run_leaves_its_followers_kept(first, steering):
    world = failed_once(node("a", **first), node("b", "a"), failing=("a", "last"))
    assert rerun(world, **steering) == ["last"]


def test_a_when_is_asked_again_with_the_outputs_of_kept_nodes():
    world = World()
    world.workloads.fate = lambda pod: Fate(exit_code=int((pod.run, pod.node) == (1, "d")), outputs={"rows": 0})
    nodes = [node("a"), node("b", "a", when="nodes.a.outputs.rows > 0"), node("c", "b"), node("d", "c")]
    world.apply(job("load", nodes=nodes), instance("once", "load"))
    world.run("1m")
    assert rerun(world) == ["d"]


def test_a_node_that_was_passed_over_and_now_runs_has_its_followers_redone():
    world = failed_once(node("a", when="parameters.FULL == 'yes'", parameters={"FULL": "no"}), node("b", "a"))
    assert rerun(world, parameters={"FULL": "yes"}) == ["a", "b", "last"]


def crash_at_next_batch_job(world, downtime=5):
    """The operator dies before it can store that the attempt has started."""
    crashes = [downtime]

    def crash(_resource, old, _new):
        if old is None and crashes:
            world.restart(crashes.pop())

    world.store.listeners[BATCH_JOBS].append(crash)


def test_a_skipped_node_stays_skipped_across_a_crash_if_its_followers_were_kept():
    world = failed_once(node("a", onFailure="Ignore"), node("b", "a"), failing=("a", "last"))
    crash_at_next_batch_job(world, 20)
    world.clock.after(10, lambda: world.patch("ji", "once", skipNodes=None))
    assert rerun(world, skipNodes=["a"]) == ["last"]


REGIONAL = node("plain"), node("a", parameters={"REGION": "us"}), node("b", "a plain")


@pytest.mark.parametrize(("region", "redone"), [("emea", ["a", "b", "last"]), ("us", ["last"])])
def test_a_rerun_redoes_the_nodes_that_ran_with_other_parameters(region, redone):
    assert rerun(failed_once(*REGIONAL), parameters={"REGION": region}) == redone


def test_a_parameter_that_the_job_has_gained_redoes_its_node():
    world = failed_once(node("a"), node("b", "a"))
    world.patch("twjob", "load", nodes=[node("a"), node("b", "a", parameters={"NEW": "1"}), node("last", "b")])
    world.run()
    assert rerun(world) == ["b", "last"]


def test_changed_upstream_outputs_redo_the_nodes_that_read_them():
    world = World()
    world.workloads.fate = lambda pod: Fate(exit_code=int((pod.run, pod.node) == (1, "c")), outputs={"rows": pod.run})
    nodes = [node("a"), node("b", "a", parameters={"ROWS": "{{ upstream.raw.outputs.rows }}"}), node("c", "b")]
    world.apply(job("raw", daily("1:00")), job("load", daily("1:00"), nodes=nodes, dependencies=[{"job": "raw"}]))
    world.run("2h")
    rerun(world, "raw-20270104-0100")
    assert rerun(world, "load-20270104-0100") == ["b", "c"]


def test_an_attempt_that_is_adopted_after_a_crash_has_its_digest():
    world = World()
    world.workloads.fate = lambda pod: Fate(exit_code=int((pod.run, pod.node) == (1, "b")))
    crash_at_next_batch_job(world)
    world.apply(job("load", nodes=[node("a"), node("b", "a")], parameters={"REGION": "us"}), instance("once", "load"))
    world.run("1m")
    world.patch("twjob", "load", parameters={"REGION": "emea"})
    world.run()
    assert rerun(world) == ["a", "b"]


@pytest.mark.parametrize(("parameters", "redone"), [({"REGION": "emea"}, ["a", "b", "last"]), ({}, ["last"])])
def test_a_node_without_a_digest_is_redone_if_the_instance_overrides_its_parameters(parameters, redone):
    world = failed_once(*REGIONAL)
    body = world.get("ji", "once")
    nodes = {
        name: {k: v for k, v in each.items() if k != "parametersDigest"}
        for name, each in body["status"]["nodes"].items()
    }
    world.restart(2)
    world.store.update_status(INSTANCES, {**body, "status": {**body["status"], "nodes": nodes}})
    world.run()
    assert "parametersDigest" not in world.status("ji", "once")["nodes"]["a"]
    assert rerun(world, parameters=parameters) == redone


def nightly(name, *upstreams, namespace="default", window=None, **spec):
    dependencies = [
        {"job": each, "namespace": "default", **({"window": window} if window else {})} for each in upstreams
    ]
    body = job(name, daily("2:00"), dependencies=dependencies, sharedWith=["*"], **KEEP_ALL, **spec)
    return {**body, "metadata": {"name": name, "namespace": namespace}}


def after_five_nights(*jobs, failing=()):
    """Those of 4 to 8 January."""
    world = World()
    world.workloads.fate = lambda pod: Fate(seconds=10, exit_code=int(f"{pod.instance}/{pod.run}" in failing))
    world.apply(*jobs)
    world.run_until("2027-01-08T12:00:00Z")
    world.executions.clear()
    return world


def redo(world, name, first, last=None, wait="1h", **spec):
    spec.setdefault("existing", "Rerun")
    world.apply(backfill("redo", [name], f"2027-01-{first:02}", f"2027-01-{last or first:02}", **spec))
    world.run(wait)
    return world.status("bf", "redo")


def days_run(world, name):
    return [int(pod.instance[-7:-5]) for pod in world.executions if pod.job == name]


def stale_days(status):
    return [
        (each["job"], int(each["from"][8:10]), int(each["to"][8:10]), each["periods"])
        for each in status.get("stalePeriods", ())
    ]


def test_downstream_follows_the_chain_of_a_root_and_on_to_its_dependants():
    world = after_five_nights(nightly("balance", **CHAINED), nightly("report", "balance"))
    status = redo(world, "balance", 6, downstream=True)
    assert (days_run(world, "balance"), days_run(world, "report")) == ([6, 7, 8], [6, 7, 8])
    assert (status["phase"], status["total"], stale_days(status)) == ("Succeeded", 6, [])


def test_downstream_follows_the_chain_of_a_dependant_as_far_as_it_ran():
    jobs = nightly("raw"), nightly("balance", "raw", **CHAINED), nightly("report", "balance")
    world = after_five_nights(*jobs, failing={"balance-20270107-0200/1"})
    assert redo(world, "raw", 5, downstream=True)["total"] == 7
    assert [days_run(world, name) for name in ("raw", "balance")] == [[5], [5, 6, 7, 8]]
    assert world.status("ji", "balance-20270108-0200")["run"] == 1


def test_the_chain_takes_in_a_period_that_is_running():
    world = after_five_nights(nightly("balance", **CHAINED))
    world.run_until("2027-01-09T02:00:03Z")
    redo(world, "balance", 8, downstream=True)
    assert days_run(world, "balance") == [9, 8, 9]


def test_the_chain_does_not_cross_the_creation_of_its_job():
    world = after_five_nights(nightly("balance", **CHAINED))
    world.apply(backfill("past", ["balance"], "2027-01-01", "2027-01-03"))
    world.run("1h")
    world.executions.clear()
    redo(world, "balance", 2, downstream=True)
    assert days_run(world, "balance") == [2, 3]


def test_the_stale_periods_are_exact_and_their_commands_mend_them():
    world = after_five_nights(
        nightly("raw"),
        nightly("clean", "raw"),
        nightly("balance", "clean", namespace="mart", **CHAINED),
        nightly("broken", "raw"),
        nightly("next-day", "raw", window={"from": "-1d", "until": "0d"}),
        failing={"broken-20270106-0200/1"},
    )
    world.patch("ji", "next-day-20270104-0200", forceSuccess=True)
    world.apply(nightly("young", "raw", namespace="mart"))
    world.run("1h")
    status = redo(world, "raw", 6)
    assert status["staleDependants"] == ["default/clean", "default/next-day", "mart/balance"]
    assert stale_days(status) == [("clean", 6, 6, 1), ("next-day", 7, 7, 1), ("balance", 6, 8, 3)]
    assert status["stalePeriods"][-1]["command"] == (
        "tidewheel backfill balance --from 2027-01-06T02:00:00+00:00 --to 2027-01-08T02:00:00+00:00"
        " --existing Rerun -n mart"
    )
    assert "affected" not in status

    for each in status["stalePeriods"]:
        name, *words = shlex.split(each["command"])[2:]
        options = dict(zip(words[::2], words[1::2], strict=True))
        body = backfill(name, [name], options["--from"], options["--to"], existing=options["--existing"])
        world.apply({**body, "metadata": {"name": name, "namespace": options["-n"]}})
        world.run("10m")
    assert [days_run(world, name) for name in ("clean", "next-day", "balance")] == [[6], [7], [6, 7, 8]]


def test_without_downstream_the_rest_of_a_chain_is_stale():
    world = after_five_nights(nightly("balance", **CHAINED), nightly("report", "balance"))
    assert stale_days(redo(world, "balance", 5, 6)) == [("balance", 7, 8, 2), ("report", 5, 8, 4)]


def test_with_downstream_only_other_namespaces_are_stale():
    world = after_five_nights(nightly("raw"), nightly("clean", "raw"), nightly("sales", "clean", namespace="mart"))
    assert stale_days(redo(world, "raw", 5, 6, downstream=True)) == [("sales", 5, 6, 2)]


def test_a_window_goes_by_the_schedule_that_its_period_ran_under():
    world = after_five_nights(job("raw", HOURLY), nightly("sum", "raw"))
    world.patch("twjob", "sum", schedule={"daily": None, **HOURLY})
    world.run()
    world.apply(backfill("redo", ["raw"], "2027-01-06T15:00", "2027-01-06T15:00", existing="Rerun"))
    world.run("10m")
    assert stale_days(world.status("bf", "redo")) == [("sum", 6, 6, 1)]


@pytest.mark.parametrize("restart", [False, True])
def test_what_a_backfill_never_ran_makes_nothing_stale(restart):
    world = after_five_nights(nightly("raw"), nightly("clean", "raw"), failing={"raw-20270105-0200/2"})
    assert stale_days(redo(world, "raw", 4, 8, wait=15, stopOnFailure=True)) == [("clean", 4, 8, 5)]
    if restart:
        world.restart(30)
    world.run("1h")
    status = world.status("bf", "redo")
    assert (status["phase"], days_run(world, "raw"), stale_days(status)) == ("Failed", [4, 5], [("clean", 4, 5, 2)])


def test_the_dependants_that_a_canceled_backfill_did_not_reach_are_stale():
    world = after_five_nights(nightly("raw"), nightly("clean", "raw"), nightly("report", "clean"))
    world.patch("twjob", "clean", requireConfirmation=True)
    assert stale_days(redo(world, "raw", 6, downstream=True)) == []
    world.restart(5)
    world.patch("bf", "redo", cancel=True)
    world.run("1m")
    assert stale_days(world.status("bf", "redo")) == [("clean", 6, 6, 1), ("report", 6, 6, 1)]


def test_a_dependant_that_first_succeeds_on_the_new_result_is_not_stale():
    world = after_five_nights(nightly("raw"), nightly("clean", "raw", concurrency=2), failing={"raw-20270105-0200/1"})
    status = redo(world, "raw", 5, 7)
    assert (days_run(world, "clean"), stale_days(status)) == ([5], [("clean", 6, 7, 2)])


def test_a_cut_list_of_stale_periods_says_so(monkeypatch):
    monkeypatch.setattr(stale, "MOST_LISTED", 2)
    world = after_five_nights(nightly("raw"), *(nightly(name, "raw") for name in "abcde"))
    status = redo(world, "raw", 6)
    assert (len(status["stalePeriods"]), status["stalePeriodsOmitted"], len(status["staleDependants"])) == (2, 3, 5)


def test_the_search_for_stale_periods_yields_as_it_goes():
    world = World()
    rule = {"name": "dry", "when": "true", "mode": "DryRun"}
    reading = {"dependencies": [{"job": "raw"}], "rules": [rule]}
    world.apply(job("raw", daily("0:01")), job("tick", {"minutely": {"every": 1}}, **reading))
    world.run("12h")
    raw = world.operator.engine.state.jobs["default", "raw"]
    search = stale.find_stale({raw: Intervals([(int(world.now) - 86400, int(world.now))])}, int(world.now))
    assert sum(1 for _ in search) > 700 // STEPS_AT_ONCE + 1


def test_a_start_by_hand_on_a_day_off_runs():
    world = World()
    world.apply(manifest("SchedulingCalendar", "office", holidays=["2027-01-04"]))
    world.apply(job("load", daily("2:00"), calendar={"name": "office"}), job("tool", calendar={"name": "office"}))
    world.apply(instance("load-now", "load"), instance("tool-now", "tool"))
    world.run("3h")
    assert sorted(pod.instance for pod in world.executions) == ["load-now", "tool-now"]
    assert world.status("ji", "load-20270104-0200")["decidedBy"] == "calendar office"


def test_a_rerun_waits_for_what_it_first_matched_after_the_upstream_is_renamed():
    world = World()
    world.apply(job("load", daily("2:00")), job("sum", daily("3:00"), dependencies=[{"job": "load"}]))
    world.run("12h")
    world.delete("twjob", "load")
    world.apply(job("ingest", {"hourly": {"minutes": [5]}}, previousNames=["load"]))
    world.apply(job("sum", daily("3:00"), dependencies=[{"job": "ingest"}]))
    world.run("10m")
    assert rerun(world, "sum-20270104-0300") == ["main"]


def restored_with_an_unknown_load(**dependency):
    """The load of 4 January had failed, and that of the 5th is Unknown."""
    old = World()
    old.workloads.fate = lambda pod: Fate(exit_code=1)
    old.apply(job("load", daily("1:00")), job("sum", daily("9:00"), dependencies=[{"job": "load", **dependency}]))
    old.run("20h")
    copy = back_up(old)
    old.run("7h")
    world = new_cluster(old)
    for kind, body in copy:
        restore(world, kind, body, status=True)
    world.run("8h")
    return world


TWO_DAYS = {"window": {"from": "-1d", "until": "1d"}}


@pytest.mark.parametrize("periods", [{}, {**TWO_DAYS, "require": "Any"}], ids=["last", "any"])
@pytest.mark.parametrize("on_failure", ["Wait", "Continue", "Cancel"])
def test_a_dependant_waits_for_a_period_that_is_unknown_after_a_restore(on_failure, periods):
    world = restored_with_an_unknown_load(onFailure=on_failure, **periods)
    status = world.status("ji", "sum-20270105-0900")
    assert (status["phase"], status["message"]) == ("Waiting", "load-20270105-0100 has an unknown outcome")
    world.apply(backfill("done", ["load"], "2027-01-05", "2027-01-05", forceSuccess=True))
    world.run("5m")
    assert days_run(world, "sum") == [5]


@pytest.mark.parametrize(("on_failure", "phase"), [("Continue", "Waiting"), ("Cancel", "Canceled")])
def test_a_failure_beside_an_unknown_period_cancels_but_does_not_release(on_failure, phase):
    world = restored_with_an_unknown_load(onFailure=on_failure, **TWO_DAYS)
    assert world.status("ji", "sum-20270105-0900")["phase"] == phase

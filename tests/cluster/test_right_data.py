"""A run works on the right data after an edit, a rerun or a backfill, and what is left stale is named."""

from tests.cluster.harness import eventually, instance, job
from tests.cluster.nights import backfill, ended, named, nightly, run_nights
from tests.cluster.noon import Noon, logs
from tests.cluster.runs import FAILS_IN_RUN_1, in_order, node, pod_of, printed, ran, rerun, start


def test_the_previous_plan_time_is_on_record_after_an_edit_of_the_schedule(new_workspace):
    ns, noon = new_workspace(), Noon()
    script = "echo $TIDEWHEEL_PREVIOUS_PLAN_TIME"
    noon.since(ns, 0, noon.job("load", script))
    ns.reaches(noon.name("load"), "Succeeded", "Completed")
    ns.apply(noon.job("load", script, schedule={"minutely": {"every": 1}}))

    def second_period():
        return sorted({pod["metadata"]["labels"]["tidewheel.dev/instance"] for pod in ns.list("pod")})[1:2]

    [name] = eventually(second_period, "the first period of the new schedule", timeout=120)
    ns.reaches(name, "Succeeded", "Completed")
    assert logs(ns, name) == [noon.text(0)]


def test_all_that_follows_a_redone_node_is_redone(ns):
    nodes = [
        node("a", FAILS_IN_RUN_1, onFailure="Ignore"),
        node("b", after="a"),
        node("never", when="false"),
        node("side", after="never"),
    ]
    start(ns, job("follow", nodes=nodes))
    ns.reaches("follow", "Succeeded", "FailureIgnored")
    rerun(ns, "follow", "Succeeded", "Completed")
    assert ran(ns, "follow", run=2) == ["a", "b"]
    assert in_order(pod_of(ns, "follow", "a", run=2), pod_of(ns, "follow", "b", run=2))


def test_a_rerun_redoes_the_nodes_that_ran_with_other_parameters(ns):
    nodes = [
        node("plain"),
        node("a", "echo $REGION", parameters={"REGION": "us"}),
        node("b", FAILS_IN_RUN_1, "a plain"),
    ]
    start(ns, job("regional", nodes=nodes))
    ns.reaches("regional", "Failed")
    rerun(ns, "regional", "Succeeded", parameters={"REGION": "emea"})
    assert ran(ns, "regional", run=2) == ["a", "b"]
    assert printed(ns, "regional", "a", run=2) == "emea"


def test_a_chain_is_named_as_stale_or_followed(new_workspace):
    ns = new_workspace()
    run_nights(
        ns, 2, nightly("balance", crossCycle="SelfDependent"), nightly("report", dependencies=[{"job": "balance"}])
    )
    ns.reaches(named("report", 0), "Succeeded")

    ns.apply(backfill("alone", "balance", 1, existing="Rerun"))
    assert ended(ns, "alone") == ("Succeeded", {"total": 1, "succeeded": 1})
    status = ns.status("bf", "alone")
    assert status["staleDependants"] == [f"{ns.name}/balance", f"{ns.name}/report"]
    assert [(each["job"], each["periods"]) for each in status["stalePeriods"]] == [("balance", 1), ("report", 2)]

    ns.apply(backfill("whole", "balance", 1, existing="Rerun", downstream=True))
    assert ended(ns, "whole") == ("Succeeded", {"total": 4, "succeeded": 4})
    runs = (("balance", 1, 3), ("balance", 0, 2), ("report", 0, 2))
    assert in_order(*(pod_of(ns, named(name, ago), run=run) for name, ago, run in runs))
    assert not {"staleDependants", "stalePeriods"} & ns.status("bf", "whole").keys()


def test_what_a_backfill_never_ran_makes_nothing_stale(new_workspace):
    ns = new_workspace()
    run_nights(ns, 2, nightly("raw", '[ "$TIDEWHEEL_RUN" = 1 ]'), nightly("clean", dependencies=[{"job": "raw"}]))
    ns.reaches(named("clean", 0), "Succeeded")
    ns.apply(backfill("redo", "raw", 1, 0, existing="Rerun", stopOnFailure=True))
    assert ended(ns, "redo") == ("Failed", {"total": 2, "failed": 1})
    [stale] = ns.status("bf", "redo")["stalePeriods"]
    planned = ns.status("ji", named("clean", 1))["planTime"]
    assert (stale["job"], stale["from"], stale["to"]) == ("clean", planned, planned)


def test_a_start_by_hand_on_a_day_off_runs(new_workspace):
    ns, noon = new_workspace(), Noon()
    load = noon.job("load", "echo loaded", calendar={"name": "off"})
    noon.since(ns, 0, noon.calendar("off", 0), load, instance("now", "load"))
    ns.reaches(noon.name("load"), "Succeeded", "DryRun")
    ns.reaches("now", "Succeeded", "Completed")
    assert logs(ns, "now") == ["loaded"]

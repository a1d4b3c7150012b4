import pytest
import yaml

from tests.cluster.harness import eventually, instance, job, shell
from tests.cluster.oncall.scenes import (
    FAILS_ONCE,
    after,
    as_json,
    begin,
    daily,
    date,
    labelled,
    period,
    prune,
    refused,
    user_of,
)

pytestmark = pytest.mark.xdist_group("oncall-steering")

LONG = "long-" + "x" * 58
STEPS = [
    {"name": "extract", "container": shell("echo one; echo two")},
    {"name": "load", "after": ["extract"], "container": shell('echo "$REGION $TIDEWHEEL_PLAN_DATE"')},
]


@pytest.fixture(scope="module")
def ns(shared):
    asking = {"requireConfirmation": True}
    begin(
        shared,
        daily("asks", **asking),
        daily("bulk-a", labels={"team": "bulk"}, **asking),
        daily("bulk-b", labels={"team": "bulk"}, **asking),
        daily("bystander", labels={"team": "other"}, **asking),
        daily("flaky", FAILS_ONCE),
        daily("source", mode="DryRun", retention={"succeeded": 0}),
        daily("dependant", mode="DryRun", dependencies=after("source")),
        daily("pruned", "echo again"),
        daily("dated", mode="DryRun", schedule={"start": date(3)}),
        daily("held", mode="DryRun", dependencies=after("bystander")),
        daily(LONG, mode="DryRun"),
        job("steps", nodes=STEPS, parameters={"REGION": "all"}),
        job("fails", "echo try $TIDEWHEEL_ATTEMPT; false", retry={"limit": 1, "interval": "0s"}),
        job("sleeps", "echo begun; sleep 3000", concurrency=4),
        job("guarded", **asking),
        labelled(job("pausable"), {"team": "pausable"}),
    )
    return shared


def test_run_with_its_options_then_rerun_from_a_node_and_read_the_logs(ns):
    options = ["--plan-time", "2020-02-03", "-p", "REGION=a=b", "--priority", "7"]
    (ended,) = as_json(ns, "run", "steps", *options, "--wait")
    name = ended["name"]
    assert (ended["phase"], ns.get("ji", name)["spec"]["priority"]) == ("Succeeded", 7)
    assert ns.tidewheel("logs", name).stdout == "[extract] one\n[extract] two\n[load] a=b 2020-02-03\n"
    assert ns.tidewheel("logs", name, "--node", "extract", "--tail", "1").stdout == "two\n"

    ns.tidewheel("rerun", name, "--from-node", "load", "-p", "REGION=emea", "--priority", "0", "--wait")
    assert "kept" not in ns.status("ji", name)["nodes"]["extract"] and ns.get("ji", name)["spec"]["priority"] == 0
    assert ns.tidewheel("logs", name, "--node", "load").stdout == "emea 2020-02-03\n"
    assert ns.tidewheel("logs", name, "--node", "load", "--run", "1").stdout == "a=b 2020-02-03\n"
    assert "has no such attempt; it has run 1 node extract" in refused(ns, "logs", name, "--run", "9")
    assert "nowhere" in refused(ns, "logs", name, "-c", "nowhere")
    assert "is not a period" in refused(ns, "rerun", name, "--downstream")

    ns.tidewheel("rerun", name, "--from-node", "load", "--wait")
    assert ns.status("ji", name)["nodes"]["extract"]["kept"]  # its parameters are the same this time


def test_run_can_skip_nodes(ns):
    (ended,) = as_json(ns, "run", "steps", "--skip-node", "extract", "--skip-node", "load", "--wait")
    assert ended["phase"] == "Succeeded" and ns.pods(ended["name"]) == []
    assert "has no pods" in refused(ns, "logs", ended["name"])


def test_logs_follow_every_attempt_and_waiting_exits_1_for_a_failure(ns):
    (created,) = as_json(ns, "run", "fails")
    name = created["name"]
    assert ns.tidewheel("logs", name, "-f").stdout.splitlines()[-1] == "try 2"
    assert ns.status("ji", name)["phase"] == "Failed"
    assert ns.tidewheel("logs", name, "--attempt", "1").stdout == "try 1\n"
    done = ns.tidewheel("rerun", name, "--wait", check=False)
    assert done.returncode == 1 and done.stdout.splitlines()[-1].startswith(f"{name} is Failed")
    assert ns.status("ji", name)["run"] == 2


def test_cancel_and_force_stop_running_pods(ns):
    assert "stopped waiting after 1s" in refused(ns, "run", "sleeps", "--wait", "--timeout", "1s")
    ns.apply(instance("to-cancel", "sleeps"), instance("to-force", "sleeps"))
    ns.reaches("to-cancel", "Running")
    assert "wait for this run to end" in refused(ns, "rerun", "to-cancel", "--dry-run")
    assert as_json(ns, "cancel", "to-cancel", "--wait")[0]["phase"] == "Canceled"
    assert as_json(ns, "force-success", "to-force", "--wait")[0]["reason"] == "Forced"
    assert ns.status("ji", "to-force")["steering"]["forcedBy"] == user_of(ns)
    assert ns.tidewheel("cancel", "to-cancel").stdout == "to-cancel needs no change\n"
    assert "has already ended as Succeeded" in refused(ns, "cancel", "to-force")
    ns.tidewheel("cancel", "-l", "tidewheel.dev/job=sleeps", "--wait")
    assert "Running" not in [body["status"]["phase"] for body in ns.list("ji", "tidewheel.dev/job=sleeps")]


def test_confirm_records_the_caller_and_one_bad_name_does_not_stop_the_rest(ns):
    assert "there is no JobInstance typo" in refused(ns, "confirm", "typo", period("asks"), "--wait")
    assert ns.reaches(period("asks"), "Succeeded")["steering"]["confirmedBy"] == user_of(ns)


def test_a_selector_takes_only_matching_instances_in_the_verbs_phase(ns):
    names = [period("bulk-a"), period("bulk-b")]
    for name in (*names, period("bystander")):
        ns.reaches(name, "WaitingConfirmation")
    assert [each["name"] for each in as_json(ns, "confirm", "-l", "team=bulk", "--dry-run")] == names
    assert not any("confirmed" in ns.get("ji", name)["spec"] for name in names)
    assert [each["name"] for each in as_json(ns, "confirm", "-l", "team=bulk", "--wait")] == names
    assert "confirmed" not in ns.get("ji", period("bystander"))["spec"]
    ns.reaches(period("bulk-a", -1), "Scheduled")
    ns.tidewheel("cancel", "-l", "team=bulk,tidewheel.dev/job!=bulk-b", "--phase", "Scheduled", "--wait")
    assert [ns.status("ji", period(name, -1))["phase"] for name in ("bulk-a", "bulk-b")] == ["Canceled", "Scheduled"]


@pytest.mark.parametrize("how", ["--server-side=true", "--server-side=false"])
def test_a_field_that_an_apply_set_can_be_set_for_a_later_run(ns, how):
    name = f"applied-{how.partition('=')[2]}"
    ns.kubectl("apply", how, "-f", "-", stdin=yaml.safe_dump(instance(name, "guarded", confirmed=True)))
    ns.reaches(name, "Succeeded")
    ns.tidewheel("rerun", name)
    ns.reaches(name, "WaitingConfirmation")
    again = instance(name, "guarded", confirmed=True)
    ns.kubectl("apply", how, "-f", "-", stdin=yaml.safe_dump(again))
    assert "came from an apply" in ns.reaches(name, "WaitingConfirmation")["message"]
    assert as_json(ns, "confirm", name, "--wait", "--timeout", "2m")[0]["run"] == 2


def test_rerun_by_selector_takes_the_failed(ns):
    ns.reaches(period("flaky"), "Failed")
    (ended,) = as_json(ns, "rerun", "-l", "tidewheel.dev/job in (flaky, dated)", "--wait")
    assert (ended["name"], ended["run"], ended["phase"]) == (period("flaky"), 2, "Succeeded")


def test_rerun_can_ignore_dependencies(ns):
    ns.tidewheel("cancel", period("held"), "--wait")
    ns.tidewheel("rerun", period("held"), "--ignore-dependencies", "--wait", "--timeout", "2m")


def test_rerun_downstream_is_a_backfill(ns):
    ns.reaches(period("dependant"), "Succeeded")
    (preview,) = as_json(ns, "rerun", period("source"), "--downstream", "--dry-run")
    assert [(each["job"], each["toRun"]) for each in preview["jobs"]] == [("source", 1), ("dependant", 1)]
    assert ns.list("bf") == []
    (ended,) = as_json(ns, "rerun", period("source"), "--downstream", "--wait")
    assert ended["succeeded"] == 2 and ns.status("ji", period("dependant"))["run"] == 2


def test_a_pruned_period_is_revived_under_its_job(ns):
    name = period("pruned")
    ns.reaches(name, "Succeeded")
    prune(ns, name)
    assert "from the history: it succeeded" in refused(ns, "logs", name)
    assert "has already ended" in refused(ns, "confirm", name)
    assert ns.tidewheel("rerun", name, "--dry-run").stdout == f"{name} rerun (dry run)\n" and not ns.get("ji", name)
    ns.tidewheel("rerun", name, "--wait")
    assert ns.get("ji", name)["metadata"]["ownerReferences"][0]["uid"] == ns.get("twjob", "pruned")["metadata"]["uid"]
    assert ns.tidewheel("logs", name).stdout == "again\n"


def test_a_period_whose_name_was_cut_is_revived_too(ns):
    found = eventually(
        lambda: [i for i in ns.list("ji", f"tidewheel.dev/job={LONG}") if i["status"]["phase"] == "Succeeded"]
    )
    name = found[0]["metadata"]["name"]
    prune(ns, name)
    assert as_json(ns, "rerun", name, "--wait")[0]["reason"] == "DryRun"


def test_a_period_that_never_ran_can_be_forced_back_to_its_start(ns):
    assert as_json(ns, "force-success", period("dated", 2), "--wait")[0]["reason"] == "Forced"
    assert "a backfill can run it" in refused(ns, "rerun", period("dated", 4))
    assert "has no instance yet" in refused(ns, "cancel", period("dated", -3))


def test_suspend_and_resume(ns):
    assert ns.tidewheel("suspend", "pausable", "--dry-run").stdout == "pausable suspended (dry run)\n"
    assert "suspend" not in ns.get("twjob", "pausable")["spec"]
    assert ns.tidewheel("suspend", "-l", "team=pausable").stdout == "pausable suspended\n"
    eventually(lambda: ns.status("twjob", "pausable").get("suspended"))
    assert as_json(ns, "suspend", "pausable")[0]["changed"] is False
    assert ns.tidewheel("resume", "pausable").stdout == "pausable resumed\n"
    eventually(lambda: not ns.status("twjob", "pausable")["suspended"])


def test_a_dry_run_starts_nothing(ns):
    assert ns.tidewheel("run", "pausable", "--dry-run").stdout.endswith(" created (dry run)\n")
    assert ns.list("ji", "tidewheel.dev/job=pausable") == []


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        (["run", "nobody"], 1, "there is no Job nobody"),
        (["run", "steps", "-p", "TYPO=1"], 1, "does not declare TYPO; declare or remove it (it has REGION)"),
        (["run", "steps", "--plan-time", "2027-02-30"], 1, "2027-02-30"),
        (["rerun", period("flaky"), "--from-node", "typo"], 1, "has no node typo; it has main"),
        (["suspend", "-l", "team=nobody"], 1, "no Job matches"),
        (["run", "steps", "-p", "REGION"], 2, "NAME=VALUE"),
        (["cancel"], 2, "either names or a selector"),
        (["cancel", "-l", "a=b", "--phase", "Gone"], 2, "is not one of"),
        (["run", "steps", "--wait", "--timeout", "soon"], 2, "write 90s"),
    ],
)
def test_bad_input_names_its_cause(ns, words, status, cause):
    assert cause in refused(ns, *words, status=status)

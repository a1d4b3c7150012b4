"""Confirm, rerun, cancel and force, by `kubectl patch` and from git."""

import pytest
import yaml

from tests.cluster.harness import condition, eventually, instance, job, shell
from tests.cluster.noon import (
    FAILS_ONCE,
    UNTIL_RELEASED,
    Noon,
    conditions,
    live_pods,
    logs,
    release,
    running_pod,
    says,
)

REFUSAL = "only a finished or Paused instance can be rerun"


def run_reaches(ns, name, run, phase):
    eventually(lambda: ns.status("ji", name).get("run") == run, f"run {run} of {name}")
    return ns.reaches(name, phase)


def test_every_run_needs_its_own_confirmation(ns):
    ns.apply(job("pay", "echo $TIDEWHEEL_RUN", requireConfirmation=True), instance("wages", "pay"))
    ns.reaches("wages", "WaitingConfirmation")
    assert not ns.pods("wages")
    ns.operator.kill()
    ns.patch("ji", "wages", confirmed=True, confirmedBy="treasurer")
    ns.operator.start()
    assert ns.reaches("wages", "Succeeded", "Completed")["steering"]["confirmedBy"] == "treasurer"

    ns.patch("ji", "wages", rerun=True)
    (first,) = run_reaches(ns, "wages", 2, "WaitingConfirmation")["previousRuns"]
    assert (first["run"], first["phase"], first["confirmedBy"]) == (1, "Succeeded", "treasurer")
    assert ns.get("ji", "wages")["spec"] == {"job": "pay", "run": 2}
    ns.patch("ji", "wages", confirmed=True)
    ns.reaches("wages", "Succeeded", "Completed")
    assert sorted(logs(ns, "wages")) == ["1", "2"]


def test_steering_a_period_before_its_time(ns):
    noon = Noon()
    calendar = {"name": "office", "nonWorkdays": "PreviousWorkday"}
    jobs = ("confirmed", "canceled", "new-parameters", "new-nodes", "retracted")
    spec = {"calendar": calendar, "requireConfirmation": True, "parameters": {"SUM": "1"}}
    ns.apply(noon.calendar("office"), *(noon.job(name, "echo $SUM", **spec) for name in jobs))
    confirmed, canceled, new_parameters, new_nodes, retracted = (noon.name(name, 1) for name in jobs)
    for name in (confirmed, canceled, new_parameters, new_nodes, retracted):
        ns.reaches(name, "Scheduled")
        ns.patch("ji", name, confirmed=True)
        ns.reaches(name, "Scheduled")
        assert conditions(ns, name, "Confirmed") == ["True"]
    ns.patch("ji", canceled, cancel=True)
    ns.reaches(canceled, "Canceled")
    ns.patch("ji", retracted, confirmed=False)
    ns.patch("ji", new_nodes, skipNodes=["main"])
    ns.operator.kill()
    ns.patch("ji", new_parameters, parameters={"SUM": "1000"})
    assert not ns.list("pod")

    ns.patch("cal", "office", holidays=[noon.date(1)])  # which makes tomorrow's periods due now
    ns.operator.start()
    ns.reaches(confirmed, "Succeeded", "Completed")
    for name in (new_parameters, new_nodes, retracted):
        ns.reaches(name, "WaitingConfirmation")
        assert not ns.get("ji", name)["spec"].get("confirmed")
    ns.reaches(canceled, "Canceled")
    assert len(ns.list("pod")) == 1

    ns.patch("ji", new_parameters, confirmed=True)
    ns.reaches(new_parameters, "Succeeded", "Completed")
    assert logs(ns, new_parameters) == ["1000"]


def test_a_rerun_uses_the_job_as_it_is_now_and_kubectl_wait_sees_only_its_result(ns):
    ns.apply(job("load", f"{UNTIL_RELEASED}; exit 3"), instance("try", "load"))
    running_pod(ns, "try")
    for too_early in ({"rerun": True}, {"run": 2}):
        assert REFUSAL in ns.patch("ji", "try", check=False, **too_early).stderr
    release(ns, "try")
    assert "3" in ns.reaches("try", "Failed")["message"]
    assert conditions(ns, "try", "Finished", "Succeeded") == ["True", "False"]

    def wait(kind, timeout):
        return ns.kubectl("wait", "ji/try", f"--for=condition={kind}", f"--timeout={timeout}s", check=False)

    assert wait("Finished", 60).returncode == 0
    ns.operator.kill()
    ns.patch("twjob", "load", container=shell(f"{UNTIL_RELEASED}; echo mended"))
    ns.patch("ji", "try", rerun=True)
    assert "timed out" in wait("Finished", 1).stderr
    ns.operator.start()
    assert "timed out" in wait("Finished", 2).stderr
    running_pod(ns, "try")
    ns.operator.restart()
    release(ns, "try")
    assert wait("Succeeded", 120).returncode == 0
    body = ns.get("ji", "try")
    assert (body["spec"]["run"], body["status"]["previousRuns"][0]["phase"]) == (2, "Failed")
    assert condition(body, "Succeeded")["observedGeneration"] == body["metadata"]["generation"]
    assert sorted(logs(ns, "try")) == ["", "mended"]
    ns.patch("ji", "try", run=1)
    assert (ns.reaches("try", "Succeeded")["run"], len(ns.pods("try"))) == (2, 2)


@pytest.mark.parametrize(
    ("patch", "phase", "reason", "dependant"),
    [
        ({"cancel": True}, "Canceled", "Canceled", ("Waiting", "UpstreamFailed")),
        ({"forceSuccess": True, "forcedBy": "on-call"}, "Succeeded", "Forced", ("Succeeded", "DryRun")),
    ],
    ids=["cancel", "force"],
)
def test_a_run_ends_only_once_its_pod_has_stopped(new_workspace, patch, phase, reason, dependant):
    ns, noon = new_workspace(), Noon()
    stubborn = f"trap 'echo told to stop' TERM; echo up; {UNTIL_RELEASED}"
    noon.since(
        ns,
        0,
        noon.job("long", stubborn, template={"spec": {"terminationGracePeriodSeconds": 600}}),
        noon.job("after", mode="DryRun", dependencies=[{"job": "long"}]),
    )
    name = noon.name("long")
    running_pod(ns, name)
    eventually(lambda: logs(ns, name) == ["up"], "the trap to be set")
    ns.patch("ji", name, **patch)
    eventually(lambda: "told to stop" in logs(ns, name)[0], "SIGTERM")
    ns.operator.restart()
    ns.reaches(name, "Running")
    ns.reaches(noon.name("after"), "Waiting", "Upstream")

    release(ns, name)
    status = ns.reaches(name, phase, reason)
    assert not live_pods(ns, name)
    assert status.get("steering", {}).get("forcedBy") == patch.get("forcedBy")
    ns.reaches(noon.name("after"), *dependant)

    ns.patch("twjob", "long", container=shell("true"))
    ns.patch("ji", name, rerun=True)
    assert run_reaches(ns, name, 2, "Succeeded")["reason"] == "Completed"


def test_ignore_dependencies_lasts_for_one_run(new_workspace):
    ns, noon = new_workspace(), Noon()
    noon.since(ns, 0, noon.job("broken", "false"), noon.job("load", dependencies=[{"job": "broken"}]))
    name = noon.name("load")
    ns.reaches(name, "Waiting", "UpstreamFailed")
    ns.patch("ji", name, ignoreDependencies=True)
    ns.reaches(name, "Succeeded", "Completed")
    ns.patch("ji", name, rerun=True, ignoreDependencies=True)
    run_reaches(ns, name, 2, "Succeeded")
    ns.patch("ji", name, rerun=True)
    run_reaches(ns, name, 3, "Waiting")
    ns.reaches(name, "Waiting", "UpstreamFailed")

    ns.patch("ji", noon.name("broken"), forceSuccess=True)
    ns.reaches(noon.name("broken"), "Succeeded", "Forced")
    ns.reaches(name, "Succeeded", "Completed")
    assert len(ns.pods(name)) == 3


@pytest.mark.parametrize("flags", [[], ["--server-side", "--force-conflicts"]], ids=["client-side", "server-side"])
def test_steering_from_an_apply_counts_for_the_first_run_only(ns, flags):
    def sync(**spec):
        ns.kubectl("apply", *flags, "-f", "-", stdin=yaml.safe_dump(instance("kept", "pay", confirmed=True, **spec)))

    ns.apply(job("pay", FAILS_ONCE, requireConfirmation=True))
    sync()
    ns.reaches("kept", "Failed")

    sync(run=2)
    run_reaches(ns, "kept", 2, "WaitingConfirmation")
    ns.operator.restart()
    sync(run=2)
    ns.reaches("kept", "WaitingConfirmation")
    says(ns, "kept", "first run only")
    assert len(ns.pods("kept")) == 1

    ns.patch("ji", "kept", confirmed=None)
    ns.patch("ji", "kept", confirmed=True)
    ns.reaches("kept", "Succeeded", "Completed")
    sync(run=2)
    assert ns.reaches("kept", "Succeeded")["run"] == 2
    assert len(ns.pods("kept")) == 2

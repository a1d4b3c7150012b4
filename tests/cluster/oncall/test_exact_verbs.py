"""A verb, or a patch as the manual gives it, does what was shown and does it once."""

import os
import pty
import re
import subprocess
from pathlib import Path

import pytest

from tests.cluster.harness import BIN, eventually, instance, job, manifest, shell
from tests.cluster.oncall.scenes import (
    FAILS_ONCE,
    after,
    as_json,
    begin,
    daily,
    date,
    kubeconfig_of,
    paste,
    period,
    prune,
    refused,
)
from tests.cluster.production.proxy import Proxy

pytestmark = pytest.mark.xdist_group("oncall-exact-verbs")

PAYS = 'echo "paid $AMOUNT"'
STALE = "is no longer as it was shown"
OFF = [{"name": "off", "when": "true", "mode": "DryRun"}]


def payout(name, amount="100", **spec):
    return job(name, PAYS, requireConfirmation=True, parameters={"AMOUNT": amount}, concurrency=5, **spec)


@pytest.fixture(scope="module")
def ns(shared):
    totals = 'echo "{\\"total\\": ${TIDEWHEEL_RUN}00}" > /dev/termination-log'
    from_sum = {"AMOUNT": "{{ upstream.sum.outputs.total }}", "DAY": "{{ planDate }}"}
    steps = [{"name": "a"}, {"name": "b", "after": ["a"], "container": shell(FAILS_ONCE)}]
    begin(
        shared,
        payout("pay"),
        payout("edited", taskGroup="edited"),
        daily("sum", totals),
        daily(
            "settle", PAYS, requireConfirmation=True, parameters=from_sum, dependencies=after("sum"), taskGroup="sum"
        ),
        *(manifest("TaskGroup", name, limit=0) for name in ("edited", "sum")),
        daily("steps", nodes=steps),
        daily("pruned", rules=OFF),
        daily("source", rules=OFF),
        daily("dependant", rules=OFF, dependencies=after("source")),
        daily("past", rules=OFF, parameters={"DAY": "{{ planDate }}"}),
        job("once", mode="DryRun", parameters={"AT": "{{ planTime }}", "NAME": "{{ instance }}"}),
        job("unanswered", mode="DryRun"),
        daily("pausable", mode="DryRun", parameters={"DAY": "{{ planDate }}"}),
        job("held", taskGroup="missing", concurrency=5),
    )
    return shared


def waiting(ns, name, of="pay"):
    ns.apply(instance(name, of))
    ns.reaches(name, "WaitingConfirmation")
    return name


def shown(ns, *words):
    """What a dry run says, and the words that then do it."""
    said = ns.tidewheel(*words, "--dry-run").stderr
    return said, [*words, "--expect", re.search(r"--expect (\S+)", said)[1]]


def paid(ns, name):
    ns.reaches(name, "Succeeded")
    return [ns.log(pod) for pod in ns.pods(name)]


def test_confirm_shows_the_values_and_is_refused_once_they_have_changed(ns):
    name = waiting(ns, "by-token")
    said, words = shown(ns, "confirm", name)
    assert "  AMOUNT=100\n" in said and PAYS in said
    ns.patch("ji", name, parameters={"AMOUNT": "999999"})
    assert STALE in refused(ns, *words)
    assert "confirmed" not in ns.get("ji", name)["spec"]
    (row,) = as_json(ns, "confirm", name, "--dry-run")
    assert row["willRun"]["parameters"] == {"AMOUNT": "999999"}
    ns.tidewheel("confirm", name, "--expect", row["expect"])
    assert paid(ns, name) == ["paid 999999\n"]
    assert ns.tidewheel("confirm", name, "--expect", row["expect"]).stdout == f"{name} needs no change\n"
    assert "is not a token" in refused(ns, "confirm", name, "--expect", "yes")


@pytest.mark.parametrize("is_changed", [False, True])
def test_at_a_terminal_confirm_asks_and_holds_to_what_it_showed(ns, is_changed):
    name, (ours, theirs) = waiting(ns, f"asked-{is_changed}".lower()), pty.openpty()
    command = [BIN / "tidewheel", "confirm", name, "-n", ns.name, "--kubeconfig", ns.api.cluster.kubeconfig]
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        said = b""
        while b"Confirm 1 run?" not in said:
            said += os.read(ours, 4096)
        if is_changed:
            ns.patch("ji", name, parameters={"AMOUNT": "999999"})
        os.write(ours, b"y\n")
    os.close(ours)
    assert b"AMOUNT=100" in said and process.returncode == is_changed
    assert "confirmed" not in ns.get("ji", name)["spec"] if is_changed else paid(ns, name) == ["paid 100\n"]


def test_the_manuals_patch_is_refused_once_the_instance_has_changed(ns):
    manual = (Path(__file__).parents[3] / "docs/tasks/steering.md").read_text()
    look, patch = re.search(r"```sh\n(seen=.*?)\n(kubectl patch.*?)```", manual, re.DOTALL).groups()
    name = waiting(ns, "by-patch")
    look, patch = (part.replace("payout-20270105-0900", f"{name} -n {ns.name}") for part in (look, patch))
    change = f"""kubectl patch ji {name} -n {ns.name} --type merge -p '{{"spec":{{"parameters":{{"AMOUNT":"9"}}}}}}'"""
    crossed = paste(ns, f"{look}\n{change}\n! {patch}")
    assert '"AMOUNT":"100"' in crossed.stdout and "the object has been modified" in crossed.stderr
    ns.reaches(name, "WaitingConfirmation")
    assert '"AMOUNT":"9"' in paste(ns, f"{look}\n{patch}").stdout
    assert paid(ns, name) == ["paid 9\n"]


def test_an_edit_of_the_job_refuses_a_confirmation_and_withdraws_one_that_was_given(ns):
    name = waiting(ns, "of-edited", "edited")
    _, words = shown(ns, "confirm", name)
    ns.patch("twjob", "edited", container={"command": ["sh", "-c", f"{PAYS} twice"]})
    assert STALE in refused(ns, *words)
    ns.ready("edited")
    ns.reaches(name, "WaitingConfirmation")
    ns.tidewheel("confirm", name)
    ns.reaches(name, "Queued")
    ns.patch("twjob", "edited", parameters={"AMOUNT": "999999"})
    ns.ready("edited")
    ns.patch("tg", "edited", limit=1)
    status = ns.reaches(name, "WaitingConfirmation")
    assert "the Job's definition changed" in status["message"] and ns.pods(name) == []
    assert status["toConfirm"]["parameters"] == {"AMOUNT": "999999"}


def test_a_rerun_of_the_upstream_withdraws_a_confirmation_of_its_output(ns):
    name = period("settle")
    ns.reaches(name, "WaitingConfirmation")
    early = ns.tidewheel("confirm", period("settle", -1), "--dry-run").stderr
    assert f"DAY={date(-1)}" in early and "AMOUNT is not known yet: {{ upstream.sum.outputs.total }}" in early
    assert "AMOUNT=100" in ns.tidewheel("confirm", name).stderr
    ns.reaches(name, "Queued")
    ns.tidewheel("rerun", period("sum"), "--wait")
    ns.patch("tg", "sum", limit=1)
    assert "the value of a parameter changed" in ns.reaches(name, "WaitingConfirmation")["message"]
    # Someone who may read nothing but the instance is shown what its status has.
    approver = kubeconfig_of(ns, "approver", ["get", "patch"], "jobs,jobinstances.tidewheel.dev")
    said = ns.tidewheel("confirm", name, "--kubeconfig", approver).stderr
    assert "AMOUNT=200" in said and "no more can be shown" in said
    assert paid(ns, name) == ["paid 200\n"]


def test_a_rerun_shows_what_it_keeps_and_is_done_once(ns):
    name = period("steps")
    ns.reaches(name, "Failed")
    said, words = shown(ns, "rerun", name)
    assert "node a is kept from the last run" in said and "node b runs" in said
    assert STALE in refused(ns, *words, "--from-node", "a")
    ns.tidewheel(*words, "--wait")
    assert ns.status("ji", name)["nodes"]["a"]["kept"]
    assert STALE in refused(ns, *words)
    assert ns.get("ji", name)["spec"]["run"] == 2


def test_a_pruned_period_is_rerun_once(ns):
    name = period("pruned")
    ns.reaches(name, "Succeeded")
    prune(ns, name)
    said, words = shown(ns, "rerun", name)
    assert "is a dry run, by rule off" in said
    assert as_json(ns, *words, "--wait")[0]["run"] == 2
    prune(ns, name)
    assert STALE in refused(ns, *words) and ns.get("ji", name) is None


def test_a_rerun_with_downstream_is_refused_once_someone_else_has_rerun_it(ns):
    ns.reaches(period("dependant"), "Succeeded")
    _, words = shown(ns, "rerun", period("source"), "--downstream")
    ns.tidewheel("rerun", period("source"), "--wait")
    assert STALE in refused(ns, *words)
    _, words = shown(ns, "rerun", period("source"), "--downstream")
    for _ in range(2):
        ns.tidewheel(*words, "--wait")
    assert [ns.status("ji", period(name))["run"] for name in ("source", "dependant")] == [3, 2]


def test_a_backfill_is_refused_once_its_periods_have_changed_and_is_created_once(ns):
    command = ["backfill", "past", "--from", date(2), "--to", date(1), "--existing", "Rerun"]
    said, words = shown(ns, *command)
    assert f"  DAY={date(2)}" in said and "past: 2 of 2 periods will be dry" in said
    ns.tidewheel("backfill", "past", "--from", date(1), "--yes")
    assert STALE in refused(ns, *words)
    _, words = shown(ns, *command)
    assert len({as_json(ns, *words)["name"] for _ in range(2)}) == 1
    assert ns.status("ji", period("past", 1))["run"] == 2


def test_a_run_has_the_name_and_the_time_that_were_shown_and_is_created_once(ns):
    (row,) = as_json(ns, "run", "once", "--dry-run")
    assert ns.tidewheel("run", "once", "--expect", row["expect"]).stdout == f"{row['name']} created\n"
    assert ns.tidewheel("run", "once", "--expect", row["expect"]).stdout == f"{row['name']} needs no change\n"
    (made,) = ns.list("ji", "tidewheel.dev/job=once")
    assert row["willRun"]["parameters"] == {"AT": made["spec"]["planTime"], "NAME": made["metadata"]["name"]}


def test_a_lost_response_is_said_to_be_unknown_with_a_safe_way_to_send_it_again(ns):
    with Proxy(ns.api, ns.folder) as proxy:
        proxy.lost_answers = 1
        said = refused(ns, "run", "unanswered", "--kubeconfig", proxy.kubeconfig)
    assert "may or may not have been written" in said
    assert "needs no change" in ns.tidewheel("run", "unanswered", *said.split()[-2:]).stdout
    assert len(ns.list("ji", "tidewheel.dev/job=unanswered")) == 1


@pytest.mark.parametrize("verb", ["cancel", "force-success"])
def test_ending_a_run_again_leaves_the_next_run_alone(ns, verb):
    ns.apply(instance(verb, "held"))
    ns.reaches(verb, "Queued")
    said, words = shown(ns, verb, verb)
    assert "run 1 is Queued" in said
    ns.tidewheel(*words, "--wait")
    ns.patch("ji", verb, rerun=True)
    ns.reaches(verb, "Queued")
    assert STALE in refused(ns, *words)
    assert ns.reaches(verb, "Queued")["run"] == 2


def test_suspending_again_does_not_undo_a_resume_and_a_resume_shows_the_next_period(ns):
    _, words = shown(ns, "suspend", "pausable")
    ns.tidewheel(*words)
    eventually(lambda: ns.status("twjob", "pausable").get("suspended"))
    assert f"DAY={date(-1)}" in ns.tidewheel("resume", "pausable").stderr
    assert STALE in refused(ns, *words)
    assert ns.get("twjob", "pausable")["spec"]["suspend"] is False

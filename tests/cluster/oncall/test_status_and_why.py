import os
import subprocess

import pytest
import yaml

from tests.cluster.harness import BIN, instance, job, manifest, shell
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

pytestmark = pytest.mark.xdist_group("oncall-why")

TEAM = {"team": "sales"}


@pytest.fixture(scope="module")
def ns(shared):
    """Those of team sales stay as they are."""
    begin(
        shared,
        daily("raw", "exit 3", TEAM, owner="ingest"),
        daily("clean", labels=TEAM, dependencies=after("raw")),
        daily("report", labels=TEAM, dependencies=after("clean"), deadline="1h"),
        daily("payout", labels=TEAM, requireConfirmation=True),
        daily("slow", "sleep 3000", TEAM, deadline="1h"),
        daily("patient", labels=TEAM, dependencies=after("slow")),
        daily("fine", labels=TEAM, mode="DryRun"),
        daily("orphan", labels=TEAM, dependencies=after("nobody")),
        daily("flaky", FAILS_ONCE),
        daily("behind-flaky", mode="DryRun", dependencies=after("flaky")),
        daily("strict-source", FAILS_ONCE),
        daily("strict", mode="DryRun", dependencies=after("strict-source", onFailure="Cancel")),
        daily("young"),
        daily("weekly-sum", mode="DryRun", dependencies=after("young", window={"from": "-2d", "until": "1d"})),
        daily("skipped", mode="Skip"),
        daily("behind-skipped", mode="DryRun", dependencies=after("skipped")),
        manifest("TaskGroup", "closed", limit=0),
        daily("grouped", taskGroup="closed"),
        job("stepped", nodes=[{"name": "bad", "container": shell("false"), "onFailure": "Pause"}]),
        instance("stepped-1", "stepped"),
    )
    shared.reaches(period("clean"), "Waiting", "UpstreamFailed")
    shared.reaches(period("report"), "Waiting", "Upstream")
    shared.reaches(period("payout"), "WaitingConfirmation")
    shared.reaches(period("slow"), "Running")
    shared.reaches(period("patient"), "Waiting", "Upstream")
    shared.reaches(period("orphan"), "Waiting", "JobNotReady")
    shared.ready("orphan", "False")
    return shared


def commands(ns, name, *flags):
    return [
        line.strip()
        for line in ns.tidewheel("why", name, *flags).stdout.splitlines()
        if line.startswith("  ") and "└" not in line
    ]


def test_status_lists_what_needs_a_person_gravest_first(ns):
    found = as_json(ns, "status", "-l", "team=sales")
    assert [(item["problem"], item["name"]) for item in found["items"]] == [
        ("NotReady", "orphan"),
        ("Failed", period("raw")),
        ("Unconfirmed", period("payout")),
        ("Blocked", period("clean")),
        ("Blocked", period("orphan")),
        ("Blocked", period("report")),
        ("Late", period("slow")),
    ]
    assert (found["jobs"], found["running"], found["counts"]["Late"]) == (8, 1, 2)
    assert found["items"][5]["remedy"]["command"] == f"tidewheel rerun {period('raw')} -n {ns.name}"


def test_status_as_a_table_names_owners_and_roots(ns):
    lines = ns.tidewheel("status", "-l", "team=sales").stdout.splitlines()
    assert lines[0].split() == ["PROBLEM", "NAME", "OWNER", "MESSAGE"]
    assert lines[2].split()[:3] == ["Failed", period("raw"), "ingest"]
    assert lines[6].startswith("Blocked,Late") and lines[6].endswith(f"at the root, {period('raw')} is Failed")
    assert lines[-1].startswith("1 not ready, 1 failed, 1 awaiting confirmation, 3 blocked, 2 late. 8 Jobs;")
    assert ns.tidewheel("status", "-l", "tidewheel.dev/job=fine").stdout.startswith("Nothing needs attention. 1 Job;")


def test_status_of_all_namespaces(ns):
    program = [BIN / "tidewheel", "status", "-A", "-l", "tidewheel.dev/job=raw", "-o", "yaml"]
    items = yaml.safe_load(ns.run(program).stdout)["items"]
    assert (ns.name, period("raw")) in [(item["namespace"], item["name"]) for item in items]


def test_why_follows_the_chain_to_its_root(ns):
    lines = ns.tidewheel("why", f"ji/{period('report')}").stdout.splitlines()
    assert lines[0] == f"{period('report')} is Waiting, late: waiting for {period('clean')}"
    assert lines[1] == f"└─ {period('clean')} is Waiting: {period('raw')} failed"
    assert lines[2].startswith(f"   └─ {period('raw')} is Failed: ") and "3" in lines[2].partition(": ")[2]
    assert commands(ns, period("report")) == [
        f"tidewheel {verb} {period('raw')} -n {ns.name}" for verb in ("rerun", "force-success", "logs")
    ]


def test_why_offers_nothing_where_time_will_do(ns):
    told = as_json(ns, "why", period("patient"))
    assert [link["phase"] for link in told["chain"]] == ["Waiting", "Running"]
    assert (told["needsAction"], told["remedies"]) == (False, [])
    assert as_json(ns, "why", period("fine", -5))["chain"][0]["message"].startswith(f"due at {date(-5)}")


def test_why_ends_at_a_job_that_is_not_ready(ns):
    root = as_json(ns, "why", period("orphan"))["chain"][-1]
    assert (root["kind"], root["name"], root["reason"]) == ("Job", "orphan", "UpstreamNotFound")


def test_the_printed_command_clears_a_failure_that_was_pruned(ns):
    ns.reaches(period("behind-flaky"), "Waiting", "UpstreamFailed")
    prune(ns, period("flaky"))
    assert as_json(ns, "why", period("behind-flaky"))["chain"][-1]["message"] == "from the history: it failed"
    paste(ns, commands(ns, period("behind-flaky"))[0])
    ns.reaches(period("behind-flaky"), "Succeeded")


def test_the_printed_command_brings_back_a_canceled_dependant(ns):
    ns.reaches(period("strict"), "Canceled", "UpstreamFailed")
    paste(ns, commands(ns, period("strict"))[0])
    ns.reaches(period("strict"), "Succeeded")


def test_the_printed_command_fills_a_whole_window_from_before_the_upstream_existed(ns):
    ns.reaches(period("weekly-sum"), "Waiting", "UpstreamFailed")
    paste(ns, commands(ns, period("weekly-sum"))[0], stdin="y\n")
    ns.reaches(period("weekly-sum"), "Succeeded")
    assert as_json(ns, "why", period("young", 1))["chain"][0]["phase"] == "Succeeded"


def test_the_printed_command_forces_what_a_rerun_would_skip_again(ns):
    ns.reaches(period("behind-skipped"), "Waiting", "UpstreamFailed")
    paste(ns, commands(ns, period("behind-skipped"))[0])
    ns.reaches(period("behind-skipped"), "Succeeded")


def test_the_printed_command_opens_a_closed_group(ns):
    ns.reaches(period("grouped"), "Queued", "TaskGroup")
    paste(ns, commands(ns, period("grouped"))[0])
    ns.reaches(period("grouped"), "Succeeded")


def test_the_printed_command_passes_over_a_paused_node(ns):
    ns.reaches("stepped-1", "Paused")
    paste(ns, commands(ns, "stepped-1")[1])
    assert ns.reaches("stepped-1", "Succeeded")["nodes"]["bad"]["reason"] == "SkipNodes"


def test_a_printed_command_keeps_the_callers_credentials_and_rbac_refuses_it(ns):
    reader = kubeconfig_of(ns, "reader", ["get", "list"])
    (command,) = commands(ns, period("payout"), "--kubeconfig", str(reader))
    with pytest.raises(AssertionError, match=r'error: .*:reader" cannot patch resource "jobinstances"'):
        paste(ns, command)
    assert "confirmed" not in ns.get("ji", period("payout"))["spec"]
    in_its_own_namespace = ns.run([BIN / "tidewheel", "status", "--kubeconfig", reader])
    assert period("payout") in in_its_own_namespace.stdout


def test_a_context_that_impersonates_a_reader_cannot_write(ns):
    path = kubeconfig_of(ns, "viewer", ["get", "list"])
    config = yaml.safe_load(ns.kubectl("config", "view", "--minify", "--flatten").stdout)
    config["users"][0]["user"]["as"] = f"system:serviceaccount:{ns.name}:viewer"
    path.write_text(yaml.safe_dump(config))
    assert period("payout") in ns.tidewheel("status", "--kubeconfig", path).stdout
    assert ':viewer" cannot patch' in refused(ns, "confirm", period("payout"), "--kubeconfig", path)
    assert "confirmed" not in ns.get("ji", period("payout"))["spec"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["why", "nothing"], "there is no JobInstance nothing"),
        (["why", "raw-20200101-2561"], "there is no JobInstance raw-20200101-2561"),
        (["why", "raw"], "raw is a Job"),
        (["why", "../secrets"], "is not a name"),
        (["status", "-l", "a b"], "cannot read 'a b'"),
        (["status", "--context", "nowhere"], "nowhere"),
    ],
)
def test_bad_input_names_its_cause(ns, words, cause):
    assert cause in refused(ns, *words)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("wh", ["why"]),
        ("rerun --down", ["--downstream"]),
        ("suspend -n {} pa", ["patient", "payout"]),
        ("why -n {} " + period("raw")[:-3], [period("raw")]),
        ("why --context nowhere r", []),
    ],
)
def test_bash_completes_verbs_options_and_live_names(ns, line, expected):
    script = """
        eval "$(tidewheel --show-completion)"
        COMP_WORDS=(tidewheel $1); COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
        _tidewheel_completion tidewheel; printf '%s\\n' "${COMPREPLY[@]}"
    """
    environment = {
        **os.environ,
        "PATH": f"{BIN}:{os.environ['PATH']}",
        "KUBECONFIG": str(ns.api.cluster.kubeconfig),
    }
    done = subprocess.run(
        ["bash", "-c", script, "bash", line.format(ns.name)], env=environment, capture_output=True, text=True
    )
    assert (done.stdout.split(), done.stderr) == (expected, "")

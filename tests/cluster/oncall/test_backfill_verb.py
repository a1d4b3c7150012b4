import os
import pty
import subprocess

import pytest

from tests.cluster.harness import BIN, job
from tests.cluster.oncall.scenes import (
    after,
    as_json,
    begin,
    daily,
    date,
    kubeconfig_of,
    paste,
    period,
    refused,
    user_of,
)

pytestmark = pytest.mark.xdist_group("oncall-backfill")


@pytest.fixture(scope="module")
def ns(shared):
    off = [{"name": "all", "when": "true", "mode": "DryRun"}]  # a success that a Backfill keeps, without a pod
    begin(
        shared,
        daily("orders", rules=off),
        daily("sales", rules=off, dependencies=after("orders")),
        daily("asked", rules=off),
        daily("drawn", rules=off),
        daily("broken", "false"),
        daily("tuned", labels={"team": "tuned"}, requireConfirmation=True, parameters={"REGION": "all"}),
        daily("raw", sharedWith=["elsewhere"]),
        daily("clean", dependencies=after("raw")),
        job("manual"),
    )
    shared.reaches(period("sales"), "Succeeded")
    return shared


def backfills_of(ns, name):
    return [body for body in ns.list("bf") if body["spec"]["jobs"] == [name]]


def test_the_preview_is_what_the_operator_then_does(ns):
    words = ["backfill", "orders", "--from", date(3), "--to", date(-9), "--downstream"]
    preview = as_json(ns, *words, "--dry-run")
    assert [(each["job"], each["toRun"], each["kept"]) for each in preview["jobs"]] == [
        ("orders", 3, 1),
        ("sales", 3, 1),
    ]
    assert backfills_of(ns, "orders") == []
    ended = as_json(ns, *words, "--yes")
    assert (ended["phase"], ended["total"], ended["succeeded"], ended["kept"]) == ("Succeeded", 8, 6, 2)

    again = ns.tidewheel(*words)
    assert "all 8 periods are kept" in again.stderr and len(backfills_of(ns, "orders")) == 1
    assert as_json(ns, *words, "--existing", "rerun", "--dry-run")["toRun"] == 8


def test_stale_periods_are_shown_with_a_command_that_mends_them(ns):
    ns.reaches(period("clean"), "Succeeded")
    words = ["backfill", "raw", "--from", date(0), "--existing", "Rerun"]
    [stale] = as_json(ns, *words, "--dry-run")["stalePeriods"]
    lines = ns.tidewheel(*words, "--yes").stderr.splitlines()
    assert {f"will be left stale: {ns.name}/clean", f"left stale: {ns.name}/clean"} <= set(lines)
    assert lines.count(f"  {stale['command']}") == 2
    paste(ns, lines[-1], "y\n")
    assert len(ns.pods(period("clean"))) == 2


def test_a_preview_says_which_namespaces_it_may_not_list(ns):
    reader = kubeconfig_of(ns, "reader", ["get", "list"])
    command = [BIN / "tidewheel", "backfill", "raw", "--from", date(1), "--dry-run", "--kubeconfig", reader]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "you may not list the Jobs of elsewhere" in done.stderr


def test_it_asks_first(ns):
    words = ["backfill", "asked", "--from", date(2)]
    assert "--yes" in refused(ns, *words)
    assert ns.tidewheel(*words, stdin="n\n", check=False).returncode == 1
    assert backfills_of(ns, "asked") == []
    done = ns.tidewheel(*words, stdin="y\n")
    assert "Run 1 period?" in done.stderr
    assert done.stdout.splitlines()[1].split()[-3:] == ["1", "1", "0"]
    assert done.stdout.endswith("is Succeeded: 1 succeeded, 0 failed, 0 kept\n")


def test_a_terminal_gets_a_progress_bar(ns):
    ours, theirs = pty.openpty()
    words = ["backfill", "drawn", "--from", date(4), "--to", date(1), "-y", "-n", ns.name]
    command = [BIN / "tidewheel", *words, "--kubeconfig", ns.api.cluster.kubeconfig]
    with subprocess.Popen(command, stderr=theirs, env={**os.environ, "TERM": "xterm"}) as process:
        os.close(theirs)
        drawn = b""
        with open(ours, "rb", buffering=0) as terminal, pytest.raises(OSError, match="Input/output"):
            while True:
                drawn += terminal.read(4096)
    assert process.returncode == 0 and "━" in drawn.decode() and b"4/4" in drawn


def test_a_failed_period_exits_1(ns):
    ns.reaches(period("broken"), "Failed")
    done = ns.tidewheel("backfill", "broken", "--from", date(1), "-y", check=False)
    assert done.returncode == 1 and "0 succeeded, 1 failed" in done.stdout


def test_every_option_reaches_the_backfill(ns):
    options = "--existing Keep --concurrency 3 --newest-first --stop-on-failure --ignore-dependencies --ignore-objects"
    words = ["backfill", "-l", "team=tuned", "--from", date(2), "--to", date(1), "-y"]
    done = ns.tidewheel(*words, *options.split(), "-p", "REGION=emea", "--name", "mine", "--no-wait")
    assert "each run of tuned will wait for its confirmation" in done.stderr
    assert ns.get("bf", "mine")["spec"] == {
        "jobs": ["tuned"],
        "ranges": [{"from": date(2), "to": date(1)}],
        "existing": "Keep",
        "concurrency": 3,
        "order": "NewestFirst",
        "stopOnFailure": True,
        "ignoreDependencies": True,
        "ignoreObjects": True,
        "parameters": {"REGION": "emea"},
        "requestedBy": user_of(ns),
    }
    assert "stopped waiting" in refused(ns, *words, "--timeout", "1s")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["manual", "--from", "2026-01-01"], "no valid schedule"),
        (["nobody", "--from", "2026-01-01"], "there is no Job nobody"),
        (["asked", "--from", "last week"], "'last week' is not a date"),
        (["asked", "--from", "2026-02-01", "--to", "2026-01-01"], "from is after to"),
        (["asked", "--from", "2020-01-01", "-p", "TYPO=1"], "declares TYPO"),
        (["asked", "--from", "2020-01-01", "--concurrency", "0"], "concurrency"),
    ],
)
def test_bad_input_names_its_cause(ns, words, cause):
    assert cause in refused(ns, "backfill", *words, "--yes")

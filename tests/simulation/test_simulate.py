"""`tidewheel simulate`, as a user calls it."""

import json
import sys
from typing import NamedTuple

import pytest
import yaml

from tests.simulation.builders import HOURLY, backfill, daily, instance, job, manifest
from tidewheel.cli.main import main

DAY = "--from", "2027-01-05", "--to", "2027-01-05"
ORDERS = job("orders", daily("1:00"))
REPORT = job("report", daily("1:00"), dependencies=[{"job": "orders"}], deadline="1h")


class Told(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def runs(self):
        return json.loads(self.out)

    def column(self, *fields):
        """Timestamps are cut to the day of the month and the time."""

        def cell(run, field):
            return run[field][8:19] if field.endswith(("At", "Time")) and run[field] else run[field]

        return [tuple(cell(run, field) for field in fields) for run in self.runs]


@pytest.fixture
def simulate(tmp_path, monkeypatch, capsys):
    def call(manifests, *words, span=DAY, output=("-o", "json")):
        (tmp_path / "jobs.yaml").write_text(yaml.safe_dump_all(manifests))
        monkeypatch.setattr(sys, "argv", ["tidewheel", "simulate", "-f", str(tmp_path), *span, *output, *words])
        with pytest.raises(SystemExit) as ending:
            main()
        return Told(ending.value.code, *capsys.readouterr())

    return call


def test_it_tells_when_runs_start_what_they_wait_for_and_what_is_late(simulate):
    told = simulate([ORDERS, REPORT], "--duration", "10m", "--duration", "ord*=55m")
    assert (told.code, told.err) == (0, "2 runs, 2 succeeded; 1 deadline missed. Times are in UTC.\n")
    assert told.runs[1] == {
        "namespace": "default",
        "job": "report",
        "instance": "report-20270105-0100",
        "run": 1,
        "planTime": "2027-01-05T01:00:00+00:00",
        "dueTime": "2027-01-05T01:00:00+00:00",
        "startedAt": "2027-01-05T01:55:00+00:00",
        "finishedAt": "2027-01-05T02:05:00+00:00",
        "phase": "Succeeded",
        "reason": "Completed",
        "message": "completed",
        "pods": 1,
        "late": True,
        "waits": [
            {
                "reason": "Upstream",
                "blocker": "orders-20270105-0100",
                "message": "waiting for orders-20270105-0100",
                "since": "2027-01-05T01:00:00+00:00",
                "until": "2027-01-05T01:55:00+00:00",
            }
        ],
    }


def test_the_table_and_yaml(simulate):
    assert simulate([ORDERS, REPORT], "--duration", "40m", output=()).out.splitlines() == [
        "INSTANCE               DUE                START      END        RESULT      DEADLINE   WAITED FOR",
        "orders-20270105-0100   2027-01-05 01:00   01:00:00   01:40:00   Succeeded   -          -",
        "report-20270105-0100   2027-01-05 01:00   01:40:00   02:20:00   Succeeded   missed     orders-20270105-0100 (40m)",  # noqa: E501
    ]
    assert yaml.safe_load(simulate([ORDERS], output=("-o", "yaml")).out) == simulate([ORDERS]).runs


@pytest.mark.parametrize(("duration", "code"), [("20m", 0), ("40m", 1)])
def test_check_fails_on_a_missed_deadline(simulate, duration, code):
    assert simulate([ORDERS, REPORT], "--duration", duration, "--check").code == code


def test_a_failure_holds_dependants_past_their_deadline_until_it_is_rerun(simulate):
    late = job("report", daily("1:00"), dependencies=[{"job": "orders"}], deadline="2d")
    held = simulate([ORDERS, late], "--fail", "orders-20270105-0100")
    assert held.column("phase", "reason", "late") == [("Failed", "Error", False), ("Waiting", "UpstreamFailed", True)]
    mended = simulate([ORDERS, REPORT], "--fail", "orders", "--rerun-after", "orders=1d")
    assert mended.column("job", "run", "startedAt", "phase") == [
        ("orders", 1, "05T01:00:00", "Failed"),
        ("orders", 2, "06T01:01:00", "Succeeded"),
        ("report", 1, "06T01:02:00", "Succeeded"),
    ]


def test_nodes_have_their_own_durations_and_failing_attempts(simulate):
    nodes = [{"name": "fetch"}, {"name": "load", "after": ["fetch"], "retry": {"limit": 3, "interval": "5m"}}]
    told = simulate([job("etl", daily("1:00"), nodes=nodes)], "--duration", "etl/fetch=30m", "--fail", "etl/load=2")
    assert told.column("phase", "pods") == [("Succeeded", 4)]
    assert told.runs[0]["finishedAt"].startswith("2027-01-05T01:43")


@pytest.mark.parametrize(
    ("words", "started"),
    [((), "05T23:00:00"), (("--confirm-after", "pay=3h"), "06T02:00:00"), (("--confirm-after", "Never"), None)],
)
def test_confirmations(simulate, words, started):
    told = simulate([job("pay", daily("23:00"), requireConfirmation=True)], *words)
    assert told.column("startedAt") == [(started,)]


@pytest.mark.parametrize(("delay", "started"), [("0s", "05T23:00"), ("s3://raw/*=2h", "06T01:00"), ("Never", None)])
def test_awaited_objects(simulate, delay, started):
    awaited = [{"connection": "lake", "object": "s3://raw/{{ dataDate }}"}]
    [(start,)] = simulate([job("load", daily("23:00"), waitForObjects=awaited)], "--object-after", delay).column(
        "startedAt"
    )
    assert (start and start[:8]) == started


@pytest.mark.parametrize("cycles_back", [0, 1])
@pytest.mark.parametrize(("rows", "phase"), [(0, "Skipped"), (7, "Succeeded")])
def test_supposed_outputs_reach_rules_also_from_before_the_range(simulate, cycles_back, rows, phase):
    rule = {"name": "empty", "when": "upstream['orders'].outputs.rows == 0", "mode": "Skip"}
    report = job("report", daily("2:00"), dependencies=[{"job": "orders", "cyclesBack": cycles_back}], rules=[rule])
    told = simulate([ORDERS, report], "--suppose", f"orders.rows={rows}")
    assert told.column("job", "phase") == [("orders", "Succeeded"), ("report", phase)]


def test_earlier_periods_have_succeeded_and_later_ones_run_if_they_are_needed(simulate):
    hours = job("hours", HOURLY, crossCycle="SelfDependent")
    yesterday = job(
        "yesterday", daily("0:00"), dependencies=[{"job": "hours", "window": {"from": "-1d", "until": "0d"}}]
    )
    today = job("today", daily("0:00"), dependencies=[{"job": "hours"}])
    told = simulate([hours, yesterday, today], span=("--from", "2027-01-05", "--to", "2027-01-05T00:30"))
    assert sorted(told.column("job", "startedAt")) == [
        ("hours", "05T00:00:00"),
        ("today", "05T23:01:00"),
        ("yesterday", "05T00:00:00"),
    ]


def test_a_group_goes_by_priority_from_the_first_instant(simulate):
    jobs = [job(name, daily("0:00"), taskGroup="db", priority=priority) for name, priority in (("a", 0), ("b", 9))]
    told = simulate([manifest("TaskGroup", "db", limit=1), *jobs], output=())
    assert [line.split()[0][0] for line in told.out.splitlines()[1:]] == ["b", "a"]
    assert told.out.endswith("group db (1m)\n")


def test_the_zone_is_the_jobs_own_unless_one_is_given(simulate):
    shanghai = job("orders", daily("1:00"), timeZone="Asia/Shanghai")
    assert simulate([shanghai]).runs[0]["startedAt"] == "2027-01-05T01:00:00+08:00"
    assert simulate([shanghai], "--time-zone", "UTC").runs[0]["startedAt"] == "2027-01-05T17:00:00+00:00"


def test_without_a_range_it_plays_the_next_day(simulate):
    assert len(simulate([job("hours", HOURLY)], span=()).runs) == 24


def test_periods_without_an_instance_are_listed(simulate):
    assert simulate([job("off", daily("1:00"), suspend=True)]).column("phase") == [("Missed",)]
    crowd = job("crowd", {"minutely": {"every": 10}}, requireConfirmation=True)
    assert len(simulate([crowd], "--confirm-after", "Never").runs) == 144


def test_instances_backfills_and_triggers(simulate):
    listener = job("listener", trigger={"kafka": {"connection": "events", "topic": "orders"}})
    fill = backfill("fill", ["orders"], "2027-01-01", "2027-01-02", existing="Rerun")
    told = simulate([ORDERS, job("once"), instance("by-hand", "once"), fill, listener], "-n", "sales")
    assert sorted(told.column("namespace", "instance")) == [
        ("sales", name) for name in ("by-hand", "orders-20270101-0100", "orders-20270102-0100", "orders-20270105-0100")
    ]
    assert "Backfill fill is Succeeded" in told.err
    assert "do not run: listener" in told.err


def test_a_bad_job_is_told_and_the_rest_is_played(simulate):
    told = simulate([ORDERS, job("lost", daily("1:00"), dependencies=[{"job": "nowhere"}]), job("typo", tiemout="1m")])
    assert (told.code, told.column("job", "reason")) == (1, [("orders", "Completed"), ("lost", "JobNotReady")])
    assert "Job nowhere does not exist" in told.err
    assert "tiemout" in told.err


@pytest.mark.parametrize(
    ("words", "code", "message"),
    [
        (("--duration", "soon"), 2, "'soon' is not a duration"),
        (("--duration", "Never"), 2, "'Never' is not a duration"),
        (("--fail", "orders=often"), 2, "PATTERN=ATTEMPTS"),
        (("--fail", "ordres"), 1, "--fail: no pod of this range matches ordres"),
        (("--duration", "ordres=1h"), 1, "--duration: no pod of this range matches ordres"),
        (("--confirm-after", "ordres=1h"), 0, "no run that waited for confirmation matches ordres"),
        (("--suppose", "ordres.rows=1"), 1, "ordres.rows is not JOB.KEY"),
        (("--time-zone", "Mars/Olympus"), 1, "--time-zone"),
        (("--to", "2027-01-01"), 1, "--to is before --from"),
        (("--from", "tomorrow"), 1, "--from"),
    ],
)
def test_bad_options(simulate, words, code, message):
    told = simulate([ORDERS], *words)
    assert told.code == code
    assert message in told.err


def test_run_timeout_ends_a_run_across_its_nodes(simulate):
    nodes = [{"name": "a"}, {"name": "b", "after": ["a"]}]
    told = simulate([job("orders", daily("1:00"), nodes=nodes, runTimeout="1h")], "--duration", "40m")
    assert told.column("phase", "reason", "finishedAt") == [("Failed", "RunTimeout", "05T02:00:01")]

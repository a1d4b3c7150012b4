"""What `status` and `why` say of trouble that only the history has."""

import asyncio
import time
from datetime import date

import pytest

from tests.simulation.backups import back_up, new_cluster, restore
from tests.simulation.builders import backfill, daily, instance, job
from tests.unit.operations.builders import snapshot_of
from tidewheel.api.base import Invalid
from tidewheel.api.documents import dump_yaml
from tidewheel.operations.attention import attention
from tidewheel.operations.blockers import explain
from tidewheel.operations.views.grid import GridQuery, grid
from tidewheel.ports.requests import HISTORIES
from tidewheel.simulator.workloads import Fate
from tidewheel.simulator.world import World

FIRST = "load-20270104-0100"
PRUNED = {"retention": {"failed": 0, "succeeded": 0}}
ORDERS = {"kafka": {"connection": "events", "topic": "orders"}, "onFailure": "Ignore", "pollInterval": "1h"}


@pytest.fixture
def world():
    return World("2027-01-04T00:00:00Z")


def at_its_time(world, work):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(time, "time", lambda: world.now)
        return asyncio.run(work)


def items_of(world, selector=None):
    items = at_its_time(world, attention(snapshot_of(world), "default", selector, ()))["items"]
    assert "!!" not in dump_yaml([items])
    return items


def listed(world, selector=None):
    return [(item["problem"], item["name"], item.get("count", 1)) for item in items_of(world, selector)]


def why(world, name):
    return at_its_time(world, explain(snapshot_of(world), ("default", name))).root.row["message"]


def fail(world, *names):
    world.workloads.fate = lambda pod: Fate(exit_code=int(not names or pod.instance in names))


def test_a_failure_is_listed_once_and_for_seven_days_after_it_is_pruned(world):
    fail(world, FIRST)
    world.apply(job("load", daily("1:00"), **PRUNED))
    world.run("1h30s")
    assert world.get("ji", FIRST) and listed(world) == [("Failed", FIRST, 1)]
    world.run("6d")
    assert not world.get("ji", FIRST) and listed(world) == [("Failed", FIRST, 1)]
    assert listed(world, "team=other") == []
    world.run("1d")
    assert listed(world) == []


def test_an_old_pruned_failure_is_listed_while_it_blocks(world):
    fail(world, FIRST)
    world.apply(job("load", daily("1:00"), **PRUNED), job("sum", daily("2:00"), dependencies=[{"job": "load"}]))
    world.patch("twjob", "sum", suspend=True)
    world.run("9d")
    assert listed(world) == []
    world.apply(backfill("late", ["sum"], "2027-01-04", "2027-01-04"))
    world.run("1m")
    assert listed(world) == [("Failed", FIRST, 1), ("Blocked", "sum-20270104-0200", 1)]
    assert listed(world, "tidewheel.dev/job=load") == [("Failed", FIRST, 1)]


def test_many_failures_in_a_row_are_one_item_beside_those_with_an_instance(world):
    fail(world)
    world.apply(job("load", {"cron": "5 * * * *"}, retention={"failed": 1}))
    world.run("20h")
    assert listed(world) == [("Failed", "load-20270104-1905", 1), ("Failed", "load-20270104-0005", 19)]


def test_a_deletion_lists_what_it_interrupted_and_one_range_that_its_command_mends(world):
    weekdays = job("load", {"cron": "0 1 * * 1-5"})
    world.workloads.fate = lambda _: Fate(seconds=600)
    world.apply(weekdays)
    world.run("1h1m")
    world.delete("twjob", "load")
    world.run("7d12h")
    world.apply(weekdays)
    world.run("1m")
    assert listed(world) == [("Missed", "load-20270105-0100", 5)]  # over a weekend; the interruption is eight days old
    assert "interrupted when its Job was deleted" in why(world, FIRST)
    assert "missed while its Job was deleted" in why(world, "load-20270106-0100")
    bounds = items_of(world)[0]["remedy"]["arguments"]
    world.apply(backfill("mend", ["load"], bounds["from"], bounds["to"]))
    world.run("2h")
    assert listed(world) == [] and world.status("bf", "mend")["succeeded"] == 5


def test_an_interrupted_period_is_listed_once_also_when_it_is_brought_back(world):
    world.workloads.fate = lambda _: Fate(seconds=600)
    world.apply(load := job("load", daily("1:00")))
    world.run("1h1m")
    world.delete("twjob", "load")
    world.run("1m")
    world.apply(load)
    world.run("1m")
    assert listed(world) == [("Interrupted", FIRST, 1)]
    world.create(instance(FIRST, "load", planTime="2027-01-04T01:00"))
    world.run("1m")
    assert listed(world) == [("Interrupted", FIRST, 1)]
    assert "interrupted when its Job was deleted" in why(world, FIRST)


@pytest.mark.parametrize("status", [True, False])
def test_the_periods_since_a_backup_are_one_unknown_range(world, status):
    world.apply(job("load", daily("1:00")))
    world.run("2h")
    copy = back_up(world)
    world.run("3d")
    restored = new_cluster(world)
    for kind, body in copy:
        restore(restored, kind, body, status=status)
    restored.run("5m")
    assert listed(restored) == [("Unknown", "load-20270105-0100", 3)]
    assert "--force-success" in items_of(restored)[0]["remedies"][1]["command"]
    for day in "567":
        assert "restored" in why(restored, f"load-2027010{day}-0100")


def test_the_pruned_failure_of_a_message_is_listed_and_explained(world):
    fail(world)
    world.apply(job("load", trigger=ORDERS, **PRUNED))
    world.run("1m")
    world.outside.publish("orders", b"order")
    world.run("2h")
    name = world.executions[0].instance
    assert world.names("ji") == [] and listed(world) == [("Failed", name, 1)]
    assert "send its message again" in why(world, name)
    world.run("7d")
    assert listed(world) == []


@pytest.mark.parametrize("runs", [0, 3])
@pytest.mark.parametrize("ending", ["Failed", "Expired"])
def test_a_failed_message_is_listed_for_seven_days_however_many_runs_follow(world, runs, ending):
    fail(world)
    spec = {"trigger": ORDERS, "retention": {**PRUNED["retention"], "runs": runs}, "expireAfter": "10m"}
    world.apply(job("load", **spec, requireConfirmation=ending == "Expired"))
    world.run("1m")
    world.outside.publish("orders", b"bad")
    while not world.names("ji"):
        world.run("1s")
    (name,) = world.names("ji")
    world.run("1h")
    fail(world, name)
    world.apply(job("load", **spec))
    for _ in range(5):
        world.outside.publish("orders", b"good")
    world.restart()
    world.run("6d")
    assert world.names("ji") == [] and listed(world) == [("Failed", name, 1)]
    assert "send its message again" in why(world, name)
    world.run("1d")
    assert listed(world) == []


def test_a_message_whose_rerun_succeeds_is_not_listed(world):
    world.workloads.fate = lambda pod: Fate(exit_code=int(pod.run == 1))
    world.apply(job("load", trigger=ORDERS, retention={"succeeded": 0, "runs": 0}))
    world.run("1m")
    world.outside.publish("orders", b"order")
    world.run("2h")
    world.patch("ji", world.executions[0].instance, rerun=True)
    world.run("1h")
    assert world.names("ji") == [] and listed(world) == []


def test_a_failed_start_by_hand_is_listed_until_its_instance_is_deleted(world):
    fail(world, "once")
    world.apply(job("load", daily("1:00"), retention={**PRUNED["retention"], "runs": 1}), instance("once", "load"))
    world.run("9d")
    assert listed(world) == [("Failed", "once", 1)]
    world.delete("ji", "once")
    world.run("1m")
    assert listed(world) == []


@pytest.mark.parametrize("runs", [0, 3])
@pytest.mark.parametrize("renamed", [False, True])
def test_the_failed_backfill_of_an_old_period_is_listed_for_seven_days_from_its_end(world, runs, renamed):
    fail(world, "load-20261201-0100", "load-20261203-0100")
    retention = {**PRUNED["retention"], "runs": runs}
    world.apply(job("load", daily("1:00"), retention=retention), backfill("old", ["load"], "2026-12-01", "2026-12-09"))
    world.run("2h")
    fail(world, "none")
    world.apply(backfill("mend", ["load"], "2026-12-03", "2026-12-03"))
    world.run("1h")
    if renamed:
        world.delete("twjob", "load")
        world.apply(job("new", daily("1:00"), retention=retention, previousNames=["load"]))
    world.restart()
    world.run("6d")
    assert listed(world) == [("Failed", f"{'new' if renamed else 'load'}-20261201-0100", 1)]
    world.run("1d")
    assert listed(world) == []


def test_no_failure_of_a_long_backfill_is_left_out(world):
    world.workloads.fate = lambda pod: Fate(exit_code=int(pod.instance[-6] in "159"))
    world.apply(job("load", daily("1:00"), concurrency=8, retention={**PRUNED["retention"], "runs": 3}))
    world.apply(backfill("old", ["load"], "2026-01-01", "2026-12-31", concurrency=8))
    world.run("50m")
    assert len(listed(world)) == world.status("bf", "old")["failed"] > 100


def test_histories_are_needed_only_for_a_job_in_trouble(world):
    fail(world, FIRST)
    world.apply(job("load", daily("1:00"), **PRUNED), job("fine", daily("1:00")))
    world.run("2h")
    objects = snapshot_of(world)
    objects.list_errors[HISTORIES] = Invalid("Forbidden", "jobhistories is forbidden")
    assert at_its_time(world, attention(objects, "default", "tidewheel.dev/job=fine", ()))["items"] == []
    with pytest.raises(Invalid, match="forbidden"):
        at_its_time(world, attention(objects, "default", None, ()))


def test_the_grid_shows_a_pruned_dry_run_as_dry(world):
    world.apply(job("load", daily("1:00"), rules=[{"name": "dry", "when": "true", "mode": "DryRun"}], **PRUNED))
    world.run("2h")
    (row,) = at_its_time(world, grid(snapshot_of(world), "default", GridQuery(today=date(2027, 1, 4))))["rows"]
    assert not world.get("ji", FIRST) and row["cells"][-2]["counts"] == {"DryRun": 1}

"""What the console and the verbs say agrees with what the operator then does, on the simulator."""

import asyncio

import pytest

from tests.simulation.builders import backfill, daily, instance, job, manifest
from tests.unit.operations.builders import snapshot_of
from tidewheel.operations.backfills import parse_spec, preview
from tidewheel.operations.views.instance import instance as instance_page
from tidewheel.operations.views.queues import QueuesQuery, queues
from tidewheel.simulator.workloads import Fate
from tidewheel.simulator.world import World


def page_of(world, name):
    return asyncio.run(instance_page(snapshot_of(world), "default", ("default", name), ()))


def test_a_later_run_can_be_confirmed_although_an_apply_confirmed_the_first():
    world = World()
    world.apply(job("load", requireConfirmation=True), instance("once", "load", confirmed=True))
    world.run("1m")
    for _ in range(2):
        world.apply(instance("once", "load", confirmed=True, run=2))
        world.run("1m")

    page = page_of(world, "once")
    assert (page["phase"], page["actions"]) == ("WaitingConfirmation", ["confirm", "force-success", "cancel"])
    assert {"name": "Confirmation", "state": "holding"} in page["gates"]


def test_the_queue_page_lists_nodes_in_the_order_in_which_they_start():
    world = World("2027-01-04T00:00:00Z")
    in_group = {"schedule": daily("1:00"), "taskGroup": "db"}
    world.apply(manifest("TaskGroup", "db", limit=1), job("old", **in_group))
    world.run()
    world.apply(backfill("earlier", ["old"], "2027-01-01", "2027-01-01"))
    world.run("1m")
    world.patch("tg", "db", limit=0)
    # Three Jobs tie on plan time and are created against the order of their names.
    world.apply(*(job(name, **in_group) for name in "cba"), job("urgent", priority=5, **in_group))
    world.apply(job("steps", daily("1:00"), nodes=[{"name": "free"}, *({"name": n, "taskGroup": "db"} for n in "zy")]))
    world.run_until("2027-01-04T01:01:00Z")
    world.apply(backfill("later", ["a"], "2027-01-02", "2027-01-02", concurrency=1))
    world.patch("ji", "old-20270101-0100", rerun=True)
    world.patch("twjob", "old", concurrency=2)
    world.run("1m")

    (group,) = asyncio.run(queues(snapshot_of(world), "default", QueuesQuery()))["groups"]
    already_run = len(world.executions)
    world.patch("tg", "db", limit=1)
    world.run("10m")

    shown = [(entry["name"], entry["node"] or "main") for entry in group["waiters"]]
    assert shown == [(pod.instance, pod.node) for pod in world.executions[already_run:]]
    assert len(shown) == 9 and shown[1] == ("old-20270101-0100", "main")
    assert [entry["backfill"] for entry in group["waiters"]] == [None] * 8 + ["later"]


@pytest.mark.parametrize(("before", "after"), [("db", "other"), ("db", None), (None, "other")])
def test_the_queue_page_keeps_a_started_run_in_its_group_after_an_edit(before, after):
    def load(group):
        return job(
            "load", nodes=[{"name": name, "after": []} for name in "ab"], **({"taskGroup": group} if group else {})
        )

    world = World()
    world.workloads.fate = lambda _: Fate(seconds=600)
    world.apply(manifest("TaskGroup", "db", limit=1), manifest("TaskGroup", "other", limit=1))
    world.apply(load(before), instance("once", "load"))
    world.run("1m")
    world.apply(load(after))
    world.run("1m")

    groups = asyncio.run(queues(snapshot_of(world), "default", QueuesQuery()))["groups"]
    shown = {group["name"]: (group["running"], group["queued"]) for group in groups}
    assert shown == {"db": (1, 1) if before else (0, 0), "other": (0, 0)}
    assert shown == {name: (world.status("tg", name)["running"], world.status("tg", name)["queued"]) for name in shown}


def test_the_queue_page_shows_who_holds_a_slot_of_a_deleted_group():
    world = World()
    world.workloads.fate = lambda _: Fate(seconds=600)
    world.apply(manifest("TaskGroup", "db", limit=1), job("load", taskGroup="db"), instance("once", "load"))
    world.run("1m")
    world.delete("tg", "db")
    world.run("1m")

    (group,) = asyncio.run(queues(snapshot_of(world), "default", QueuesQuery()))["groups"]
    assert (group["name"], group["limit"], group["running"]) == ("db", None, 1)


def test_a_preview_with_downstream_covers_what_the_backfill_then_runs():
    world = World("2020-01-04T00:00:00Z")  # a preview reads the real clock, and covers only the past
    world.apply(
        job("raw", daily("1:00")),
        job("sum", daily("2:00"), dependencies=[{"job": "raw"}]),
        job("report", daily("3:00"), dependencies=[{"job": "sum"}]),
        job("other", daily("1:00")),
        job("unrelated", daily("2:00"), dependencies=[{"job": "other"}]),
    )
    world.run("1d")
    fill = backfill("fill", ["raw"], "2020-01-04", "2020-01-04", downstream=True, existing="Rerun")

    shown = asyncio.run(preview(snapshot_of(world), "default", parse_spec(fill["spec"])))
    already_run = len(world.executions)
    world.apply(fill)
    world.run("10m")

    assert [each["job"] for each in shown["jobs"]] == ["raw", "sum", "report"]
    assert [pod.job for pod in world.executions[already_run:]] == ["raw", "sum", "report"]
    assert shown["total"] == world.status("bf", "fill")["total"]


def test_a_rerun_of_a_paused_run_skips_the_node_in_the_new_run():
    world = World()
    world.workloads.fate = lambda _: Fate(exit_code=1)
    world.apply(job("load", nodes=[{"name": "bad", "onFailure": "Pause"}]), instance("once", "load"))
    world.run("1m")
    world.patch("ji", "once", rerun=True, skipNodes=["bad"])
    world.run("1m")

    status = world.status("ji", "once")
    assert (status["run"], status["phase"], status["previousRuns"][0]["phase"]) == (2, "Succeeded", "Paused")
    assert len(world.executions) == 1

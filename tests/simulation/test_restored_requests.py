"""What people had asked for when a copy was made may have run since, so it does not run again."""

from itertools import permutations

import pytest

from tests.simulation.backups import back_up, new_cluster, restore
from tests.simulation.builders import backfill, daily, instance, job, ran
from tidewheel.api import labels
from tidewheel.ports.requests import HISTORIES
from tidewheel.simulator.world import World

PERIOD = "load-20270104-0200"


def after_a_backfill():
    world = World()
    world.apply(job("load", daily("02:00")), backfill("reload", ["load"], "2027-01-01", "2027-01-02", existing="Rerun"))
    world.run("30m")
    assert world.status("bf", "reload")["succeeded"] == 2
    return world


@pytest.mark.parametrize("order", list(permutations(("twjob", "bf", "jh"))), ids="-".join)
def test_an_ended_backfill_without_its_status_does_not_run_however_slow_the_restore(order):
    old = after_a_backfill()
    world = new_cluster(old)
    for kind in order:
        for body in old.list(kind):
            restore(world, kind, body, status=False)
        world.run("10m")
    assert ran(world) == []
    assert world.status("bf", "reload")["reason"] == "Restored"


def test_a_backfill_that_is_copied_under_another_name_runs():
    world = after_a_backfill()
    body = world.get("bf", "reload")
    restore(world, "bf", {**body, "metadata": {**body["metadata"], "name": "again"}}, status=False)
    world.run("10m")
    assert world.status("bf", "again")["succeeded"] == 2
    mark = world.get("bf", "again")["metadata"]["annotations"][labels.SEEN_AS]
    assert mark == f"again/{world.get('bf', 'again')['metadata']['uid']}"


def with_a_waiting_request(name, request):
    """The operator is down, so the request stays in the spec."""
    world = World()
    world.apply(job("load", daily("02:00")))
    world.run("3h")
    world.create(instance("by-hand", "load"))
    world.run("10m")
    world.restart(downtime="1h")
    world.patch("ji", name, **request)
    world.run("30m")
    return world


def ends_unrun_and_can_be_rerun(world, name, before):
    world.run("2h")
    assert ran(world) == before
    assert world.status("ji", name)["message"].endswith("patch rerun: true to run it")
    world.patch("ji", name, rerun=True)
    world.run("10m")
    assert (len(ran(world)), world.status("ji", name)["reason"]) == (len(before) + 1, "Completed")


NAMES = pytest.mark.parametrize("name", [PERIOD, "by-hand"])


@NAMES
@pytest.mark.parametrize("status", [False, True])
@pytest.mark.parametrize("order", [("ji", "twjob", "jh"), ("jh", "twjob", "ji")], ids="-".join)
def test_a_rerun_that_waited_in_a_copy_does_not_run(name, status, order):
    old = with_a_waiting_request(name, {"run": 2})  # the CRD refuses to create one with `rerun`
    copy, world = back_up(old), new_cluster(old)
    for kind in order:
        for body in (body for each, body in copy if each == kind):
            restore(world, kind, body, status=status)
        world.run(10)
    ends_unrun_and_can_be_rerun(world, name, [])


@NAMES
@pytest.mark.parametrize("request_", [{"rerun": True}, {"run": 2}], ids=["rerun", "run"])
def test_a_rerun_that_waited_in_a_snapshot_does_not_run(name, request_):
    world = with_a_waiting_request(name, request_)
    for head in world.names("jh"):
        world.server.merge(
            HISTORIES, ("default", head), {"metadata": {"annotations": {labels.RESTORED: "true"}}}, "kubectl"
        )
    ends_unrun_and_can_be_rerun(world, name, ran(world))

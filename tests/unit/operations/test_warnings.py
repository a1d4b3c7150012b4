"""When the readers say that no operator is acting, and when they cannot tell."""

import asyncio
from copy import deepcopy

import pytest

from tests.simulation import builders
from tests.simulation.history import History
from tests.unit.operations.builders import snapshot_of
from tidewheel.api.base import Invalid
from tidewheel.api.leases import CLAIM, ELECTED_BY
from tidewheel.api.values import format_time
from tidewheel.operations.snapshot import Snapshot
from tidewheel.operations.warnings import read_warnings, unanswered_objects
from tidewheel.ports.requests import BACKFILLS, CALENDARS, INSTANCES, OUR_RESOURCES
from tidewheel.simulator.world import World


class Leases:
    def __init__(self, leases):
        self.leases = leases

    async def find(self, _resource, key):
        if isinstance(found := self.leases.get(key), Invalid):
            raise found
        return found


def lease(renewed, seconds=16):
    spec = {"holderIdentity": "one", "renewTime": format_time(renewed), "leaseDurationSeconds": seconds}
    return {"metadata": {"annotations": {ELECTED_BY: "system/tidewheel"}}, "spec": spec}


def warnings(world, claim, election=None, objects=None):
    objects = objects or snapshot_of(world)
    objects.cluster = Leases({("default", CLAIM): claim, ("system", "tidewheel"): election})
    return [(each["reason"], each["message"]) for each in asyncio.run(read_warnings(objects, None, world.now, ()))]


@pytest.fixture
def world():
    world = World("2027-01-04T00:30:00Z")
    world.apply(builders.job("load", builders.HOURLY), builders.instance("once", "load"))
    world.run("5m")
    return world


CHANGES = {
    "Job new": lambda world: world.apply(builders.job("new")),
    "Job load": lambda world: world.patch("twjob", "load", suspend=True),
    "TaskGroup slots": lambda world: world.apply(builders.manifest("TaskGroup", "slots", limit=1)),
    "SchedulingCalendar office": lambda world: world.apply(builders.manifest("SchedulingCalendar", "office")),
    "Backfill past": lambda world: world.apply(builders.backfill("past", ["load"], "2027-01-01", "2027-01-01")),
    "JobInstance again": lambda world: world.create(builders.instance("again", "load")),
    "JobInstance once": lambda world: world.patch("ji", "once", rerun=True),
    "JobInstance load-20270104-0100": lambda world: world.run_until("2027-01-04T01:00:00Z"),
}


@pytest.mark.parametrize("name", CHANGES)
def test_whatever_goes_unanswered_for_15_seconds_is_told_though_the_lease_is_held(world, name):
    world.restart(downtime="2h")
    CHANGES[name](world)
    since = format_time(world.now)
    world.run(14)
    assert warnings(world, lease(world.now)) == []
    world.run(2)
    [(reason, message)] = warnings(world, lease(world.now))
    assert reason == "NoOperator"
    assert message.startswith(f"No operator is acting in default: {name} has had no answer since {since}. The operator")
    world.run("3h")
    assert warnings(world, lease(world.now)) == []


@pytest.mark.parametrize("seed", range(25))
def test_an_operator_that_has_come_to_rest_has_left_nothing_unanswered(seed):
    history = History(seed)
    history.play()
    objects = Snapshot(None, "")
    for resource in OUR_RESOURCES:
        objects.replace(resource, deepcopy(list(history.world.store.objects[resource].values())))
    assert asyncio.run(unanswered_objects(objects, history.world.now)) == objects.untimed_edits == {}


def test_the_leases_tell_where_nothing_is_due(world):
    none = [("NoOperator", "No operator is acting in default: none holds the Lease there, so nothing will start")]
    refusal, then = Invalid("Forbidden", "leases are forbidden"), world.now - 20
    assert warnings(world, None) == warnings(world, lease(then)) == none
    assert warnings(world, lease(then, seconds=60), election=lease(then)) == none
    assert warnings(world, lease(then, seconds=60), election=refusal) == []
    assert warnings(world, refusal) == [
        ("OperatorUnknown", "Cannot tell whether an operator is acting in default: leases are forbidden")
    ]


def test_a_kind_that_is_unreadable_or_out_of_date_is_named_and_the_operator_is_not_blamed(world):
    objects = snapshot_of(world)
    world.run("2h")
    objects.list_errors |= dict.fromkeys((CALENDARS, BACKFILLS), Invalid("Forbidden", "forbidden"))
    objects.watch_errors[INSTANCES] = "no answer"
    assert warnings(world, lease(world.now), objects=objects) == [
        ("Unreadable", "Cannot read schedulingcalendars, backfills: forbidden"),
        ("WatchBroken", "Cannot follow changes to jobinstances: no answer"),
    ]

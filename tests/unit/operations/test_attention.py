"""An object that the operator keeps failing on needs a person, whatever its phase says."""

import asyncio
from copy import deepcopy

import pytest

from tests.simulation import builders
from tests.simulation.test_failing_objects import failing
from tests.unit.operations.builders import blocker, body, instance, job, snapshot
from tidewheel.api.base import Invalid
from tidewheel.api.documents import dump_yaml
from tidewheel.engine.model.stages import Stage
from tidewheel.operations.attention import attention, read_unsucceeded
from tidewheel.operations.backfills import progress
from tidewheel.operations.blockers import explain
from tidewheel.operations.cluster import Cluster
from tidewheel.ports.requests import BACKFILLS, INSTANCES
from tidewheel.simulator.server import is_selected
from tidewheel.simulator.world import World

MESSAGE = "the operator keeps failing on this object (KeyError: 'x'); see its log"
FAILING = [
    {"type": kind, "status": status, "reason": "InternalError", "message": MESSAGE}
    for kind, status in (("Ready", "False"), ("Stalled", "True"))
]


def listed(objects, selector=None):
    items = asyncio.run(attention(objects, "sales", selector, ()))["items"]
    assert "!!" not in dump_yaml([items])  # -o yaml must not print Python's enums
    return [(item["problem"], item["kind"], item["name"], item["message"]) for item in items]


def failing_backfill():
    spec = {"jobs": ["a"], "ranges": []}
    return body("Backfill", "january", spec, phase="Running", message="1/9 done", conditions=FAILING)


@pytest.mark.parametrize("phase", ["Scheduled", "Waiting", "Running", "Succeeded", "Failed", "Canceled"])
def test_an_instance_is_listed_in_any_phase(phase):
    objects = snapshot(instance("x", phase, conditions=FAILING))
    assert listed(objects) == [("NotReady", "JobInstance", "x", MESSAGE)]


class SimulatedClient:
    def __init__(self, world):
        self.world = world

    async def pages(self, resource, namespace, query, only_metadata):
        yield [deepcopy(each) for each in self.world.store.objects[resource].values() if is_selected(each, query or {})]


def test_status_reads_a_succeeded_instance_only_while_the_operator_fails_on_it(monkeypatch):
    def read():
        objects = asyncio.run(read_unsucceeded(Cluster(SimulatedClient(world)), "default"))
        instances = asyncio.run(objects.list_objects(INSTANCES, "default"))
        items = asyncio.run(attention(objects, "default", None, ()))["items"]
        return len(instances), [(each["problem"], each["name"]) for each in items]

    world = World(monitor=builders.Lenient())
    world.apply(builders.job("load"), builders.instance("bad", "load"), builders.instance("good", "load"))
    world.run("5m")
    with monkeypatch.context() as patch:
        failing(Stage.INSTANCE_INDEX)(patch)
        world.restart()
        world.run("1m")
        assert world.status("ji", "bad")["phase"] == "Succeeded"
        assert read() == (1, [("NotReady", "bad")])
    world.run("1m")
    assert read() == (0, [])


def test_a_chain_ends_at_such_an_instance_and_not_at_its_old_blocker():
    objects = snapshot(
        instance("x", "Waiting", "Upstream", blockedBy=blocker("y")),
        instance("y", "Waiting", "Upstream", blockedBy=blocker("z"), conditions=FAILING),
        instance("z", "Running"),
    )
    told = asyncio.run(explain(objects, ("sales", "x"))).as_json(())
    assert [link["name"] for link in told["chain"]] == ["x", "y"] and told["needsAction"]
    assert [item[::2] for item in listed(objects)] == [("NotReady", "y"), ("Blocked", "x")]


def test_a_backfill_is_listed_and_blocks_what_waits_for_it():
    waiting = instance("x", "Waiting", "Backfill", "waiting", blockedBy=blocker("january", "Backfill"))
    assert listed(snapshot(failing_backfill(), waiting)) == [
        ("NotReady", "Backfill", "january", MESSAGE),
        ("Blocked", "JobInstance", "x", "waiting"),
    ]
    assert progress(failing_backfill())["message"] == MESSAGE


def test_a_selector_takes_a_backfill_by_its_jobs():
    objects = snapshot(failing_backfill(), job("a"))
    assert len(listed(objects, "tidewheel.dev/job=a")) == 1
    assert listed(objects, "tidewheel.dev/job=b") == []


def test_the_rest_is_listed_for_a_caller_who_may_not_list_backfills():
    objects = snapshot(instance("x", "Failed"))
    objects.list_errors[BACKFILLS] = Invalid("Forbidden", "backfills is forbidden")
    assert listed(objects) == [("Failed", "JobInstance", "x", "")]


@pytest.mark.parametrize("kind", ["TaskGroup", "SchedulingCalendar"])
def test_a_task_group_or_calendar_is_listed(kind):
    assert listed(snapshot(body(kind, "x", {}, conditions=FAILING))) == [("NotReady", kind, "x", MESSAGE)]


@pytest.mark.parametrize(
    ("reason", "remedy"),
    [
        ("NotStarting", "tidewheel cancel x"),
        ("Lingering", "tidewheel cancel x"),
        ("NodeLost", "kubectl delete pod x-1 --force"),
        ("CannotStop", "kubectl delete pod x-1 --force"),
    ],
)
def test_a_stuck_run_is_listed_with_its_remedy_and_blocks_what_waits_for_it(reason, remedy):
    objects = snapshot(
        instance("x", "Running", stuck={"reason": reason, "message": "held", "node": "main", "pod": "x-1"}),
        instance("y", "Waiting", "Upstream", "waiting", blockedBy=blocker("x")),
    )
    assert listed(objects) == [("Stuck", "JobInstance", "x", "held"), ("Blocked", "JobInstance", "y", "waiting")]
    told = asyncio.run(explain(objects, ("sales", "y"))).as_json(())
    assert [each["command"] for each in told["remedies"]] == ["kubectl describe pod x-1 -n sales", f"{remedy} -n sales"]

"""The engine forgets a namespace that is no longer served, and goes on with the others."""

import gc

import pytest

from tests.simulation.builders import HOURLY, backfill, in_namespace, instance, job, manifest, ran
from tidewheel.engine import Instance, Job
from tidewheel.ports.requests import BATCH_JOBS
from tidewheel.simulator.workloads import Fate
from tidewheel.simulator.world import World


def needs(name, namespace):
    return [{"job": name, "namespace": namespace}]


def objects_of(namespace):
    gc.collect()
    return [each for each in gc.get_objects() if type(each) in (Job, Instance) and each.key[0] == namespace]


@pytest.fixture
def world():
    """Two namespaces that wait for each other. In `lost`, requests keep failing, and much is waiting."""
    world = World()
    world.workloads.fate = lambda _pod: Fate(seconds=10_000)
    world.network.stall = lambda request: 60 * (request.resource is BATCH_JOBS and request.key[0] == "lost")
    theirs = (
        manifest("TaskGroup", "one", limit=1),
        job("source", HOURLY, sharedWith=["*"], taskGroup="one"),
        job("sink", HOURLY, dependencies=needs("source", "default")),
        job("files", HOURLY, waitForObjects=[{"connection": "c", "object": "s3://raw/late"}]),
        job("orders", trigger={"kafka": {"connection": "c", "topic": "orders"}}),
        backfill("past", ["source"], "2027-01-03", "2027-01-03"),
    )
    world.apply(*in_namespace("lost", *theirs))
    world.apply(job("source", HOURLY, sharedWith=["*"]), job("sink", HOURLY, dependencies=needs("source", "lost")))
    world.run(3700.5)
    return world


def test_nothing_of_it_is_left_and_its_dependants_say_so(world):
    world.operator.engine.forget("lost")
    world.requests.clear()
    world.apply(job("other"), instance("once", "other"))
    world.run("3h")
    assert "once/1/main/1" in ran(world)
    assert [served.key for served in world.requests if served.key[0] == "lost"] == []
    assert [(each.key, each.meta) for each in objects_of("lost")] == [(("lost", "source"), None)]
    [ready] = (each for each in world.status("twjob", "sink")["conditions"] if each["type"] == "Ready")
    assert ready["status"] == "False" and "lost/source" in ready["message"]


def test_it_goes_on_from_what_is_stored_when_it_comes_back(world):
    world.workloads.fate = lambda _pod: Fate(seconds=10)
    world.network.stall = lambda _request: 0
    world.operator.engine.forget("lost")
    world.run(60)
    world.operator.lead()
    world.run("1h")
    assert world.status("bf", "lost/past")["phase"] == "Succeeded"
    assert world.status("ji", "sink-20270104-0100")["phase"] == "Succeeded"
    runs = [(pod.key[0], pod.instance) for pod in world.executions]
    assert len(runs) == len(set(runs))

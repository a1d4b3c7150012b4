"""A slow status write of the last leader lands under the next, which has decided without it."""

import pytest

from tests.simulation.builders import Lenient, instance, job, ran
from tidewheel.engine.core import engine
from tidewheel.engine.model.stages import Stage
from tidewheel.ports.requests import INSTANCES, LONG_TIMEOUT, Verb
from tidewheel.simulator.workloads import Fate
from tidewheel.simulator.world import World

NODES = [{"name": "first"}, {"name": "second", "after": ["first"]}]


@pytest.mark.parametrize("start_is_stored", [True, False])
@pytest.mark.parametrize("lags", [True, False])
def test_a_node_whose_success_lands_late_keeps_it_and_runs_once(monkeypatch, lags, start_is_stored):
    world = World(monitor=Lenient())
    world.workloads.fate = lambda pod: Fate(seconds=2, outputs={"rows": 7}) if pod.node == "first" else Fate(seconds=90)
    world.apply(job("load", nodes=NODES, retry={"limit": 1, "interval": "0s"}))
    world.run()
    sent = []

    def stall(request):
        is_status = (request.resource, request.verb) == (INSTANCES, Verb.PATCH_STATUS)
        if is_status and request.timeout == LONG_TIMEOUT:
            sent.append(request)
        return 20 * (is_status and not (start_is_stored and b"Completed" not in request.body))

    world.network.stall = stall
    world.apply(instance("once", "load"))
    world.run(10)
    assert len(sent) == 1
    reconcile, lags_until = engine._RECONCILERS[Stage.INSTANCE], world.now + 30 * lags

    def lagging(state, subject):
        if world.now < lags_until:
            state.requeue(Stage.INSTANCE, subject, at=lags_until)
        else:
            reconcile(state, subject)

    monkeypatch.setitem(engine._RECONCILERS, Stage.INSTANCE, lagging)
    world.restart()
    world.run(25)
    assert world.status("ji", "once")["nodes"]["first"]["phase"] == "Succeeded"
    world.network.stall = lambda _request: 0
    world.run("5m")
    status = world.status("ji", "once")
    assert ran(world) == ["once/1/first/1", "once/1/second/1"]
    assert (status["phase"], status["nodes"]["first"]["outputs"]) == ("Succeeded", {"rows": 7})
    assert world.list("batch", "tidewheel.dev/active") == []


def test_a_success_that_lands_late_is_not_replaced_by_another_ending():
    world = World()
    world.apply(job("load"))
    world.run()
    world.network.stall = lambda request: 20 * (request.resource is INSTANCES and b"Completed" in (request.body or b""))
    world.apply(instance("once", "load"))
    world.run(10)
    world.delete("twjob", "load")  # for which the next leader cancels the run
    world.restart()
    world.run(20)
    assert world.status("ji", "once")["phase"] == "Succeeded"
    world.run("5m")
    assert world.status("ji", "once")["phase"] == "Succeeded"

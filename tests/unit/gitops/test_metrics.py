"""The metrics that a healthy cluster without a broker cannot move, on the simulator."""

import pytest

from tests.simulation.builders import instance, job
from tidewheel.controller.metrics import Metrics
from tidewheel.ports.requests import HISTORIES, INSTANCES
from tidewheel.simulator.world import World


def watched():
    metrics = Metrics()
    world = World(monitor=metrics)
    metrics.watch(world.operator.engine.state)
    return world, lambda name, **labels: metrics.registry.get_sample_value(f"tidewheel_{name}", labels)


def test_stream_lag_counts_messages_without_an_instance():
    world, metric = watched()
    world.apply(job("orders", trigger={"kafka": {"connection": "events", "topic": "orders"}}, requireConfirmation=True))
    world.run(30)
    for _ in range(5):
        world.outside.publish("orders", b"order")
    world.run(120)
    assert metric("stream_lag", namespace="default", tidewheel_job="orders") == 4


@pytest.mark.parametrize(("refused", "reason"), [(HISTORIES, "HistoryRefused"), (INSTANCES, "InstanceRefused")])
def test_a_job_is_not_ready_while_its_objects_are_refused(refused, reason):
    world, metric = watched()
    world.server.refusal = lambda resource, _body: "exceeded quota: objects" if resource is refused else None
    world.apply(job("hello", schedule={"daily": {}}))
    world.run(60)
    assert metric("jobs_not_ready", namespace="default", tidewheel_job="hello", reason=reason) == 1
    world.server.refusal = lambda _resource, _body: None
    world.run(120)
    assert metric("jobs_not_ready", namespace="default", tidewheel_job="hello", reason=reason) is None


def test_the_write_queue_counts_requests_until_they_are_answered():
    world, metric = watched()
    world.apply(job("hello"))
    lengths = []
    for _ in range(2000):
        world.run(0.001)
        lengths.append(metric("write_queue"))
    world.run(60)
    assert (max(lengths) > 0, metric("write_queue")) == (True, 0)


def test_a_fault_of_the_operator_is_counted_and_logged(monkeypatch, caplog):
    world, metric = watched()
    monkeypatch.setattr("tidewheel.engine.instances.reconcile.reconcile_pending", lambda *_: 1 / 0)
    world.apply(job("hello"))
    world.apply(instance("once", "hello"))
    world.run()
    assert metric("internal_errors_total") >= 1
    assert "ZeroDivisionError" in caplog.text

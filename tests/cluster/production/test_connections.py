"""The operator is at work again within 20 s of any trouble with its connections, and stops when told to."""

import signal

import pytest

from tests.cluster.harness import Operator, eventually, instance, job, manifest
from tests.cluster.production.relay import Relay

AT_WORK_WITHIN = 20


@pytest.fixture
def relay(api, tmp_path):
    with Relay(api, tmp_path) as running:
        yield running


def started_through(way, ns, **options):
    ns.operator = Operator(way.kubeconfig, [ns.name], ns.operator.log)
    ns.operator.start(**options)
    return ns


def test_work_goes_on_when_all_open_connections_go_silent(new_workspace, relay):
    ns = new_workspace()
    # The burst of writes at its start leaves many idle connections in the pool.
    ns.apply(*(job(f"idle-{number}") for number in range(40)))
    started_through(relay, ns).ready("idle-39")
    # Writes that were still to come would use up the dead connections all at once, and so hide them.
    renewals = set()
    eventually(lambda: renewals.add(ns.elections()[0]["spec"]["renewTime"]) or len(renewals) > 4, "it to be idle")
    relay.silence()
    ns.apply(job("hello"), instance("once", "hello"))
    eventually(lambda: ns.list("batch"), "the start", AT_WORK_WITHIN)
    ns.reaches("once", "Succeeded")
    assert len(ns.pods("once")) == 1
    assert ns.operator.process.poll() is None
    assert "a connection to the API server went silent" in ns.operator.output()


def test_work_goes_on_when_only_the_watches_go_silent(new_workspace, proxy):
    ns = started_through(proxy, new_workspace())
    proxy.freeze_watches()
    ns.apply(manifest("TaskGroup", "one", limit=1), job("hello", taskGroup="one"), instance("once", "hello"))
    eventually(lambda: ns.list("batch"), "the start", AT_WORK_WITHIN)
    ns.reaches("once", "Succeeded")
    assert "went silent" not in ns.operator.output()


def test_it_stops_on_sigterm_while_its_connections_are_silent(new_workspace, relay):
    ns = started_through(relay, new_workspace())
    relay.silence()
    process = ns.operator.process
    ns.operator.stop()
    assert process.returncode == 0


def test_it_stops_on_sigterm_while_its_first_request_hangs(new_workspace, proxy):
    proxy.hung = "/schedulingcalendars"
    ns = started_through(proxy, new_workspace(), wait=False)
    eventually(lambda: proxy.requests, "the first request")
    ns.operator.process.send_signal(signal.SIGTERM)
    assert ns.operator.process.wait(AT_WORK_WITHIN) == 0

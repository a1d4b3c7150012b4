"""The operator as a process: leader election, readiness, and how it talks to the API server."""

import json
import signal
import time
from datetime import datetime

import pytest
import yaml

from tests.cluster.harness import BIN, Operator, eventually, instance, job
from tests.cluster.production.endpoints import Endpoints


def logged_at(operator, message):
    lines = map(json.loads, operator.output().splitlines())
    return next(datetime.fromisoformat(line["time"]).timestamp() for line in lines if line["message"] == message)


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL], ids=["clean stop", "kill"])
def test_a_standby_takes_over(ns, how):
    standby, endpoints = Operator(ns.api.cluster.kubeconfig, [ns.name], ns.folder / "b.log", "standby"), Endpoints()
    standby.start(endpoints.flag, wait=False)
    try:
        eventually(lambda: "waiting for the lease" in standby.output(), "the standby")
        ns.apply(job("gated", requireConfirmation=True), instance("once", "gated"))
        ns.reaches("once", "WaitingConfirmation")
        assert endpoints.get("/readyz") == (200, "ok")
        assert (endpoints.metric("leader"), endpoints.metric("api_requests_total")) == (0, None)

        leader, stopped_at = ns.operator.process, time.time()
        ns.operator.stop(how)
        [lease] = ns.elections()
        if how == signal.SIGTERM:
            assert leader.returncode == 0
            assert lease["spec"]["holderIdentity"] != "test"
        eventually(lambda: "leading as standby" in standby.output(), "the takeover")
        print(f"takeover after {how.name}: {logged_at(standby, 'leading as standby') - stopped_at:.2f} s")
        [taken] = ns.elections()
        if how == signal.SIGKILL and lease["spec"]["holderIdentity"] == "test":
            waited = datetime.fromisoformat(taken["spec"]["acquireTime"]) - datetime.fromisoformat(
                lease["spec"]["renewTime"]
            )
            assert waited.total_seconds() >= lease["spec"]["leaseDurationSeconds"]
        assert (taken["spec"]["holderIdentity"], endpoints.metric("leader")) == ("standby", 1)

        ns.patch("ji", "once", confirmed=True)
        ns.reaches("once", "Succeeded")
        assert len(ns.pods("once")) == 1
    finally:
        standby.kill()


def through(proxy, ns):
    ns.operator = Operator(proxy.kubeconfig, [ns.name], ns.operator.log)
    return ns


def test_it_is_not_ready_and_does_not_lead_until_every_kind_is_loaded(new_workspace, proxy):
    ns, endpoints = through(proxy, new_workspace()), Endpoints()
    proxy.hung = "/apis"  # discovery, which comes before the watches
    ns.operator.start(endpoints.flag, wait=False)
    eventually(lambda: endpoints.get("/healthz") == (200, "ok"), "the probes")
    assert endpoints.get("/readyz") == (503, "loading")
    assert ns.list("lease") == []
    proxy.hung = None
    eventually(lambda: endpoints.get("/readyz") == (200, "ok"), "readiness")


def test_it_waits_as_long_as_a_429_asks(new_workspace, proxy):
    ns, endpoints = through(proxy, new_workspace()), Endpoints()
    ns.operator.start(endpoints.flag)
    ns.apply(job("hello"))
    ns.ready("hello")
    proxy.requests.clear()
    proxy.busy_for = 4
    ns.apply(instance("once", "hello"))
    ns.reaches("once", "Succeeded")
    refused, again = [at for at, method, path in proxy.requests if method == "POST" and "/batch/" in path][:2]
    assert again - refused >= 4
    assert endpoints.metric("api_requests_total", verb="create", code="429") == 1
    assert len(ns.pods("once")) == 1


def test_tls_server_name_is_what_the_certificate_must_bear(new_workspace):
    ns = new_workspace()
    settings, kubeconfig = yaml.safe_load(ns.api.cluster.kubeconfig.read_text()), ns.folder / "named.kubeconfig"

    def expect(name):
        settings["clusters"][0]["cluster"]["tls-server-name"] = name
        kubeconfig.write_text(json.dumps(settings))

    expect("another.invalid")
    refused = ns.run([BIN / "tidewheel", "operator", "-n", ns.name, "--kubeconfig", kubeconfig], check=False)
    assert refused.returncode == 1
    assert "certificate is not valid for 'another.invalid'" in refused.stderr

    expect("kubernetes.default.svc")
    ns.operator = Operator(kubeconfig, [ns.name], ns.operator.log)
    ns.operator.start()
    ns.apply(job("hello"))
    ns.ready("hello")

"""How the process starts and ends, under `tidewheel operator` and under `kopf run`."""

import os
import shlex
import signal
import socket
import subprocess

import pytest

from tests.cluster.harness import BIN, PATIENCE, eventually, instance, job
from tests.cluster.production.endpoints import Endpoints

KOPF_RUN = [BIN / "kopf", "run", "-m", "tidewheel.handlers"]
each_command = pytest.mark.parametrize("command", ["tidewheel", "kopf"])


class Process:
    def __init__(self, words, environment, log):
        self._log = log
        with log.open("w") as output:
            self.popen = subprocess.Popen(words, stderr=output, env=os.environ | environment)

    def output(self):
        return self._log.read_text()

    def logs(self, text):
        eventually(lambda: self.popen.poll() is not None or text in self.output(), text)
        assert text in self.output()
        return self

    def exit_status(self):
        return self.popen.wait(PATIENCE)


@pytest.fixture
def ns(new_workspace):
    """With no operator yet."""
    return new_workspace()


@pytest.fixture
def start(ns, proxy):
    """Starts an operator named `subject` that reaches the cluster through the proxy."""
    started = []

    def start(command, *flags, scope=("-n", ns.name)):
        flags = ["--kubeconfig", str(proxy.kubeconfig), "--identity", "subject", *flags]
        log = ns.folder / f"subject-{len(started)}.log"
        if command == "kopf":
            started.append(Process([*KOPF_RUN, *scope], {"TIDEWHEEL_OPTIONS": shlex.join(flags)}, log))
        else:
            started.append(Process([BIN / "tidewheel", "operator", *scope, *flags], {}, log))
        return started[-1]

    yield start
    for process in started:
        process.popen.kill()
        process.popen.wait()
        print(process.output()[-8000:])


def holders(ns):
    return [lease["spec"].get("holderIdentity", "") for lease in ns.elections()]


def runs_a_pod(ns):
    ns.apply(job("hello", "echo greetings"), instance("once", "hello"))
    ns.reaches("once", "Succeeded")
    assert [ns.log(pod) for pod in ns.pods("once")] == ["greetings\n"]


def test_kopf_run_starts_a_replica_of_the_same_operator(ns, start):
    endpoints = Endpoints()
    subject = start("kopf", endpoints.flag).logs("leading as subject")
    runs_a_pod(ns)
    assert (endpoints.get("/readyz"), endpoints.metric("leader")) == ((200, "ok"), 1)

    subject.popen.send_signal(signal.SIGTERM)
    assert subject.exit_status() == 0
    assert [lease["spec"]["holderIdentity"] for lease in ns.list("lease")] == ["", ""]  # its claim too
    assert "Traceback" not in subject.output()

    ns.operator.start()
    assert holders(ns) == ["test"]


def test_kopf_run_watches_all_namespaces(ns, start):
    """It stays a standby, since it would otherwise act on other tests' objects."""
    lease = {"metadata": {"name": "tidewheel"}, "spec": {"holderIdentity": "other", "leaseDurationSeconds": 3600}}
    ns.api.call("POST", ns.path("lease"), lease).raise_for_status()
    subject = start("kopf", "--lease-namespace", ns.name, scope=["-A"])
    subject.logs("watching all namespaces; waiting for the lease").popen.send_signal(signal.SIGINT)
    assert subject.exit_status() == 0
    assert holders(ns) == ["other"]


@pytest.mark.parametrize(
    ("command", "flags", "namespace", "message"),
    [
        ("kopf", ["--qps", "fast"], "sales", "Invalid value for '--qps'"),
        ("kopf", ["-n", "sales"], "sales", "give -n to kopf run, not in TIDEWHEEL_OPTIONS"),
        ("kopf", ["--namespace-selector=a"], "sales", "give -n or --namespace-selector, not both"),
        ("tidewheel", ["--namespace-selector=a"], "sales", "give -n or --namespace-selector, not both"),
        ("tidewheel", ["--namespace-selector="], "sales", "selector: cannot read ''"),
        ("kopf", [], "team-*", "'team-*' is not the name of a namespace"),
        ("tidewheel", [], "a,b", "'a,b' is not the name of a namespace"),
    ],
)
def test_wrong_usage_is_refused_before_any_request(start, proxy, command, flags, namespace, message):
    subject = start(command, *flags, scope=["-n", namespace])
    assert subject.exit_status() == 2
    assert message in subject.output() and "Traceback" not in subject.output()
    assert proxy.requests == []


@each_command
@pytest.mark.parametrize(
    ("path_end", "code", "message"),
    [
        ("/backfills", 404, "the cluster has no backfills.tidewheel.dev; run: tidewheel crds | kubectl apply"),
        ("/pods", 403, "the proxy says 403"),
        ("/leases/named", 403, "the proxy says 403"),
    ],
    ids=["no CRDs", "no right to pods", "no right to the lease"],
)
def test_an_operator_that_cannot_start_says_why(start, proxy, command, path_end, code, message):
    proxy.refused = {path_end: code}
    subject = start(command, "--lease-name=named")
    assert subject.exit_status() == 1
    assert message in subject.output()
    if command == "tidewheel":
        assert subject.output().splitlines()[-1].startswith(f"error: {message}")
        assert "Traceback" not in subject.output() and "Unclosed" not in subject.output()


def test_a_port_in_use_is_named(start):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        subject = start("tidewheel", f"--port={port}")
        assert subject.exit_status() == 1
    assert f"error: cannot listen on 127.0.0.1:{port}" in subject.output()


@each_command
def test_a_leader_that_loses_the_lease_exits_with_an_error(ns, start, command):
    subject = start(command, "--lease-name=named").logs("leading as subject")
    ns.patch("lease", "named", holderIdentity="other")
    assert subject.exit_status() == 1
    assert "the lease has gone to other" in subject.output()
    assert holders(ns) == ["other"]


def break_watch(proxy, path_end, fault):
    if fault == "HTTP 410":
        proxy.refused_watches = {path_end: 410}
    proxy.end_watches(path_end, 500 if fault == "ERROR 500" else None)


@each_command
@pytest.mark.parametrize("fault", ["ERROR 500", "HTTP 410"])
def test_when_kopf_gives_up_a_watch_the_process_releases_the_lease_and_exits(ns, start, proxy, command, fault):
    subject = start(command).logs("leading as subject")
    break_watch(proxy, "/taskgroups", fault)
    assert subject.exit_status() == 1  # a hung process would be killed by kopf, and give -9
    assert holders(ns) == [""]
    assert f"the proxy says {fault[-3:]}" in subject.output().splitlines()[-1]


@each_command
def test_a_first_watch_that_is_refused_ends_the_process_without_the_lease(ns, start, proxy, command):
    proxy.refused_watches = {"/taskgroups": 410}
    assert start(command).exit_status() == 1
    assert holders(ns) == []


@pytest.mark.parametrize("fault", ["ERROR 500", "SIGTERM"])
def test_a_process_that_ends_while_it_takes_the_lease_releases_it(ns, start, proxy, fault):
    proxy.held_responses = "/leases/"
    subject = start("tidewheel")
    eventually(lambda: holders(ns) == ["subject"], "the lease to be taken")
    if fault == "SIGTERM":
        subject.popen.send_signal(signal.SIGTERM)
    else:
        break_watch(proxy, "/taskgroups", fault)
    eventually(lambda: not proxy.open_watches(), "the shutdown to begin")
    proxy.held_responses = None
    assert subject.exit_status() == (0 if fault == "SIGTERM" else 1)
    assert holders(ns) == [""]


@pytest.mark.parametrize("fault", ["ERROR 500", "HTTP 410"])
def test_the_watch_of_instances_is_opened_again(ns, start, proxy, fault):
    subject = start("tidewheel").logs("leading as subject")
    break_watch(proxy, "/jobinstances", fault)
    eventually(lambda: proxy.done["refusal" if fault == "HTTP 410" else "ended watch"], "the fault")
    proxy.refused_watches = {}
    runs_a_pod(ns)
    assert subject.popen.poll() is None


def test_kopf_logs_in_again_after_a_401(ns, start, proxy):
    subject = start("tidewheel").logs("leading as subject")
    proxy.refused_watches = {"/taskgroups": 401}
    proxy.end_watches("/taskgroups")
    eventually(lambda: proxy.done["refusal"] >= 2, "a second login")
    proxy.refused_watches = {}
    runs_a_pod(ns)
    assert subject.popen.poll() is None

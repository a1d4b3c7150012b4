"""Which namespaces an operator serves, and that no two operators act in one."""

import signal
import time

import pytest

from tests.cluster.conftest import CRDS, with_crds
from tests.cluster.harness import BIN, PATIENCE, Operator, eventually, instance, job, manifest
from tests.cluster.production.endpoints import Endpoints
from tests.cluster.production.test_release import held
from tidewheel.api.labels import FINALIZER
from tidewheel.api.leases import CLAIM, acting_operator
from tidewheel.api.values import parse_time

# Operators of all namespaces, and deleting the CRDs, would disturb other tests.
pytestmark = pytest.mark.xdist_group("namespaces")

WAITS = "until [ -e /tmp/go ]; do sleep 1; done; echo done"


@pytest.fixture(scope="module")
def api(own_cluster):
    return with_crds(own_cluster)


@pytest.fixture
def start(api, tmp_path):
    started = []

    def start(identity, *words, kubeconfig=api.cluster.kubeconfig, wait=True):
        """The words are workspaces to serve, and flags."""
        names = [word.name for word in words if not isinstance(word, str)]
        started.append(Operator(kubeconfig, names, tmp_path / f"{identity}-{len(started)}.log", identity))
        started[-1].start(*(word for word in words if isinstance(word, str)), wait=wait)
        return started[-1]

    yield start
    for operator in started:
        operator.stop()
        print(operator.output()[-8000:])
    assert not any("Traceback" in operator.output() for operator in started)


def acting(ns):
    found = acting_operator(ns.get("lease", CLAIM), time.time())
    return found and found.identity


def runs(ns, name="once"):
    ns.apply(job("hello", "echo greetings"), instance(name, "hello"))
    ns.reaches(name, "Succeeded")
    assert [ns.log(pod) for pod in ns.pods(name)] == ["greetings\n"]


def starts_waiting(ns):
    """One instance runs until `lets_go`, and a second waits for its slot."""
    ns.apply(manifest("TaskGroup", "one", limit=1), job("long", WAITS, taskGroup="one"), instance("first", "long"))
    eventually(lambda: [pod for pod in ns.pods("first") if pod["status"]["phase"] == "Running"], "the pod")
    ns.apply(job("short", taskGroup="one"), instance("second", "short"))
    ns.reaches("second", "Queued")


def lets_go(ns):
    [pod] = ns.pods("first")
    ns.kubectl("exec", pod["metadata"]["name"], "--", "touch", "/tmp/go")


def both_succeed_once(ns):
    for name in ("first", "second"):
        ns.reaches(name, "Succeeded")
        assert len(ns.pods(name)) == 1


def label(ns, value):
    ns.api.call("PATCH", f"api/v1/namespaces/{ns.name}", {"metadata": {"labels": {"team": value}}}).raise_for_status()


def delete(ns):
    path = f"api/v1/namespaces/{ns.name}"
    ns.api.call("DELETE", path).raise_for_status()
    eventually(lambda: ns.api.call("GET", path).status_code == 404, "the namespace to go")


def writes_in(proxy, ns):
    return [path for _, method, path in proxy.requests if method != "GET" and ns.name in path]


def test_an_operator_of_all_namespaces_stays_out_of_one_that_is_served_and_then_takes_it_over(
    new_workspace, start, proxy
):
    a, b, endpoints = new_workspace(), new_workspace(), Endpoints()
    narrow = start("narrow", a)
    starts_waiting(a)
    wide = start("wide", endpoints.flag, kubeconfig=proxy.kubeconfig)
    assert f"namespace {a.name} is served by the operator narrow (Lease {a.name}/tidewheel-" in wide.output()
    runs(a)
    runs(b)
    assert (acting(a), acting(b), endpoints.metric("namespaces_unserved")) == ("narrow", "wide", 1)
    assert writes_in(proxy, a) == [] and writes_in(proxy, b)

    narrow.stop()
    eventually(lambda: acting(a) == "wide", "the takeover")
    lets_go(a)
    both_succeed_once(a)
    runs(new_workspace())


def test_a_frozen_operator_loses_the_shared_namespace_and_keeps_its_own(new_workspace, start, proxy):
    a, b, c = (new_workspace() for _ in range(3))
    first = start("first", a, b, kubeconfig=proxy.kubeconfig)
    starts_waiting(b)
    second = start("second", b, c, "--lease-namespace", c.name)
    assert f"namespace {b.name} is served by the operator first" in second.output()

    first.process.send_signal(signal.SIGSTOP)
    try:
        eventually(lambda: acting(b) == "second", "the takeover")
        proxy.requests.clear()
        lets_go(b)
    finally:
        first.process.send_signal(signal.SIGCONT)
    both_succeed_once(b)
    runs(a)
    assert f"namespace {b.name} is served by the operator second" in first.output()
    assert [path for path in writes_in(proxy, b) if "/leases/" not in path] == []


def test_the_same_name_and_namespace_under_another_lease_is_another_operator(new_workspace, start, proxy):
    a, b = new_workspace(), new_workspace()
    start("same", a)
    other = start("same", a, "--lease-namespace", b.name, kubeconfig=proxy.kubeconfig)
    runs(a)
    assert f"namespace {a.name} is served by the operator same" in other.output()
    assert writes_in(proxy, a) == []


def test_release_spares_a_namespace_that_another_operator_serves(new_workspace, start):
    a, b = new_workspace(), new_workspace()
    stopped = start("stopped", b)
    start("live", a)
    for ns in (a, b):
        starts_waiting(ns)
    stopped.stop()
    done = a.run([BIN / "tidewheel", "release", "-A", f"--lease={b.name}/uninstalled"])
    assert f"left {a.name} as it is: the operator live serves it" in done.stdout
    assert (held(a), held(b)) == (["batch", "ji", "ji", "pod"], [])


def test_deleting_the_namespace_of_the_lease_ends_and_the_other_is_served(new_workspace, start):
    a, b = sorted((new_workspace(), new_workspace()), key=lambda ns: ns.name)
    operator = start("both", a, b)
    starts_waiting(a)
    delete(a)
    runs(b)
    assert operator.process.poll() is None
    operator.kill()
    start("both", a, b)
    runs(b, "again")

    a.api.call("POST", "api/v1/namespaces", {"metadata": {"name": a.name}}).raise_for_status()
    eventually(lambda: a.get("serviceaccount", "default"), "the default service account")
    runs(a)


def test_an_operator_that_starts_in_a_namespace_being_deleted_lets_that_end(new_workspace, start):
    a = new_workspace()
    operator = start("only", a)
    starts_waiting(a)
    operator.kill()
    a.api.call("DELETE", f"api/v1/namespaces/{a.name}").raise_for_status()
    a.kubectl("delete", "leases", "--all")  # as older Kubernetes does at once; newer waits for the pods
    operator = start("only", a)
    assert operator.process.wait(PATIENCE) == 1
    assert operator.output().splitlines()[-1] == f'error: namespaces "{a.name}" not found'


def test_a_namespace_in_which_the_rights_are_gone_holds_up_no_other(new_workspace, start, proxy):
    a, b = sorted((new_workspace(), new_workspace()), key=lambda ns: ns.name)
    operator = start("both", a, b, kubeconfig=proxy.kubeconfig)
    runs(a)
    proxy.forbidden_namespace = a.name
    proxy.end_watches("")
    eventually(lambda: "using the Lease" in operator.output(), "the Lease to move")
    runs(b)
    operator.stop()
    start("both", a, b, kubeconfig=proxy.kubeconfig)
    runs(b, "again")
    proxy.forbidden_namespace = None
    runs(a, "again")


def test_a_selector_takes_up_and_lets_go_namespaces_as_their_labels_change(new_workspace, start, proxy):
    a, b = new_workspace(), new_workspace()
    label(a, "data")
    b.apply(job("hello", "echo greetings"), instance("once", "hello"))
    operator = start("selecting", "--namespace-selector=team=data", kubeconfig=proxy.kubeconfig)
    starts_waiting(a)
    assert writes_in(proxy, b) == []

    label(b, "data")
    b.reaches("once", "Succeeded")
    label(a, None)
    eventually(lambda: acting(a) is None, "the namespace to be let go")
    proxy.requests.clear()
    lets_go(a)
    eventually(lambda: a.pods("first")[0]["status"]["phase"] == "Succeeded", "the pod to end")
    later = new_workspace()
    label(later, "data")
    runs(later)
    runs(b, "again")
    assert writes_in(proxy, a) == []

    label(a, "data")
    both_succeed_once(a)
    starts_waiting(later)
    delete(later)
    runs(b, "last")
    assert operator.process.poll() is None


def test_many_namespaces_cost_few_renewals_and_no_wait_at_a_takeover(api, new_workspace, start, proxy):
    ns = new_workspace()
    label(ns, "many")
    for number in range(100):
        metadata = {"name": f"many-{number}", "labels": {"team": "many"}}
        api.call("POST", "api/v1/namespaces", {"metadata": metadata}).raise_for_status()

    def claims(identity):
        found = api.call("GET", "apis/coordination.k8s.io/v1/leases", fieldSelector=f"metadata.name={CLAIM}").json()
        return [claim for claim in found["items"] if claim["spec"].get("holderIdentity") == identity]

    def renewals(path_end):
        return sum(method == "PATCH" and path_end in path for _, method, path in proxy.requests)

    leader = start("leader", "--namespace-selector=team=many", kubeconfig=proxy.kubeconfig)
    standby = start("standby", "--namespace-selector=team=many", wait=False)
    eventually(lambda: len(claims("leader")) == 101 and "waiting for the lease" in standby.output(), "the claims")
    proxy.requests.clear()
    eventually(lambda: renewals("/leases/tidewheel-") >= 5, "five renewals of the leader's Lease")
    assert renewals(CLAIM) <= 101

    leader.kill()
    before = ns.get("lease", CLAIM)["spec"]
    runs(ns)
    after = ns.get("lease", CLAIM)["spec"]
    assert after["holderIdentity"] == "standby"
    assert parse_time(after["acquireTime"]) < parse_time(before["renewTime"]) + before["leaseDurationSeconds"]


def test_deleting_the_crds_under_a_running_operator_ends(api, new_workspace, start):
    a = new_workspace()
    operator = start("only", a)
    schedule, day = {"daily": {}, "start": "2025-01-01", "end": "2025-01-01"}, "2025-01-01"
    backfill = manifest("Backfill", "day", jobs=["slow"], ranges=[{"from": day, "to": day}])
    a.apply(job("slow", "sleep 3600", schedule=schedule), backfill)
    eventually(lambda: held(a) == ["batch", "ji", "pod"], "the run")
    try:
        a.kubectl("delete", "-f", CRDS, f"--timeout={PATIENCE}s")
        assert operator.process.wait(PATIENCE) == 1
        assert operator.output().splitlines()[-1].startswith("error: the cluster has no ")
        assert not any(FINALIZER in body["metadata"].get("finalizers", ()) for body in a.list("batch") + a.list("pod"))
    finally:
        with_crds(api.cluster)

"""Two processes with one `--identity` are two replicas, and a restart under it still leads at once."""

import pytest

from tests.cluster.harness import Operator, eventually, instance, job


def election(ns):
    [lease] = ns.elections()
    return lease["spec"]


@pytest.mark.parametrize("machine", ["the same", "another"])
def test_a_second_process_waits_for_the_first(ns, proxy, machine):
    folder = ns.folder if machine == "the same" else ns.folder / "elsewhere"  # it is the process's TMPDIR
    folder.mkdir(exist_ok=True)
    before, second = election(ns), Operator(proxy.kubeconfig, [ns.name], folder / "second.log")
    second.start(wait=False)
    try:
        eventually(lambda: "is held by another process, test" in second.output(), second.output)
        ns.apply(job("hello"), instance("once", "hello"))
        ns.reaches("once", "Succeeded")
        assert election(ns)["acquireTime"] == before["acquireTime"]
        assert {method for _, method, _ in proxy.requests} == {"GET"}
        ns.operator.stop()
        eventually(lambda: "leading as test" in second.output(), "the takeover")
    finally:
        second.kill()


def test_a_restart_does_not_wait_for_its_own_lease(ns):
    ns.operator.kill()
    [lease] = ns.elections()
    ns.patch("lease", lease["metadata"]["name"], leaseDurationSeconds=3600)
    ns.operator.start()
    assert election(ns)["leaseTransitions"] == lease["spec"]["leaseTransitions"] + 1

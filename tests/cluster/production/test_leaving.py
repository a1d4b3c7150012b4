"""A namespace that leaves the selector pauses no other, and nothing in it waits for an operator that will not come."""

import pytest

from tests.cluster.harness import eventually
from tests.cluster.production.test_namespaces import (  # noqa: F401
    acting,
    api,
    both_succeed_once,
    delete,
    label,
    lets_go,
    runs,
    start,
    starts_waiting,
    writes_in,
)
from tests.cluster.production.test_release import held

pytestmark = pytest.mark.xdist_group("namespaces")

ALL_HELD = ["batch", "ji", "ji", "pod"]


def test_the_others_go_on_with_what_is_loaded(new_workspace, start, proxy):  # noqa: F811
    lost, kept = new_workspace(), new_workspace()
    for ns in (lost, kept):
        label(ns, kept.name)
    start("only", f"--namespace-selector=team={kept.name}", kubeconfig=proxy.kubeconfig)
    for ns in (lost, kept):
        starts_waiting(ns)
    proxy.lists.clear()
    label(lost, None)
    eventually(lambda: acting(lost) is None, "the namespace to be let go")
    lets_go(kept)
    both_succeed_once(kept)
    assert [path for path in proxy.lists if "tidewheel.dev" in path and lost.name not in path] == []


def test_finalizers_come_off_unless_another_operator_takes_over(new_workspace, start):  # noqa: F811
    spaces = moved, left, deleted = [new_workspace() for _ in range(3)]
    for ns in spaces:
        label(ns, left.name)
    start("old", f"--namespace-selector=team={left.name}")
    start("new", f"--namespace-selector=team={moved.name}")
    for ns in spaces:
        starts_waiting(ns)
    label(moved, moved.name)
    for ns in (left, deleted):
        label(ns, None)
        eventually(lambda ns=ns: acting(ns) is None, "the namespace to be let go")
    assert held(left) == ALL_HELD
    delete(deleted)
    eventually(lambda: held(left) == [] and acting(left) is None, "the finalizers to come off")
    assert (acting(moved), held(moved)) == ("new", ALL_HELD)

    label(left, moved.name)
    lets_go(left)
    both_succeed_once(left)


def test_the_next_leader_takes_them_off_where_its_own_replicas_served_last(new_workspace, start, proxy):  # noqa: F811
    ours, theirs = new_workspace(), new_workspace()
    label(ours, ours.name)
    selector = f"--namespace-selector=team={ours.name}"
    operators = start("first", selector), start("other", theirs)
    for ns, operator in zip((ours, theirs), operators, strict=True):
        starts_waiting(ns)
        operator.stop()
    label(ours, None)
    start("second", selector, kubeconfig=proxy.kubeconfig)
    eventually(lambda: held(ours) == [], "the finalizers to come off")
    eventually(lambda: any(f"{theirs.name}/leases/" in path for _, _, path in proxy.requests), "a look at the other")
    runs_elsewhere = new_workspace()
    label(runs_elsewhere, ours.name)
    runs(runs_elsewhere)
    assert (held(theirs), writes_in(proxy, theirs)) == (ALL_HELD, [])

"""A namespace reaches a running engine whole, or not at all."""

import asyncio

import pytest

from tidewheel.controller.cache import Cache
from tidewheel.engine import Engine
from tidewheel.kube.clock import ServerClock
from tidewheel.ports.requests import JOBS, TASK_GROUPS


def group(name, version=1, limit=1):
    metadata = {"namespace": "sales", "name": name, "uid": name, "resourceVersion": str(version), "generation": version}
    return {"metadata": {**metadata, "creationTimestamp": "2027-01-01T00:00:00Z"}, "spec": {"limit": limit}}


class Lists:
    """A client that has these task groups, and calls `meanwhile` between their list and that of the Jobs."""

    clock = ServerClock()

    def __init__(self, *groups):
        self.groups, self.meanwhile = list(groups), lambda: None

    async def pages(self, resource, _namespace, _query):
        if resource is JOBS:
            self.meanwhile()
        yield self.groups if resource is TASK_GROUPS else []


def take_up(cache):
    asyncio.run(cache.take_up("sales", lambda _: True))


def limits(cache):
    return {name: each.limit for (_, name), each in cache.engine.state.groups.items() if each.meta}


def test_changes_during_the_lists_are_applied_after_them():
    client = Lists(group("edited"), group("deleted"))
    cache = Cache(Engine(), client)

    def meanwhile():
        edit, deletion = group("edited", 2, limit=5), group("deleted", 3)
        cache.on_events(TASK_GROUPS, [{"type": "MODIFIED", "object": edit}, {"type": "DELETED", "object": deletion}])
        assert limits(cache) == {}

    client.meanwhile = meanwhile
    take_up(cache)
    assert (limits(cache), cache.namespaces, cache.outdated) == ({"edited": 5}, {"sales"}, False)


@pytest.mark.parametrize(
    "trouble", [Cache.on_events_missed, lambda cache: cache.drop("sales", deleted=False)], ids=["missed", "dropped"]
)
def test_lists_that_may_be_out_of_date_are_not_used(trouble):
    client = Lists(group("one"))
    cache = Cache(Engine(), client)
    client.meanwhile = lambda: trouble(cache)
    take_up(cache)
    assert (limits(cache), cache.namespaces) == ({}, set())


def test_a_large_namespace_is_left_to_a_new_engine():
    cache = Cache(Engine(), Lists(*(group(f"group-{number}") for number in range(2001))))
    take_up(cache)
    assert (limits(cache), cache.outdated) == ({}, True)


@pytest.mark.parametrize(("objects", "deleted", "outdated"), [(1, False, True), (1, True, False), (0, False, False)])
def test_only_giving_up_live_objects_needs_a_new_engine(objects, deleted, outdated):
    cache = Cache(Engine(), Lists(*[group("one")] * objects))
    take_up(cache)
    cache.drop("sales", deleted=deleted)
    assert cache.outdated == outdated

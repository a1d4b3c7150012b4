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
    assert (limits(cache), cache.namespaces) == ({"edited": 5}, {"sales"})


@pytest.mark.parametrize(
    "trouble", [Cache.on_events_missed, lambda cache: cache.drop("sales")], ids=["missed", "dropped"]
)
def test_lists_that_may_be_out_of_date_are_not_used(trouble):
    client = Lists(group("one"))
    cache = Cache(Engine(), client)
    client.meanwhile = lambda: trouble(cache)
    take_up(cache)
    assert (limits(cache), cache.namespaces) == ({}, set())


def test_the_engine_may_not_decide_on_half_of_a_namespace_and_loses_that_if_events_are_missed():
    cache = Cache(Engine(), Lists(group("one")))

    async def interrupt():
        taking_up = asyncio.create_task(cache.take_up("sales", lambda _: True))
        await asyncio.sleep(0)
        assert (limits(cache), cache.incomplete) == ({"one": 1}, {"sales"})
        cache.on_events_missed()
        await taking_up

    asyncio.run(interrupt())
    assert (limits(cache), cache.namespaces, cache.incomplete, cache.passed_over) == ({}, set(), set(), {"sales"})


def test_a_namespace_that_is_dropped_leaves_the_engine_and_can_be_taken_up_again():
    cache = Cache(Engine(), Lists(group("one")))
    take_up(cache)
    cache.drop("sales")
    assert (limits(cache), cache.passed_over) == ({}, {"sales"})
    take_up(cache)
    assert limits(cache) == {"one": 1}

"""The console's copy of the cluster, through the faults that the list-and-watch loop must get over."""

import asyncio

import pytest

from tests.cluster.harness import PATIENCE, manifest
from tidewheel.api.base import Invalid
from tidewheel.kube.client import connect
from tidewheel.operations.cluster import Cluster
from tidewheel.operations.watch_cache import WatchCache
from tidewheel.ports.requests import OUR_RESOURCES, TASK_GROUPS


@pytest.fixture
def ns(new_workspace):
    workspace = new_workspace()
    workspace.apply(manifest("TaskGroup", "old", limit=1))
    return workspace


def with_mirror(ns, proxy, scenario):
    async def run():
        async with asyncio.timeout(PATIENCE), connect(proxy.kubeconfig, None) as client:
            mirror = WatchCache(Cluster(client), ns.name)
            async with mirror.watching():
                await mirror.loaded()
                await scenario(mirror)

    asyncio.run(run())


async def until(check):
    while not check():
        await asyncio.sleep(0.05)


async def names(mirror):
    return [body["metadata"]["name"] for body in await mirror.list_objects(TASK_GROUPS, mirror.namespace)]


@pytest.mark.parametrize(("code", "is_outage"), [(500, True), (410, False), (403, False)])
def test_changes_made_while_the_watch_is_refused_arrive(ns, proxy, code, is_outage):
    async def scenario(mirror):
        assert await names(mirror) == ["old"]
        await until(lambda: proxy.open_watches() == len(OUR_RESOURCES))
        proxy.refused_watches = {"/taskgroups": code}
        proxy.end_watches("/taskgroups")
        await until(lambda: proxy.done["refusal"] >= 2)
        assert mirror.watch_errors == ({TASK_GROUPS: "the proxy says 500"} if is_outage else {})

        ns.kubectl("delete", "tg", "old")
        ns.apply(manifest("TaskGroup", "new", limit=1))
        if code != 403:  # without the right to watch, lists alone must bring the changes
            proxy.refused_watches = {}
        while await names(mirror) != ["new"]:
            await mirror.change_since(mirror.version, 1)
        assert mirror.watch_errors == {}

    with_mirror(ns, proxy, scenario)


def test_missing_crds_are_reported_until_they_are_there(ns, proxy):
    async def scenario(mirror):
        with pytest.raises(Invalid, match="lacks Tidewheel's CRDs"):
            await names(mirror)
        proxy.refused = {}
        await until(lambda: not mirror.list_errors)
        assert await names(mirror) == ["old"]

    proxy.refused = {"/taskgroups": 404}
    with_mirror(ns, proxy, scenario)

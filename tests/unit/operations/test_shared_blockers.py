"""What many instances wait for is read once, and a page outlasts an outage of what it does not hold."""

import asyncio
from collections import Counter

import pytest

from tests.unit.operations.builders import blocker, instance, job, snapshot
from tidewheel.kube.client import ApiError
from tidewheel.operations.views.blocking import read_blocking
from tidewheel.ports.requests import BACKFILLS, INSTANCES, Response

THEIRS = blocker("raw", namespace="finance")


class OtherNamespace:
    """Counts the requests, and answers each with a failed instance or with an error."""

    def __init__(self, code=None):
        self.code, self.requests = code, Counter()

    async def find(self, resource, key):
        self.requests[resource] += 1
        if self.code is not None:
            raise ApiError(Response(self.code, {"message": "no"}))
        failed = instance("raw", "Failed")
        failed["metadata"]["namespace"] = key[0]
        return failed

    async def list_objects(self, resource, namespace):
        self.requests[resource] += 1
        return []


def waiters(count, upstream):
    status = {"blockedBy": upstream, "gate": {"needs": "End"}}
    return [instance(f"{upstream['name']}-{n}", "Waiting", "UpstreamFailed", **status) for n in range(count)]


@pytest.mark.parametrize(("code", "requests"), [(None, {INSTANCES: 1, BACKFILLS: 1}), (403, {INSTANCES: 1})])
def test_an_upstream_of_another_namespace_is_asked_for_once(code, requests):
    cluster = OtherNamespace(code)
    blocking = asyncio.run(read_blocking(snapshot(*waiters(50, THEIRS), cluster=cluster), "sales"))
    assert (blocking.held_by(THEIRS), cluster.requests) == (50, requests)


def test_in_an_outage_a_wait_on_another_namespace_fails_no_page():
    bodies = job("a"), *waiters(1, THEIRS), *waiters(2, blocker("ours")), instance("ours", "Failed")
    blocking = asyncio.run(read_blocking(snapshot(*bodies, cluster=OtherNamespace(0)), "sales"))
    assert blocking.held_by_job(("sales", "a")) == 2

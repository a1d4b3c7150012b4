"""Polls an object until the operator has acted on it."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable

from tidewheel.api.base import Invalid, Json
from tidewheel.api.instance import AT_REST
from tidewheel.kube.client import ApiError
from tidewheel.operations.cluster import Cluster, not_found
from tidewheel.operations.object_fields import is_between_runs, key_of
from tidewheel.ports.requests import INSTANCES, Key, Resource

_TIMEOUT_SECONDS = 60  # for the operator to act, and for an unreachable API server to return


async def poll_object(cluster: Cluster, resource: Resource, key: Key) -> AsyncIterator[Json | None]:
    """Yields the object repeatedly. Unlike a watch, this needs only the verb `get`, and survives a short outage."""
    interval, last_response = 0.1, time.monotonic()
    while True:
        try:
            body = await cluster.find(resource, key)
        except ApiError as error:
            if 400 <= error.code < 429 or time.monotonic() - last_response > _TIMEOUT_SECONDS:
                raise
        else:
            last_response = time.monotonic()
            yield body
        await asyncio.sleep(interval)
        interval = min(interval * 1.3, 2)


async def wait_for_operator(cluster: Cluster, key: Key, is_done: Callable[[Json | None], bool]) -> Json | None:
    deadline = time.monotonic() + _TIMEOUT_SECONDS
    async for body in poll_object(cluster, INSTANCES, key):
        if is_done(body):
            return body
        if time.monotonic() > deadline:
            break
    raise Invalid(
        "NoOperator", f"the operator has not answered for {key[1]} in {_TIMEOUT_SECONDS}s; check that it is running"
    )


async def wait_for_end_of_run(cluster: Cluster, requested: Json, progress: Callable[[Json], None]) -> Json:
    """Waits until the run that `requested` asks for has ended or paused."""
    key, metadata = key_of(requested), requested["metadata"]
    async for body in poll_object(cluster, INSTANCES, key):
        if body is None or body["metadata"]["uid"] != metadata["uid"]:
            break
        status = body["status"]
        if status["observedGeneration"] >= metadata["generation"] and not is_between_runs(body):
            if status["phase"] in AT_REST:
                return body
            progress(body)
    raise not_found(INSTANCES, key)

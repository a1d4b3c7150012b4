"""Waiting for the operator to answer."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable

from tidewheel.api.base import Invalid, Json
from tidewheel.api.instance import AT_REST
from tidewheel.kube.client import ApiError
from tidewheel.operations.cluster import Cluster, not_found
from tidewheel.operations.reading import is_between_runs, key_of
from tidewheel.ports.requests import INSTANCES, Key, Resource

_PATIENCE = 60  # with the operator, and with an API server that does not answer


async def states(cluster: Cluster, resource: Resource, key: Key) -> AsyncIterator[Json | None]:
    """The object as it is now, again and again. Asking needs only the verb `get`, and outlasts an outage."""
    pause, answered = 0.1, time.monotonic()
    while True:
        try:
            body = await cluster.find(resource, key)
        except ApiError as error:
            if 400 <= error.code < 429 or time.monotonic() - answered > _PATIENCE:
                raise
        else:
            answered = time.monotonic()
            yield body
        await asyncio.sleep(pause)
        pause = min(pause * 1.3, 2)


async def operator_answer(cluster: Cluster, key: Key, is_answer: Callable[[Json | None], bool]) -> Json | None:
    deadline = time.monotonic() + _PATIENCE
    async for body in states(cluster, INSTANCES, key):
        if is_answer(body):
            return body
        if time.monotonic() > deadline:
            break
    raise Invalid("NoOperator", f"the operator has not answered for {key[1]} in {_PATIENCE}s; check that it is running")


async def end_of_run(cluster: Cluster, steered: Json, progress: Callable[[Json], None]) -> Json:
    """Waits until the run that `steered` asks for has ended or paused."""
    key, metadata = key_of(steered), steered["metadata"]
    async for body in states(cluster, INSTANCES, key):
        if body is None or body["metadata"]["uid"] != metadata["uid"]:
            break
        status = body["status"]
        if status["observedGeneration"] >= metadata["generation"] and not is_between_runs(body):
            if status["phase"] in AT_REST:
                return body
            progress(body)
    raise not_found(INSTANCES, key)

"""Takes the finalizer off everything that has it, or would get it, and leaves the work itself alone."""

import asyncio
import time
from collections.abc import Container

from tidewheel.api import labels
from tidewheel.api.base import Invalid, Json
from tidewheel.engine import BatchJob
from tidewheel.kube.client import ApiError, Client
from tidewheel.ports.metadata import Meta, merge_patch
from tidewheel.ports.requests import (
    BATCH_JOBS,
    INSTANCES,
    PODS,
    Request,
    Resource,
    Response,
    Verb,
    creation,
    encode,
    key_of,
)

_MAX_CONCURRENT = 16
_POD_CREATION_SECONDS = 2  # how long the Job controller takes to create a pod when nothing delays it
_TIMEOUT_SECONDS = 60


async def release(client: Client, namespace: str, spared: Container[str] = ()) -> dict[str, int]:
    """How many objects of each kind were released. An empty namespace is all of them but the `spared`."""
    semaphore = asyncio.Semaphore(_MAX_CONCURRENT)

    async def remove(resource: Resource, body: Json) -> bool:
        async with semaphore:
            return await _remove_finalizer(client, resource, body)

    async def remove_all(resource: Resource, selector: str = "") -> int:
        found = await _list(client, resource, namespace, selector, only_metadata=True)
        return sum(await asyncio.gather(*(remove(resource, body) for body in found if key_of(body)[0] not in spared)))

    # Pods come last: by then no batch Job is left to make one that has the finalizer.
    batch_jobs = await remove_all(BATCH_JOBS, labels.INSTANCE_UID)
    if await _batch_jobs_without_pod(client, namespace, spared):
        await asyncio.sleep(_POD_CREATION_SECONDS)
        podless = await _batch_jobs_without_pod(client, namespace, spared)
        for start in range(0, len(podless), _MAX_CONCURRENT):
            await _finish_all(
                [asyncio.create_task(_replace(client, b)) for b in podless[start : start + _MAX_CONCURRENT]]
            )
    instances = await remove_all(INSTANCES)
    return {"instances": instances, "batch Jobs": batch_jobs, "pods": await remove_all(PODS, labels.INSTANCE_UID)}


async def _finish_all(tasks: list[asyncio.Task[None]]) -> None:
    """An error in one task must not cancel another between deleting a batch Job and creating it again."""
    await asyncio.wait(tasks)
    await asyncio.gather(*tasks)


async def _list(
    client: Client, resource: Resource, namespace: str, selector: str, *, only_metadata: bool = False
) -> list[Json]:
    pages = client.pages(resource, namespace, {"labelSelector": selector}, only_metadata=only_metadata)
    try:
        return [body async for page in pages for body in page]
    except ApiError as error:
        if error.code == 404:  # the CRDs have been deleted already
            return []
        raise


async def _send(client: Client, request: Request) -> Response:
    """Retries while the server is busy. The caller handles 404 and 409."""
    deadline = time.monotonic() + _TIMEOUT_SECONDS
    while not ((response := await client.send(request)).ok or response.code in (404, 409)):
        if response.refused or response.code == 401 or time.monotonic() > deadline:
            raise ApiError(response)
        await asyncio.sleep(response.body.get("retryAfter", 1))
    return response


async def _remove_finalizer(client: Client, resource: Resource, body: Json) -> bool:
    key, had_it = key_of(body), False
    while labels.FINALIZER in (meta := Meta.of(body)).finalizers:
        had_it, others = True, [finalizer for finalizer in meta.finalizers if finalizer != labels.FINALIZER]
        response = await _send(client, merge_patch(resource, key, meta, {"metadata": {"finalizers": others}}))
        if response.code != 409 or not (response := await _send(client, Request(Verb.GET, resource, key))).ok:
            break
        body = response.body
    return had_it


async def _batch_jobs_without_pod(client: Client, namespace: str, spared: Container[str]) -> list[Json]:
    """The batch Jobs that have yet to make their pod, and would give it the finalizer."""
    batch_jobs = await _list(client, BATCH_JOBS, namespace, labels.ACTIVE)
    pods = await _list(client, PODS, namespace, labels.BATCH_JOB, only_metadata=True)
    have_pods = {(pod["metadata"]["namespace"], pod["metadata"]["labels"][labels.BATCH_JOB]) for pod in pods}
    return [
        body
        for body in batch_jobs
        if labels.FINALIZER in body["spec"]["template"]["metadata"].get("finalizers", ())
        and key_of(body) not in have_pods
        and key_of(body)[0] not in spared
        and not ((batch := BatchJob.of(body)).finished or batch.deleting)
        and not any(body["status"].get(count) for count in ("succeeded", "failed", "uncountedTerminatedPods"))
    ]


async def _replace(client: Client, body: Json) -> None:
    """A batch Job's template cannot be edited, so the same Job is made again under its name."""
    key, uid = key_of(body), body["metadata"]["uid"]
    # A pod that is made at this very moment must not be deleted, and is then the attempt's only one.
    options = encode({"propagationPolicy": "Orphan", "preconditions": {"uid": uid}})
    if not (await _send(client, Request(Verb.DELETE, BATCH_JOBS, key, options))).ok:
        return
    deadline = time.monotonic() + _TIMEOUT_SECONDS
    while (await _send(client, Request(Verb.GET, BATCH_JOBS, key))).ok:
        if time.monotonic() > deadline:
            raise Invalid("NotReplaced", f"batch Job {'/'.join(key)} was deleted but stays; its attempt will fail")
        await asyncio.sleep(0.2)
    await asyncio.sleep(_POD_CREATION_SECONDS)
    if not await _list(client, PODS, key[0], f"{labels.BATCH_JOB}={key[1]}", only_metadata=True):
        await _send(client, creation(BATCH_JOBS, _without_finalizer(body)))


def _without_finalizer(body: Json) -> Json:
    kept = ("namespace", "name", "labels", "annotations", "ownerReferences")
    metadata = {field: value for field, value in body["metadata"].items() if field in kept}
    spec = {field: value for field, value in body["spec"].items() if field != "selector"}
    pod, old_uid = spec["template"]["metadata"], body["metadata"]["uid"]
    pod["finalizers"].remove(labels.FINALIZER)
    pod["labels"] = {name: value for name, value in pod["labels"].items() if value != old_uid}
    return {"metadata": metadata, "spec": spec}

"""Choosing instances by label. An instance inherits its Job's labels, and its own override them."""

import asyncio
from collections.abc import Collection

from tidewheel.api import labels
from tidewheel.api.base import Json
from tidewheel.api.selectors import Labels, matcher
from tidewheel.operations.cluster import Cluster
from tidewheel.operations.object_fields import job_key, key_of, phase_of
from tidewheel.ports.requests import JOBS


def job_labels(job: Json) -> Labels:
    return {**job["metadata"].get("labels", {}), labels.JOB: job["metadata"]["name"]}


def instance_labels(instance: Json, job: Json | None) -> Labels:
    inherited = job_labels(job) if job else {}
    return {**inherited, **instance["metadata"].get("labels", {}), labels.JOB: instance["spec"]["job"]}


async def select_instances(cluster: Cluster, namespace: str, selector: str, phases: Collection[str]) -> list[Json]:
    matches = matcher(selector)
    jobs, instances = await asyncio.gather(
        cluster.list_objects(JOBS, namespace, only_metadata=True), cluster.instances_in(namespace, phases)
    )
    by_key = {key_of(job): job for job in jobs}
    return [
        instance
        for instance in instances
        if phase_of(instance) in phases and matches(instance_labels(instance, by_key.get(job_key(instance))))
    ]


async def select_jobs(cluster: Cluster, namespace: str, selector: str) -> list[Json]:
    matches = matcher(selector)
    return [job for job in await cluster.list_objects(JOBS, namespace, only_metadata=True) if matches(job_labels(job))]

"""Each task group, with the nodes that hold its slots and those that wait, in the order in which they will start."""

import time
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from pydantic import BaseModel, Field

from tidewheel.api.base import Json
from tidewheel.api.instance import UNDER_WAY, NodePhase
from tidewheel.api.reasons import Reason
from tidewheel.api.status import has_started
from tidewheel.engine import Instance, QueuePosition, load_objects
from tidewheel.operations.cluster import ObjectReader
from tidewheel.operations.object_fields import instance_row, is_finished, job_key, key_of
from tidewheel.operations.views.blocking import read_blocking
from tidewheel.operations.views.paging import page_of
from tidewheel.operations.views.period_counts import with_state
from tidewheel.ports.requests import INSTANCES, JOBS, TASK_GROUPS, Key

PAGE = 50


class QueuesQuery(BaseModel):
    group: str = ""  # as namespace/name, the one to which `page` applies
    page: int = Field(0, ge=0)


class _Place(NamedTuple):
    """A node in a task group: it holds a slot, or waits for one."""

    instance: Json
    group: str
    node: str | None  # None if an earlier version wrote the status of a run that has not started
    status: Json


async def queues(reader: ObjectReader, namespace: str, query: QueuesQuery) -> Json:
    groups = {key_of(group): group for group in await reader.list_objects(TASK_GROUPS, namespace)}
    jobs = {key_of(job): job for job in await reader.list_objects(JOBS, namespace)}
    places = [
        place
        for instance in await reader.list_objects(INSTANCES, namespace)
        if not is_finished(instance)
        for place in _places(instance)
    ]
    instances = await _load_instances(reader, [place.instance for place in places], jobs)
    places.sort(key=lambda place: _queue_position(instances[key_of(place.instance)], place.node))
    blocking = await read_blocking(reader, namespace)
    holding: defaultdict[Key, list[Json]] = defaultdict(list)
    queued: defaultdict[Key, list[Json]] = defaultdict(list)
    for body, group, node, status in places:
        loaded = instances[key_of(body)]
        entry = {
            **with_state(instance_row(body)),
            "node": node,
            "blocks": blocking.held_by_job(job_key(body)),
            "since": status.get("startedAt"),
            "priority": loaded.priority,
            "backfill": loaded.claim.name if loaded.claim and loaded.is_backfilled else None,
        }
        (holding if status["phase"] in UNDER_WAY else queued)[entry["namespace"], group].append(entry)
    keys = sorted({*groups, *holding, *queued})
    return {"groups": [_group(key, groups.get(key), holding[key], queued[key], query) for key in keys]}


def _places(instance: Json) -> Iterator[_Place]:
    status = instance["status"]
    if not has_started(status):
        if status.get("blockedBy", {}).get("kind") == TASK_GROUPS.kind:
            for name, group in status.get("gate", {}).get("nodes", {None: status["blockedBy"]["name"]}).items():
                yield _Place(instance, group, name, {"phase": NodePhase.QUEUED})
        return
    for name, node in status.get("nodes", {}).items():
        group = node.get("taskGroup")
        if group and (node["phase"] in UNDER_WAY or node.get("reason") == Reason.TASK_GROUP):
            yield _Place(instance, group, name, node)


async def _load_instances(reader: ObjectReader, instances: list[Json], jobs: dict[Key, Json]) -> dict[Key, Instance]:
    """Only these and their Jobs, since nothing else affects the order and loading is slow."""
    their_jobs = [jobs[key] for key in set(map(job_key, instances)) if key in jobs]
    histories = await reader.histories_of([key_of(job) for job in their_jobs])
    return load_objects([*histories, *their_jobs, *instances], time.time(), index_instances=True).instances


def _queue_position(instance: Instance, node: str | None) -> QueuePosition:
    compiled = instance.job.compiled
    step = compiled.definition.steps.get(node) if compiled and node else None
    return instance.queue_position(step.position if step else 0)


def _group(key: Key, group: Json | None, holding: list[Json], queued: list[Json], query: QueuesQuery) -> Json:
    in_line = [{**entry, "place": place} for place, entry in enumerate(queued, 1)]
    entries = [*sorted(holding, key=lambda entry: entry["since"]), *in_line]
    shown, pager = page_of(entries, query.page if query.group == "/".join(key) else 0, PAGE)
    return {
        "namespace": key[0],
        "name": key[1],
        "limit": group["spec"]["limit"] if group else None,
        "description": group["spec"].get("description", "") if group else "",
        "running": len(holding),
        "queued": len(queued),
        "holders": [entry for entry in shown if "place" not in entry],
        "waiters": [entry for entry in shown if "place" in entry],
        **pager,
    }

"""Each task group, with the nodes that hold its slots and those that wait, in the order in which they will start."""

from collections import defaultdict
from collections.abc import Iterator

from tidewheel.api import labels
from tidewheel.api.base import Json
from tidewheel.api.instance import UNDER_WAY, NodePhase
from tidewheel.operations.cluster import ObjectReader
from tidewheel.operations.object_fields import instance_row, is_finished, job_key, key_of, plan_time_sort_key
from tidewheel.ports.requests import INSTANCES, JOBS, TASK_GROUPS, Key

MAX_SHOWN = 50


async def queues(reader: ObjectReader, namespace: str) -> Json:
    groups = {key_of(group): group for group in await reader.list_objects(TASK_GROUPS, namespace)}
    specs = {key_of(job): job["spec"] for job in await reader.list_objects(JOBS, namespace)}
    holding: defaultdict[Key, list[Json]] = defaultdict(list)
    queued: defaultdict[Key, list[Json]] = defaultdict(list)
    for instance in await reader.list_objects(INSTANCES, namespace):
        if is_finished(instance):
            continue
        job = specs.get(job_key(instance), {})
        for group, node, status in _places(instance, job):
            entry = {
                **instance_row(instance),
                "node": node,
                "since": status.get("startedAt"),
                "priority": instance["spec"].get("priority", job.get("priority", 0)),
                "backfill": instance["metadata"].get("labels", {}).get(labels.BACKFILL),
            }
            (holding if status["phase"] in UNDER_WAY else queued)[entry["namespace"], group].append(entry)
    return {"groups": [_group(key, groups.get(key), holding[key], queued[key]) for key in sorted({*groups, *queued})]}


def _places(instance: Json, job: Json) -> Iterator[tuple[str, str | None, Json]]:
    status = instance["status"]
    if "revision" not in status:
        if status.get("blockedBy", {}).get("kind") == "TaskGroup":
            yield status["blockedBy"]["name"], None, {"phase": NodePhase.QUEUED}
        return
    own = {node["name"]: node.get("taskGroup") for node in job.get("nodes", ())}
    for name, node in status.get("nodes", {}).items():
        group = own.get(name) or job.get("taskGroup")
        if group and (node["phase"] in UNDER_WAY or node.get("reason") == "TaskGroup"):
            yield group, name, node


def _group(key: Key, group: Json | None, holding: list[Json], queued: list[Json]) -> Json:
    queued.sort(key=lambda entry: (-entry["priority"], bool(entry["backfill"]), plan_time_sort_key(entry)))
    return {
        "namespace": key[0],
        "name": key[1],
        "limit": group["spec"]["limit"] if group else None,
        "description": group["spec"].get("description", "") if group else "",
        "running": len(holding),
        "queued": len(queued),
        "holders": sorted(holding, key=lambda entry: entry["since"])[:MAX_SHOWN],
        "waiters": queued[:MAX_SHOWN],
    }

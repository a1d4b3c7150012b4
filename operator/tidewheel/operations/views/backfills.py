"""The Backfills, unfinished and newest first, each with the instances that it is running or that failed."""

from collections import defaultdict

from tidewheel.api import labels
from tidewheel.api.backfill import BACKFILL_ENDED
from tidewheel.api.base import Json
from tidewheel.api.instance import Phase
from tidewheel.operations.backfills import progress
from tidewheel.operations.cluster import ObjectReader
from tidewheel.operations.object_fields import instance_row, phase_of, plan_time_sort_key
from tidewheel.ports.requests import BACKFILLS, INSTANCES, Key

MAX_BACKFILLS, MAX_INSTANCES = 100, 8


async def backfills(reader: ObjectReader, namespace: str) -> Json:
    found = [progress(body) for body in await reader.list_objects(BACKFILLS, namespace)]
    found.sort(key=lambda each: (each["phase"] not in BACKFILL_ENDED, each["createdAt"]), reverse=True)
    taken: defaultdict[Key, list[Json]] = defaultdict(list)
    for instance in await reader.list_objects(INSTANCES, namespace):
        name = instance["metadata"].get("labels", {}).get(labels.BACKFILL)
        if name and phase_of(instance) != Phase.SUCCEEDED:
            taken[instance["metadata"]["namespace"], name].append(instance_row(instance))
    for each in found[:MAX_BACKFILLS]:
        each["ended"] = each["phase"] in BACKFILL_ENDED
        each["instances"] = sorted(taken[each["namespace"], each["name"]], key=plan_time_sort_key)[:MAX_INSTANCES]
    return {"total": len(found), "backfills": found[:MAX_BACKFILLS]}

"""The Backfills, unfinished and newest first, each with the instances that it is running or that failed."""

from collections import defaultdict

from tidewheel.api import labels
from tidewheel.api.backfill import BACKFILL_ENDED
from tidewheel.api.base import Json
from tidewheel.api.instance import Phase
from tidewheel.operations.backfilling import progress
from tidewheel.operations.cluster import Source
from tidewheel.operations.reading import phase_of, plan_instant, row
from tidewheel.ports.requests import BACKFILLS, INSTANCES, Key

MOST_BACKFILLS, MOST_INSTANCES = 100, 8


async def backfills(source: Source, namespace: str) -> Json:
    found = [progress(body) for body in await source.every(BACKFILLS, namespace)]
    found.sort(key=lambda each: (each["phase"] not in BACKFILL_ENDED, each["createdAt"]), reverse=True)
    taken: defaultdict[Key, list[Json]] = defaultdict(list)
    for instance in await source.every(INSTANCES, namespace):
        name = instance["metadata"].get("labels", {}).get(labels.BACKFILL)
        if name and phase_of(instance) != Phase.SUCCEEDED:
            taken[instance["metadata"]["namespace"], name].append(row(instance))
    for each in found[:MOST_BACKFILLS]:
        each["ended"] = each["phase"] in BACKFILL_ENDED
        each["instances"] = sorted(taken[each["namespace"], each["name"]], key=plan_instant)[:MOST_INSTANCES]
    return {"total": len(found), "backfills": found[:MOST_BACKFILLS]}

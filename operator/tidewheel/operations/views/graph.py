"""The dependencies between Jobs, each Job with the instance that best shows its current state."""

from collections import defaultdict
from itertools import islice

from pydantic import BaseModel, Field

from tidewheel.api.base import Json
from tidewheel.api.instance import FINISHED, Phase
from tidewheel.engine import reachable
from tidewheel.operations.cluster import ObjectReader
from tidewheel.operations.job_loading import upstreams_of
from tidewheel.operations.object_fields import instance_row, key_of, plan_time_sort_key
from tidewheel.operations.views.grid import search
from tidewheel.operations.views.period_counts import state, summary
from tidewheel.ports.requests import JOBS, Key

MAX_JOBS = 150


class GraphQuery(BaseModel):
    search: str = ""
    focus: str = ""  # namespace/name
    depth: int = Field(3, ge=1, le=100)


async def graph(reader: ObjectReader, namespace: str, query: GraphQuery) -> Json:
    jobs = {key_of(job): job for job in await reader.list_objects(JOBS, namespace)}
    upstreams = {key: upstreams_of(job) for key, job in jobs.items()}
    dependants = _reversed(upstreams)
    if query.focus or query.search:
        in_namespace, _, name = query.focus.partition("/")
        centres = [(in_namespace, name)] if query.focus else sorted(map(key_of, search([*jobs.values()], query.search)))
        near = reachable(centres, lambda key: upstreams.get(key, ()))
        near |= reachable(centres, lambda key: dependants.get(key, ()))
        wanted = sorted((key for key, distance in near.items() if distance <= query.depth), key=near.__getitem__)
    else:
        centres, wanted = [], _linked(upstreams, dependants)
    shown = dict.fromkeys(islice(wanted, MAX_JOBS))
    return {
        "total": len(wanted),
        "unlinked": sum(not upstreams[key] and key not in dependants for key in jobs),
        "nodes": [{**await _node(reader, key, jobs.get(key), namespace), "centre": key in centres} for key in shown],
        "edges": [
            {"from": "/".join(upstream), "to": "/".join(key)}
            for key in shown
            for upstream in dict.fromkeys(upstreams.get(key, ()))
            if upstream in shown
        ],
    }


def _reversed(upstreams: dict[Key, list[Key]]) -> dict[Key, list[Key]]:
    dependants = defaultdict(list)
    for key, found in upstreams.items():
        for upstream in found:
            dependants[upstream].append(key)
    return dependants


def _linked(upstreams: dict[Key, list[Key]], dependants: dict[Key, list[Key]]) -> list[Key]:
    """The Jobs that have a link, with those that are connected side by side."""
    neighbours = defaultdict(list, {key: list(found) for key, found in dependants.items()})
    for key, found in upstreams.items():
        neighbours[key] += found
    linked: dict[Key, int] = {}
    for key in sorted(neighbours):
        if neighbours[key] and key not in linked:
            linked |= reachable([key], neighbours.__getitem__)
    return list(linked)


async def _node(reader: ObjectReader, key: Key, job: Json | None, namespace: str) -> Json:
    identity = {"id": "/".join(key), "namespace": key[0], "name": key[1]}
    if job is None:
        return {**identity, "state": "Missing" if namespace in ("", key[0]) else "Elsewhere", "instance": None}
    representative = _representative_row(
        list(map(instance_row, await reader.instances_of(key))), job["status"].get("history", [])
    )
    facts = summary(job)
    shown = "NotReady" if facts["problem"] else state(representative) if representative else "Idle"
    return {**identity, **facts, "state": shown, "instance": representative}


def _representative_row(rows: list[Json], history: list[Json]) -> Json | None:
    """The oldest that is under way, since later ones wait for it; else the latest that has ended; else the next."""
    recorded = [{"planTime": span["to"], "phase": span["outcome"], "reason": ""} for span in history[-1:]]
    due = sorted([*recorded, *(shown for shown in rows if shown["phase"] != Phase.SCHEDULED)], key=plan_time_sort_key)
    under_way = [shown for shown in due if "name" in shown and shown["phase"] not in FINISHED]
    return next(iter(under_way or due[-1:] or rows), None)

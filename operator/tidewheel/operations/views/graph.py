"""The dependencies between Jobs, each Job with the period that best shows its current state."""

from collections import defaultdict

from pydantic import BaseModel, Field

from tidewheel.api.base import Json
from tidewheel.api.instance import FINISHED, Phase
from tidewheel.api.values import parse_time
from tidewheel.engine import reachable
from tidewheel.operations.cluster import ObjectReader
from tidewheel.operations.job_loading import load, upstreams_of
from tidewheel.operations.object_fields import instance_row, key_of, plan_time_sort_key
from tidewheel.operations.periods import Period, period_row
from tidewheel.operations.views.blocking import Blocking, read_blocking
from tidewheel.operations.views.paging import page_of
from tidewheel.operations.views.period_counts import state, summary
from tidewheel.operations.views.search import search
from tidewheel.ports.requests import JOBS, Key

PAGE = 150


class GraphQuery(BaseModel):
    search: str = ""
    focus: str = ""  # namespace/name
    depth: int = Field(3, ge=0)  # 0 for no limit
    page: int = Field(0, ge=0)


async def graph(reader: ObjectReader, namespace: str, query: GraphQuery) -> Json:
    jobs = {key_of(job): job for job in await reader.list_objects(JOBS, namespace)}
    upstreams = {key: upstreams_of(job) for key, job in jobs.items()}
    dependants = _reversed(upstreams)
    if query.focus or query.search:
        in_namespace, _, name = query.focus.partition("/")
        centres = [(in_namespace, name)] if query.focus else sorted(map(key_of, search([*jobs.values()], query.search)))
        near = reachable(centres, lambda key: upstreams.get(key, ()))
        near |= reachable(centres, lambda key: dependants.get(key, ()))
        wanted = sorted((key for key in near if not 0 < query.depth < near[key]), key=near.__getitem__)
    else:
        centres, near, wanted = [], {}, _linked(upstreams, dependants)
    keys, pager = page_of(wanted, query.page, PAGE)
    shown, blocking = set(keys), await read_blocking(reader, namespace)
    nodes = [
        {
            **await _node(reader, key, jobs.get(key), namespace, blocking),
            "centre": key in centres,
            "undrawn": len({*upstreams.get(key, ()), *dependants.get(key, ())} - shown),
        }
        for key in keys
    ]
    return {
        **pager,
        "farther": max(len(near) - len(wanted), 0),
        "unlinked": sum(not upstreams[key] and key not in dependants for key in jobs),
        "undrawnBlockers": sum(key not in shown and bool(blocking.roots_of(key)) for key in jobs),
        "nodes": nodes,
        "edges": [
            {"from": "/".join(upstream), "to": "/".join(key)}
            for key in keys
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


async def _node(reader: ObjectReader, key: Key, job: Json | None, namespace: str, blocking: Blocking) -> Json:
    node = {"id": "/".join(key), **blocking.job_link(key)}
    root = next((row for row in blocking.roots_of(key) if "planTime" in row), None)
    if job is None:
        absent = "Missing" if namespace in ("", key[0]) else "Elsewhere"
        return {**node, "state": state(root) if root else absent, "instance": root}
    rows = list(map(instance_row, await reader.instances_of(key)))
    period, facts = root or await _representative_row(reader, job, rows), summary(job, blocking)
    shown = "NotReady" if facts["problem"] else state(period) if period else "Idle"
    failed = sum(row["phase"] == Phase.FAILED for row in rows)
    return {**node, **facts, "state": shown, "instance": period, "failed": failed}


async def _representative_row(reader: ObjectReader, body: Json, rows: list[Json]) -> Json | None:
    """The oldest that is under way, since later ones wait for it; else the latest that has ended; else the next."""
    due = sorted((row for row in rows if row["phase"] != Phase.SCHEDULED), key=plan_time_sort_key)
    if under_way := [row for row in due if row["phase"] not in FINISHED]:
        return under_way[0]
    for span in body["status"].get("history", [])[-1:]:
        last = parse_time(span["to"])
        # Only the history tells a pruned dry run from a success.
        if not due or plan_time_sort_key(due[-1]) < last:
            for job in (await load(reader, [body])).values():
                if segment := job.record.at(last):
                    return period_row(Period(job, segment))
    return next(iter(due[-1:] or rows), None)

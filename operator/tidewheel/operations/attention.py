"""What needs a person: objects that are not ready, and periods that are stuck, failed, lost, late or held."""

import asyncio
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from tidewheel.api.base import Invalid, Json
from tidewheel.api.instance import Phase
from tidewheel.api.reasons import KEEPS_FAILING, Reason
from tidewheel.api.selectors import Labels, matcher
from tidewheel.api.status import Condition, internal_error
from tidewheel.api.values import parse_time
from tidewheel.operations.blockers import Explainer
from tidewheel.operations.chain import ChainLink, Explanation
from tidewheel.operations.cluster import Cluster, ObjectReader, list_if_readable
from tidewheel.operations.label_selectors import instance_labels, job_labels
from tidewheel.operations.object_fields import (
    OVERDUE,
    is_between_runs,
    is_finished,
    is_troubled,
    job_key,
    key_of,
    may_have_canceled_periods,
    missing_days,
    not_ready,
    phase_of,
    plan_time_sort_key,
    stuck_part,
)
from tidewheel.operations.snapshot import Snapshot
from tidewheel.operations.warnings import about_hidden_upstreams
from tidewheel.periods.intervals import Intervals
from tidewheel.ports.requests import BACKFILLS, CALENDARS, INSTANCES, JOBS, TASK_GROUPS, Key, Resource

# The most serious comes first.
PROBLEMS = (
    "NotReady",
    "Stuck",
    "Failed",
    "Interrupted",
    "Unknown",
    "Missed",
    "Canceled",
    "Paused",
    "Unconfirmed",
    "Blocked",
    "Late",
    "DaysMissing",
)
_RARE = ("Stuck", "Interrupted", "Unknown", "Missed", "Canceled", "DaysMissing")  # counted only when there are some
_BY_PHASE = {Phase.FAILED: "Failed", Phase.PAUSED: "Paused", Phase.WAITING_CONFIRMATION: "Unconfirmed"}
_NEEDS_NOTHING = (Phase.SUCCEEDED, Phase.SKIPPED)


async def read_unsucceeded(cluster: Cluster, namespace: str) -> Snapshot:
    """Leaves out most succeeded instances: they are the majority, and their Jobs' records have their outcomes."""
    snapshot = Snapshot(cluster, namespace)

    async def optional(resource: Resource) -> None:
        try:
            snapshot.replace(resource, await cluster.list_objects(resource, namespace))
        except Invalid as refusal:
            snapshot.list_errors[resource] = refusal

    jobs, instances, _ = await asyncio.gather(
        cluster.list_objects(JOBS, namespace),
        cluster.unsucceeded_instances(namespace),
        asyncio.gather(*map(optional, (TASK_GROUPS, BACKFILLS, CALENDARS))),
    )
    # A history is stored a moment after its instance, so it may still call one Failed that has succeeded since.
    now = time.time()
    of_troubled = await cluster.list_of_jobs(INSTANCES, [key_of(job) for job in jobs if is_troubled(job, now)])
    instances += [body for body in of_troubled if body["status"]["phase"] == Phase.SUCCEEDED]
    snapshot.replace(JOBS, jobs)
    snapshot.replace(INSTANCES, instances)
    return snapshot


async def attention(
    reader: ObjectReader, namespace: str, selector: str | None, connection: Sequence[str], now: float | None = None
) -> Json:
    matches, explainer = matcher(selector), Explainer(reader, now)
    jobs = {key_of(job): job for job in await reader.list_objects(JOBS, namespace)}
    chosen = [job for job in jobs.values() if matches(job_labels(job))]
    items = [_not_ready_item(job, job, problem) for job in chosen if (problem := not_ready(job))]
    items += await _failing_backfills(reader, namespace, jobs, matches)
    items += await _groups_and_calendars(reader, namespace, matches)
    phases, hidden = Counter[str](), set[str]()
    for instance in await reader.list_objects(INSTANCES, namespace):
        phase, job = phase_of(instance), jobs.get(job_key(instance))
        is_fine = phase in _NEEDS_NOTHING and not internal_error(instance["status"])
        if is_fine or (selector and not matches(instance_labels(instance, job))):
            continue
        phases[phase] += 1
        explanation = await explainer.explain(instance)
        if problem_name := _problem(explanation):
            items.append(_item(problem_name, explanation, job, connection))
        elif phase == Phase.WAITING and explanation.root.is_unreadable:
            hidden.add(explanation.root.key[0])
    items += await _from_histories(reader, namespace, {key_of(job): job for job in chosen}, explainer, connection)
    items.sort(key=plan_time_sort_key, reverse=True)
    items.sort(key=lambda item: PROBLEMS.index(item["problem"]))
    counts: Counter[str] = Counter()
    for item in items:
        counts[item["problem"]] += item.get("count", 1)
    counts["Late"] = sum(item["late"] for item in items)
    return {
        "jobs": len(chosen),
        "suspended": sum(bool(job["spec"].get("suspend")) for job in chosen),
        "running": phases[Phase.RUNNING],
        "waiting": phases[Phase.WAITING] + phases[Phase.QUEUED],
        "counts": {problem: counts[problem] for problem in PROBLEMS if counts[problem] or problem not in _RARE},
        "items": items,
        "warnings": [about_hidden_upstreams(sorted(hidden))] if hidden else [],
    }


async def _from_histories(
    reader: ObjectReader, namespace: str, jobs: dict[Key, Json], explainer: Explainer, connection: Sequence[str]
) -> list[Json]:
    """The items that no instance shows."""
    now, found = time.time(), list[tuple[str, ChainLink]]()
    troubled = [job for job in jobs.values() if is_troubled(job, now)]
    canceled = [job for job in jobs.values() if may_have_canceled_periods(job, now)]
    if troubled or canceled:
        from tidewheel.operations import unresolved  # imported late, since it loads the engine

        found = await unresolved.unresolved(reader, troubled, now)
        for job in canceled:
            found += await unresolved.left_canceled(reader, job, now)
    listed, ranges = {link.key for _, link in found}, defaultdict[Key, Intervals](Intervals)
    for _, link in found:
        if "count" in link.row:
            ranges[link.job_key].add(plan_time_sort_key(link.row), parse_time(link.row["lastPlanTime"]))
    for link in await _pruned_failures_that_block(reader, namespace, jobs, explainer):
        if link.key not in listed and plan_time_sort_key(link.row) not in ranges[link.job_key]:
            found.append(("Failed", link))
    return [
        {
            "count": 1,
            **_item(problem, Explanation([link]), jobs[link.job_key], connection),
            "remedies": [remedy.as_json(connection) for remedy in link.remedies],
        }
        for problem, link in found
    ]


async def _pruned_failures_that_block(
    reader: ObjectReader, namespace: str, jobs: dict[Key, Json], explainer: Explainer
) -> list[ChainLink]:
    """Of these Jobs, however long ago they failed, and whichever Job waits for them."""
    failures = {}
    for waiter in await reader.list_objects(INSTANCES, namespace):
        blocker = waiter["status"].get("blockedBy")
        if blocker and not is_finished(waiter) and (blocker["namespace"], blocker.get("job")) in jobs:
            for link in (await explainer.explain(waiter)).chain[1:2]:
                if link.instance is None and (link.row["kind"], link.row["phase"]) == ("JobInstance", Phase.FAILED):
                    failures[link.key] = link
    return list(failures.values())


def _problem(explanation: Explanation) -> str | None:
    shown, instance = explanation.chain[0].row, explanation.chain[0].instance
    if shown["reason"] in KEEPS_FAILING:
        return "NotReady"
    if instance and stuck_part(instance):
        return "Stuck"
    if instance and is_between_runs(instance) and instance["status"]["phase"] in _BY_PHASE:
        return _BY_PHASE[instance["status"]["phase"]]  # it is not mended until the operator begins the rerun
    if shown["phase"] == Phase.CANCELED:
        if _is_left_canceled(explanation):
            return "Canceled"
        # The others were asked for, by a person or a policy.
        return "Failed" if shown["reason"] == Reason.EXPIRED else None
    if shown["phase"] in _BY_PHASE:
        return _BY_PHASE[shown["phase"]]
    if explanation.root.needs_a_person and shown["reason"] != OVERDUE:
        return "Blocked"
    return "Late" if shown["late"] else None


def _is_left_canceled(explanation: Explanation) -> bool:
    """`onFailure: Cancel` ended it, and the failure at the root is mended, or cannot be read."""
    root = explanation.root
    if explanation.chain[0].row["reason"] != Reason.UPSTREAM_FAILED:
        return False
    return root.is_unreadable or (root.row["phase"], root.row["reason"]) == (Phase.CANCELED, Reason.UPSTREAM_FAILED)


def _item(problem: str, explanation: Explanation, job: Json | None, connection: Sequence[str]) -> Json:
    root = explanation.root
    return {
        "problem": problem,
        **explanation.chain[0].row,
        "owner": job["spec"].get("owner", "") if job else "",
        "root": root.row if len(explanation.chain) > 1 else None,
        "remedy": root.remedies[0].as_json(connection) if root.needs_a_person and root.remedies else None,
    }


async def _failing_backfills(
    reader: ObjectReader, namespace: str, jobs: dict[Key, Json], matches: Callable[[Labels], bool]
) -> list[Json]:
    """A selector takes a Backfill by its own labels over those of any of its Jobs, as it does an instance."""
    items = []
    for backfill in await list_if_readable(reader, BACKFILLS, namespace):
        if error := internal_error(backfill["status"]):
            metadata, names = backfill["metadata"], backfill["spec"]["jobs"]
            its_jobs = [jobs.get((metadata["namespace"], name)) for name in names]
            if any(matches({**(job_labels(job) if job else {}), **metadata.get("labels", {})}) for job in its_jobs):
                items.append({**_not_ready_item(backfill, its_jobs[0], error), "kind": "Backfill", "job": names[0]})
    return items


async def _groups_and_calendars(reader: ObjectReader, namespace: str, matches: Callable[[Labels], bool]) -> list[Json]:
    return [
        {**_not_ready_item(body, None, problem), "problem": name, "phase": name, "kind": resource.kind, "job": ""}
        for resource in (TASK_GROUPS, CALENDARS)
        for body in await list_if_readable(reader, resource, namespace)
        for name, problem in (("NotReady", not_ready(body)), ("DaysMissing", missing_days(body)))
        if problem and matches(body["metadata"].get("labels", {}))
    ]


def _not_ready_item(body: Json, job: Json | None, problem: Json | Condition) -> Json:
    namespace, name = key_of(body)
    return {
        "problem": "NotReady",
        "kind": "Job",
        "namespace": namespace,
        "name": name,
        "job": name,
        "phase": "NotReady",
        "reason": problem["reason"],
        "message": problem["message"],
        "late": False,
        "owner": job["spec"].get("owner", "") if job else "",
        "root": None,
        "remedy": None,
    }

"""Why an instance has not succeeded: the chain of its blockers, and what would clear the last of them."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from tidewheel.api.backfill import BackfillPhase
from tidewheel.api.base import Invalid, Json
from tidewheel.api.instance import FINISHED, NodePhase, Phase
from tidewheel.api.reasons import NEEDS_A_PERSON, Reason
from tidewheel.api.status import internal_error
from tidewheel.api.steering import Action
from tidewheel.api.values import parse_time
from tidewheel.kube.client import ApiError
from tidewheel.operations import remedies
from tidewheel.operations.ahead import as_if_due
from tidewheel.operations.chain import FORBIDDEN, ChainLink, Explanation
from tidewheel.operations.cluster import ObjectReader, list_if_readable
from tidewheel.operations.object_fields import (
    OVERDUE,
    PLANNED,
    instance_row,
    is_between_runs,
    is_finished,
    job_key,
    key_of,
    not_ready,
    only_shows_history,
    phase_of,
    plan_time_sort_key,
    stuck_part,
)
from tidewheel.operations.remedies import Remedy
from tidewheel.periods.intervals import Intervals
from tidewheel.periods.record import Outcome
from tidewheel.ports.requests import BACKFILLS, INSTANCES, JOBS, TASK_GROUPS, Key, Resource

if TYPE_CHECKING:
    from tidewheel.engine import Job


async def explain(reader: ObjectReader, key: Key) -> Explanation:
    explainer = Explainer(reader)
    if body := await reader.find(INSTANCES, key):
        explanation = await explainer.explain(body)
    else:
        from tidewheel.operations import past  # imported late, since it loads the engine and is rarely needed

        explanation = Explanation([await past.link_by_name(reader, key)])
    explanation = await explainer.look_ahead(explanation)
    root = explanation.root
    if root.instance and only_shows_history(root.instance):
        from tidewheel.operations import periods

        with suppress(Invalid):  # the instance's own message is true as well, and only says less
            root.row["message"] = await periods.recorded_cause(reader, root.key) or root.row["message"]
    return explanation


class Explainer:
    """Caches each look-up, since many waiting instances have the same blockers."""

    def __init__(self, reader: ObjectReader, now: float | None = None) -> None:
        self._reader = reader
        self._now = now
        self._blockers: dict[Key, ChainLink | None] = {}
        self._slot_holders: dict[Key, ChainLink | None] = {}
        self._oldest: dict[Key, ChainLink | None] = {}
        self._jobs: dict[Key, Job | None] = {}
        self._objects: dict[tuple[Resource, Key], Json | ApiError | None] = {}
        self._claims: dict[str, defaultdict[str, list[tuple[Intervals, Json]]]] = {}  # by namespace and Job

    async def explain(self, instance: Json) -> Explanation:
        return await self._extend([_instance_link(instance, self._now)], instance)

    async def look_ahead(self, explanation: Explanation) -> Explanation:
        """Goes on past periods that are not due yet, if that leads to something that time may not clear."""
        longer = explanation
        while (root := longer.root).row["phase"] in (Phase.SCHEDULED, PLANNED) and not root.needs_a_person:
            try:
                longer = await self._extend(longer.chain, await as_if_due(self._reader, root.row))
            except ApiError as error:
                if error.code != 403:
                    raise
                history = {"kind": "JobHistory", "namespace": root.key[0], "name": root.row["job"]}
                return Explanation([*longer.chain, ChainLink(_unreadable_row(history, error))])
            if longer.root is root:
                break
        return longer if longer.root.needs_a_person or longer.root.is_unreadable else explanation

    async def _extend(self, start: list[ChainLink], waiter: Json | None) -> Explanation:
        chain, seen = [*start], {link.key for link in start}
        while waiter and (link := await self._blocker(waiter)):
            if link.row["kind"] == "JobInstance" and link.key in seen:
                break
            seen.add(link.key)
            chain.append(link)
            waiter = link.instance
        root = chain[-1]
        if (root.row["phase"], root.row["reason"]) == (Phase.CANCELED, Reason.UPSTREAM_FAILED):
            message = f"{root.row['message']} at the time; that has changed, but it does not start again by itself"
            root = chain[-1] = replace(root, row={**root.row, "message": message})
        if root.row["phase"] in FINISHED and any(link.row["phase"] == Phase.CANCELED for link in chain[:-1]):
            # A canceled dependant does not start again by itself.
            chain[-1] = ChainLink(root.row, True, [remedies.rerun(root.key, downstream=True)], root.instance)
        return Explanation(chain)

    async def _blocker(self, waiter: Json) -> ChainLink | None:
        key, blocker = key_of(waiter), waiter["status"].get("blockedBy")
        # While the operator fails on an instance, its blocker is out of date and clearing it would not help.
        if not blocker or is_between_runs(waiter) or internal_error(waiter["status"]):
            return None
        if key not in self._blockers:
            try:
                self._blockers[key] = await self._look_up(waiter, blocker)
            except ApiError as error:
                if error.code != 403:
                    raise
                self._blockers[key] = _unreadable_link(waiter, error)
        return self._blockers[key]

    async def _find(self, resource: Resource, key: Key) -> Json | None:
        """An object of another namespace costs a request, also when that is refused."""
        if (resource, key) not in self._objects:
            try:
                self._objects[resource, key] = await self._reader.find(resource, key)
            except ApiError as error:
                self._objects[resource, key] = error
        if isinstance(found := self._objects[resource, key], ApiError):
            raise found.with_traceback(None)
        return found

    async def _look_up(self, waiter: Json, blocker: Json) -> ChainLink | None:
        key = blocker["namespace"], blocker["name"]
        match blocker["kind"], waiter["status"].get("reason"):
            case "JobInstance", _:
                return await self._period(waiter, blocker, key)
            case "Job", Reason.CONCURRENCY:
                if key not in self._slot_holders:
                    self._slot_holders[key] = await self._slot_holder(key)
                return self._slot_holders[key]
            case "Job", _:
                return _job_link(blocker, await self._find(JOBS, key))
            case "TaskGroup", _:
                return _group_link(blocker, await self._find(TASK_GROUPS, key))
            case "Secret", _:  # a Secret is never read; the operator has put the cause in the message
                return ChainLink(_blocker_row(blocker, "Unusable", "check this connection's address and keys"), True)
            case "Backfill", _:
                body = await self._find(BACKFILLS, key)
                return _backfill_link(body) if body else None
        return None

    async def _period(self, waiter: Json, blocker: Json, key: Key) -> ChainLink | None:
        if body := await self._find(INSTANCES, key):
            link = _instance_link(body, self._now)
        else:
            from tidewheel.operations import periods

            link = await periods.link_of_blocker(self._reader, blocker, waiter, self._jobs)
            if link.row["phase"] == Phase.WAITING:  # it gets no instance until its Job's older ones have ended
                return await self._oldest_unfinished((key[0], blocker["job"])) or link
        status, phase = waiter["status"], link.row["phase"]
        if status["phase"] == Phase.CANCELED:
            if link.needs_a_person and phase not in (Phase.PAUSED, Phase.WAITING_CONFIRMATION):
                return link
            # The upstream is mended, or about to be, and only a rerun or a Backfill brings the waiter back.
            return await self._claiming_backfill(instance_row(waiter))
        needs = status.get("gate", {}).get("needs")
        if needs == "Outputs" and phase in (Phase.SUCCEEDED, Outcome.DRY_RUN):
            return ChainLink(link.row, True, [remedies.rerun(key)])
        has_ended = body is None or phase in FINISHED
        if has_ended and needs == "End":
            return await self._claiming_backfill(blocker) or link
        return link

    async def _claiming_backfill(self, period: Json) -> ChainLink | None:
        if (namespace := period["namespace"]) not in self._claims:
            claims = self._claims[namespace] = defaultdict(list)
            for backfill in await list_if_readable(self._reader, BACKFILLS, namespace):
                for entry in backfill["status"].get("jobs", ()):
                    claims[entry["name"]].append((Intervals.parse(entry.get("remaining", ())), backfill))
        for remaining, backfill in self._claims[namespace][period["job"]]:
            if parse_time(period["planTime"]) in remaining:
                return _backfill_link(backfill)
        return None

    async def _oldest_unfinished(self, job: Key) -> ChainLink | None:
        if job not in self._oldest:
            unfinished = (body for body in await self._reader.instances_of(job) if not is_finished(body))
            due = [_instance_link(body) for body in unfinished if phase_of(body) != Phase.SCHEDULED]
            self._oldest[job] = min(due, key=lambda link: plan_time_sort_key(link.row), default=None)
        return self._oldest[job]

    async def _slot_holder(self, job: Key) -> ChainLink | None:
        instances = await self._reader.instances_of(job)
        holders = [_instance_link(body) for body in instances if phase_of(body) in (Phase.RUNNING, Phase.PAUSED)]
        return min(holders, key=lambda link: (link.needs_a_person, link.key), default=None)


def _blocker_row(blocker: Json, phase: str, message: str) -> Json:
    return {**blocker, "phase": phase, "reason": "", "message": message}


def _unreadable_row(blocker: Json, refusal: ApiError) -> Json:
    return _blocker_row(blocker, FORBIDDEN, f"you may not read it: {refusal.message}")


def _unreadable_link(waiter: Json, refusal: ApiError) -> ChainLink:
    """The waiter's own status tells whether time will clear it."""
    status = waiter["status"]
    row = _unreadable_row(status["blockedBy"], refusal)
    steps = _remedies(waiter, key_of(waiter), Phase.CANCELED, "") if status["phase"] == Phase.CANCELED else []
    needs_outputs = status.get("gate", {}).get("needs") == "Outputs"
    return ChainLink(row, status.get("reason") in NEEDS_A_PERSON or needs_outputs, steps)


def _instance_link(body: Json, now: float | None = None) -> ChainLink:
    shown, key = instance_row(body, now), key_of(body)
    if internal_error(body["status"]):
        return ChainLink(shown, needs_a_person=True, instance=body)
    if stuck := stuck_part(body):
        return ChainLink(shown, True, _remedies_when_stuck(key, stuck), body)
    steps = _remedies(body, key, shown["phase"], shown["reason"])
    return ChainLink(shown, bool(steps) or shown["reason"] == OVERDUE, steps, body)


def _remedies(body: Json, key: Key, phase: str, reason: str) -> list[Remedy]:
    nodes = body["status"].get("nodes", {})
    failed = [name for name, node in nodes.items() if node["phase"] == NodePhase.FAILED]
    has_log = any("batchJob" in nodes[name] for name in failed)
    logs = [Remedy("Read its log", ("tidewheel", "logs", key[1]), key)] if has_log else []
    if phase == Phase.WAITING_CONFIRMATION:
        return [remedies.verb(Action.CONFIRM.value, key, "Let it start")]
    if phase == Phase.PAUSED:
        return [
            remedies.rerun(key),
            remedies.skip(key, failed),
            remedies.verb(Action.CANCEL.value, key, "End it"),
            *logs,
        ]
    if phase == Phase.SKIPPED and reason == Reason.SKIPPED:
        return [remedies.force(key), remedies.edit("twjob", job_key(body), "Change the mode or rule, then rerun it")]
    if phase in FINISHED and phase != Phase.SUCCEEDED:
        return [remedies.rerun(key), remedies.force(key), *logs]
    if reason == Reason.INVALID_STEERING and (field := body["status"].get("gate", {}).get("field")):
        return [remedies.patch("ji", key, {field: None}, f"Take back its {field}")]
    return []


def _remedies_when_stuck(key: Key, stuck: Json) -> list[Remedy]:
    pod = (key[0], stuck["pod"]) if stuck.get("pod") else None
    look = [Remedy("Look at its pod", ("kubectl", "describe", "pod", pod[1]), pod)] if pod else []
    if stuck["reason"] in (Reason.NODE_LOST, Reason.CANNOT_STOP):  # a cancel would only wait for the pod too
        return [*look, *([remedies.delete_by_force(pod)] if pod else [])]
    return [*look, remedies.verb(Action.CANCEL.value, key, "End it")]


def _job_link(blocker: Json, job: Json | None) -> ChainLink | None:
    if job is None:
        return ChainLink(_blocker_row(blocker, "Missing", "it does not exist; apply it"), needs_a_person=True)
    if problem := not_ready(job):
        shown = {**_blocker_row(blocker, "NotReady", problem["message"]), "reason": problem["reason"]}
        return ChainLink(shown, True, [remedies.edit("twjob", key_of(job), "Mend the Job, here or in its file")])
    return None


def _group_link(blocker: Json, group: Json | None) -> ChainLink:
    if group is None:
        return ChainLink(_blocker_row(blocker, "Missing", "it does not exist; apply it"), needs_a_person=True)
    limit, status = group["spec"]["limit"], group["status"]
    message = f"{status.get('running', 0)} of {limit} slots in use, {status.get('queued', 0)} queued"
    raise_limit = remedies.patch("tg", key_of(group), {"limit": limit + 1}, f"Raise its limit to {limit + 1}")
    return ChainLink(_blocker_row(blocker, "Full" if limit else "Closed", message), limit == 0, [raise_limit])


def _backfill_link(backfill: Json) -> ChainLink:
    key, status = key_of(backfill), backfill["status"]
    identity = {"kind": "Backfill", "namespace": key[0], "name": key[1]}
    shown = _blocker_row(identity, status.get("phase", BackfillPhase.PENDING.value), status.get("message", ""))
    if error := internal_error(status):
        return ChainLink({**shown, "reason": error["reason"], "message": error["message"]}, needs_a_person=True)
    if backfill["spec"].get("suspend"):
        return ChainLink(shown, True, [remedies.patch("bf", key, {"suspend": False}, "Let the Backfill go on")])
    return ChainLink(shown)

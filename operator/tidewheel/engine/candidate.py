"""A run on its way through the gates, and what a gate can say about it."""

from dataclasses import dataclass, field
from typing import NamedTuple

from tidewheel.api.dependency import Dependency
from tidewheel.api.instance import InstanceSpec, Phase
from tidewheel.api.status import Blocker, UpstreamUse
from tidewheel.api.values import format_time
from tidewheel.engine.blueprint import Blueprint
from tidewheel.engine.linking import period_name
from tidewheel.engine.objects import Instance, Job, Owed, Portion
from tidewheel.engine.waiters import Waiters, Window
from tidewheel.periods.timetable import Timetable
from tidewheel.periods.windows import Match


class Hold(NamedTuple):
    """A gate's objection. With a finished phase it is the end of the run."""

    phase: Phase
    reason: str
    message: str
    blocker: Blocker | None = None
    stranded: bool = False  # only a backfill of the upstream, or steering, can release it
    behind_stuck: bool = False  # an earlier period that is not moving holds it


class Decision(NamedTuple):
    mode: str
    decided_by: str | None = None


class Matched(NamedTuple):
    dependency: Dependency
    upstream: Job
    match: Match
    latest: int | None  # the period whose outputs expressions read


@dataclass(slots=True)
class Candidate:
    job: Job
    blueprint: Blueprint
    name: str
    plan_time: int
    timetable: Timetable | None  # None unless it is a period
    spec: InstanceSpec
    live: bool
    portion: Portion | None = None
    waiter: Instance | Owed | None = None
    watching: list[tuple[Waiters, Window]] = field(default_factory=list)
    reached_objects: int | None = None  # when it first reached that gate
    # Filled in by the gates that it passes.
    matched: list[Matched] = field(default_factory=list)
    upstreams: list[UpstreamUse] | None = None
    decision: Decision | None = None

    def watch(self, waiters: Waiters, first: int, last: int) -> None:
        if self.waiter is not None:
            waiters.add((first, last), self.waiter)
            self.watching.append((waiters, (first, last)))


def plain_spec(job: Job) -> InstanceSpec:
    """The spec of an instance that nobody has steered."""
    job.plain_spec = job.plain_spec or InstanceSpec.model_validate({"job": job.name})
    return job.plain_spec


def period_blocker(job: Job, plan_time: int) -> Blocker:
    period = job.record.at(plan_time, extended=True)
    timetable = period.timetable if period else job.record.timetable
    return {
        "kind": "JobInstance",
        "namespace": job.key[0],
        "name": period_name(job, plan_time, timetable) if timetable else job.name,
        "job": job.name,
        "planTime": format_time(plan_time),
    }


def object_blocker(kind: str, key: tuple[str, str]) -> Blocker:
    return {"kind": kind, "namespace": key[0], "name": key[1]}


def shown(blocker: Blocker, seen_from: Job) -> str:
    return blocker["name"] if blocker["namespace"] == seen_from.key[0] else f"{blocker['namespace']}/{blocker['name']}"

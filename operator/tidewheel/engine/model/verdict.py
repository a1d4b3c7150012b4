"""The phase that a run is to be in, and why."""

from typing import NamedTuple

from tidewheel.api.instance import Phase
from tidewheel.api.status import Blocker, GateStatus
from tidewheel.api.values import format_time
from tidewheel.engine.model.objects import Job
from tidewheel.ports.requests import Key


class Verdict(NamedTuple):
    """With a finished phase it is the end of the run."""

    phase: Phase
    reason: str
    message: str
    blocker: Blocker | None = None
    gate: GateStatus | None = None  # set while a gate holds the run, or if one has ended it
    waiting_since: int | None = None  # when it reached a gate that has a time limit
    needs_backfill: bool = False  # only a backfill of the upstream, or steering, can release it
    behind_blocked_period: bool = False


def object_blocker(kind: str, key: Key) -> Blocker:
    return {"kind": kind, "namespace": key[0], "name": key[1]}


def period_blocker(job: Job, plan_time: int) -> Blocker:
    period = job.record.at(plan_time, extended=True)
    timetable = period.timetable if period else job.record.timetable
    return {
        "kind": "JobInstance",
        "namespace": job.key[0],
        "name": job.period_name(plan_time, timetable) if timetable else job.name,
        "job": job.name,
        "planTime": format_time(plan_time),
    }


def blocker_name(blocker: Blocker, seen_from: Job) -> str:
    return blocker["name"] if blocker["namespace"] == seen_from.key[0] else f"{blocker['namespace']}/{blocker['name']}"

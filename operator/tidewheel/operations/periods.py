"""Periods that have no instance: pruned, missed, or not made yet. They are read from their Job's record."""

import re
import time
from contextlib import suppress
from typing import NamedTuple

from tidewheel.api.base import Invalid, Json
from tidewheel.api.instance import Phase
from tidewheel.api.reasons import Reason
from tidewheel.api.values import parse_time
from tidewheel.engine import ENDINGS, Job
from tidewheel.operations import remedies
from tidewheel.operations.chain import ChainLink
from tidewheel.operations.cluster import ObjectReader, not_found
from tidewheel.operations.job_loading import load_job, require_record
from tidewheel.operations.object_fields import PLANNED, job_key, key_of
from tidewheel.periods.clock import DAY, local_text, parse_stamp, zone
from tidewheel.periods.history import Detail
from tidewheel.periods.record import Outcome, Segment
from tidewheel.periods.windows import match
from tidewheel.ports.requests import INSTANCES, JOBS, Key

_PERIOD_NAME = re.compile(r"(?P<stem>.+)-(?P<stamp>\d{8}-\d{4}b?)(?P<hash>-[0-9a-f]{8})?")
NOT_RUN = "NotRun"  # a period from before its Job was created
NO_PERIOD = "InstanceGone"  # the reason shown for a run that only the history has, and that cannot be brought back
_ENDINGS_BY_DETAIL = {
    Detail.DRY: "was a dry run",
    Detail.FORCED: "was forced to succeed",
    Detail.EXPIRED: "waited past expireAfter",
    Detail.INTERRUPTED: "was interrupted when its Job was deleted",
    Detail.JOB_ABSENT: "was missed while its Job was deleted",
    Detail.RESTORED: "may have run after the backup from which its Job was restored",
}


class Period(NamedTuple):
    job: Job
    segment: Segment  # of this one period

    @property
    def plan_time(self) -> str:
        return local_text(self.segment.first, self.segment.timetable.zone)

    @property
    def key(self) -> Key:
        return self.job.key[0], self.job.period_name(self.segment.first, self.segment.timetable)


def state_of(segment: Segment) -> str:
    """How periods without an instance are shown."""
    if segment.outcome is Outcome.PENDING:
        return PLANNED if segment.virtual else Phase.WAITING.value
    if segment.facts.detail is Detail.DRY:
        return Outcome.DRY_RUN.value
    return NOT_RUN if segment.virtual else segment.outcome.value


async def period_named(reader: ObjectReader, key: Key) -> Period:
    if parts := _PERIOD_NAME.fullmatch(key[1]):
        names = [parts["stem"]]
        if parts["hash"]:  # the Job's name may have been cut
            names = [
                name for _, name in map(key_of, await reader.list_objects(JOBS, key[0])) if name.startswith(names[0])
            ]
        for name in names:
            job = await load_job(reader, (key[0], name))
            if job and (period := _period_with_stamp(require_record(job), parts["stamp"], key[1])):
                return period
    elif await reader.find(JOBS, (key[0], key[1])):
        listing = f"kubectl get ji -n {key[0]} -l tidewheel.dev/job={key[1]}"
        raise Invalid(Reason.NOT_FOUND, f"{key[1]} is a Job; name one of its instances, as listed by: {listing}")
    raise not_found(INSTANCES, key)


def _period_with_stamp(job: Job, stamp: str, name: str) -> Period | None:
    """The stamp is in whichever zone the Job had at the time."""
    roughly = parse_stamp(stamp.removesuffix("b"), zone("UTC"))
    for nearby in job.record.segments(roughly - DAY, roughly + DAY, extended=True) if roughly is not None else ():
        plan_time = parse_stamp(stamp, nearby.timetable.zone)
        segment = None if plan_time is None else job.record.at(plan_time, extended=True)
        if segment and name in job.period_names(segment.first, segment.timetable):
            return Period(job, segment)
    return None


def period_row(period: Period) -> Json:
    namespace, name = period.key
    return {
        "kind": "JobInstance",
        "namespace": namespace,
        "name": name,
        "job": period.job.name,
        "planTime": period.plan_time,
        "phase": state_of(period.segment),
        "reason": "NoInstance",
        "message": _message(period),
        "late": False,
    }


def _message(period: Period) -> str:
    job, segment = period
    if segment.outcome is Outcome.PENDING:
        due = segment.timetable.due(segment.first)
        if _is_suspended(period):
            return f"it will be missed while {job.name} is suspended"
        if due > time.time():
            return f"due at {local_text(due, segment.timetable.zone)}"
        return "due; its instance is made when the operator has room for it"
    if segment.virtual:
        return f"it is from before {job.name} was created"
    ending = _ENDINGS_BY_DETAIL.get(segment.facts.detail) or ENDINGS.get(segment.outcome, "succeeded")
    return f"from the history: it {ending}"


def _is_suspended(period: Period) -> bool:
    return period.segment.virtual and period.job.spec is not None and period.job.spec.suspend


def link_of(period: Period, last_needed: int | None = None) -> ChainLink:
    job, segment = period
    steps = []
    if segment.outcome is Outcome.PENDING:
        if _is_suspended(period):
            steps = [remedies.verb("resume", job.key, f"Resume {job.name}")]
    elif segment.outcome is Outcome.MISSED and (segment.virtual or (last_needed or 0) > segment.first):
        missed = next(job.record.segments(segment.first, max(last_needed or 0, segment.first), extended=True))
        steps = [remedies.backfill(job.key, period.plan_time, local_text(missed.last, missed.timetable.zone))]
    elif not segment.outcome.is_success:
        steps = [remedies.rerun(period.key), remedies.force(period.key)]
    return ChainLink(period_row(period), bool(steps), steps)


async def recorded_cause(reader: ObjectReader, key: Key) -> str | None:
    """How a period came to its outcome, if that was not in the usual way."""
    period = await period_named(reader, key)
    return _message(period) if period.segment.facts.detail else None


async def link_of_blocker(
    reader: ObjectReader, blocker: Json, waiter: Json, loaded: dict[Key, Job | None]
) -> ChainLink:
    async def job_at(key: Key) -> Job | None:
        if key not in loaded:
            loaded[key] = await load_job(reader, key)
        return loaded[key]

    job = await job_at((blocker["namespace"], blocker["job"]))
    if job and job.history_problem:
        reason, message = job.history_problem
        return ChainLink({**blocker, "phase": "NotReady", "reason": reason, "message": message}, needs_a_person=True)
    segment = job.record.at(parse_time(blocker["planTime"]), extended=True) if job else None
    if job is None or segment is None:
        return ChainLink({**blocker, "phase": "Missing", "reason": "", "message": "its Job no longer has this period"})
    last_needed = None
    if segment.outcome is Outcome.MISSED:
        with suppress(Invalid):  # then the remedy backfills one period at a time
            last_needed = _last_needed(await job_at(job_key(waiter)), waiter, job)
    return link_of(Period(job, segment), last_needed)


def _last_needed(job: Job | None, waiter: Json, upstream: Job) -> int | None:
    """The end of the waiter's window, so that one Backfill covers all of it."""
    if job is None or job.spec is None or job.record.timetable is None:
        return None
    plan_time = parse_time(waiter["status"]["planTime"])
    ends = (
        match(dependency, job.record.timetable, plan_time, upstream.record).last
        for dependency in job.spec.dependencies
        if (dependency.namespace or job.key[0], dependency.job) == upstream.key
    )
    return max(filter(None, ends), default=None)

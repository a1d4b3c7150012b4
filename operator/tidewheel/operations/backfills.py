"""Previewing and proposing Backfills, of which a rerun with downstream is one."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

from pydantic import ValidationError

from tidewheel.api import labels
from tidewheel.api.backfill import BackfillPhase, BackfillSpec
from tidewheel.api.base import Invalid, Json
from tidewheel.api.instance import FINISHED, Phase
from tidewheel.api.reasons import Reason
from tidewheel.api.status import BackfillStatus, internal_error
from tidewheel.api.values import parse_time
from tidewheel.engine import (
    BackfillPlan,
    Job,
    JobPlan,
    coming_periods,
    plan_backfill,
    stale_fields,
    undeclared_parameters,
)
from tidewheel.operations.cluster import Cluster, ObjectReader, not_found, require
from tidewheel.operations.dependants import with_dependants
from tidewheel.operations.job_loading import load, require_record
from tidewheel.operations.object_fields import key_of, not_ready, phase_of
from tidewheel.operations.periods import period_named
from tidewheel.operations.proposals import Expectation, Proposal
from tidewheel.operations.steering import RunOptions
from tidewheel.periods.clock import local_text
from tidewheel.periods.record import Outcome
from tidewheel.ports.requests import BACKFILLS, INSTANCES, JOBS, Key, encode

_MAX_RANGES = 100
_COUNTS = ("total", "running", "succeeded", "failed", "canceled", "skipped", "kept")
_MODES = {
    "DryRun": "will be dry, with no pod",
    "Skip": "will be skipped, which fails the Backfill",
    "Fails": "will fail on a rule that cannot be evaluated",
    "Unknown": "will run or not as its rules decide by an upstream's result",
}


def parse_spec(spec: Json) -> BackfillSpec:
    try:
        return BackfillSpec.model_validate(spec)
    except ValidationError as error:
        first = error.errors()[0]
        problem = first["msg"]
        if first["loc"][0] == "ranges" and first["type"] == "string_pattern_mismatch":
            problem = f"{first['input']!r} is not a date or time; write 2027-01-05 or 2027-01-05T14:30"
        field = next(part for part in reversed(first["loc"]) if isinstance(part, str))
        raise Invalid("InvalidBackfill", f"{field}: {problem}") from None


async def propose(
    cluster: Cluster,
    namespace: str,
    spec: BackfillSpec,
    expectation: Expectation,
    *,
    name: str | None = None,
    reader: ObjectReader | None = None,
) -> Proposal:
    key = namespace, name or expectation.name(spec.jobs[0], "", spec.ranges[0].from_)
    # A name that a person chose may be that of some other Backfill, so the API server is left to refuse it.
    if name is None and (done := await expectation.already_created(cluster, BACKFILLS, key)):
        return done
    shown = await preview(reader or cluster, namespace, spec)
    signed = spec.model_copy(update={"requested_by": await cluster.user()})
    manifest = {"metadata": {"namespace": namespace, "name": key[1]}, "spec": signed.as_json()}
    basis = [spec.model_copy(update={"note": None}).as_json(), shown["jobs"]]
    return Proposal(key, shown, basis, partial(cluster.create, BACKFILLS, manifest))


async def preview(reader: ObjectReader, namespace: str, spec: BackfillSpec) -> Json:
    """What the operator would plan if the Backfill were created now."""
    keys = [(namespace, name) for name in dict.fromkeys(spec.jobs)]
    bodies = await asyncio.gather(*(require(reader, JOBS, key) for key in keys))
    for body in bodies:
        if unready := not_ready(body):
            raise Invalid(Reason.JOB_NOT_READY, f"Job {key_of(body)[1]} is not ready: {unready['message']}")
    bodies, unlisted = await with_dependants(reader, bodies)
    if spec.downstream and namespace in unlisted:
        raise Invalid("Forbidden", f"you may not list the Jobs of {namespace}, so their dependants cannot be found")
    # Only its instance tells that a period of a chain is running.
    chained = [key_of(body) for body in bodies if spec.downstream and body["spec"].get("crossCycle") == "SelfDependent"]
    with_instances = dict.fromkeys([*keys, *(key for key in chained if key[0] == namespace)])
    jobs = await load(reader, bodies, with_instances=list(with_instances))
    for key in keys:
        if key not in jobs:
            raise not_found(JOBS, key)
        if require_record(jobs[key]).record.timetable is None:
            raise Invalid(
                Reason.JOB_UNSCHEDULED, f"Job {key[1]} has no valid schedule, so no periods; use run to start it"
            )
    plan = await planned(spec, [jobs[key] for key in keys], int(time.time()))
    for job in plan.jobs:
        require_record(job)
    if problem := undeclared_parameters(spec, plan.jobs):
        raise Invalid(*problem)
    covered = [_job_preview(spec, job, job_plan) for job, job_plan in plan.jobs.items() if job_plan.covered]
    return {
        "total": plan.total,
        **_work(spec, plan.total - plan.kept),
        "kept": plan.kept,
        "jobs": covered,
        "remarks": [*(remark for job in covered for remark in _remarks(job)), *_unready(bodies, namespace)],
        **_stale(stale_fields(plan.staleness)),
        "unlistedNamespaces": unlisted,
    }


def _remarks(job: Json) -> Iterator[str]:
    if not job["toRun"]:
        return
    checked = sum(job["modes"].values())
    among = f"{checked:,} period{'s' * (checked != 1)}" if checked == job["toRun"] else f"the first {checked:,} periods"
    for mode, fate in _MODES.items():
        if count := job["modes"].get(mode):
            yield f"{job['job']}: {count:,} of {among} {fate}"
    if job["modes"] and checked < job["toRun"]:
        yield f"{job['job']}: the modes of only {among} were worked out"
    if job["needsConfirmation"]:
        yield f"each run of {job['job']} will wait for its confirmation"


def _unready(dependants: list[Json], namespace: str) -> Iterator[str]:
    for body in dependants:
        if unready := not_ready(body):
            name = "/".join(key_of(body)).removeprefix(f"{namespace}/")
            yield f"{name} depends on this and is not ready, so it runs nothing: {unready['message']}"


def _stale(status: BackfillStatus) -> Json:
    return {
        "staleDependants": status.get("staleDependants", []),
        "stalePeriods": status.get("stalePeriods", []),
        "stalePeriodsOmitted": status.get("stalePeriodsOmitted", 0),
    }


async def planned(spec: BackfillSpec, roots: list[Job], created: int) -> BackfillPlan:
    planning = plan_backfill(spec, roots, created)
    while True:
        try:
            next(planning)
        except StopIteration as done:
            plan: BackfillPlan = done.value
            return plan
        await asyncio.sleep(0)


def _work(spec: BackfillSpec, periods: int) -> Json:
    return {"toRun": 0, "toForce": periods} if spec.force_success else {"toRun": periods}


def _job_preview(spec: BackfillSpec, job: Job, job_plan: JobPlan) -> Json:
    assert job.record.timetable is not None
    covered, local = list(job_plan.covered), job.record.timetable.zone
    total, to_run = (
        sum(job.record.count(lo, hi, extended=True) for lo, hi in periods) for periods in (covered, job_plan.to_run)
    )
    return {
        "job": job.name,
        "first": local_text(covered[0][0], local),
        "last": local_text(covered[-1][1], local),
        "total": total,
        **_work(spec, to_run),
        "kept": total - to_run,
        "needsConfirmation": bool(job.spec and job.spec.require_confirmation),
        "past": _past_digest(job, job_plan),
        **({} if spec.force_success else coming_periods(job, spec, job_plan)),
    }


def _past_digest(job: Job, job_plan: JobPlan) -> str:
    """Of how the periods to run have fared so far, which changes if someone else runs or forces one."""
    segments = (each for lo, hi in job_plan.to_run for each in job.record.segments(lo, hi, extended=True))
    past = [(each.first, each.last, each.outcome, each.facts.runs) for each in segments]
    return labels.digest(encode(past), labels.LONG_DIGEST)


async def downstream_reruns(
    reader: ObjectReader, keys: Sequence[Key], options: RunOptions, note: str | None = None
) -> list[tuple[str, BackfillSpec]]:
    """The Backfills, each with its namespace, that rerun these periods and all that depends on them."""
    if options.skip_nodes or options.priority is not None or options.from_node not in (None, "*"):
        raise Invalid(
            Reason.INVALID_STEERING, "a rerun with downstream is a Backfill, which sets no nodes and no priority"
        )
    plan_times: defaultdict[tuple[Key, str], list[str]] = defaultdict(list)
    for key in keys:
        job, plan_time, succeeded = await _ended_period(reader, key)
        # RerunUnsuccessful keeps the nodes that succeeded, as a plain rerun does.
        plan_times[job, "Rerun" if succeeded or options.from_node else "RerunUnsuccessful"].append(plan_time)
    common = {"downstream": True, "parameters": options.parameters, "ignoreDependencies": options.ignore_dependencies}
    return [
        (job[0], parse_spec({"jobs": [job[1]], "ranges": ranges, "existing": existing, "note": note or None, **common}))
        for (job, existing), times in plan_times.items()
        for start in range(0, len(times), _MAX_RANGES)
        if (ranges := [{"from": each, "to": each} for each in times[start : start + _MAX_RANGES]])
    ]


async def _ended_period(reader: ObjectReader, key: Key) -> tuple[Key, str, bool]:
    instance = await reader.find(INSTANCES, key)
    try:
        period = await period_named(reader, key)
    except Invalid as error:
        if instance is None or error.reason != Reason.NOT_FOUND:
            raise
        raise Invalid("NotAPeriod", f"{key[1]} is not a period, so nothing depends on it; rerun it alone") from None
    outcome = period.segment.outcome
    if (phase_of(instance) not in FINISHED) if instance else outcome is Outcome.PENDING:
        raise Invalid("WrongPhase", f"{key[1]} has not ended, so its dependants still wait for it")
    if parse_time(period.plan_time) > time.time():
        raise Invalid("WrongPhase", f"{key[1]} lies in the future, where a Backfill does not reach; rerun it alone")
    return period.job.key, period.plan_time, phase_of(instance) == Phase.SUCCEEDED if instance else outcome.is_success


def progress(backfill: Json) -> Json:
    metadata, spec, status = backfill["metadata"], backfill["spec"], backfill["status"]
    error = internal_error(status)
    counts = {name: status.get(name, 0) for name in _COUNTS}
    return {
        "namespace": metadata["namespace"],
        "name": metadata["name"],
        "createdAt": metadata["creationTimestamp"],
        "jobs": spec["jobs"],
        "ranges": spec["ranges"],
        "downstream": spec.get("downstream", False),
        "forceSuccess": spec.get("forceSuccess", False),
        "requestedBy": spec.get("requestedBy"),
        "note": spec.get("note"),
        "phase": status.get("phase", BackfillPhase.PENDING.value),
        "reason": error["reason"] if error else status.get("reason", ""),
        "message": error["message"] if error else status.get("message", "waiting for the operator"),
        **_stale(status),
        **counts,
    }

"""What went wrong and has no instance to show it: pruned failures and cancellations, and the periods that were lost."""

from collections.abc import Collection, Iterator, Sequence

from tidewheel.api.base import Json
from tidewheel.api.history import LISTED_FOR, LoggedRun, is_failure
from tidewheel.api.instance import Phase
from tidewheel.api.reasons import Reason
from tidewheel.engine import Job, known_runs, objection_ahead, unresolved_periods
from tidewheel.kube.client import ApiError
from tidewheel.operations import remedies
from tidewheel.operations.chain import ChainLink
from tidewheel.operations.cluster import ObjectReader
from tidewheel.operations.job_loading import load, load_with_upstreams, zone_of
from tidewheel.operations.object_fields import instance_row, only_shows_history, plan_time_sort_key
from tidewheel.operations.periods import NO_PERIOD, Period, link_of, period_row
from tidewheel.periods.clock import local_text
from tidewheel.periods.history import Detail
from tidewheel.periods.intervals import Intervals
from tidewheel.periods.record import Outcome, Segment

_MOST_FAILURES_APART = 10  # more in a row are listed as one range
_PROBLEMS = {Detail.INTERRUPTED: "Interrupted", Detail.JOB_ABSENT: "Missed", Detail.RESTORED: "Unknown"}
_RANGE_ENDINGS = {
    "Failed": "failed",
    "Canceled": "were canceled for a failure upstream that is over, and do not start again by themselves",
    "Interrupted": "were interrupted when their Job was deleted",
    "Missed": "were missed while their Job was deleted",
    "Unknown": "may have run after the backup from which their Job was restored",
}


async def unresolved(reader: ObjectReader, bodies: Sequence[Json], now: float) -> list[tuple[str, ChainLink]]:
    """Each with the name of its problem. A period that its instance shows is left out, so none is listed twice."""
    found: list[tuple[str, ChainLink]] = []
    for job in (await load(reader, bodies)).values():
        rows = [instance_row(body) for body in await reader.instances_of(job.key) if not only_shows_history(body)]
        for stretch in _stretches(job, _without_instances(job, unresolved_periods(job, now), rows)):
            found += _period_links(job, stretch, _problem(stretch[0]))
        found += _message_links(job, {row["name"] for row in rows}, now)
    return found


async def left_canceled(reader: ObjectReader, body: Json, now: float) -> list[tuple[str, ChainLink]]:
    """The pruned periods that `onFailure: Cancel` ended, and that it would not end now."""
    try:
        job = await load_with_upstreams(reader, body)
    except ApiError as error:
        if error.code != 403:
            raise
        return []  # those that still have an instance are listed, with the upstream that cannot be read
    if job is None:
        return []
    runs = {run["planTime"]: run for run in known_runs(job) if "manual" not in run}
    segments = (
        segment
        for plan_time, run in sorted(runs.items())
        if run["reason"] == Reason.UPSTREAM_FAILED and plan_time >= now - LISTED_FOR and plan_time not in job.periods
        if (segment := job.record.at(plan_time)) and segment.outcome is Outcome.CANCELED
        if not (verdict := objection_ahead(job, plan_time, run["instance"])) or verdict.phase != Phase.CANCELED
    )
    return [found for stretch in _stretches(job, segments) for found in _period_links(job, stretch, "Canceled")]


def _problem(segment: Segment) -> str:
    return _PROBLEMS.get(segment.facts.detail, "Failed")


def _without_instances(job: Job, segments: list[Segment], instances: list[Json]) -> Iterator[Segment]:
    free = Intervals((segment.first, segment.last) for segment in segments)
    for row in instances:
        period = job.record.at(plan_time := plan_time_sort_key(row), extended=True)
        if period and row["name"] in job.period_names(plan_time, period.timetable):
            free.remove(plan_time, plan_time)
    for segment in segments:
        yield from filter(None, (segment.clip(lo, hi) for lo, hi in free.within(segment.first, segment.last)))


def _stretches(job: Job, segments: Iterator[Segment]) -> list[list[Segment]]:
    """Joins neighbours with one problem. The record splits them wherever their spacing changes, as at a weekend."""
    stretches: list[list[Segment]] = []
    for segment in segments:
        before = stretches[-1][-1] if stretches else None
        if before and _problem(before) == _problem(segment) and job.record.after(before.last) == segment.first:
            stretches[-1].append(segment)
        else:
            stretches.append([segment])
    return stretches


def _period_links(job: Job, stretch: list[Segment], problem: str) -> list[tuple[str, ChainLink]]:
    count = sum(segment.count() for segment in stretch)
    if count == 1 or (problem == "Failed" and count <= _MOST_FAILURES_APART):
        return [(problem, link_of(_period(job, segment, each))) for segment in stretch for each in segment.periods()]
    first, last = _period(job, stretch[0], stretch[0].first), _period(job, stretch[-1], stretch[-1].last)
    message = f"{count:,} periods from {first.plan_time} to {last.plan_time} {_RANGE_ENDINGS[problem]}"
    row = {**period_row(first), "message": message, "count": count, "lastPlanTime": last.plan_time}
    bounds = job.key, first.plan_time, last.plan_time
    return [(problem, ChainLink(row, True, [remedies.backfill(*bounds), remedies.force_range(*bounds)]))]


def _period(job: Job, segment: Segment, plan_time: int) -> Period:
    return Period(job, segment.clip(plan_time, plan_time) or segment)


def _message_links(job: Job, with_instance: Collection[str], now: float) -> Iterator[tuple[str, ChainLink]]:
    """Only for a Job with a trigger: an instance that was started by hand is gone because someone deleted it."""
    if job.spec is None or job.spec.trigger is None:
        return
    for name, run in {run["instance"]: run for run in known_runs(job) if "manual" in run}.items():
        is_recent = run["finishedAt"] >= now - LISTED_FOR
        if is_failure(run["phase"], run["reason"]) and is_recent and name not in with_instance:
            yield "Interrupted" if run["reason"] == Reason.JOB_DELETED else "Failed", link_of_run(job, run)


def link_of_run(job: Job, run: LoggedRun) -> ChainLink:
    """For a run that is no period. What started it went with its instance, so no command can repeat it."""
    interrupted = run["reason"] == Reason.JOB_DELETED
    ending = "was interrupted when its Job was deleted" if interrupted else f"ended as {run['phase']}"
    succeeded = run["phase"] == Phase.SUCCEEDED
    advice = "; to repeat it, send its message again" if job.spec and job.spec.trigger and not succeeded else ""
    row = {
        "kind": "JobInstance",
        "namespace": job.key[0],
        "name": run["instance"],
        "job": job.name,
        "planTime": local_text(run["planTime"], zone_of(job)),
        "phase": run["phase"],
        "reason": NO_PERIOD,
        "message": f"from the history: it {ending}{advice}",
        "late": False,
    }
    return ChainLink(row, needs_a_person=not succeeded)

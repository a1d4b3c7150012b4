"""A Job's periods in a range: when each is due, what it waits for, and its mode, as the gates would find them."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import date, timedelta
from functools import lru_cache
from typing import NamedTuple

from tidewheel.api.base import Invalid, Json
from tidewheel.api.instance import Phase
from tidewheel.api.reasons import Reason
from tidewheel.engine.jobs.readiness import problem_in_files
from tidewheel.engine.lookups.candidate import Candidate, ModeDecision, UpstreamMatch
from tidewheel.engine.lookups.run_mode import decide_mode
from tidewheel.engine.lookups.upstreams import upstreams_used
from tidewheel.engine.model.compiled_job import CompiledJob
from tidewheel.engine.model.objects import Job
from tidewheel.engine.model.observed_status import BY_MODE
from tidewheel.periods import windows
from tidewheel.periods.clock import local_date, local_text
from tidewheel.periods.expressions import ExpressionError, OutputsAbsent
from tidewheel.periods.history import Detail
from tidewheel.periods.record import Outcome, Segment
from tidewheel.periods.timetable import Timetable

UNKNOWN_MODE = "Unknown"  # as a mode: a rule could not be evaluated


class UpstreamWait(NamedTuple):
    """The periods of one upstream from `first` to `last`."""

    upstream: Job
    first: int
    last: int
    any_one: bool = False

    def periods(self) -> Iterator[tuple[int, Timetable]]:
        for segment in self.upstream.record.segments(self.first, self.last):
            for plan_time in segment.periods():
                yield plan_time, segment.timetable


class PlannedPeriod(NamedTuple):
    job: Job
    instant: int
    instance: str
    plan_time: str
    due_time: str
    mode: str
    decided_by: str | None
    waits: list[UpstreamWait]
    canceled_by: Job | None  # an upstream with no period in its Traditional window
    error: ExpressionError | None  # why the mode is unknown
    period: Segment  # the stretch of the Job's record that holds it
    is_recorded: bool  # its mode is the one that it ran with, and not what today's spec would give it

    @property
    def would_fail(self) -> bool:
        """Outputs that a rule lacks are no error: the run waits for them."""
        return self.error is not None and not isinstance(self.error, OutputsAbsent)

    @property
    def forecast(self) -> str | None:
        """Its mode, or the outcome that will end it before its mode counts. None if it has ended without a mode."""
        if self.is_recorded:
            return self.mode
        if self.period.outcome is not Outcome.PENDING:
            return None
        if self.period.virtual and self.job.spec and self.job.spec.suspend:
            return Outcome.MISSED.value
        if self.canceled_by:
            return Outcome.CANCELED.value
        return Outcome.FAILED.value if self.would_fail else self.mode

    @property
    def plan_date(self) -> str:
        return self.plan_time[:10]

    @property
    def data_date(self) -> str:
        return _day_before(self.plan_time[:10])

    def as_json(self) -> Json:
        return {
            "instance": self.instance,
            "planTime": self.plan_time,
            "dueTime": self.due_time,
            "dataDate": self.data_date,
            "mode": self.mode,
            "decidedBy": self.decided_by,
            "waitsFor": self._waits_for() if self.waits else [],
        }

    def _waits_for(self) -> list[Json]:
        found: dict[tuple[int, str, str], Json] = {}
        for wait in self.waits:
            namespace, name = wait.upstream.key
            elsewhere = {} if namespace == self.job.key[0] else {"namespace": namespace}
            for instant, timetable in wait.periods():
                text = local_text(instant, timetable.zone)
                found[instant, name, namespace] = {"job": name, **elsewhere, "planTime": text}
        return [found[key] for key in sorted(found)]


@lru_cache(maxsize=64)
def _day_before(day: str) -> str:
    return (date.fromisoformat(day) - timedelta(days=1)).isoformat()


def timetable_of(job: Job) -> Timetable:
    """Raises Invalid for a Job that has no plan."""
    if problem := problem_in_files(job):
        raise Invalid(problem.reason, f"Job {job.name} is not ready: {problem.message}")
    if job.record.timetable is None:
        raise Invalid(Reason.JOB_UNSCHEDULED, f"Job {job.name} has no schedule, so no periods")
    return job.record.timetable


def planned_periods(job: Job, lo: int, hi: int, outputs: Mapping[str, Json] | None = None) -> Iterator[PlannedPeriod]:
    """Oldest first, for a Job that `timetable_of` accepts. `outputs` are supposed for upstreams, by Job name."""
    spec = job.default_instance_spec
    for period in job.record.segments(lo, hi):
        timetable = period.timetable
        for instant in period.periods():
            run = Candidate(job, job.period_name(instant, timetable), instant, timetable, spec, live=True)
            waits, canceled_by = _waits(run, timetable) if job.upstreams else ([], None)
            error, recorded = None, _recorded_mode(run, period)
            try:
                decision = recorded or _supposed_mode(run, outputs or {})
            except ExpressionError as failure:
                decision, error = ModeDecision(UNKNOWN_MODE), failure
            plan_time, due = local_text(instant, timetable.zone), timetable.due(instant)
            due_time = plan_time if due == instant else local_text(due, timetable.zone)
            yield PlannedPeriod(
                job,
                instant,
                run.name,
                plan_time,
                due_time,
                *decision,
                waits,
                canceled_by,
                error,
                period,
                bool(recorded),
            )


def _waits(run: Candidate, timetable: Timetable) -> tuple[list[UpstreamWait], Job | None]:
    waits, canceled_by, run.cached_matches = [], None, []
    for dependency, upstream in zip(run.compiled.spec.dependencies, run.job.upstreams, strict=True):
        found = windows.match(dependency, timetable, run.plan_time, upstream.record)
        run.cached_matches.append(UpstreamMatch(dependency, upstream, found))
        if found.cancels:
            canceled_by = upstream
        if dependency.after_previous_cycle:
            before = windows.previous_cycle(dependency, timetable, run.plan_time, upstream.record)
            if before.first is not None and before.last is not None:
                waits.append(UpstreamWait(upstream, before.first, before.last))
        if found.first is not None and found.last is not None:
            waits.append(UpstreamWait(upstream, found.first, found.last, found.require == "Any"))
    return waits, canceled_by


def _recorded_mode(run: Candidate, period: Segment) -> ModeDecision | None:
    """What a cluster has recorded, which today's spec cannot change."""
    instance = run.job.periods.get(run.plan_time)
    if instance and "mode" in (status := instance.status):
        return ModeDecision(status["mode"], status.get("decidedBy"))
    if period.outcome is Outcome.DRY_RUN:
        return ModeDecision("DryRun", BY_MODE)
    facts = period.facts
    if facts.detail is Detail.DRY or period.outcome is Outcome.SKIPPED:
        mode = "DryRun" if facts.detail is Detail.DRY else "Skip"
        # The record does not keep what decided it, so a rule or the calendar is named only if it still would.
        with suppress(ExpressionError):
            if (today := _supposed_mode(run, {})).mode == mode and today.decided_by != BY_MODE:
                return today
        return ModeDecision(mode)
    ran = facts.runs and facts.detail is Detail.NONE and facts.has_outputs is not None
    return ModeDecision("Normal") if ran and period.outcome in (Outcome.SUCCEEDED, Outcome.FAILED) else None


def _supposed_mode(run: Candidate, outputs: Mapping[str, Json]) -> ModeDecision:
    if run.compiled.rules and run.compiled.reads_upstreams:
        for use in upstreams_used(run):
            if use.get("phase") == Outcome.PENDING:
                use["phase"] = Phase.SUCCEEDED
            if use["job"] in outputs and "last" in use:
                use["outputs"] = outputs[use["job"]]
    # A parameter that lacks outputs holds a run, but does not change its mode.
    return decide_mode(run, require_outputs=False)


def upstreams_in_rules(compiled: CompiledJob) -> set[str]:
    """The upstreams whose results can change a period's mode."""
    expressions = [condition for _, condition in compiled.rules]
    references = {reference for expression in expressions for reference in expression.references}
    if any(root == "parameters" for root, _ in references):
        references.update(*(template.references for template in compiled.parameters.values()))
    read = {key for root, key in references if root == "upstream"}
    return {name for name in compiled.reads_upstreams if name in read or None in read}


def calendar_remarks(job: Job, lo: int, hi: int) -> Iterator[str]:
    if job.calendar and job.days and (timetable := job.record.timetable):
        first, last = (local_date(bound, timetable.zone).year for bound in (lo, hi))
        if missing := job.days.missing_days(range(first, last + 1)):
            yield f"calendar {job.calendar.key[1]}: {missing}"


def dependency_remarks(job: Job) -> Iterator[str]:
    """What is valid, and probably not meant."""
    own = job.record.timetable
    for dependency, upstream in zip(job.spec.dependencies if job.spec else (), job.upstreams, strict=True):
        theirs = upstream.record.timetable
        if own and theirs and (remark := windows.remark(dependency, own, theirs)):
            yield remark

"""Which periods a Backfill covers, and which of them it runs. A generator, so that a large plan delays nothing."""

from collections.abc import Generator, Iterable, Iterator

from tidewheel.api.backfill import MAX_PERIODS, BackfillSpec
from tidewheel.api.base import Invalid
from tidewheel.api.reasons import Cause, Reason
from tidewheel.engine.backfills.built_on import STEPS_AT_ONCE, has_period, later_in_chain, that_ran
from tidewheel.engine.backfills.stale import find_stale
from tidewheel.engine.model.links import upstream_components, with_downstream
from tidewheel.engine.model.objects import BackfillPlan, Job, JobPlan
from tidewheel.periods.clock import DAY, parse_bound
from tidewheel.periods.intervals import Intervals
from tidewheel.periods.record import Outcome
from tidewheel.periods.windows import match, reach

_MOST_RANGES = 10_000  # they are stored in the status
_COUNTED_AT_ONCE = 1000 * DAY


def runs_again(existing: str, outcome: Outcome) -> bool:
    if existing == "Keep":
        return outcome is Outcome.MISSED
    return existing == "Rerun" or outcome is not Outcome.SUCCEEDED


def plan_backfill(spec: BackfillSpec, roots: list[Job], created: int) -> Generator[None, None, BackfillPlan]:
    plan, ranges = BackfillPlan(), 0
    jobs = dict.fromkeys(with_downstream(roots) if spec.downstream else roots)
    for job in [job for component in upstream_components(jobs) for job in component if job in jobs]:
        periods, until = JobPlan(), _due_until(job, created)
        if job in roots:
            _cover_ranges(spec, job, until, periods)
        if spec.downstream:
            yield from _cover_dependent_periods(plan, job, until, periods)
        _choose_periods_to_run(spec, job, periods)
        if spec.downstream and not spec.force_success:
            yield from _cover_chain(job, until, periods)
        plan.total += yield from _count(job, periods.covered, MAX_PERIODS - plan.total)
        plan.jobs[job] = periods
        ranges += len(periods.to_run) + len(periods.stale)
        if ranges > _MOST_RANGES:
            raise Invalid(
                Reason.TOO_LARGE, f"its periods lie in over {_MOST_RANGES:,} separate stretches; narrow ranges"
            )
    plan.kept = plan.total
    for job, periods in plan.jobs.items():
        plan.kept -= yield from _count(job, periods.to_run, MAX_PERIODS)
    if not spec.force_success:  # forcing replaces no data
        plan.staleness = yield from find_stale({job: periods.to_run for job, periods in plan.jobs.items()}, created)
    return plan


def undeclared_parameters(spec: BackfillSpec, jobs: Iterable[Job]) -> Cause | None:
    declared = {name for job in jobs if job.compiled for name in job.compiled.definition.parameter_names}
    unknown = ", ".join(sorted(spec.parameters.keys() - declared))
    return Cause(Reason.INVALID_PARAMETER, f"parameters: none of its Jobs declares {unknown}") if unknown else None


def _due_until(job: Job, created: int) -> int:
    """The Backfill's creation, or the last later plan time that the calendar had made due by then."""
    until = created
    for span in job.record.stored(created + 1, job.record.through):
        for plan_time in span.periods():
            if job.day_off_timetable(span.timetable).due(plan_time) > created:
                return until
            until = plan_time
    return until


def _cover_ranges(spec: BackfillSpec, job: Job, until: int, periods: JobPlan) -> None:
    record = job.record
    assert record.timetable is not None
    for index, bounds in enumerate(spec.ranges):
        try:
            lo = parse_bound(bounds.from_, record.timetable.zone, end=False)
            hi = parse_bound(bounds.to, record.timetable.zone, end=True)
        except Invalid as error:
            raise Invalid(Reason.INVALID_RANGE, f"ranges[{index}]: {error.message}") from None
        if lo > hi:
            raise Invalid(Reason.INVALID_RANGE, f"ranges[{index}]: from is after to; swap them")
        first, last = record.after(lo - 1, extended=True), record.before(min(hi, until) + 1, extended=True)
        if first is not None and last is not None and first <= last:
            periods.covered.add(first, last)


def _cover_dependent_periods(plan: BackfillPlan, job: Job, until: int, periods: JobPlan) -> Iterator[None]:
    timetable = job.record.timetable
    if job.spec is None or timetable is None:
        return
    for dependency, upstream in list(zip(job.spec.dependencies, job.upstreams, strict=True)):
        theirs = plan.jobs.get(upstream)
        spans = (reach(dependency, timetable, upstream.record, *span) for span in theirs.covered) if theirs else ()
        for lo, hi in Intervals(spans):
            assert theirs is not None
            # Counting refuses too many periods far sooner than matching each of them.
            yield from _count(job, [(lo, min(hi, until))], MAX_PERIODS, extended=False)
            since: dict[Intervals, int] = {}  # where the present stretch of each set began
            for index, plan_time in enumerate(job.record.periods(lo, min(hi, until))):
                found = match(dependency, timetable, plan_time, upstream.record)
                for source, target in ((theirs.covered, periods.covered), (theirs.to_run, periods.stale)):
                    if has_period(upstream, source, found.lo, found.hi):
                        target.add(since.setdefault(target, plan_time), plan_time)
                    else:
                        since.pop(target, None)
                if index % STEPS_AT_ONCE == 0:
                    yield


def _cover_chain(job: Job, until: int, periods: JobPlan) -> Iterator[None]:
    later = yield from later_in_chain(job, periods.to_run, until, lambda segment: that_ran(job, segment))
    for lo, hi in later:
        for target in (periods.covered, periods.stale, periods.to_run):
            target.add(lo, hi)


def _choose_periods_to_run(spec: BackfillSpec, job: Job, periods: JobPlan) -> None:
    for lo, hi in periods.covered:
        since = None
        for segment in job.record.segments(lo, hi, extended=True):
            if not segment.outcome.is_success if spec.force_success else runs_again(spec.existing, segment.outcome):
                since = segment.first if since is None else since
                periods.to_run.add(since, segment.last)
            else:
                since = None
    for lo, hi in () if spec.force_success else periods.stale:
        periods.to_run.add(lo, hi)


def _count(
    job: Job, periods: Iterable[tuple[int, int]], most: int, *, extended: bool = True
) -> Generator[None, None, int]:
    count = 0
    for first, last in list(periods):
        for lo in range(first, last + 1, _COUNTED_AT_ONCE):
            count += job.record.count(lo, min(lo + _COUNTED_AT_ONCE - 1, last), extended)
            if count > most:
                raise Invalid(
                    Reason.TOO_LARGE, f"it covers over {MAX_PERIODS:,} periods; narrow ranges, or split it into several"
                )
            if lo > first:
                yield
    return count

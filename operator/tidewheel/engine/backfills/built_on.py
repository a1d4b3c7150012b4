"""The periods that were built on some others: through a dependency, or through a SelfDependent Job's chain."""

from collections.abc import Callable, Generator, Iterator

from tidewheel.api.dependency import Dependency
from tidewheel.api.reasons import Reason
from tidewheel.engine.lookups.upstreams import as_matched_before, logged_names
from tidewheel.engine.model.objects import Job
from tidewheel.engine.model.run_log import matched_upstreams
from tidewheel.periods.clock import EARLIEST
from tidewheel.periods.history import Detail
from tidewheel.periods.intervals import Intervals
from tidewheel.periods.record import Outcome, Record, Segment
from tidewheel.periods.timetable import Timetable
from tidewheel.periods.windows import Match, match, reach

STEPS_AT_ONCE = 200
_SPANS_AT_ONCE = 5  # each costs some dozens of matches


def has_period(job: Job, periods: Intervals, lo: int, hi: int) -> bool:
    return any(
        (job.record.after(first - 1, extended=True) or last + 1) <= last for first, last in periods.within(lo, hi)
    )


def periods_reading(
    job: Job, dependency: Dependency, upstream: Job, sources: Intervals, until: int, among: Intervals | None
) -> Generator[None, None, Intervals]:
    """The Job's successful or running periods whose window holds one of these periods of the upstream.

    `among` is what an earlier search found. The runs are then not asked again, as a Backfill has filled empty windows.
    """
    record, near, found, steps = job.record, Intervals(), Intervals(), 0
    for index, (lo, hi) in enumerate(sources, 1):
        for timetable in _timetables_around(record, lo, hi):
            near.add(*reach(dependency, timetable, upstream.record, lo, hi))
        if index % _SPANS_AT_ONCE == 0:
            yield
    ran_without = _ran_without(job, upstream, sources) if near and among is None else None
    for lo, hi in near:
        since = None
        for plan_time, segment in _with_results(job, lo, min(hi, until)):
            window = match(dependency, segment.timetable, plan_time, upstream.record) if segment else None
            reads = window and has_period(upstream, sources, window.lo, window.hi)
            if window and reads and not (ran_without and ran_without(plan_time, window)):
                since = plan_time if since is None else since
                found.add(since, plan_time)
            else:
                since = None
            if (steps := steps + 1) % STEPS_AT_ONCE == 0:
                yield
    return found if among is None else found.shared_with(among)


def _with_results(job: Job, lo: int, hi: int) -> Iterator[tuple[int, Segment | None]]:
    """The periods that have a result or are making one, each with its segment. None marks a break between them."""
    for segment in job.record.segments(lo, hi, extended=True):
        if segment.outcome is Outcome.SUCCEEDED:
            yield from ((t, None if is_dry(job, segment, t) else segment) for t in segment.periods())
            continue
        yield segment.first, None
        for plan_time in list(job.open_periods.irange(segment.first, segment.last)):
            yield plan_time, segment if _is_running(job, plan_time) else None
            yield plan_time, None


def _ran_without(job: Job, upstream: Job, sources: Intervals) -> Callable[[int, Match], bool]:
    """Tells whether a period's last run is known not to have read these periods: the Job did not depend on the upstream
    then, or an edit of the upstream's schedule has added them since."""
    names = logged_names(upstream)
    logged = {run["planTime"]: run for run in job.recorder.contents.runs.runs() if "manual" not in run}

    def ran_without(plan_time: int, window: Match) -> bool:
        instance, run = job.periods.get(plan_time), logged.get(plan_time)
        if instance and instance.has_started:
            uses = instance.status.get("upstreams", [])
            named = [f"{use.get('namespace', job.key[0])}/{use['job']}" for use in uses]
            matched = matched_upstreams(uses, job.key[0])
        # The log does not name an upstream whose window was empty.
        elif run is None or "startedAt" not in run or run["reason"] == Reason.FORCED or window.last is None:
            return False
        else:
            matched = run.get("upstreams", [])
            named = [name for name, _ in matched]
        if names.isdisjoint(named):
            return True
        read = as_matched_before(window, upstream, matched).last
        return read is not None and read != window.last and not has_period(upstream, sources, window.lo, read)

    return ran_without


def _timetables_around(record: Record, lo: int, hi: int) -> list[Timetable]:
    """A period's window goes by the schedule that it ran under, which may not be today's."""
    times = (record.before(lo), record.after(lo - 1), record.before(hi + 1), record.after(hi))
    periods = (record.at(time) for time in times if time is not None)
    timetables = (record.timetable, *(period.timetable for period in periods if period))
    return list({timetable.recurrence: timetable for timetable in timetables if timetable}.values())


def later_in_chain(
    job: Job, sources: Intervals, until: int, links: Callable[[Segment], Segment | None]
) -> Generator[None, None, Intervals]:
    """The periods of a SelfDependent Job that follow one of these without a break.

    `links` gives the periods at the start of a segment that carry the chain on.
    """
    record, found, reached, steps = job.record, Intervals(), EARLIEST, 0
    if job.spec is None or job.spec.cross_cycle != "SelfDependent":
        return found
    for first, last in _on_either_side_of_creation(record, sources):
        # The Job's first live period does not wait for the one before it, so no chain crosses its creation.
        end, since = min(until, record.created) if first <= record.created else until, None
        for segment in record.segments(max(first, reached) + 1, end, extended=True):
            if (steps := steps + 1) % STEPS_AT_ONCE == 0:
                yield
            if linked := links(segment):
                since, reached = linked.first if since is None else since, linked.last
                found.add(since, reached)
            if linked is None or linked.last < segment.last:
                since = None
                if segment.last > last:
                    break
        if (steps := steps + 1) % STEPS_AT_ONCE == 0:
            yield
    return found


def that_ran(job: Job, segment: Segment) -> Segment | None:
    return segment if segment.outcome is Outcome.FAILED else that_succeeded_or_runs(job, segment)


def that_succeeded_or_runs(job: Job, segment: Segment) -> Segment | None:
    """A period that is running counts, since it has started on the old result."""
    if segment.outcome.is_success:
        return segment
    return segment.clip(segment.first, segment.first) if _is_running(job, segment.first) else None


def is_dry(job: Job, segment: Segment, plan_time: int) -> bool:
    """Whatever its upstreams had given. A dry run by a rule does not count, since the rule may have read them."""
    if segment.facts.detail is not Detail.DRY:
        return segment.outcome is Outcome.DRY_RUN
    days = job.day_off_timetable(segment.timetable)
    return days.day_off(plan_time) or days.omits(plan_time) or job.record.is_filler(plan_time, segment.timetable)


def _is_running(job: Job, plan_time: int) -> bool:
    instance = job.periods.get(plan_time)
    return instance is not None and instance.is_open and instance.has_started and not instance.wants_next_run


def _on_either_side_of_creation(record: Record, periods: Intervals) -> Iterator[tuple[int, int]]:
    """The ranges, cut in two at the Job's creation, each from its first period."""
    for lo, hi in list(periods):
        for start, last in ((lo, min(hi, record.created)), (max(lo, record.created + 1), hi)):
            if start <= last and (first := record.after(start - 1, extended=True)) is not None and first <= last:
                yield first, last

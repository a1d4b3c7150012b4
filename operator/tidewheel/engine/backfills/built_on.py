"""The periods that were built on some others: through a dependency, or through a SelfDependent Job's chain."""

from collections.abc import Callable, Generator, Iterator

from tidewheel.api.dependency import Dependency
from tidewheel.engine.model.job import Job
from tidewheel.periods.clock import EARLIEST
from tidewheel.periods.intervals import Intervals
from tidewheel.periods.record import Outcome, Record, Segment
from tidewheel.periods.timetable import Timetable
from tidewheel.periods.windows import match, reach

STEPS_AT_ONCE = 200
_SPANS_AT_ONCE = 5  # each costs some dozens of matches


def has_period(job: Job, periods: Intervals, lo: int, hi: int) -> bool:
    return any(
        (job.record.after(first - 1, extended=True) or last + 1) <= last for first, last in periods.within(lo, hi)
    )


def successes_reading(
    job: Job, dependency: Dependency, upstream: Job, sources: Intervals, until: int
) -> Generator[None, None, Intervals]:
    """The Job's successful periods whose window holds one of these periods of the upstream."""
    record, near, found, steps = job.record, Intervals(), Intervals(), 0
    for index, (lo, hi) in enumerate(sources, 1):
        for timetable in _timetables_around(record, lo, hi):
            near.add(*reach(dependency, timetable, upstream.record, lo, hi))
        if index % _SPANS_AT_ONCE == 0:
            yield
    for lo, hi in near:
        since = None
        for segment in record.segments(lo, min(hi, until), extended=True):
            succeeded = segment.outcome.is_success
            for plan_time in segment.periods() if succeeded else (segment.first,):
                window = match(dependency, segment.timetable, plan_time, upstream.record) if succeeded else None
                if window and has_period(upstream, sources, window.lo, window.hi):
                    since = plan_time if since is None else since
                    found.add(since, plan_time)
                else:
                    since = None
                if (steps := steps + 1) % STEPS_AT_ONCE == 0:
                    yield
    return found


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
    """A period that is running counts, since it has started on the old result."""
    if segment.outcome.is_success or segment.outcome is Outcome.FAILED:
        return segment
    instance = job.periods.get(segment.first)
    return (
        segment.clip(segment.first, segment.first) if instance and instance.is_open and instance.has_started else None
    )


def that_succeeded(segment: Segment) -> Segment | None:
    return segment if segment.outcome.is_success else None


def _on_either_side_of_creation(record: Record, periods: Intervals) -> Iterator[tuple[int, int]]:
    """The ranges, cut in two at the Job's creation, each from its first period."""
    for lo, hi in list(periods):
        for start, last in ((lo, min(hi, record.created)), (max(lo, record.created + 1), hi)):
            if start <= last and (first := record.after(start - 1, extended=True)) is not None and first <= last:
                yield first, last

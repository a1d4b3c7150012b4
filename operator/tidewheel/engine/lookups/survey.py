"""How a range of a Job's periods stands, going by its instances first, then its Backfills, then its record."""

from typing import NamedTuple

from tidewheel.engine.model.objects import Job
from tidewheel.periods.history import Detail
from tidewheel.periods.record import Outcome, Segment

ENDINGS = {
    Outcome.FAILED: "failed",
    Outcome.CANCELED: "was canceled",
    Outcome.SKIPPED: "was skipped",
    Outcome.MISSED: "was missed",
    Outcome.UNKNOWN: "has an unknown outcome",
}


class Survey(NamedTuple):
    unfinished: int | None  # the first period that is yet to end
    failure: Segment | None  # the first that ended without success
    success: int | None  # the last found to have succeeded
    restored: Segment | None  # the first that is Unknown after a restore, and so may not have run at all


def survey(job: Job, first: int, last: int) -> Survey:
    """Costs a step for each span, not for each period."""
    unfinished = next(iter(job.open_periods.irange(first, last)), None) if job.open_periods else None
    if (backfilled := first_to_be_backfilled(job, first, last)) is not None:
        unfinished = backfilled if unfinished is None else min(unfinished, backfilled)
    nothing_reopened = unfinished is None
    failure = success = restored = None
    for segment in job.record.segments(first, last):
        if segment.outcome is Outcome.PENDING:
            unfinished = segment.first if unfinished is None else min(unfinished, segment.first)
        elif segment.outcome.is_success:
            success = (segment.last if nothing_reopened else _first_not_reopened(job, segment)) or success
        elif segment.facts.detail is Detail.RESTORED:
            if restored is None and (unknown := _first_not_reopened(job, segment)) is not None:
                restored = job.record.at(unknown)
        elif failure is None and (ended := _first_not_reopened(job, segment)) is not None:
            failure = job.record.at(ended)
    return Survey(unfinished, failure, success, restored)


def first_to_be_backfilled(job: Job, first: int, last: int) -> int | None:
    """The first period in this range that an unfinished Backfill will run."""
    # After an edit of the schedule, the claimed periods may no longer be among its plan times.
    found = min((t for progress in job.backfills for t in progress.claimed if first <= t <= last), default=None)
    for progress in job.backfills:
        for lo, hi in progress.remaining.within(first, last):
            period = job.record.after(lo - 1, extended=True)
            if period is not None and period <= hi:
                found = period if found is None else min(found, period)
                break
    return found


def _first_not_reopened(job: Job, segment: Segment) -> int | None:
    period: int | None = segment.first
    while period is not None and period <= segment.last:
        ranges = (progress.remaining.first_within(period, segment.last) for progress in job.backfills)
        reopened_until = max((found[1] for found in ranges if found and found[0] == period), default=None)
        if reopened_until is None and period not in job.open_periods:
            return period
        period = job.record.after(reopened_until or period)
    return None

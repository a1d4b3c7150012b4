"""A Backfill with `forceSuccess`: its periods that have no instance are marked in the record, a range at a time."""

from tidewheel.api.backfill import BackfillSpec
from tidewheel.api.history import LoggedRun
from tidewheel.api.instance import Phase
from tidewheel.api.reasons import Reason
from tidewheel.engine.model.objects import BackfillJobProgress, Job
from tidewheel.periods.clock import EARLIEST, LATEST
from tidewheel.periods.intervals import Intervals
from tidewheel.periods.record import Segment


def force_ranges(progress: BackfillJobProgress, spec: BackfillSpec, now: float) -> None:
    """They are counted only once the history is stored, so a crash in between marks them again."""
    job, status = progress.job, progress.backfill.status
    assert status is not None
    ranges = list(_without_instances(progress))
    for lo, hi in ranges:
        if unsucceeded := [part for part in job.record.segments(lo, hi, extended=True) if not part.outcome.is_success]:
            for part in unsucceeded:
                job.recorder.force(part)
            _log(job, unsucceeded, spec, now)
            # A period from before `start` enters windows whose waiters have not subscribed to its time.
            job.recorder.dependants.wake(EARLIEST, LATEST)
            progress.forced_in = job.recorder.version
    if not job.recorder.is_stored(progress.forced_in):
        job.requeue_upkeep()
        return
    for lo, hi in ranges:
        status["succeeded"] += job.record.count(lo, hi, extended=True)
        progress.remaining.remove(lo, hi)
        progress.unstored.add(lo)
        job.recorder.wake_waiters(lo, hi)


def _without_instances(progress: BackfillJobProgress) -> Intervals:
    free, earlier = Intervals(progress.remaining), True
    for plan_time in (*progress.job.periods, *progress.claimed):
        free.remove(plan_time, plan_time)
    for other in progress.job.backfills:
        earlier &= other is not progress
        for lo, hi in other.remaining if earlier else ():
            free.remove(lo, hi)
    return free


def _log(job: Job, parts: list[Segment], spec: BackfillSpec, now: float) -> None:
    last = parts[-1]
    run: LoggedRun = {
        "instance": job.period_name(last.last, last.timetable),
        "planTime": last.last,
        "run": max(last.facts.runs, 1),
        "finishedAt": int(now),
        "phase": Phase.SUCCEEDED,
        "reason": Reason.FORCED,
        "periods": sum(part.count() for part in parts),
    }
    if spec.requested_by:
        run["forcedBy"] = spec.requested_by
    if spec.note:
        run["note"] = spec.note
    if job.runs_kept:
        job.recorder.log_run(run, job.runs_kept)

"""What a Job's history says to a person: its last runs, and the periods that still need someone."""

from tidewheel.api.history import LISTED_FOR, LoggedRun
from tidewheel.engine.model.objects import Job
from tidewheel.periods.clock import LATEST
from tidewheel.periods.history import Detail
from tidewheel.periods.intervals import Intervals
from tidewheel.periods.record import Outcome, Segment

_UNASKED = frozenset({Detail.EXPIRED, Detail.INTERRUPTED, Detail.JOB_ABSENT, Detail.RESTORED})


def last_runs(job: Job) -> list[LoggedRun]:
    """Oldest first."""
    return job.recorder.contents.runs.runs()[-job.runs_kept :] if job.runs_kept else []


def known_runs(job: Job) -> list[LoggedRun]:
    """The last runs, after the failed messages that are no longer among them."""
    runs = last_runs(job)
    names = {run["instance"] for run in runs}
    earlier: list[LoggedRun] = [
        {
            "instance": each.instance,
            "planTime": each.plan_time,
            "run": each.run,
            "finishedAt": each.ended_at,
            "phase": each.phase,
            "reason": each.reason,
            "manual": True,
        }
        for each in job.recorder.contents.runs.failures().messages
        if each.instance not in names
    ]
    return earlier + runs


def unresolved_periods(job: Job, now: float) -> list[Segment]:
    """The periods that failed, expired, were interrupted, or fell into a deletion or a restore in the last seven
    days, and that nobody has mended since. Oldest first."""
    contents, since = job.recorder.contents, int(now) - LISTED_FOR
    ranges = Intervals([(since, LATEST)])
    if contents.gap_from is not None and (contents.gap_recorded_at or 0) >= since:
        ranges.add(contents.gap_from, LATEST)
    for run in contents.runs.runs():
        if run["finishedAt"] >= since and "manual" not in run:
            ranges.add(run["planTime"], run["planTime"])
    for first, last, ended_at in contents.runs.failures().ranges:
        if ended_at >= since:
            ranges.add(first, last)
    spans = (span for lo, hi in ranges for span in job.record.stored(lo, hi))
    return [span for span in spans if span.outcome is Outcome.FAILED or span.facts.detail in _UNASKED]

"""Holds a period that a Backfill is about to claim. If it started first, it would run twice."""

from tidewheel.api.instance import Phase
from tidewheel.api.reasons import Reason
from tidewheel.engine.lookups.candidate import Candidate
from tidewheel.engine.model.gate import Gate
from tidewheel.engine.model.verdict import Verdict, object_blocker

GATE = Gate("BackfillClaim", 70, "Backfill")


def check(run: Candidate) -> Verdict | None:
    if run.timetable is None or run.backfill_progress is not None:
        return None
    for progress in run.job.backfills:
        if run.plan_time in progress.remaining:
            run.subscribe(run.job.recorder.later_periods, run.plan_time, run.plan_time)
            key = progress.backfill.key
            blocker = object_blocker("Backfill", key)
            return Verdict(Phase.WAITING, Reason.BACKFILL, f"waiting for Backfill {key[1]}", blocker)
    return None

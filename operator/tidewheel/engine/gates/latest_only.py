"""Under `crossCycle: LatestOnly`, cancels a live period once a later one is due."""

from tidewheel.api.instance import Phase
from tidewheel.api.reasons import Reason
from tidewheel.engine.lookups.candidate import Candidate
from tidewheel.engine.model.gate import Gate
from tidewheel.engine.model.verdict import Verdict, period_blocker
from tidewheel.periods.record import Outcome

GATE = Gate("LatestOnly", 20, "Latest period")


def check(run: Candidate) -> Verdict | None:
    job = run.job
    # The backlog cancels the periods that have no instance, many at a time.
    if not (run.instance and run.live and job.spec and job.spec.cross_cycle == "LatestOnly"):
        return None
    for later in job.record.segments(run.plan_time + 1, job.record.through):
        if later.outcome is Outcome.MISSED:
            continue
        if (due := later.timetable.due(later.first)) > run.now:
            run.recheck_at(due)
            return None
        return Verdict(Phase.CANCELED, Reason.SUPERSEDED, f"superseded by {period_blocker(job, later.first)['name']}")
    return None

"""Holds a run until its plan time, or the time to which the calendar has moved it."""

from tidewheel.api.instance import Phase
from tidewheel.engine.lookups.candidate import Candidate
from tidewheel.engine.model.gate import Gate
from tidewheel.engine.model.history import WAIT_FOR_HISTORY
from tidewheel.engine.model.verdict import Verdict

GATE = Gate("DueTime", 10, "Due time", always_shown=True)


def check(run: Candidate) -> Verdict | None:
    if run.instance is None:
        return None
    due, job = run.instance.due_time, run.job
    if run.live and job.meta and due < job.meta.created < run.plan_time:  # so a copy of this Job may have run it
        due = max(due, job.meta.created + WAIT_FOR_HISTORY)
    if due <= run.now:
        return None
    run.recheck_at(due)
    message = "waiting for its plan time" if due == run.plan_time else f"due at {run.instance.status['dueTime']}"
    return Verdict(Phase.SCHEDULED, "", message)

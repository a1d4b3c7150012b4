"""Holds a run while its Job is missing or not ready."""

from tidewheel.api.instance import Phase
from tidewheel.api.reasons import Reason
from tidewheel.engine.lookups.candidate import Candidate
from tidewheel.engine.model.gate import Gate
from tidewheel.engine.model.objects import Job
from tidewheel.engine.model.verdict import Verdict, object_blocker

GATE = Gate("JobReady", 50, "Job ready", always_shown=True)
_HISTORY_IS_HELD = "a change to its JobHistory is not stored yet"


def check(run: Candidate) -> Verdict | None:
    job = run.job
    if job.problem or job.compiled is None:
        return job_not_ready(job)
    follows_new_schedule = run.live and run.timetable and job.recorder.is_new_schedule(run.timetable)
    if run.instance and (job.recorder.is_held or follows_new_schedule):
        job.wake_when_history_is_stored(run.instance)
        return job_not_ready(job)
    return None


def job_not_ready(job: Job) -> Verdict:
    message = f"Job {job.name} is not ready: {job.problem.message if job.problem else _HISTORY_IS_HELD}"
    return Verdict(Phase.WAITING, Reason.JOB_NOT_READY, message, object_blocker("Job", job.key), {"name": GATE.name})

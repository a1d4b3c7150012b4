"""Reconciles a Job, in two stages: when it is new, edited or gone; and its upkeep, once all starts are sent."""

from tidewheel.api.base import Invalid
from tidewheel.api.reasons import Cause, Reason
from tidewheel.api.status import JobStatus
from tidewheel.engine.jobs.backlog import create_instances, drop_backlog
from tidewheel.engine.jobs.retention import prune_instances
from tidewheel.engine.jobs.revisions import pin_revision, prune_revisions
from tidewheel.engine.jobs.schedule import apply_schedule, calendar_lookup
from tidewheel.engine.jobs.status import queue_job_status
from tidewheel.engine.model.indexing import reindex_instances
from tidewheel.engine.model.job import Job, Revisions
from tidewheel.engine.model.links import link_job
from tidewheel.engine.model.positions import Positions
from tidewheel.engine.model.stages import Stage
from tidewheel.engine.model.state import State
from tidewheel.engine.triggers.reconcile import apply_trigger, reconcile_stream
from tidewheel.periods.clock import ALL_TIME


def reconcile_job_spec(state: State, job: Job) -> None:
    reloaded = job.loaded_uid != job.uid or job.unreadable is not None
    link_job(state, job)
    if reloaded:
        _load_status(state, job)
    if job.exists and not job.unreadable:
        apply_schedule(state, job)
        pin_revision(state, job)
    apply_trigger(state, job, reloaded=reloaded)
    drop_backlog(job)
    job.instance_refusal = None  # the edit may have withdrawn that instance; if not, the next try tells
    job.concurrency.set_limit(job.spec.concurrency if job.spec else 1)
    reindex_instances(state, job, reloaded=reloaded)
    job.recorder.wake_waiters(*ALL_TIME)
    for affected in (job, *job.dependants):
        state.requeue(Stage.READINESS, affected)
    job.wake_backfills()
    state.requeue(Stage.SCHEDULE, job)


def reconcile_job_upkeep(state: State, job: Job) -> None:
    if not job.exists:
        if job.meta is None and not (job.instances or job.dependants or job.backfills or job in state.job_waiters):
            _remove(state, job)
        return
    if not job.unreadable:
        create_instances(state, job)
        reconcile_stream(state, job)
        prune_instances(state, job)
        prune_revisions(state, job)
    queue_job_status(state, job)


def _load_status(state: State, job: Job) -> None:
    status: JobStatus = job.stored.read() if job.exists else {}
    job.loaded_uid, job.unreadable = job.uid, None
    job.conditions = status.get("conditions", [])
    revision = status.get("revision")
    job.revisions = Revisions(current=revision, stored=revision, earlier=status.get("revisions", []))
    try:
        job.recorder.load(status, job.meta.created if job.meta else 0, calendar_lookup(state, job))
        Positions.read(status.get("trigger", {}))
    except (Invalid, LookupError, TypeError, ValueError) as error:
        job.recorder.load({}, job.meta.created if job.meta else 0, calendar_lookup(state, job))
        cause = f"{error} is missing" if isinstance(error, KeyError) else error.__cause__ or error
        fix = "run the version that wrote it, restore the status, or recreate the Job"
        job.unreadable = Cause(Reason.INVALID_HISTORY, f"status: its history cannot be read ({cause}); {fix}")


def _remove(state: State, job: Job) -> None:
    if state.jobs.get(job.key) is job:
        del state.jobs[job.key]
    for stage in Stage:
        state.work_queue.discard(stage, job)

"""Reconciles a Job, in two stages: when it is new, edited or gone; and its upkeep, once all starts are sent."""

from tidewheel.api.status import JobStatus
from tidewheel.engine.history.reconcile import note_reruns, reconcile_history
from tidewheel.engine.history.writing import queue_history_write
from tidewheel.engine.jobs.backlog import create_instances, drop_backlog
from tidewheel.engine.jobs.retention import prune_instances
from tidewheel.engine.jobs.revision_objects import restore_revisions
from tidewheel.engine.jobs.revisions import pin_revision, prune_revisions
from tidewheel.engine.jobs.schedule import apply_schedule
from tidewheel.engine.jobs.status import queue_job_status
from tidewheel.engine.model.indexing import reindex_instances
from tidewheel.engine.model.links import link_job
from tidewheel.engine.model.objects import Job
from tidewheel.engine.model.revisions import Revisions
from tidewheel.engine.model.stages import Stage
from tidewheel.engine.model.state import State
from tidewheel.engine.triggers.reconcile import apply_trigger, reconcile_stream
from tidewheel.periods.clock import ALL_TIME


def reconcile_job_spec(state: State, job: Job) -> None:
    is_another_job = job.loaded_uid != job.uid
    link_job(state, job)
    if is_another_job:
        _load_status(job)
    reloaded = reconcile_history(state, job) or is_another_job
    if job.exists and not job.history_problem:
        apply_schedule(state, job)
        pin_revision(state, job)
    apply_trigger(state, job, is_another_job=is_another_job)
    drop_backlog(job)
    job.instance_refusal = None  # the edit may have withdrawn that instance; if not, the next try tells
    job.concurrency.set_limit(job.spec.concurrency if job.spec else 1)
    reindex_instances(state, job, reloaded=reloaded)
    job.recorder.wake_waiters(*ALL_TIME)
    for affected in (job, *job.dependants):
        state.requeue(Stage.READINESS, affected)
    job.wake_backfills()
    for progress in job.backfills if reloaded else ():
        state.requeue(Stage.BACKFILL_SPEC, progress.backfill)
    state.requeue(Stage.SCHEDULE, job)


def reconcile_job_upkeep(state: State, job: Job) -> None:
    if job.exists and not job.history_problem:
        create_instances(state, job)
        reconcile_stream(state, job)
        prune_instances(state, job)
        prune_revisions(state, job)
        restore_revisions(state, job)
        note_reruns(job)
    queue_history_write(state, job)
    if job.exists:
        queue_job_status(state, job)
        return
    for successor in job.successors:
        if successor.history_problem or (job.histories.head and job.name not in successor.histories.inherited):
            state.requeue(Stage.JOB_SPEC, successor)
    is_named = job.instances or job.dependants or job.successors or job.backfills or job in state.job_waiters
    if job.meta is None and not is_named and not job.histories.objects:
        _remove(state, job)


def _load_status(job: Job) -> None:
    status: JobStatus = job.stored.read() if job.exists else {}
    job.loaded_uid, job.conditions = job.uid, status.get("conditions", [])
    revision = status.get("revision")
    job.revisions = Revisions(current=revision, stored=revision, earlier=status.get("revisions", []))


def _remove(state: State, job: Job) -> None:
    if state.jobs.get(job.key) is job:
        del state.jobs[job.key]
    for stage in Stage:
        state.work_queue.discard(stage, job)

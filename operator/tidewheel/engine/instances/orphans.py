"""An instance whose Job has been deleted. Its result goes into the history before its finalizer comes off."""

from tidewheel.api.instance import Phase
from tidewheel.api.reasons import Reason
from tidewheel.api.status import InstanceStatus, has_started
from tidewheel.api.values import format_time
from tidewheel.engine.instances.start import recover_start
from tidewheel.engine.model.active_run import ActiveRun
from tidewheel.engine.model.copies import is_copy
from tidewheel.engine.model.objects import Instance, Removal
from tidewheel.engine.model.results import record_result
from tidewheel.engine.model.stages import Stage
from tidewheel.engine.model.state import State
from tidewheel.ports.requests import JOBS, Priority, Request, Response, Verb


def wait_to_tell_who_deleted(state: State, instance: Instance, active: ActiveRun) -> bool:
    """The garbage collector's deletion may be seen before its Job's, and must not pass for a person's cancellation."""
    has_run = active.has_started and active.has_finished
    if instance.meta.deleted is None or not instance.is_owned or has_run or active.job_was_read:
        return False

    def on_response(response: Response) -> None:
        active.job_was_read = response.ok or response.code == 404
        instance.wake()

    read = Request(Verb.GET, JOBS, instance.job.key, uid=instance.owner_uid, on_response=on_response)
    state.queue_write(
        (instance, JOBS), Priority.STATUS, lambda: None if active.job_was_read or instance.is_gone else read
    )
    instance.removal = Removal.WAITING
    return True


def reconcile_orphan(state: State, instance: Instance, active: ActiveRun) -> None:
    job = instance.job
    if instance.owner_uid in job.histories.job_uids and not is_copy(instance):
        if instance.recorded_in is None:
            _record(instance, active, state.now)
        if not job.history_is_stored_for(instance):
            instance.removal = Removal.WAITING
            job.wake_when_history_is_stored(instance)
            return
    instance.removal, instance.recorded_in = Removal.RELEASING, instance.recorded_in or 0
    for attempt in active.attempts.values():
        state.requeue(Stage.ATTEMPT, attempt)


def _is_interrupted(instance: Instance, status: InstanceStatus) -> bool:
    """A rerun that someone waits for counts, though it has not started. A Backfill tells of its own."""
    observed = instance.observed
    if has_started(status) or (observed.run > 1 and observed.outcome is None and not instance.is_backfilled):
        return True
    # A Paused run has touched the period's data, and left no outcome.
    return any(run["phase"] == Phase.PAUSED and "startedAt" in run for run in status.get("previousRuns", [])[-1:])


def _record(instance: Instance, active: ActiveRun, now: float) -> None:
    job, status = instance.job, active.status
    status.setdefault("run", instance.spec.run)
    if not (active.has_started or active.has_finished):
        recover_start(active)
    if active.has_finished:
        record_result(instance, status)
    elif _is_interrupted(instance, status):
        ended = format_time(instance.meta.deleted or now)
        record_result(instance, {**status, "phase": Phase.CANCELED, "reason": Reason.JOB_DELETED, "finishedAt": ended})
    instance.recorded_in = job.recorder.version
    # Its period stays pending if it has not started. Its message must likewise be read again.
    if (event := instance.spec.event) and job.stream and event.stream == job.stream.positions.digest:
        if active.has_started or active.has_finished or status["run"] > 1:
            job.stream.positions.add(event.partition, event.offset, event.offset)
        elif instance.observed.run:
            job.stream.positions.take_back(event.partition, event.offset)
        instance.recorded_in = job.recorder.version = job.recorder.version + 1

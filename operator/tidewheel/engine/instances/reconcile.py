"""Reconciles an instance: decides its next phase, and queues whatever must be written to it."""

from tidewheel.api import labels
from tidewheel.api.base import Json
from tidewheel.api.instance import FINISHED, Phase
from tidewheel.api.reasons import Reason
from tidewheel.api.steering import Action
from tidewheel.engine.gates.job_ready import job_not_ready
from tidewheel.engine.instances.confirmation import check_confirmation
from tidewheel.engine.instances.deadline import check_deadline
from tidewheel.engine.instances.left_running import is_left_running, read_job_if_disowned
from tidewheel.engine.instances.orphans import reconcile_orphan, wait_to_tell_who_deleted
from tidewheel.engine.instances.pinned import pinned_definition
from tidewheel.engine.instances.requests import queue_instance_write
from tidewheel.engine.instances.restore import (
    end_as_recorded,
    end_if_copy,
    follow_record,
    reopen_if_still_to_come,
    resolve_restored,
)
from tidewheel.engine.instances.run import reconcile_running, stop_run
from tidewheel.engine.instances.slow_creations import follow_slow_creations
from tidewheel.engine.instances.start import reconcile_pending, recover_start
from tidewheel.engine.instances.status import set_phase
from tidewheel.engine.instances.steering import begin_next_run_if_requested
from tidewheel.engine.instances.stuck import note_stuck
from tidewheel.engine.instances.withdraw import withdraw_if_unwanted
from tidewheel.engine.jobs.retention import is_on_record
from tidewheel.engine.model.active_run import ActiveRun
from tidewheel.engine.model.identity import needs_no_record
from tidewheel.engine.model.objects import Instance, Removal
from tidewheel.engine.model.state import State
from tidewheel.engine.model.verdict import Verdict
from tidewheel.periods.record import Outcome
from tidewheel.ports.requests import JOBS, owner_reference

_FORCED = Verdict(Phase.SUCCEEDED, Reason.FORCED, "forced to succeed")


def reconcile_instance(state: State, instance: Instance) -> None:
    if instance.is_gone:
        return
    if instance.read_error:
        raise instance.read_error.with_traceback(None)
    active = instance.activate()
    # All of these are decided afresh each time.
    if instance.removal in (Removal.WAITING, Removal.RELEASING):
        instance.removal = Removal.NONE
    active.patch = None
    active.expire_queue_entries()
    active.subscriptions.cancel(instance)
    instance.job.awaiting_history.pop(instance, None)
    try:
        _decide(state, instance, active)
    finally:
        active.leave_expired_queues()
        _hold_or_release_slot(instance, active)
    queue_instance_write(state, instance, active)


def _decide(state: State, instance: Instance, active: ActiveRun) -> None:
    if instance.removal is not Removal.NONE:
        return
    follow_slow_creations(state, instance, active)
    if instance.is_orphaned:
        reconcile_orphan(state, instance, active)
        return
    read_job_if_disowned(state, instance)
    if wait_to_tell_who_deleted(state, instance, active):
        return
    active.status.setdefault("run", instance.spec.run)
    if active.has_finished and not instance.job.history_problem:
        reopen_if_still_to_come(instance, active)
    if not (active.has_started or active.has_finished):
        recover_start(active)
    if not instance.job.history_problem:
        if not active.has_started and withdraw_if_unwanted(state, instance, active):
            return
        begin_next_run_if_requested(instance, active, state.now)
        if active.patch or instance in instance.job.awaiting_history:  # a Paused run must not go on meanwhile
            return
    if active.has_finished:
        _reconcile_finished(instance, active, state.now)
    elif verdict := _next_phase(state, instance, active):
        set_phase(instance, active, verdict, state.now)
        note_stuck(state, instance, active)


def _next_phase(state: State, instance: Instance, active: ActiveRun) -> Verdict | None:
    """None leaves the status as it is, until a patch has landed or the definition has been read."""
    if ending := end_if_copy(instance, active):
        return stop_run(state, instance, active, ending)
    if not active.has_started:
        if instance.job.history_problem and not (instance.meta.deleted and needs_no_record(instance)):
            return _wait_for_record(instance, state.now)
        if verdict := resolve_restored(instance, active):
            return verdict
        check_confirmation(state, instance, active)
    active.patch = active.patch or _adoption_patch(instance) or _restore_parameters_patch(instance)
    if active.patch and not active.has_started:
        return None
    check_deadline(state, instance, active)
    if ending := _requested_ending(state, instance, active):
        return stop_run(state, instance, active, ending)
    if not active.has_started:
        return reconcile_pending(state, instance, active)
    if definition := pinned_definition(state, instance, active):
        return reconcile_running(state, instance, active, definition)
    if active.definition_lost:
        message = (
            f"its ControllerRevision {active.status['revision']} was deleted, and its Job has been edited since; "
            "rerun it with the Job as it is now"
        )
        return stop_run(state, instance, active, Verdict(Phase.FAILED, Reason.DEFINITION_LOST, message))
    return None


def _wait_for_record(instance: Instance, now: float) -> Verdict | None:
    """Without its Job's record there is no telling which period this is, so nothing else is decided about it."""
    if instance.plan_time <= now:
        return job_not_ready(instance.job)
    instance.wake_at(instance.plan_time)
    return Verdict(Phase.SCHEDULED, "", "waiting for its plan time")


def _adoption_patch(instance: Instance) -> Json | None:
    """An instance needs the finalizer before it runs, and a hand-made one the annotation that tells a restored copy.
    A restored one gets its owner back, so that it is pruned and withdrawn like any other."""
    meta = instance.meta
    if meta.deleted is not None or instance.was_just_disowned:
        return None
    missing: Json = {}
    if instance.has_lost_its_owner:
        missing["ownerReferences"] = [owner_reference(JOBS, instance.job.name, str(instance.job.uid))]
    if labels.FINALIZER not in meta.finalizers and instance.job.exists:
        missing["finalizers"] = [*meta.finalizers, labels.FINALIZER]
    if instance.origin is None and instance.seen_as is None:
        missing["annotations"] = {labels.SEEN_AS: meta.uid}
    return {"metadata": {"labels": {labels.JOB: instance.job.name}, **missing}} if missing else None


def _restore_parameters_patch(instance: Instance) -> Json | None:
    claim = instance.claim
    if claim is None or not instance.has_stale_parameters:
        return None
    return {"metadata": claim._replace(replaced=None).metadata(), "spec": {"parameters": claim.replaced}}


def _requested_ending(state: State, instance: Instance, active: ActiveRun) -> Verdict | None:
    if instance.spec.force_success or instance.is_forced_by_backfill:
        return _FORCED
    if instance.spec.cancel:
        return Verdict(Phase.CANCELED, Reason.CANCELED, "canceled")
    if instance.meta.deleted is not None:
        return Verdict(Phase.CANCELED, Reason.DELETED, "its instance was deleted")
    if active.has_started and not instance.job.exists and not is_left_running(state, instance):
        return Verdict(Phase.CANCELED, Reason.JOB_DELETED, "its Job was deleted")
    # Without its Job it may be a copy, of which only the history can tell what became of it.
    if instance.is_backfilled and instance.claim and instance.job.exists:
        backfill = progress.backfill if (progress := instance.backfill_progress) else None
        # Its pods are not spared if the canceled Backfill is deleted while they stop.
        is_canceled = (
            backfill.spec and backfill.spec.cancel if backfill else active.status.get("reason") == Reason.STOPPING
        )
        if active.has_started and is_canceled:
            return Verdict(Phase.CANCELED, Reason.BACKFILL_CANCELED, f"Backfill {instance.claim.name} was canceled")
        if not active.has_started and (backfill is None or backfill.is_stopping):
            return _keep_outcome(instance, active, f"Backfill {instance.claim.name} stopped before this run started")
    return None


def _keep_outcome(instance: Instance, active: ActiveRun, cause: str) -> Verdict:
    """Nothing has touched the period's data, so it keeps the outcome that it had."""
    period = instance.job.record.at(instance.plan_time, extended=True)
    if period is None or period.outcome is Outcome.PENDING:
        return Verdict(Phase.CANCELED, Reason.BACKFILL_CANCELED, cause)
    return end_as_recorded(active.status, period.outcome, f"{cause}, so it stays as it was", period.facts.detail)


def _reconcile_finished(instance: Instance, active: ActiveRun, now: float) -> None:
    is_forced = instance.spec.force_success or instance.is_forced_by_backfill
    if is_forced and Action.FORCE_SUCCESS.applies_in(active.status["phase"]):
        # Pruning may have taken off the finalizer, which must hold the new result until the history has it.
        if labels.FINALIZER not in instance.meta.finalizers and (patch := _adoption_patch(instance)):
            active.patch = patch
            return
        active.status["phase"] = Phase.SUCCEEDED  # no run ends here, so the steering for the next one stays
        set_phase(instance, active, _FORCED, now)
    elif instance.meta.deleted is None:
        if verdict := follow_record(instance, active):
            set_phase(instance, active, verdict, now)
        elif instance.has_lost_its_owner and instance.observed.outcome:
            active.patch = _adoption_patch(instance)
    elif is_on_record(instance):
        instance.removal = Removal.RELEASING
    else:
        instance.job.wake_when_history_is_stored(instance)


def _hold_or_release_slot(instance: Instance, active: ActiveRun) -> None:
    # The next period queues only once this one's end is stored. Until then a backfill must not get the slot.
    awaited = instance.observed.phase not in FINISHED and instance.job.recorder.later_periods.any_at(instance.plan_time)
    unfinished = not active.has_finished or (awaited and active.held_slot is not None)
    needs_slot = active.has_started and unfinished and not instance.is_orphaned
    if needs_slot and active.held_slot is None:
        active.held_slot = instance.concurrency
        active.held_slot.hold(instance)
    elif active.held_slot and not needs_slot:
        active.held_slot.release(instance)
        active.held_slot = None

"""One look at an instance: decides its status, and whatever must be written to it."""

from tidewheel.api import labels
from tidewheel.api.base import Invalid
from tidewheel.api.instance import FINISHED, Phase
from tidewheel.api.values import format_time, one_line, parse_duration
from tidewheel.engine import instance_writes, notices, pinning, retention, running, starting, steering
from tidewheel.engine.agenda import Stage
from tidewheel.engine.backfill_taking import claim_marks
from tidewheel.engine.backlog import note_stranded
from tidewheel.engine.candidate import Hold, object_blocker
from tidewheel.engine.linking import due_time
from tidewheel.engine.objects import Instance, Work
from tidewheel.engine.revival import as_recorded, introduce
from tidewheel.engine.state import State, stop_watching
from tidewheel.engine.withdrawal import leaves_unrun
from tidewheel.periods.record import Outcome

_FORCED = Hold(Phase.SUCCEEDED, "Forced", "forced to succeed")


def reconcile(state: State, instance: Instance) -> None:
    if instance.gone:
        return
    work = state.work(instance)
    work.patch, work.releasing, work.silent = None, False, False
    work.tickets = dict.fromkeys(work.tickets, False)
    stop_watching(instance, work.watching)
    instance.job.awaiting_store.pop(instance, None)
    try:
        _decide(state, instance, work)
    finally:
        _settle_places(instance, work)
    instance_writes.plan(state, instance, work)


def _decide(state: State, instance: Instance, work: Work) -> None:
    if instance.abandoned:
        work.releasing = True
        return
    if instance.doomed:
        return
    work.status.setdefault("run", instance.spec.run)
    if "revision" not in work.status and work.status.get("phase") not in FINISHED:
        starting.recover_start(work)
    if instance.job.unreadable and "revision" not in work.status:
        if hold := _wait_for_history(state, instance, work, instance.job.unreadable):
            _enter(state, instance, work, hold)
        return
    if "revision" not in work.status and leaves_unrun(state, instance, work):
        return
    steering.turn_to_next_run(state, instance, work)
    if work.patch:
        return
    if work.status.get("phase") in FINISHED:
        _after_the_end(state, instance, work)
    elif hold := _next_phase(state, instance, work):
        _enter(state, instance, work, hold)


def _wait_for_history(state: State, instance: Instance, work: Work, problem: Invalid) -> Hold | None:
    """Without its Job's record there is no telling which period this is, so nothing is decided about it."""
    if instance.plan_time > state.now:
        state.agenda.wake_at(instance.plan_time, Stage.INSTANCE, instance)
    if work.status.get("phase") not in FINISHED:
        if instance.plan_time > state.now:
            return Hold(Phase.SCHEDULED, "", "waiting for its plan time")
        message = f"Job {instance.job.name} is not ready: {problem.message}"
        return Hold(Phase.WAITING, "JobNotReady", message, object_blocker("Job", instance.job.key))
    return None


def _next_phase(state: State, instance: Instance, work: Work) -> Hold | None:
    status = work.status
    if "revision" not in status:
        if instance.job.unreadable:
            return _wait_for_history(state, instance, work, instance.job.unreadable)
        if hold := introduce(state, instance, work):
            return hold
        steering.guard_confirmation(instance, work)
    work.patch = work.patch or _claim_patch(instance) or _own_parameters_patch(instance)
    if work.patch and "revision" not in status:
        return None
    _watch_deadline(state, instance, work)
    if ending := _asked_to_end(instance, work):
        return running.wind_down(state, instance, work, ending)
    if "revision" not in status:
        return starting.approach(state, instance, work, due_time(instance))
    if definition := pinning.definition_of(state, instance):
        return running.carry_on(state, instance, work, definition)
    lost = Hold(Phase.FAILED, "DefinitionLost", f"its ControllerRevision {status['revision']} was deleted; rerun it")
    return running.wind_down(state, instance, work, lost) if work.definition_lost else None


def _claim_patch(instance: Instance) -> dict[str, object] | None:
    """A period needs the finalizer before it runs, and any other instance the mark that tells a restored copy."""
    meta = instance.meta
    if meta.deleted is not None:
        return None
    marks = {"labels": {labels.JOB: instance.job.name}}
    if (instance.is_period or instance.from_stream) and labels.FINALIZER not in meta.finalizers:
        return {"metadata": {**marks, "finalizers": [*meta.finalizers, labels.FINALIZER]}}
    if instance.origin is None and instance.seen_as is None:
        return {"metadata": {**marks, "annotations": {labels.SEEN_AS: meta.uid}}}
    return None


def _own_parameters_patch(instance: Instance) -> dict[str, object] | None:
    claim = instance.claim
    if claim is None or not instance.has_stale_parameters:
        return None
    return {"metadata": claim_marks(claim._replace(replaced=None)), "spec": {"parameters": claim.replaced}}


def _asked_to_end(instance: Instance, work: Work) -> Hold | None:
    spec, started = instance.spec, "revision" in work.status
    if spec.force_success:
        return _FORCED
    if spec.cancel:
        return Hold(Phase.CANCELED, "Canceled", "canceled")
    if instance.meta.deleted is not None:
        return Hold(Phase.CANCELED, "Deleted", "its instance was deleted")
    if started and not instance.job.exists:
        return Hold(Phase.CANCELED, "JobDeleted", "its Job was deleted")
    if instance.backfilled and instance.claim:
        backfill = instance.portion.backfill if instance.portion else None
        if started and backfill and backfill.spec and backfill.spec.cancel:
            return Hold(Phase.CANCELED, "BackfillCanceled", f"Backfill {instance.claim.name} was canceled")
        if not started and (backfill is None or backfill.stopping):
            return _as_before(instance, work, f"Backfill {instance.claim.name} stopped before this run started")
    return None


def _as_before(instance: Instance, work: Work, cause: str) -> Hold:
    """Nothing has touched the period's data, so it keeps the outcome that it had."""
    period = instance.job.record.at(instance.plan_time, extended=True)
    if period is None or period.outcome is Outcome.PENDING:
        return Hold(Phase.CANCELED, "BackfillCanceled", cause)
    return as_recorded(work.status, period.outcome, f"{cause}, so it stays as it was")


def _watch_deadline(state: State, instance: Instance, work: Work) -> None:
    deadline = instance.job.spec and instance.job.spec.deadline
    if not deadline or not instance.live or work.status.get("late"):
        return
    limit = max(instance.plan_time, due_time(instance)) + parse_duration(deadline)
    if limit > state.now:
        state.agenda.wake_at(limit, Stage.INSTANCE, instance)
    elif (
        work.status.get("phase") != Phase.RUNNING
        or not all(a.result for a in work.attempts.values())
        or not work.attempts
    ):
        work.status["late"] = True
        state.monitor.turned_late(instance)
        notices.about_instance(state, instance, "Late", f"unfinished {deadline} after its plan time")


def _enter(state: State, instance: Instance, work: Work, hold: Hold) -> None:
    status, job = work.status, instance.job
    before = status.get("phase"), status.get("reason")
    comes_to_rest = hold.phase in steering.AT_REST and hold.phase != before[0]
    if comes_to_rest and not steering.has_cleared_one_run_steering(instance, work):
        if "revision" not in status:
            return
        hold = Hold(Phase.RUNNING, "Running", "finishing")
    status["phase"], status["message"] = hold.phase, one_line(hold.message + steering.ignored_note(instance))
    status.pop("reason", None)
    status.pop("blockedBy", None)
    if hold.reason:
        status["reason"] = hold.reason
    if hold.blocker:
        status["blockedBy"] = hold.blocker
    if hold.phase in FINISHED:
        status["finishedAt"] = format_time(state.now)
        if hold.reason == "Forced" and instance.spec.forced_by:
            status.setdefault("steering", {})["forcedBy"] = instance.spec.forced_by
    work.behind_stuck = hold.behind_stuck
    if instance.is_period:
        note_stranded(state, job, instance.plan_time, hold.stranded)
        if before != (hold.phase, status.get("reason")):
            state.wake(job.followers, instance.plan_time, instance.plan_time)


def _after_the_end(state: State, instance: Instance, work: Work) -> None:
    if instance.spec.force_success and work.status["phase"] != Phase.SUCCEEDED:
        work.status["phase"] = Phase.SUCCEEDED  # no run ends here, so the next run's steering stays
        _enter(state, instance, work, _FORCED)
    elif instance.meta.deleted is not None:
        work.releasing = instance.facts.phase == work.status["phase"] and retention.is_on_record(instance)
        if not work.releasing:
            instance.job.awaiting_store[instance] = None
            state.touch(Stage.UPKEEP, instance.job)


def _settle_places(instance: Instance, work: Work) -> None:
    for ticket in [ticket for ticket, renewed in work.tickets.items() if not renewed]:
        ticket[0].leave(ticket[1])
        del work.tickets[ticket]
    # The next period queues only once this one's end is stored; until then a backfill must not take its place.
    keeping_place = instance.facts.phase not in FINISHED and instance.job.followers.any_at(instance.plan_time)
    unfinished = work.status.get("phase") not in FINISHED or (keeping_place and work.seat is not None)
    seated = "revision" in work.status and unfinished and not instance.abandoned
    if seated and work.seat is None:
        work.seat = starting.queue_of(instance)
        work.seat.hold(instance)
    elif work.seat and not seated:
        work.seat.release(instance)
        work.seat = None

"""Reconciles an attempt: judges it, stops it if need be, and releases it once its result is stored."""

from collections.abc import Hashable

from tidewheel.api.instance import UNDER_WAY
from tidewheel.api.reasons import Cause, Reason
from tidewheel.api.status import InstanceStatus
from tidewheel.engine.attempts.requests import queue_attempt_request
from tidewheel.engine.attempts.stuck import cannot_stop, stop_overdue_at, stuck_part
from tidewheel.engine.attempts.tracking import remove_attempt
from tidewheel.engine.model.attempt import Attempt, Submission
from tidewheel.engine.model.objects import Instance, Removal
from tidewheel.engine.model.stages import Stage
from tidewheel.engine.model.state import State
from tidewheel.engine.model.workloads import AttemptResult

_KUBELET_CONFIRMS_IN = 10
_RECHECK_AFTER = 5
_DELETED_BY_FORCE = AttemptResult.failed(Reason.POD_DELETED, "its pod was deleted by force before it ended")


def reconcile_attempt(state: State, attempt: Attempt) -> None:
    instance = state.instance_of(attempt)
    _give_up_on_forced_deletions(state, attempt)
    attempt.result = attempt.result or _judge(attempt)
    stopped = attempt.has_stopped
    if attempt.group:
        slots = attempt.group.slots
        (slots.release if stopped else slots.hold)(attempt)
    if instance is None:
        _count_against_job(state, attempt, running=not stopped)
    else:
        attempt.is_linked, instance.activate().attempts[attempt.key[1]] = True, attempt
        summary = _summary(attempt)
        if summary != attempt.last_summary:
            attempt.last_summary = summary
            state.requeue(Stage.INSTANCE if stopped else Stage.INSTANCE_LATER, instance)
    unneeded = _is_unneeded(attempt, instance)
    if unneeded and instance and _is_yet_to_be_decided(attempt, instance):
        unneeded = False
        state.requeue(Stage.ATTEMPT, attempt, at=state.now + _RECHECK_AFTER)
    if unneeded or (attempt.result and not stopped):
        attempt.request_stop(state.now)
    # The batch Job may be the only proof that the run of a deleted Job had started, until the history has it.
    if instance and instance.is_orphaned and instance.removal in (Removal.NONE, Removal.WAITING):
        unneeded = False
    if not stopped and (instance is None or instance.is_orphaned):
        _tell_waiters_if_stuck(state, attempt)
    if unneeded and stopped and attempt.batch is None and not attempt.pods:
        remove_attempt(state, attempt)
    else:
        queue_attempt_request(state, attempt, release=unneeded and stopped)


def _summary(attempt: Attempt) -> Hashable:
    """All that its instance reads of it."""
    pod = attempt.live_pod
    # The end of the work is left out: the result follows in a moment, and wakes the instance.
    of_pod = pod and (pod.lingering, pod.lost_machine, pod.deleted_at, attempt.early_result is not None)
    start = attempt.was_submitted, attempt.obstacle, attempt.started_at, attempt.stuck_since
    return start, of_pod, attempt.has_stopped, attempt.is_in_doubt


def _give_up_on_forced_deletions(state: State, attempt: Attempt) -> None:
    """Whoever forces a deletion vouches that the pod is gone. A kubelet that is alive gets a moment to confirm it."""
    for pod in attempt.pods.values():
        if pod.is_deleted_by_force and pod.deleted_at and not pod.result:
            if (due := pod.deleted_at + _KUBELET_CONFIRMS_IN) <= state.now:
                pod.result, pod.is_abandoned = pod.early_result or _DELETED_BY_FORCE, True
            else:
                state.requeue(Stage.ATTEMPT, attempt, at=due)


def _judge(attempt: Attempt) -> AttemptResult | None:
    if attempt.pods:
        if attempt.is_in_doubt:
            return None
        results = [pod.result for pod in attempt.pods.values() if pod.result and not pod.is_preempted]
        return next((result for result in results if result.failure), results[0] if results else None)
    if attempt.submission is Submission.MISSING:
        return AttemptResult.failed(Reason.LOST, "its batch Job or pod was deleted before the result could be read")
    if attempt.stop_requested and attempt.submission is Submission.UNSENT:
        attempt.settle_submission(Submission.WITHDRAWN)
        return AttemptResult.failed(Reason.NOT_STARTED, "it was stopped before it was submitted")
    return None


def _count_against_job(state: State, attempt: Attempt, *, running: bool) -> None:
    """An instance without the finalizer goes at once, and its pods must still count against its Job's concurrency."""
    job = state.jobs.get((attempt.key[0], attempt.job_name or ""))
    attempt.held_slot = attempt.held_slot or (job.concurrency if job else None)
    if attempt.held_slot:
        (attempt.held_slot.hold if running else attempt.held_slot.release)(attempt)


def _tell_waiters_if_stuck(state: State, attempt: Attempt) -> None:
    """It has no instance to show that, so the runs that wait for its slots do."""
    due, stuck = stop_overdue_at(attempt), None
    if due is not None and due > state.now:
        state.requeue(Stage.ATTEMPT, attempt, at=due)
    elif due is not None:
        cause = cannot_stop(attempt)
        stuck = stuck_part(attempt, Cause(cause.reason, f"a deleted run still holds a slot, since {cause.message}"))
    for slots in filter(None, (attempt.group.slots if attempt.group else None, attempt.held_slot)):
        slots.set_stuck(attempt, stuck)


def _is_unneeded(attempt: Attempt, instance: Instance | None) -> bool:
    """Whether its instance is gone, or has stored all that the attempt can tell."""
    if instance is None or instance.is_orphaned:
        return True
    observed = instance.observed
    if observed.run != attempt.run:
        return observed.run > attempt.run
    if observed.outcome is not None:
        return True
    if not observed.started:
        return False  # any nodes in that status are the last run's
    return _is_past(instance.stored.read(), attempt)


def _is_yet_to_be_decided(attempt: Attempt, instance: Instance) -> bool:
    """A slow write of the last leader may have stored its result. This leader's next write replaces that one, and
    would call the attempt lost if it had been released."""
    active = instance.activate()
    if instance.is_orphaned or active.has_finished or active.status.get("run", attempt.run) > attempt.run:
        return False
    return not (active.has_started and _is_past(active.status, attempt))


def _is_past(status: InstanceStatus, attempt: Attempt) -> bool:
    node = status.get("nodes", {}).get(attempt.node, {})
    number = node.get("attempt", 0)
    return bool(number > attempt.number or (number == attempt.number and node["phase"] not in UNDER_WAY))

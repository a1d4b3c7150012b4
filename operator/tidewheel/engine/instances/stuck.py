"""Tells when a run needs a person because an attempt does not start, end or stop."""

from tidewheel.api.instance import UNDER_WAY
from tidewheel.api.reasons import STUCK, Cause, Reason
from tidewheel.api.status import Stuck
from tidewheel.api.values import one_line, parse_time
from tidewheel.engine.attempts.stuck import PATIENCE, cannot_stop, how_to_force, pod_name, stop_overdue_at, stuck_part
from tidewheel.engine.instances.time_limits import has_passed, what_holds
from tidewheel.engine.model.active_run import ActiveRun
from tidewheel.engine.model.attempt import Attempt
from tidewheel.engine.model.definition import DEFAULT_START_TIMEOUT
from tidewheel.engine.model.objects import Instance
from tidewheel.engine.model.state import State
from tidewheel.engine.writes.events import report_run

# An attempt that `startTimeout` is about to fail is not reported as well.
_START_MARGIN = 5


def note_stuck(state: State, instance: Instance, active: ActiveRun) -> None:
    """Call it after the status has got its new message."""
    status, found = active.status, list[Stuck]()
    for attempt in active.attempts.values():
        if not attempt.has_stopped and (cause := _cause(instance, active, attempt, state.now)):
            found.append({**stuck_part(attempt, cause), "node": attempt.node})
    if not found and (holder := _stuck_holder(instance, active)):
        found.append(holder)
    before = status.pop("stuck", None)
    if not found or active.has_finished:
        return
    stuck = status["stuck"] = min(found, key=lambda it: (STUCK.index(it["reason"]), it.get("node")))
    if stuck["reason"] == Reason.CANNOT_STOP:  # the nodes' own messages tell of the others
        status["message"] = one_line(f"{stuck['message']} ({status['message']})")
    # Any number of runs may wait for one slot, so those get no Event.
    if "node" in stuck and (before is None or "node" not in before or before["reason"] != stuck["reason"]):
        report_run(state, instance, Cause(stuck["reason"], stuck["message"]))


def trouble_of_pod(attempt: Attempt) -> Cause | None:
    """What is amiss with a pod that nobody is stopping, for its node's status."""
    pod = attempt.live_pod
    if pod and pod.lost_machine:
        message = (
            f"machine {pod.lost_machine} has stopped reporting on pod {pod_name(attempt)}; {how_to_force(attempt)}"
        )
        return Cause(Reason.NODE_LOST, message)
    if pod and pod.lingering:
        message = (
            f"container {pod.lingering.ended} has succeeded, and container {pod.lingering.running} still runs; "
            "if it is a helper that never ends, move it to initContainers with restartPolicy: Always"
        )
        return Cause(Reason.LINGERING, message)
    return None


def _cause(instance: Instance, active: ActiveRun, attempt: Attempt, now: float) -> Cause | None:
    pod = attempt.live_pod
    if attempt.stop_requested or (pod and pod.deleting):
        return _cannot_stop(instance, active, attempt, now)
    if pod and (trouble := trouble_of_pod(attempt)):
        is_due = pod.lost_machine or (pod.lingering and has_passed(instance, pod.lingering.since, PATIENCE, now))
        return trouble if is_due else None
    return _not_starting(instance, active, attempt, now)


def _cannot_stop(instance: Instance, active: ActiveRun, attempt: Attempt, now: float) -> Cause | None:
    if (due := stop_overdue_at(attempt)) is None:
        return None
    # A new process does not know when the stop was first asked for.
    stored = active.status.get("stuck", {})
    is_same = stored.get("node") == attempt.node and stored.get("pod") == pod_name(attempt)
    if due <= now or (is_same and stored["reason"] == Reason.CANNOT_STOP):
        return cannot_stop(attempt)
    instance.wake_at(due)
    return None


def _stuck_holder(instance: Instance, active: ActiveRun) -> Stuck | None:
    """Of a slot that the run waits for."""
    for (slots, _), is_renewed in active.queue_entries.items():
        # A run that its task group holds back keeps its turn at its Job's concurrency.
        has_turn = slots is instance.concurrency and active.status.get("reason") != Reason.CONCURRENCY
        if slots.stuck and is_renewed and not has_turn:
            return min(slots.stuck.values(), key=lambda each: each["message"])
    return None


def _not_starting(instance: Instance, active: ActiveRun, attempt: Attempt, now: float) -> Cause | None:
    node = active.status.get("nodes", {}).get(attempt.node, {})
    is_current = node.get("batchJob") == attempt.key[1] and node["phase"] in UNDER_WAY and not node.get("stopping")
    if attempt.started_at or attempt.is_in_doubt or not (is_current and active.definition):
        return None
    if attempt.obstacle and attempt.obstacle.reason == Reason.INVALID_TEMPLATE:
        return Cause(Reason.NOT_STARTING, attempt.obstacle.message)  # time will not clear it
    limit = active.definition.steps[attempt.node].start_timeout or DEFAULT_START_TIMEOUT
    since = max(parse_time(node["startedAt"]), (attempt.batch and attempt.batch.suspension_changed_at) or 0)
    if has_passed(instance, since, limit + _START_MARGIN, now):
        return Cause(Reason.NOT_STARTING, f"has not started its work in {limit}s{what_holds(attempt)}")
    return None

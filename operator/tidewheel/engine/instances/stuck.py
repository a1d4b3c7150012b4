"""Tells when a run needs a person because an attempt does not start, end or stop."""

from tidewheel.api.instance import UNDER_WAY
from tidewheel.api.reasons import Cause, Reason
from tidewheel.api.status import Stuck
from tidewheel.api.values import one_line, parse_time
from tidewheel.engine.instances.time_limits import PATIENCE, has_passed, what_holds
from tidewheel.engine.model.active_run import ActiveRun
from tidewheel.engine.model.attempt import Attempt, Submission
from tidewheel.engine.model.definition import DEFAULT_START_TIMEOUT
from tidewheel.engine.model.objects import Instance
from tidewheel.engine.model.state import State
from tidewheel.engine.writes.events import report_run

# An attempt that `startTimeout` is about to fail is not reported as well.
_START_MARGIN = 5
_MOST_SERIOUS_FIRST = (Reason.CANNOT_STOP, Reason.NODE_LOST, Reason.NOT_STARTING, Reason.LINGERING)


def note_stuck(state: State, instance: Instance, active: ActiveRun) -> None:
    """Call it after the status has got its new message."""
    status, found = active.status, list[Stuck]()
    for attempt in active.attempts.values():
        if not attempt.has_stopped and (cause := _cause(instance, active, attempt, state.now)):
            found.append({"reason": cause.reason, "message": one_line(cause.message), "node": attempt.node})
            if pod := _pod_name(attempt):
                found[-1]["pod"] = pod
    before = status.pop("stuck", None)
    if not found or active.has_finished:
        return
    stuck = status["stuck"] = min(found, key=lambda each: (_MOST_SERIOUS_FIRST.index(each["reason"]), each["node"]))
    if stuck["reason"] == Reason.CANNOT_STOP:  # the nodes' own messages tell of the others
        status["message"] = one_line(f"{stuck['message']} ({status['message']})")
    if before is None or before["reason"] != stuck["reason"]:
        report_run(state, instance, Cause(stuck["reason"], stuck["message"]))


def trouble_of_pod(attempt: Attempt) -> Cause | None:
    """What is amiss with a pod that nobody is stopping, for its node's status."""
    pod = attempt.live_pod
    if pod and pod.lost_machine:
        message = f"machine {pod.lost_machine} has stopped reporting on pod {_pod_name(attempt)}; {_force(attempt)}"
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
    pod, asked, stored = attempt.live_pod, attempt.stop_requested_at, active.status.get("stuck", {})
    # Each of these waits ends by itself.
    if attempt.submission is Submission.AWAITED or (pod and pod.is_deleted_by_force):
        return None
    grace, deleted_at = (pod.grace, pod.deleted_at) if pod else (0, None)
    since = min(filter(None, (deleted_at, asked and asked + grace)), default=None)
    # A new process does not know when the stop was first asked for.
    is_same = stored.get("node") == attempt.node and stored.get("pod") == _pod_name(attempt)
    is_known = is_same and stored["reason"] == Reason.CANNOT_STOP
    if not (is_known or (pod and pod.lost_machine) or has_passed(instance, since, PATIENCE, now)):
        return None
    if pod and pod.lost_machine:
        why = f"machine {pod.lost_machine} has stopped reporting; {_force(attempt)}"
    elif pod and (pod.deleting or pod.has_deadline):
        why = f"its machine has not confirmed the stop; {_force(attempt)}"
    else:
        why = "the operator's requests fail or are refused; check its rights, and any admission policy"
    subject = f"pod {_pod_name(attempt)}" if pod else f"batch Job {attempt.key[1]}"
    return Cause(Reason.CANNOT_STOP, f"{subject} cannot be stopped: {why}")


def _not_starting(instance: Instance, active: ActiveRun, attempt: Attempt, now: float) -> Cause | None:
    node = active.status.get("nodes", {}).get(attempt.node, {})
    is_current = node.get("batchJob") == attempt.key[1] and node["phase"] in UNDER_WAY and not node.get("stopping")
    if attempt.started_at or attempt.is_in_doubt or not (is_current and active.definition):
        return None
    limit = active.definition.steps[attempt.node].start_timeout or DEFAULT_START_TIMEOUT
    since = max(parse_time(node["startedAt"]), (attempt.batch and attempt.batch.suspension_changed_at) or 0)
    if has_passed(instance, since, limit + _START_MARGIN, now):
        return Cause(Reason.NOT_STARTING, f"has not started its work in {limit}s{what_holds(attempt)}")
    return None


def _pod_name(attempt: Attempt) -> str | None:
    return next((name for name, pod in attempt.pods.items() if not pod.result), None)


def _force(attempt: Attempt) -> str:
    command = f"kubectl delete pod {_pod_name(attempt)} -n {attempt.key[0]} --force"
    return f"if the machine is off, `{command}` ends the attempt"

"""When an attempt should have stopped, and what to tell a person about one that has not."""

from tidewheel.api.reasons import Cause, Reason
from tidewheel.api.status import Stuck
from tidewheel.api.values import one_line
from tidewheel.engine.model.attempt import Attempt, Submission

PATIENCE = 30  # for what a healthy pod does within seconds


def stop_overdue_at(attempt: Attempt) -> float | None:
    """For one that is being stopped. None for a wait that ends by itself."""
    pod, asked = attempt.live_pod, attempt.stop_requested_at
    if attempt.submission is Submission.AWAITED or (pod and pod.is_deleted_by_force):
        return None
    if pod and pod.lost_machine:
        return 0
    grace, deleted_at = (pod.grace, pod.deleted_at) if pod else (0, None)
    since = min(filter(None, (deleted_at, asked and asked + grace)), default=None)
    return since and since + PATIENCE + 1  # timestamps drop the fraction of a second


def cannot_stop(attempt: Attempt) -> Cause:
    pod = attempt.live_pod
    if pod and pod.lost_machine:
        why = f"machine {pod.lost_machine} has stopped reporting; {how_to_force(attempt)}"
    elif pod and (pod.deleting or pod.has_deadline):
        why = f"its machine has not confirmed the stop; {how_to_force(attempt)}"
    else:
        why = "the operator's requests fail or are refused; check its rights, and any admission policy"
    subject = f"pod {pod_name(attempt)}" if pod else f"batch Job {attempt.key[1]}"
    return Cause(Reason.CANNOT_STOP, f"{subject} cannot be stopped: {why}")


def stuck_part(attempt: Attempt, cause: Cause) -> Stuck:
    stuck: Stuck = {"reason": cause.reason, "message": one_line(cause.message)}
    if pod := pod_name(attempt):
        stuck["pod"] = pod
    return stuck


def pod_name(attempt: Attempt) -> str | None:
    return next((name for name, pod in attempt.pods.items() if not pod.result), None)


def how_to_force(attempt: Attempt) -> str:
    command = f"kubectl delete pod {pod_name(attempt)} -n {attempt.key[0]} --force"
    return f"if the machine is off, `{command}` ends the attempt"

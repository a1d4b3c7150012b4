"""`timeout`, `startTimeout` and `runTimeout`. Each check also wakes the instance when its limit falls due."""

from tidewheel.api.reasons import Cause, Reason
from tidewheel.api.values import parse_time
from tidewheel.engine.attempts.stuck import PATIENCE
from tidewheel.engine.model.attempt import Attempt
from tidewheel.engine.model.definition import Definition, Step
from tidewheel.engine.model.objects import Instance


def has_passed(instance: Instance, since: float | None, limit: int | None, now: float) -> bool:
    if since is None or not limit:
        return False
    due = since + limit + 1  # timestamps drop the fraction of a second
    if due > now:
        instance.wake_at(due)
    return due <= now


def check_run_timeout(instance: Instance, definition: Definition, now: float) -> Cause | None:
    limit = definition.run_timeout
    if limit and has_passed(instance, parse_time(instance.status["startedAt"]), limit, now):
        return Cause(Reason.RUN_TIMEOUT, f"ran past its runTimeout of {limit}s")
    return None


def check_attempt_limits(
    instance: Instance, step: Step, attempt: Attempt, run_timeout: Cause | None, now: float
) -> Cause | None:
    pod = attempt.live_pod
    if attempt.is_in_doubt:
        return None
    # The kubelet is stopping the native sidecars, and a limit must not replace the result that follows.
    if pod and pod.work_ended_at and not has_passed(instance, pod.work_ended_at, pod.grace + PATIENCE, now):
        return None
    if run_timeout:
        cause = run_timeout
    elif has_passed(instance, attempt.started_at, step.timeout, now):
        cause = Cause(Reason.TIMEOUT, f"ran past its timeout of {step.timeout}s")
    elif has_passed(instance, attempt.stuck_since, step.start_timeout, now):
        cause = Cause(Reason.START_TIMEOUT, f"could not start in {step.start_timeout}s")
    else:
        return None
    return Cause(cause.reason, cause.message + what_holds(attempt))


def what_holds(attempt: Attempt) -> str:
    """As the end of a sentence that says that it is overdue. Empty if its work simply runs."""
    pod = attempt.live_pod
    if obstacle := attempt.obstacle:
        return f": {obstacle.reason}: {obstacle.message}"
    if pod and pod.starting_container:
        return f": waiting for container {pod.starting_container}"
    if pod and pod.lingering:
        return f": container {pod.lingering.running} went on after container {pod.lingering.ended} had succeeded"
    return ""

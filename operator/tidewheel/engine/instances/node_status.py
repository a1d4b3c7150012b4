"""The statuses that a node passes through. Each function returns a new one."""

import math

from tidewheel.api.instance import NodePhase
from tidewheel.api.job import Retry
from tidewheel.api.outputs import with_outputs
from tidewheel.api.reasons import Cause, Reason
from tidewheel.api.status import Failure, NodeStatus
from tidewheel.api.values import format_time, one_line, parse_duration
from tidewheel.engine.model.attempt import Attempt
from tidewheel.engine.model.task_group import TaskGroup
from tidewheel.engine.model.workloads import AttemptResult

_FAILURES_KEPT = 3
_TIME_LIMITS = frozenset({Reason.TIMEOUT, Reason.START_TIMEOUT, Reason.RUN_TIMEOUT})


def starting_node(before: NodeStatus, attempt: Attempt, time: str) -> NodeStatus:
    node: NodeStatus = {
        "phase": NodePhase.STARTING,
        "attempt": attempt.number,
        "batchJob": attempt.key[1],
        "startedAt": time,
    }
    if attempt.parameters_digest:
        node["parametersDigest"] = attempt.parameters_digest
    if "failures" in before:
        node["failures"] = before["failures"]
    return with_task_group(node, attempt.group)


def with_task_group(node: NodeStatus, group: TaskGroup | None) -> NodeStatus:
    """A run's definition is pinned, so the Job's spec cannot tell a reader which group this is."""
    return {**node, "taskGroup": group.key[1]} if group else node


def queued_node(node: NodeStatus, cause: Cause) -> NodeStatus:
    return {**node, "phase": NodePhase.QUEUED, "reason": cause.reason, "message": cause.message}


def ended_node(node: NodeStatus, now: float, phase: NodePhase, reason: str, message: str = "") -> NodeStatus:
    ended: NodeStatus = {**node, "phase": phase, "reason": reason, "finishedAt": format_time(now)}
    ended.pop("stopping", None)
    ended.pop("retryAt", None)
    ended.pop("taskGroup", None)
    ended.pop("message", None)
    if message:
        ended["message"] = one_line(message, 400)
    return ended


def stopping_node(node: NodeStatus, result: AttemptResult) -> NodeStatus:
    """It holds the attempt's result, since the pod cannot tell that any more once it has been stopped."""
    cause = result.failure or Cause(Reason.WORK_DONE, "its work has succeeded; stopping the injected containers")
    stopping: NodeStatus = {**node, "stopping": True, "reason": cause.reason, "message": cause.message}
    if result.container:
        stopping["container"] = result.container
    return with_outputs(stopping, result.outputs) if result.outputs else stopping


def final_result(node: NodeStatus, attempt: Attempt) -> AttemptResult | None:
    """What a stopping node holds comes first, unless the work succeeded before the stop reached it."""
    result = attempt.result or attempt.early_result
    if not node.get("stopping") or (result and result.failure is None and node["reason"] in _TIME_LIMITS):
        return result
    if node["reason"] == Reason.WORK_DONE:
        return AttemptResult(None, node.get("outputs", {}))
    return AttemptResult(Cause(node["reason"], node["message"]), container=node.get("container"))


def succeeded_node(node: NodeStatus, result: AttemptResult, now: float) -> NodeStatus:
    ended = ended_node(node, now, NodePhase.SUCCEEDED, Reason.COMPLETED)
    return with_outputs(ended, result.outputs) if result.outputs else ended


def failed_node(node: NodeStatus, retry: Retry, cause: Cause, container: str | None, now: float) -> NodeStatus:
    """Retrying, if it has a retry left."""
    ended = ended_node(node, now, NodePhase.FAILED, *cause)
    if container:
        ended["container"] = container
    may_retry = retry.on_timeout if cause.reason == Reason.TIMEOUT else cause.reason != Reason.RUN_TIMEOUT
    if node["attempt"] <= retry.limit and may_retry:
        failure: Failure = {"attempt": node["attempt"], "reason": cause.reason, "message": one_line(cause.message, 200)}
        pause = parse_duration(retry.interval)
        ended["phase"] = NodePhase.RETRYING
        ended["retryAt"] = format_time(math.ceil(now + pause) if pause else now)
        ended["failures"] = [*node.get("failures", []), failure][-_FAILURES_KEPT:]
    return ended

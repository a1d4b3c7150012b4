"""A started run's way through its node graph: attempts, retries, time limits and failure policies."""

import math

from tidewheel.api.instance import NodePhase
from tidewheel.api.reasons import Cause
from tidewheel.api.status import Failure, NodeStatus
from tidewheel.api.values import format_time, one_line, parse_duration, parse_time
from tidewheel.engine import attempts, launching
from tidewheel.engine.agenda import Stage
from tidewheel.engine.attempts import UNDER_WAY
from tidewheel.engine.definition import Definition, Step
from tidewheel.engine.objects import Attempt, Instance, Work
from tidewheel.engine.state import State
from tidewheel.engine.steering import PASSED_OVER, nodes_to_skip
from tidewheel.periods.expressions import ExpressionError
from tidewheel.ports.requests import encode

Nodes = dict[str, NodeStatus]

ENDED = frozenset({NodePhase.SUCCEEDED, NodePhase.FAILED, NodePhase.CANCELED, NodePhase.SKIPPED})
_FAILURES_KEPT = 3
_LARGEST_STATUS = 2**20  # etcd stores no object over 1.5 MiB


def policy(step: Step, node: NodeStatus) -> str:
    return "Fail" if node.get("reason") == "ExpressionError" else step.on_failure


def advance(state: State, instance: Instance, work: Work, definition: Definition) -> None:
    nodes = work.status.setdefault("nodes", {})
    skipped = nodes_to_skip(instance, work.status)
    adopt_attempts(work)
    halted = False
    for name, node in list(nodes.items()):
        step = definition.steps[name]
        if node["phase"] in UNDER_WAY:
            node = nodes[name] = _follow(state, instance, work, step, node)
        paused = node["phase"] == NodePhase.FAILED and policy(step, node) == "Pause"
        if paused and (name in skipped or name in instance.spec.skip_nodes):
            nodes[name] = ended(state, node, NodePhase.SKIPPED, "SkipNodes", "passed over by skipNodes")
        elif node["phase"] == NodePhase.FAILED and policy(step, node) in ("Fail", "Pause"):
            halted = True
    for step in definition.steps.values():
        if halted:
            break
        node = nodes.get(step.name, {})
        if node.get("phase") in ENDED or node.get("phase") in UNDER_WAY:
            continue
        if all(name in nodes and nodes[name]["phase"] in ENDED for name in step.after):
            node = nodes[step.name] = _reach(state, instance, definition, step, node, step.name in skipped)
            halted = node["phase"] == NodePhase.FAILED


def adopt_attempts(work: Work) -> None:
    """A batch Job that exists means that its attempt has started, whatever the status says."""
    for attempt in work.attempts.values():
        if attempt.run != work.status.get("run"):
            continue
        nodes = work.status.setdefault("nodes", {})
        node = nodes.get(attempt.node, {})
        if attempt.number > node.get("attempt", 0):
            nodes[attempt.node] = _begun(node, attempt, work.status.get("startedAt", ""))


def current_attempt(state: State, instance: Instance, work: Work, name: str, node: NodeStatus) -> Attempt | None:
    """None if the status has it as Starting and it never came to exist."""
    # Not by the name in the status: a restored instance has a new UID, and that batch Job belongs to the old one.
    attempt = work.attempts.get(attempts.attempt_name(instance, work.status["run"], name, node["attempt"]))
    if attempt is None and node["phase"] == NodePhase.RUNNING:
        group = work.definition.steps[name].task_group if work.definition else None
        return attempts.expect(state, instance, work.status["run"], name, node["attempt"], group)
    return attempt


def stop(state: State, attempt: Attempt) -> None:
    if not attempt.stop:
        attempt.stop = True
        state.touch(Stage.ATTEMPT, attempt)


def ended(state: State, node: NodeStatus, phase: NodePhase, reason: str, message: str = "") -> NodeStatus:
    result: NodeStatus = {**node, "phase": phase, "reason": reason, "finishedAt": format_time(state.now)}
    result.pop("stopping", None)
    result.pop("retryAt", None)
    result.pop("message", None)
    if message:
        result["message"] = one_line(message, 400)
    return result


def succeeded(state: State, node: NodeStatus, attempt: Attempt) -> NodeStatus:
    result = ended(state, node, NodePhase.SUCCEEDED, "Completed")
    if attempt.result and attempt.result.outputs:
        result["outputs"] = attempt.result.outputs
    return result


def _begun(before: NodeStatus, attempt: Attempt, time: str) -> NodeStatus:
    node: NodeStatus = {
        "phase": NodePhase.STARTING,
        "attempt": attempt.number,
        "batchJob": attempt.key[1],
        "startedAt": time,
    }
    if "failures" in before:
        node["failures"] = before["failures"]
    return node


def _reach(
    state: State, instance: Instance, definition: Definition, step: Step, node: NodeStatus, skip: bool
) -> NodeStatus:
    nodes = instance.status["nodes"]
    for name in step.after:
        earlier = nodes[name]
        lets_on = earlier["phase"] == NodePhase.SUCCEEDED or earlier.get("reason") in PASSED_OVER
        if not lets_on and not (earlier["phase"] == NodePhase.FAILED and definition.steps[name].on_failure == "Ignore"):
            return ended(state, node, NodePhase.SKIPPED, "EarlierNode", f"node {name} did not succeed")
    if skip:
        return ended(state, node, NodePhase.SKIPPED, "SkipNodes", "passed over by skipNodes")
    if "retryAt" in node and parse_time(node["retryAt"]) > state.now:
        state.agenda.wake_at(parse_time(node["retryAt"]), Stage.INSTANCE, instance)
        return node
    if instance.job.calendar and instance.job.days is None and any(step.expressions()):
        return _queued(node, Cause("JobNotReady", "its calendar is missing"))
    try:
        # A node asks for a slot, or makes an attempt, only after its `when` has held.
        undecided = "attempt" not in node and node.get("reason") != "TaskGroup"
        if undecided and not launching.is_wanted(instance, definition, step):
            return ended(state, node, NodePhase.SKIPPED, "When", "passed over: its `when` is false")
        if step.mode != "Normal":
            dry = step.mode == "DryRun"
            return ended(state, node, NodePhase.SUCCEEDED if dry else NodePhase.SKIPPED, "DryRun" if dry else "Mode")
        if cause := launching.wait_for_slot(state, instance, step):
            return _queued(node, cause)
        attempt = launching.launch(state, instance, definition, step, node.get("attempt", 0) + 1)
    except ExpressionError as error:
        return ended(state, node, NodePhase.FAILED, "ExpressionError", str(error))
    return _begun(node, attempt, format_time(state.now))


def _queued(node: NodeStatus, cause: Cause) -> NodeStatus:
    return {**node, "phase": NodePhase.QUEUED, "reason": cause.reason, "message": cause.message}


def _follow(state: State, instance: Instance, work: Work, step: Step, node: NodeStatus) -> NodeStatus:
    attempt = current_attempt(state, instance, work, step.name, node)
    if attempt is None:
        return {"phase": NodePhase.QUEUED, "attempt": node["attempt"] - 1, "failures": node.get("failures", [])}
    if attempt.result and attempts.has_stopped(attempt):
        if attempt.result.failure is None:
            if attempt.result.outputs and len(encode([work.status, attempt.result.outputs])) > _LARGEST_STATUS:
                return ended(
                    state, node, NodePhase.FAILED, "InvalidOutputs", "the run's outputs exceed 1 MiB; write less"
                )
            return succeeded(state, node, attempt)
        cause = Cause(node["reason"], node["message"]) if node.get("stopping") else attempt.result.failure
        return _failed(state, step, node, cause)
    if node.get("stopping"):
        # Only once the cause is stored: after a crash, a stopped pod would pass for an ordinary failure.
        stored = instance.stored.read().get("nodes", {}).get(step.name, {})
        if stored.get("stopping") and stored.get("batchJob") == node["batchJob"]:
            stop(state, attempt)
        return node
    node = {**node, "phase": NodePhase.RUNNING if attempt.exists else node["phase"]}
    node.pop("reason", None)
    node.pop("message", None)
    overdue = _overdue(state, instance, step, attempt)
    if shown := overdue or attempts.trouble(attempt):
        node["reason"], node["message"] = shown
    if overdue:
        node["stopping"] = True
    return node


def _overdue(state: State, instance: Instance, step: Step, attempt: Attempt) -> Cause | None:
    trouble = attempts.trouble(attempt)
    stuck = f"could not start in {step.start_timeout}s" + (f": {trouble.reason}: {trouble.message}" if trouble else "")
    limits = (
        (attempts.started_at(attempt), step.timeout, Cause("Timeout", f"ran past its timeout of {step.timeout}s")),
        (attempts.stuck_since(attempt), step.start_timeout, Cause("StartTimeout", stuck)),
    )
    for since, limit, cause in limits:
        if since is not None and limit:
            due = since + limit + 1  # the pod's timestamps drop the fraction of a second
            if due <= state.now:
                return cause
            state.agenda.wake_at(due, Stage.INSTANCE, instance)
    return None


def _failed(state: State, step: Step, node: NodeStatus, cause: Cause) -> NodeStatus:
    result = ended(state, node, NodePhase.FAILED, *cause)
    if node["attempt"] <= step.retry.limit and (cause.reason != "Timeout" or step.retry.on_timeout):
        failure: Failure = {"attempt": node["attempt"], "reason": cause.reason, "message": one_line(cause.message, 200)}
        pause = parse_duration(step.retry.interval)
        result["phase"] = NodePhase.RETRYING
        result["retryAt"] = format_time(math.ceil(state.now + pause) if pause else state.now)
        result["failures"] = [*node.get("failures", []), failure][-_FAILURES_KEPT:]
    return result

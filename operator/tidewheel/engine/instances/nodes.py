"""Takes a started run through its graph of nodes: attempts, time limits and failure policies."""

from tidewheel.api.instance import NODE_ENDED, UNDER_WAY, NodePhase
from tidewheel.api.outputs import with_outputs
from tidewheel.api.reasons import PASSED_OVER, Cause, Reason
from tidewheel.api.status import NodeStatus
from tidewheel.api.values import format_time, parse_time
from tidewheel.engine.attempts.tracking import add_attempt, attempt_name, stop_attempt
from tidewheel.engine.gates.task_group import check_task_group
from tidewheel.engine.instances.launch import launch_attempt, when_holds
from tidewheel.engine.instances.node_status import (
    ended_node,
    failed_node,
    final_result,
    queued_node,
    starting_node,
    stopping_node,
    succeeded_node,
    with_task_group,
)
from tidewheel.engine.instances.steering import nodes_to_skip
from tidewheel.engine.instances.stuck import trouble_of_pod
from tidewheel.engine.instances.time_limits import check_attempt_limits
from tidewheel.engine.model.active_run import ActiveRun
from tidewheel.engine.model.attempt import Attempt
from tidewheel.engine.model.definition import Definition, Step
from tidewheel.engine.model.objects import Instance
from tidewheel.engine.model.sizes import TOO_LARGE, fits_in_instance
from tidewheel.engine.model.state import State
from tidewheel.engine.model.workloads import AttemptResult
from tidewheel.periods.expressions import ExpressionError

_TOO_LARGE = Cause(Reason.INVALID_OUTPUTS, f"the run's outputs {TOO_LARGE}")


def failure_policy(step: Step, node: NodeStatus) -> str:
    return "Fail" if node.get("reason") in (Reason.EXPRESSION_ERROR, Reason.RUN_TIMEOUT) else step.on_failure


def reconcile_nodes(
    state: State, instance: Instance, active: ActiveRun, definition: Definition, run_timeout: Cause | None
) -> None:
    nodes = active.status.setdefault("nodes", {})
    to_skip = nodes_to_skip(instance, active.status)
    adopt_attempts(active)
    halted = False
    for name, node in list(nodes.items()):
        step = definition.steps[name]
        if node["phase"] in UNDER_WAY:
            node = nodes[name] = _follow_attempt(state, instance, active, step, node, run_timeout)
        policy = failure_policy(step, node) if node["phase"] == NodePhase.FAILED else None
        if policy == "Pause" and (name in to_skip or name in instance.spec.skip_nodes):
            nodes[name] = _skipped_by_steering(node, state.now)
        elif policy in ("Fail", "Pause"):
            halted = True
    for step in definition.steps.values():
        if halted:
            break
        node = nodes.get(step.name, {})
        if node.get("phase") in NODE_ENDED or node.get("phase") in UNDER_WAY:
            continue
        if all(name in nodes and nodes[name]["phase"] in NODE_ENDED for name in step.after):
            node = nodes[step.name] = _begin_node(
                state, instance, definition, step, node, step.name in to_skip, run_timeout
            )
            halted = node["phase"] == NodePhase.FAILED


def adopt_attempts(active: ActiveRun) -> None:
    """A batch Job that exists means that its attempt has started, whatever the status says."""
    for attempt in active.attempts.values():
        if attempt.run != active.status.get("run"):
            continue
        nodes = active.status.setdefault("nodes", {})
        node = nodes.get(attempt.node, {})
        if attempt.number > node.get("attempt", 0):
            nodes[attempt.node] = starting_node(node, attempt, active.status.get("startedAt", ""))


def current_attempt(state: State, instance: Instance, active: ActiveRun, name: str, node: NodeStatus) -> Attempt | None:
    """None if the status has it as Starting and its batch Job was never created."""
    run, number = active.status["run"], node["attempt"]
    # Not by the name in the status: a restored instance has a new UID, and that batch Job belongs to the old one.
    attempt = active.attempts.get(attempt_name(instance, run, name, number))
    if attempt is None and node["phase"] == NodePhase.RUNNING:
        group = active.definition.steps[name].task_group if active.definition else None
        return add_attempt(state, instance, run, name, number, group)
    return attempt


def node_after_success(instance: Instance, node: NodeStatus, result: AttemptResult, now: float) -> NodeStatus:
    if "outputs" not in node and _is_too_large(instance, result):
        return ended_node(node, now, NodePhase.FAILED, *_TOO_LARGE)
    return succeeded_node(node, result, now)


def _begin_node(
    state: State,
    instance: Instance,
    definition: Definition,
    step: Step,
    node: NodeStatus,
    skip: bool,
    run_timeout: Cause | None,
) -> NodeStatus:
    """For a node whose earlier nodes have all ended."""
    nodes, now = instance.status["nodes"], state.now
    for name in step.after:
        if not _lets_later_nodes_run(definition.steps[name], nodes[name]):
            return ended_node(node, now, NodePhase.SKIPPED, Reason.EARLIER_NODE, f"node {name} did not succeed")
    if skip:
        return _skipped_by_steering(node, now)
    if "retryAt" in node and parse_time(node["retryAt"]) > now:
        instance.wake_at(parse_time(node["retryAt"]))
        return node
    if instance.job.calendar and instance.job.days is None and any(step.expressions()):
        return queued_node(node, Cause(Reason.JOB_NOT_READY, "its calendar is missing"))
    # A node asks for a slot, or makes an attempt, only after its `when` has held.
    undecided = "attempt" not in node and node.get("reason") != Reason.TASK_GROUP
    try:
        if undecided and not when_holds(instance, definition, step, nodes):
            return ended_node(node, now, NodePhase.SKIPPED, Reason.WHEN, "passed over: its `when` is false")
        if step.mode == "DryRun":
            return ended_node(node, now, NodePhase.SUCCEEDED, Reason.DRY_RUN)
        if step.mode == "Skip":
            return ended_node(node, now, NodePhase.SKIPPED, Reason.MODE)
        if run_timeout:
            return node or queued_node(node, Cause(run_timeout.reason, "not started"))
        group = state.group((instance.key[0], step.task_group)) if step.task_group else None
        if group and (cause := check_task_group(instance, step, group)):
            return with_task_group(queued_node(node, cause), group)
        attempt = launch_attempt(state, instance, definition, step, node.get("attempt", 0) + 1)
    except ExpressionError as error:
        return ended_node(node, now, NodePhase.FAILED, Reason.EXPRESSION_ERROR, str(error))
    return starting_node(node, attempt, format_time(now))


def _lets_later_nodes_run(step: Step, node: NodeStatus) -> bool:
    if node["phase"] == NodePhase.FAILED:
        return step.on_failure == "Ignore"
    return node["phase"] == NodePhase.SUCCEEDED or node.get("reason") in PASSED_OVER


def _skipped_by_steering(node: NodeStatus, now: float) -> NodeStatus:
    return ended_node(node, now, NodePhase.SKIPPED, Reason.SKIP_NODES, "passed over by skipNodes")


def _follow_attempt(
    state: State, instance: Instance, active: ActiveRun, step: Step, node: NodeStatus, run_timeout: Cause | None
) -> NodeStatus:
    attempt, now = current_attempt(state, instance, active, step.name, node), state.now
    if attempt is None:
        return {"phase": NodePhase.QUEUED, "attempt": node["attempt"] - 1, "failures": node.get("failures", [])}
    if attempt.has_stopped and (result := final_result(node, attempt)):
        if result.failure:
            return failed_node(node, step.retry, result.failure, result.container, now)
        return node_after_success(instance, node, result, now)
    if node.get("stopping"):
        # The cause is stored first. Otherwise, after a crash, the stopped pod would pass for an ordinary failure.
        stored = instance.stored.read().get("nodes", {}).get(step.name, {})
        if stored.get("stopping") and stored.get("batchJob") == node["batchJob"]:
            stop_attempt(state, attempt)
        return node
    node = {**node, "phase": NodePhase.RUNNING if attempt.was_submitted else node["phase"]}
    node = with_task_group(node, attempt.group)  # the status of an earlier version lacks it
    node.pop("reason", None)
    node.pop("message", None)
    if result := attempt.early_result:
        return stopping_node(node, AttemptResult(_TOO_LARGE) if _is_too_large(instance, result) else result)
    if timeout := check_attempt_limits(instance, step, attempt, run_timeout, now):
        return stopping_node(node, AttemptResult(timeout))
    if shown := trouble_of_pod(attempt) or attempt.obstacle:
        node["reason"], node["message"] = shown
    return node


def _is_too_large(instance: Instance, result: AttemptResult) -> bool:
    outputs = result.outputs
    return bool(outputs) and not fits_in_instance(instance.spec, instance.status, with_outputs(NodeStatus(), outputs))

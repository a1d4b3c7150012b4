"""A started run as a whole: its phase and message, from those of its nodes, and stopping it."""

from tidewheel.api.instance import FINISHED, NODE_ENDED, UNDER_WAY, NodePhase, Phase
from tidewheel.api.reasons import Reason
from tidewheel.api.status import NodeStatus
from tidewheel.engine.attempts.tracking import stop_attempt
from tidewheel.engine.instances.node_status import ended_node, final_result
from tidewheel.engine.instances.nodes import (
    adopt_attempts,
    current_attempt,
    failure_policy,
    node_after_success,
    reconcile_nodes,
)
from tidewheel.engine.instances.time_limits import check_run_timeout
from tidewheel.engine.model.active_run import ActiveRun
from tidewheel.engine.model.definition import Definition
from tidewheel.engine.model.objects import Instance
from tidewheel.engine.model.state import State
from tidewheel.engine.model.verdict import Verdict, object_blocker


def reconcile_running(state: State, instance: Instance, active: ActiveRun, definition: Definition) -> Verdict:
    run_timeout = check_run_timeout(instance, definition, state.now)
    reconcile_nodes(state, instance, active, definition, run_timeout)
    nodes = active.status["nodes"]
    verdict = _verdict(instance, definition, nodes)
    # Each attempt is failed by the limit itself. What is left waits for a retry, a slot or a person.
    if run_timeout and verdict.phase not in FINISHED and not any(node["phase"] in UNDER_WAY for node in nodes.values()):
        waits = "it was paused" if verdict.phase == Phase.PAUSED else verdict.message
        verdict = Verdict(Phase.FAILED, run_timeout.reason, f"{run_timeout.message}: {waits}")
    if verdict.phase == Phase.FAILED:
        _cancel_unended(nodes, state.now)
    return verdict


def _verdict(instance: Instance, definition: Definition, nodes: dict[str, NodeStatus]) -> Verdict:
    # The API server sorts the nodes by name, and a restart must not change which failure is told as the cause.
    in_order = sorted(
        nodes.items(), key=lambda item: (item[1].get("finishedAt", ""), definition.steps[item[0]].position)
    )
    failed = {
        name: failure_policy(definition.steps[name], node)
        for name, node in in_order
        if node["phase"] == NodePhase.FAILED
    }
    halting = [name for name, policy in failed.items() if policy in ("Fail", "Pause")]
    unfinished = {
        name: node
        for name, node in in_order
        if node["phase"] in UNDER_WAY or not (halting or node["phase"] in NODE_ENDED)
    }
    if unfinished:
        return _running(instance, definition, nodes, unfinished)
    if halting and all(failed[name] == "Pause" for name in halting):
        message = f"{_describe_failures(definition, nodes, halting)}; patch rerun, skipNodes or cancel"
        return Verdict(Phase.PAUSED, nodes[halting[0]]["reason"], message)
    if fatal := [name for name, policy in failed.items() if policy != "Ignore"]:
        return Verdict(Phase.FAILED, nodes[fatal[0]]["reason"], _describe_failures(definition, nodes, fatal))
    if left_out := [name for name, node in nodes.items() if node.get("reason") == Reason.MODE]:
        return Verdict(Phase.SKIPPED, Reason.SKIPPED, f"skipped, by the mode of node {_first_few(left_out)}")
    if failed:
        message = f"ignored: {_describe_failures(definition, nodes, list(failed))}"
        return Verdict(Phase.SUCCEEDED, Reason.FAILURE_IGNORED, message)
    return Verdict(Phase.SUCCEEDED, Reason.COMPLETED, "completed")


def stop_run(state: State, instance: Instance, active: ActiveRun, ending: Verdict) -> Verdict:
    """Gives `ending` only once the run's pods have stopped."""
    adopt_attempts(active)
    nodes = active.status.get("nodes", {})
    for name, node in nodes.items():
        attempt = current_attempt(state, instance, active, name, node) if node["phase"] in UNDER_WAY else None
        if attempt and (result := final_result(node, attempt)) and result.failure is None:
            nodes[name] = node_after_success(instance, node, result, state.now)
    running = [attempt for attempt in active.attempts.values() if not attempt.has_stopped]
    for attempt in running:
        stop_attempt(state, attempt)
    if running:
        return Verdict(Phase.RUNNING, Reason.STOPPING, f"stopping its pods: {ending.message}")
    _cancel_unended(nodes, state.now)
    return ending


def _cancel_unended(nodes: dict[str, NodeStatus], now: float) -> None:
    for name, node in nodes.items():
        if node["phase"] not in NODE_ENDED:
            nodes[name] = ended_node(node, now, NodePhase.CANCELED, Reason.RUN_ENDED)


def _running(
    instance: Instance, definition: Definition, nodes: dict[str, NodeStatus], unfinished: dict[str, NodeStatus]
) -> Verdict:
    single = len(definition.steps) == 1
    parts = []
    if running := [name for name, node in unfinished.items() if node["phase"] in UNDER_WAY and "message" not in node]:
        parts.append(f"running as {nodes[running[0]]['batchJob']}" if single else f"running {_first_few(running)}")
    reason, blocker = str(Reason.RUNNING), None
    if held := [name for name, node in unfinished.items() if "message" in node]:
        name = min(held, key=lambda name: unfinished[name]["phase"] == NodePhase.QUEUED)
        node, group = unfinished[name], definition.steps[name].task_group
        reason, message = node["reason"], node["message"]
        if node["phase"] == NodePhase.RETRYING:
            reason, message = (
                Reason.RETRYING,
                f"attempt {node['attempt']} failed ({message}); retry at {node['retryAt']}",
            )
        parts.append(message if single else f"node {name}: {message}")
        if group and reason == Reason.TASK_GROUP:
            blocker = object_blocker("TaskGroup", (instance.key[0], group))
    ended = sum(node["phase"] in NODE_ENDED for node in nodes.values())
    tally = "" if single else f" ({ended}/{len(definition.steps)} done)"
    return Verdict(Phase.RUNNING, reason, "; ".join(parts) + tally, blocker)


def _describe_failures(definition: Definition, nodes: dict[str, NodeStatus], names: list[str]) -> str:
    node = nodes[names[0]]
    which = "" if len(definition.steps) == 1 else f"node {names[0]}: "
    tries = f" (attempt {node['attempt']})" if node.get("attempt", 0) > 1 else ""
    others = f"; also failed: {_first_few(names[1:])}" if names[1:] else ""
    return f"{which}{node.get('message', '')}{tries}{others}"


def _first_few(names: list[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")

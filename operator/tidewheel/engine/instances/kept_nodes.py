"""Which nodes of the last run a rerun keeps."""

from tidewheel.api.instance import NodePhase
from tidewheel.api.reasons import Reason
from tidewheel.api.status import InstanceStatus, NodeStatus
from tidewheel.engine.instances.launch import literal_parameters, parameters_digest, when_holds
from tidewheel.engine.instances.steering import nodes_to_skip
from tidewheel.engine.lookups.scope import render_parameters, started_scope
from tidewheel.engine.model.definition import Definition, Step
from tidewheel.engine.model.objects import Instance
from tidewheel.periods.expressions import ExpressionError


def kept_nodes(
    instance: Instance, last: dict[str, NodeStatus], rerun_from: str | None, definition: Definition
) -> dict[str, NodeStatus]:
    """Those that completed with the parameters that they would get now, and that follow no node that is redone.

    The instance's status must already have the inputs of the new run.
    """
    if _redoes_all(instance, instance.status, last, rerun_from, definition):
        return {}
    to_skip = nodes_to_skip(instance, instance.status)
    ended: dict[str, NodeStatus] = {}  # the nodes that get no pod in this run, as later expressions will see them
    for name, step in definition.steps.items():
        if name == rerun_from or not all(earlier in ended for earlier in step.after):
            continue
        completed = last.get(name, {}).get("reason") == Reason.COMPLETED
        if completed and _has_same_parameters(instance, definition, step, last[name], ended):
            ended[name] = {**last[name], "kept": True}
        elif name in to_skip:
            ended[name] = {"phase": NodePhase.SKIPPED}
        elif _when_is_false(instance, definition, step, ended):
            # If it had completed, the nodes after it were built on a result that this run does not have.
            if not completed:
                ended[name] = {"phase": NodePhase.SKIPPED}
        elif step.mode == "DryRun":
            ended[name] = {"phase": NodePhase.SUCCEEDED}
    return {name: node for name, node in ended.items() if node.get("kept")}


def _redoes_all(
    instance: Instance,
    status: InstanceStatus,
    last: dict[str, NodeStatus],
    rerun_from: str | None,
    definition: Definition,
) -> bool:
    claim = instance.claim
    if not last or rerun_from == "*" or (claim and claim.all_nodes and claim.run == status["run"]):
        return True
    completed = status["previousRuns"][-1].get("reason") == Reason.COMPLETED
    return rerun_from is None and (completed or last.keys() >= definition.steps.keys())


def _has_same_parameters(
    instance: Instance, definition: Definition, step: Step, node: NodeStatus, ended: dict[str, NodeStatus]
) -> bool:
    literal = literal_parameters(instance)
    if "parametersDigest" not in node:  # an earlier version of the operator ran it
        return literal.keys().isdisjoint(step.parameters)
    try:
        values = render_parameters(started_scope(instance, definition, ended), step.parameters, literal)
    except ExpressionError:
        return False  # the error is reported when the run reaches the node
    return parameters_digest(values) == node["parametersDigest"]


def _when_is_false(instance: Instance, definition: Definition, step: Step, ended: dict[str, NodeStatus]) -> bool:
    try:
        return not when_holds(instance, definition, step, ended)
    except ExpressionError:
        return False

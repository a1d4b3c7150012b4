"""Starts one attempt at a node, with its environment and labels."""

from tidewheel.api import labels
from tidewheel.api.base import Json
from tidewheel.api.reasons import PASSED_OVER
from tidewheel.api.status import NodeStatus
from tidewheel.engine.attempts.manifest import batch_job
from tidewheel.engine.attempts.tracking import add_attempt
from tidewheel.engine.lookups.scope import reads, render_parameters, started_scope
from tidewheel.engine.model.attempt import Attempt
from tidewheel.engine.model.definition import Definition, Step
from tidewheel.engine.model.messages import event_variables
from tidewheel.engine.model.objects import Instance
from tidewheel.engine.model.state import State
from tidewheel.periods.expressions import ExpressionError
from tidewheel.ports.requests import INSTANCES, encode, owner_reference

# What a run decides as it starts. Its first batch Jobs carry these in an annotation until the status has them.
START_FIELDS = (
    "revision",
    "startedAt",
    "planTime",
    "dueTime",
    "mode",
    "decidedBy",
    "confirmed",
    "steering",
    "upstreams",
)
_VARIABLE_BYTES = 128 * 1024
_DATE_VARIABLES = {
    "planTime": "TIDEWHEEL_PLAN_TIME",
    "previousPlanTime": "TIDEWHEEL_PREVIOUS_PLAN_TIME",
    "planDate": "TIDEWHEEL_PLAN_DATE",
    "dataDate": "TIDEWHEEL_DATA_DATE",
}


def when_holds(instance: Instance, definition: Definition, step: Step, nodes: dict[str, NodeStatus]) -> bool:
    if step.when is None:
        return True
    scope = started_scope(instance, definition, nodes)
    if reads(step.when, "parameters"):
        render_parameters(scope, step.parameters, literal_parameters(instance))
    return step.when.holds(scope)


def launch_attempt(state: State, instance: Instance, definition: Definition, step: Step, number: int) -> Attempt:
    run, scope = instance.status["run"], started_scope(instance, definition, instance.status["nodes"])
    parameters = render_parameters(scope, step.parameters, literal_parameters(instance))
    _check_sizes(parameters)
    environment = {
        "TIDEWHEEL_JOB": instance.job.name,
        "TIDEWHEEL_INSTANCE": instance.name,
        "TIDEWHEEL_RUN": str(run),
        "TIDEWHEEL_NODE": step.name,
        "TIDEWHEEL_ATTEMPT": str(number),
        **{_DATE_VARIABLES[name]: value for name, value in scope.dates().items()},
        **(event_variables(instance.spec.event) if instance.spec.event else {}),
        **parameters,
    }
    attempt = add_attempt(state, instance, run, step.name, number, step.task_group)
    attempt.parameters_digest = parameters_digest(parameters)
    attempt.submit(lambda: batch_job(step, _metadata(instance, attempt), environment))
    return attempt


def _check_sizes(parameters: dict[str, str]) -> None:
    for name, value in parameters.items():
        # The kernel counts the name, the = and a closing NUL too.
        size, room = len(value.encode()), _VARIABLE_BYTES - len(name) - 2
        if size > room:
            raise ExpressionError(
                f"parameter {name} is {size:,} bytes, and Linux starts no program with more than {room:,} in it; "
                "pass a reference to the data instead"
            )


def parameters_digest(values: dict[str, str]) -> str:
    return labels.digest(encode(sorted(values.items())), 12)


def _metadata(instance: Instance, attempt: Attempt) -> Json:
    metadata: Json = {
        "namespace": attempt.key[0],
        "name": attempt.key[1],
        "labels": {
            **labels.EXCLUDE_FROM_BACKUP,
            labels.ACTIVE: "true",
            labels.JOB: instance.job.name,
            labels.INSTANCE: instance.name,
            labels.INSTANCE_UID: instance.meta.uid,
            labels.RUN: str(attempt.run),
            labels.NODE: attempt.node,
            labels.ATTEMPT: str(attempt.number),
            labels.PARAMETERS_DIGEST: attempt.parameters_digest,
            **({labels.TASK_GROUP: attempt.group.key[1]} if attempt.group else {}),
        },
        "ownerReferences": [owner_reference(INSTANCES, instance.name, instance.meta.uid)],
    }
    if not (instance.observed.run == attempt.run and instance.observed.started):
        status: Json = {**instance.status}
        start = {name: status[name] for name in START_FIELDS if name in status}
        kept = [name for name, node in status["nodes"].items() if node.get("kept")]
        if kept:
            # Nodes were kept because these do not run, so a restart must not decide otherwise.
            nodes = status["nodes"].items()
            start["passedOver"] = {name: node for name, node in nodes if node.get("reason") in PASSED_OVER}
        metadata["annotations"] = {labels.START: encode({**start, "kept": kept}).decode()}
    return metadata


def literal_parameters(instance: Instance) -> dict[str, str]:
    return instance.status.get("steering", {}).get("parameters", {})

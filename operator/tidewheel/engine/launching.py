"""Taking a place in a queue, and starting one attempt at a node."""

from tidewheel.api import labels
from tidewheel.api.base import Json
from tidewheel.api.reasons import Cause
from tidewheel.engine import attempts
from tidewheel.engine.definition import Definition, Step
from tidewheel.engine.messages import event_variables
from tidewheel.engine.objects import Attempt, Instance
from tidewheel.engine.queues import Queue
from tidewheel.engine.scope import reads, render_parameters, scope_of
from tidewheel.engine.state import State
from tidewheel.engine.workload import batch_job
from tidewheel.periods.expressions import Scope
from tidewheel.ports.requests import INSTANCES, encode, owner_reference

# What a run decides as it starts. Its first batch Jobs carry this until the status does.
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
_DATE_VARIABLES = {
    "planTime": "TIDEWHEEL_PLAN_TIME",
    "previousPlanTime": "TIDEWHEEL_PREVIOUS_PLAN_TIME",
    "planDate": "TIDEWHEEL_PLAN_DATE",
    "dataDate": "TIDEWHEEL_DATA_DATE",
}


def has_turn(state: State, instance: Instance, queue: Queue, node: int = 0) -> bool:
    """Keeps the instance in the queue for as long as each look at it asks again."""
    priority = instance.spec.priority
    if priority is None:
        priority = instance.job.spec.priority if instance.job.spec else 0
    place = -priority, instance.backfilled, instance.plan_time, instance.name, node
    admitted = queue.admits(place, instance)
    state.work(instance).tickets[queue, place] = True
    return admitted


def give_up_turn(instance: Instance, queue: Queue, node: int = 0) -> None:
    assert instance.work is not None
    for ticket in [ticket for ticket in instance.work.tickets if ticket[0] is queue and ticket[1][-1] == node]:
        queue.leave(ticket[1])
        del instance.work.tickets[ticket]


def wait_for_slot(state: State, instance: Instance, step: Step) -> Cause | None:
    if step.task_group is None:
        return None
    group = state.group((instance.key[0], step.task_group))
    if has_turn(state, instance, group.queue, step.position):
        give_up_turn(instance, group.queue, step.position)
        return None
    if group.meta is None:
        return Cause("TaskGroup", f"group {step.task_group} does not exist; apply the TaskGroup")
    used = max(len(group.queue.holders), group.limit)
    return Cause("TaskGroup", f"group {step.task_group} is full ({used}/{group.limit})")


def is_wanted(instance: Instance, definition: Definition, step: Step) -> bool:
    if step.when is None:
        return True
    scope = _scope(instance, definition)
    if reads(step.when, "parameters"):
        render_parameters(scope, step.parameters, _literal_parameters(instance))
    return step.when.holds(scope)


def launch(state: State, instance: Instance, definition: Definition, step: Step, number: int) -> Attempt:
    status, scope = instance.status, _scope(instance, definition)
    run = status["run"]
    environment = {
        "TIDEWHEEL_JOB": instance.job.name,
        "TIDEWHEEL_INSTANCE": instance.name,
        "TIDEWHEEL_RUN": str(run),
        "TIDEWHEEL_NODE": step.name,
        "TIDEWHEEL_ATTEMPT": str(number),
        **{_DATE_VARIABLES[name]: value for name, value in scope.dates().items()},
        **(event_variables(instance.spec.event) if instance.spec.event else {}),
        **render_parameters(scope, step.parameters, _literal_parameters(instance)),
    }
    attempt = attempts.expect(state, instance, run, step.name, number, step.task_group)
    attempt.manifest = lambda: batch_job(step, _metadata(instance, attempt), environment)
    return attempt


def _metadata(instance: Instance, attempt: Attempt) -> Json:
    marks = {
        labels.ACTIVE: "true",
        labels.JOB: instance.job.name,
        labels.INSTANCE: instance.name,
        labels.INSTANCE_UID: instance.meta.uid,
        labels.RUN: str(attempt.run),
        labels.NODE: attempt.node,
        labels.ATTEMPT: str(attempt.number),
    }
    if attempt.group:
        marks[labels.TASK_GROUP] = attempt.group.key[1]
    metadata = {
        "namespace": attempt.key[0],
        "name": attempt.key[1],
        "labels": marks,
        "ownerReferences": [owner_reference(INSTANCES, instance.name, instance.meta.uid)],
    }
    if not (instance.facts.run == attempt.run and instance.facts.started):
        status: Json = {**instance.status}
        start = {field: status[field] for field in START_FIELDS if field in status}
        kept = [name for name, node in status["nodes"].items() if node.get("kept")]
        metadata["annotations"] = {labels.START: encode({**start, "kept": kept}).decode()}
    return metadata


def _literal_parameters(instance: Instance) -> dict[str, str]:
    return instance.status.get("steering", {}).get("parameters", {})


def _scope(instance: Instance, definition: Definition) -> Scope:
    status = instance.status
    upstreams, nodes = status.get("upstreams", []), status.get("nodes")
    return scope_of(
        instance.job,
        definition,
        instance.name,
        instance.plan_time,
        instance.timetable,
        upstreams,
        instance.spec.event,
        nodes,
    )

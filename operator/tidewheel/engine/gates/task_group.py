"""Queues a node until its task group has a slot. A run whose first nodes are all queued here has not started."""

from tidewheel.api.reasons import Cause, Reason
from tidewheel.engine.model.definition import Step
from tidewheel.engine.model.gate import Gate
from tidewheel.engine.model.objects import Instance
from tidewheel.engine.model.task_group import TaskGroup

GATE = Gate("TaskGroup", 170, "Task group", always_shown=True)


def check_task_group(instance: Instance, step: Step, group: TaskGroup) -> Cause | None:
    if instance.is_admitted_by(group.slots, step.position):
        instance.activate().leave_queue(group.slots, step.position)
        return None
    name = group.key[1]
    if group.meta is None:
        return Cause(Reason.TASK_GROUP, f"group {name} does not exist; apply the TaskGroup")
    return Cause(
        Reason.TASK_GROUP, f"group {name} is full ({max(len(group.slots.holders), group.limit)}/{group.limit})"
    )

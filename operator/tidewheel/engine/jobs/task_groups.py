"""Reconciles a TaskGroup: applies its limit, admits the nodes at the head of its queue, and writes its status."""

from tidewheel.api.status import TaskGroupStatus
from tidewheel.engine.model.state import SUMMARY_INTERVAL, State
from tidewheel.engine.model.task_group import TaskGroup
from tidewheel.engine.runtime.conditions import validity_status
from tidewheel.ports.requests import TASK_GROUPS, Priority, Request


def reconcile_task_group(_state: State, group: TaskGroup) -> None:
    group.slots.set_limit(group.limit)


def admit_nodes(state: State, group: TaskGroup) -> None:
    group.slots.admit_waiters()
    if group.is_unused and state.groups.get(group.key) is group:
        del state.groups[group.key]

    def build() -> Request | None:
        if (meta := group.meta) is None:
            return None
        counts: TaskGroupStatus = {"running": len(group.slots.holders), "queued": group.slots.queued}
        status = {**validity_status(group.stored.read(), group.problem, meta.generation, state.now), **counts}
        return group.stored.write(TASK_GROUPS, group.key, meta, status)

    state.queue_write(group, Priority.BACKGROUND, build, SUMMARY_INTERVAL)

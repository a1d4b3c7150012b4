"""Calendars and task groups: passing their edits on, and their status."""

from tidewheel.api.status import Status, TaskGroupStatus
from tidewheel.engine.agenda import Stage
from tidewheel.engine.conditions import health, stamp
from tidewheel.engine.objects import Calendar, TaskGroup
from tidewheel.engine.state import SUMMARY_GAP, State
from tidewheel.ports.requests import CALENDARS, TASK_GROUPS, Priority, Request


def read_calendar(state: State, calendar: Calendar) -> None:
    for job in calendar.users:
        state.touch(Stage.READ_JOB, job)
    if calendar.meta is None and not calendar.users:
        state.calendars.pop(calendar.key, None)

    def build() -> Request | None:
        if (meta := calendar.meta) is None:
            return None
        return calendar.stored.write(CALENDARS, calendar.key, meta, _status(state, calendar, meta.generation))

    state.want(calendar, Priority.STATUS, build)


def read_group(state: State, group: TaskGroup) -> None:
    group.queue.set_limit(group.limit)


def call_turns(state: State, group: TaskGroup) -> None:
    group.queue.call_turns()
    if group.meta is None and not (group.queue.holders or group.queue.queued) and state.groups.get(group.key) is group:
        del state.groups[group.key]

    def build() -> Request | None:
        if group.meta is None:
            return None
        counts: TaskGroupStatus = {"running": len(group.queue.holders), "queued": group.queue.queued}
        status = {**_status(state, group, group.meta.generation), **counts}
        return group.stored.write(TASK_GROUPS, group.key, group.meta, status)

    state.want(group, Priority.BACKGROUND, build, SUMMARY_GAP)


def _status(state: State, subject: Calendar | TaskGroup, generation: int) -> Status:
    before = subject.stored.read().get("conditions", [])
    conditions = stamp(health(subject.problem, "Valid", "valid"), before, generation, state.now)
    return {"observedGeneration": generation, "conditions": conditions}

"""Reconciles a SchedulingCalendar: passes its edits on to the Jobs that use it, and writes its status."""

from tidewheel.engine.model.calendar import Calendar
from tidewheel.engine.model.stages import Stage
from tidewheel.engine.model.state import State
from tidewheel.engine.runtime.conditions import validity_status
from tidewheel.ports.requests import CALENDARS, Priority, Request


def reconcile_calendar(state: State, calendar: Calendar) -> None:
    for key in calendar.users:
        state.requeue(Stage.JOB_SPEC, state.jobs[key])
    if calendar.is_unused:
        state.calendars.pop(calendar.key, None)

    def build() -> Request | None:
        if (meta := calendar.meta) is None:
            return None
        status = validity_status(calendar.stored.read(), calendar.problem, meta.generation, state.now)
        return calendar.stored.write(CALENDARS, calendar.key, meta, status)

    state.queue_write(calendar, Priority.STATUS, build)

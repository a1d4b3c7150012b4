"""Reconciles a SchedulingCalendar: passes its edits on to the Jobs that use it, and writes its status."""

from datetime import UTC, datetime

from tidewheel.api.reasons import Cause, Reason
from tidewheel.engine.model.calendar import Calendar
from tidewheel.engine.model.stages import Stage
from tidewheel.engine.model.state import State
from tidewheel.engine.runtime.conditions import validity_status
from tidewheel.periods.clock import DAY
from tidewheel.ports.requests import CALENDARS, Priority, Request

# A year matters from when its days are usually announced, until it is over in every zone.
YEAR_OFFSETS = (-DAY // 2, 60 * DAY)


def reconcile_calendar(state: State, calendar: Calendar) -> None:
    for key in calendar.users:
        state.requeue(Stage.JOB_SPEC, state.jobs[key])
    if calendar.is_unused:
        state.calendars.pop(calendar.key, None)
    years = [datetime.fromtimestamp(state.now + offset, UTC).year for offset in YEAR_OFFSETS]
    if calendar.days:
        for year, offset in zip(years, YEAR_OFFSETS, strict=True):
            state.requeue(Stage.CALENDAR, calendar, datetime(year + 1, 1, 1, tzinfo=UTC).timestamp() - offset)

    def build() -> Request | None:
        if (meta := calendar.meta) is None:
            return None
        missing = calendar.days.missing_days(years) if calendar.days else None
        warning = Cause(Reason.DAYS_MISSING, missing) if missing else None
        status = validity_status(calendar.stored.read(), calendar.problem, meta.generation, state.now, warning)
        return calendar.stored.write(CALENDARS, calendar.key, meta, status)

    state.queue_write(calendar, Priority.STATUS, build)

"""A SchedulingCalendar."""

from dataclasses import dataclass, field

from tidewheel.api.reasons import Cause, Reason
from tidewheel.engine.runtime.stored_status import StoredStatus
from tidewheel.periods.calendar import WorkCalendar
from tidewheel.ports.metadata import Meta
from tidewheel.ports.requests import Key


@dataclass(slots=True, eq=False)
class Calendar:
    key: Key
    meta: Meta | None = None  # None while Jobs name it and it does not exist
    days: WorkCalendar | None = None
    problem: Cause | None = None
    stored: StoredStatus = field(default_factory=StoredStatus)
    users: dict[Key, None] = field(default_factory=dict)  # the Jobs that name it

    def unusable(self) -> Cause:
        """What a Job says that names it while it has no days."""
        name = f"SchedulingCalendar {self.key[1]}"
        if self.problem:
            return Cause(Reason.INVALID_CALENDAR, f"calendar: {name} is invalid: {self.problem.message}")
        return Cause(Reason.CALENDAR_NOT_FOUND, f"calendar: there is no {name} in this namespace; apply it")

    @property
    def is_unused(self) -> bool:
        return self.meta is None and not self.users

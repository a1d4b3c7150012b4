"""A SchedulingCalendar."""

from dataclasses import dataclass, field

from tidewheel.api.reasons import Cause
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

    @property
    def is_unused(self) -> bool:
        return self.meta is None and not self.users

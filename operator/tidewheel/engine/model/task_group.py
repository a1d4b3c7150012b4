"""A TaskGroup."""

from dataclasses import dataclass, field

from tidewheel.api.reasons import Cause
from tidewheel.engine.runtime.semaphore import Semaphore
from tidewheel.engine.runtime.stored_status import StoredStatus
from tidewheel.ports.metadata import Meta
from tidewheel.ports.requests import Key


@dataclass(slots=True, eq=False)
class TaskGroup:
    key: Key
    slots: Semaphore = field(init=False)
    meta: Meta | None = None  # None while nodes name it and it does not exist
    limit: int = 0
    problem: Cause | None = None
    stored: StoredStatus = field(default_factory=StoredStatus)

    @property
    def is_unused(self) -> bool:
        return self.meta is None and not (self.slots.holders or self.slots.queued)

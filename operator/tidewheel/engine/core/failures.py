"""Work that raises: it is tried again with backoff, and if it keeps failing its object says so in its status."""

from collections.abc import Hashable
from dataclasses import dataclass

from tidewheel.api.reasons import Cause, Reason
from tidewheel.api.status import internal_error
from tidewheel.api.values import format_time, one_line
from tidewheel.engine.model.attempt import Attempt
from tidewheel.engine.model.calendar import Calendar
from tidewheel.engine.model.objects import Backfill, BackfillJobProgress, Instance, Job
from tidewheel.engine.model.stages import Stage
from tidewheel.engine.model.state import State
from tidewheel.engine.model.task_group import TaskGroup
from tidewheel.engine.runtime.backoff import backoff
from tidewheel.engine.runtime.conditions import build_conditions, not_ready
from tidewheel.engine.writes.events import emit_event
from tidewheel.ports.requests import BACKFILLS, CALENDARS, INSTANCES, JOBS, TASK_GROUPS, Priority, Request

_BACKOFF = 1.0, 30.0
_SHOWN_AFTER = 3
# The API server keeps an Event for an hour, unless it is set otherwise.
_EVENT_REPEATED_AFTER = 600

_Owner = Job | Instance | Backfill | Calendar | TaskGroup
_RESOURCES = {Job: JOBS, Instance: INSTANCES, Backfill: BACKFILLS, Calendar: CALENDARS, TaskGroup: TASK_GROUPS}


@dataclass(slots=True)
class _Failure:
    owner: _Owner | None
    count: int = 0
    recovered: bool = False


class Failures:
    """A task is anything hashable that names a piece of work, such as a stage with its subject."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._failing: dict[Hashable, _Failure] = {}
        self._next_event: dict[_Owner, float] = {}

    def on_error(self, task: Hashable, subject: object, error: Exception, *, final: bool = False) -> float:
        """Returns the seconds to wait before the next try. A `final` error is not tried again, so it shows at once."""
        failure = self._failing.setdefault(task, _Failure(owner_of(self._state, subject)))
        failure.count, failure.recovered = failure.count + (_SHOWN_AFTER if final else 1), False
        self._state.monitor.on_error(failure.owner.key if failure.owner else subject, error)
        if failure.owner and failure.count >= _SHOWN_AFTER:
            self._show(failure.owner, describe_error(error))
        return backoff(failure.count, *_BACKOFF)

    def show(self, task: Hashable, subject: object, cause: Cause) -> None:
        """For work that fails without raising. The cause stays until `on_success`."""
        if owner := owner_of(self._state, subject):
            self._failing[task] = _Failure(owner)
            self._show(owner, cause)

    def on_success(self, task: Hashable) -> None:
        if self._failing and task in self._failing:
            self._failing[task].recovered = True

    def clear_recovered(self) -> None:
        """Called between passes, since a reconcile that loops succeeds many times in a pass before it is stopped."""
        for task, failure in list(self._failing.items()):
            owner = failure.owner
            if failure.recovered or (owner and not _exists(owner)):
                del self._failing[task]
                if owner and owner.stored.failure and all(other.owner is not owner for other in self._failing.values()):
                    self._hide(owner)

    def forget(self, namespace: str) -> None:
        for task, failure in list(self._failing.items()):
            if failure.owner and failure.owner.key[0] == namespace:
                del self._failing[task]
                self._next_event.pop(failure.owner, None)

    def _show(self, owner: _Owner, cause: Cause) -> None:
        state, meta, resource = self._state, owner.meta, _RESOURCES[type(owner)]
        if meta is None or not _exists(owner):
            return
        self._emit_unless_stored(owner, cause)
        before = owner.stored.failure or owner.stored.read().get("conditions", [])
        owner.stored.failure = build_conditions(not_ready(cause), before, meta.generation, state.now)

        # It writes what is stored and not what was decided, since the deciding is what fails.
        def build() -> Request | None:
            if owner.meta is None or not (_exists(owner) and owner.stored.failure):
                return None
            self._emit_unless_stored(owner, cause)
            return owner.stored.write(resource, owner.key, owner.meta, owner.stored.read())

        state.queue_write((Failures, owner), Priority.STATUS, build)

    def _emit_unless_stored(self, owner: _Owner, cause: Cause) -> None:
        """While the status cannot be written only an Event tells of that, so there must always be a recent one."""
        now = self._state.now
        if owner.meta and self._next_event.get(owner, now) <= now and not internal_error(owner.stored.read()):
            self._next_event[owner] = now + _EVENT_REPEATED_AFTER
            emit_event(self._state, _RESOURCES[type(owner)], owner.key, owner.meta.uid, cause, format_time(now))

    def _hide(self, owner: _Owner) -> None:
        owner.stored.failure = None
        self._next_event.pop(owner, None)
        match owner:
            case Job():
                owner.stored_summary = ()
                owner.requeue_upkeep()
            case Instance():
                owner.wake()
            case Backfill():
                self._state.requeue(Stage.BACKFILL, owner)
            case Calendar():
                self._state.requeue(Stage.CALENDAR, owner)
            case TaskGroup():
                self._state.requeue(Stage.TASK_GROUP, owner)


def describe_error(error: Exception) -> Cause:
    told = one_line(f"{type(error).__name__}: {error}", 300)
    return Cause(Reason.INTERNAL_ERROR, f"the operator keeps failing on this object ({told}); see its log")


def owner_of(state: State, subject: object) -> _Owner | None:
    match subject:
        case (first, *_):
            return owner_of(state, first)
        case Attempt():
            return state.instance_of(subject)
        case BackfillJobProgress():
            return subject.backfill
    return subject if isinstance(subject, _Owner) else None


def _exists(owner: _Owner) -> bool:
    if isinstance(owner, Instance):
        return not owner.is_gone
    return not owner.gone if isinstance(owner, Backfill) else owner.meta is not None

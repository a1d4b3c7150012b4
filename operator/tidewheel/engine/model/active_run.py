"""An instance's working state while something is happening to it, and its places in queues."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from tidewheel.api.base import Json
from tidewheel.api.instance import FINISHED
from tidewheel.api.status import InstanceStatus, has_started
from tidewheel.engine.model.attempt import Attempt
from tidewheel.engine.model.definition import Definition
from tidewheel.engine.runtime.semaphore import Semaphore
from tidewheel.engine.runtime.waiters import Subscriptions, Waiter


class QueuePosition(NamedTuple):
    """The order of every queue: the lowest goes first."""

    negated_priority: int
    backfilled: bool
    plan_time: int
    name: str
    node: int


@dataclass(slots=True, eq=False)
class ActiveRun:
    """What an instance needs only while something is happening to it. Most instances are long finished."""

    status: InstanceStatus  # as decided, which may be ahead of the stored one
    definition: Definition | None = None
    definition_lost: bool = False
    attempts: dict[str, Attempt] = field(default_factory=dict)
    patch: Json | None = None  # of its spec or metadata, to be sent before anything else happens
    confirmation_checked_at: int = 0  # a generation
    job_was_read: bool = False  # after its deletion, to tell who deleted it
    behind_blocked_period: bool = False
    reported_blocked: bool = False
    unreported: tuple[int, str, str, str] | None = None  # the run, phase, reason and message last sent, if new
    held_slot: Semaphore | None = None
    queue_entries: dict[tuple[Semaphore, QueuePosition], bool] = field(default_factory=dict)  # True once renewed
    subscriptions: Subscriptions = field(default_factory=Subscriptions)

    @property
    def has_started(self) -> bool:
        return has_started(self.status)

    @property
    def has_finished(self) -> bool:
        return self.status.get("phase") in FINISHED

    def leave_queue(self, semaphore: Semaphore, node: int = 0) -> None:
        self._leave([entry for entry in self.queue_entries if entry[0] is semaphore and entry[1].node == node])

    def expire_queue_entries(self) -> None:
        self.queue_entries = dict.fromkeys(self.queue_entries, False)

    def leave_expired_queues(self) -> None:
        self._leave([entry for entry, renewed in self.queue_entries.items() if not renewed])

    def stop_waiting(self, instance: Waiter) -> None:
        self.subscriptions.cancel(instance)
        self._leave(list(self.queue_entries))

    def _leave(self, entries: list[tuple[Semaphore, QueuePosition]]) -> None:
        for semaphore, position in entries:
            semaphore.leave_queue(position)
            del self.queue_entries[semaphore, position]

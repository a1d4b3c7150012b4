"""A JobInstance."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum, auto
from sys import intern
from typing import TYPE_CHECKING, NamedTuple

from tidewheel.api import labels
from tidewheel.api.base import Json
from tidewheel.api.instance import FINISHED, InstanceSpec, Phase
from tidewheel.api.reasons import Reason
from tidewheel.api.status import InstanceStatus, has_started, internal_error
from tidewheel.api.steering import is_next_run_requested
from tidewheel.api.values import parse_time
from tidewheel.engine.model.backfill import BackfillJobProgress, Claim
from tidewheel.engine.model.definition import Definition
from tidewheel.engine.model.job import Job
from tidewheel.engine.model.stages import Stage
from tidewheel.engine.runtime.semaphore import Semaphore
from tidewheel.engine.runtime.stored_status import StoredStatus
from tidewheel.engine.runtime.waiters import Subscriptions
from tidewheel.periods.history import Detail, bind
from tidewheel.periods.record import Outcome
from tidewheel.periods.timetable import Timetable
from tidewheel.ports.metadata import Meta
from tidewheel.ports.requests import Key

if TYPE_CHECKING:
    from tidewheel.engine.model.attempt import Attempt

BY_MODE = "mode"  # the value of `decidedBy` where the Job's own mode decided
_PHASES = {phase.value: phase for phase in Phase}


class Removal(Enum):
    """How far an instance is on its way out."""

    NONE = auto()
    WAITING = auto()  # it is to go once its Job is read or its history stored, and gets no status meanwhile
    RELEASING = auto()  # someone else deletes it, and only our finalizer has to go
    RELEASED = auto()
    DELETING = auto()  # pruned or withdrawn: we delete it, with no effect on the record
    DELETED = auto()
    GONE = auto()  # no longer in the cluster


class QueuePosition(NamedTuple):
    """The order of every queue: the lowest goes first."""

    negated_priority: int
    backfilled: bool
    plan_time: int
    name: str
    node: int


class ObservedStatus(NamedTuple):
    """The parts of an instance's stored status that other objects go by."""

    phase: str
    reason: str = ""
    run: int = 0
    generation: int = -1
    started: bool = False
    finished_at: int = 0
    outcome: Outcome | None = None
    detail: Detail = Detail.NONE
    has_outputs: bool = False
    not_run: bool = False
    is_foreign: bool = False  # it was written for another object, so this instance is a restored copy

    @classmethod
    def of(cls, status: InstanceStatus, uid: str) -> ObservedStatus:
        phase = _PHASES.get(status.get("phase", ""), Phase.SCHEDULED)
        finished = phase in FINISHED
        return cls(
            phase,
            intern(str(status.get("reason", ""))),
            status.get("run", 0),
            -1 if internal_error(status) else status.get("observedGeneration", -1),
            has_started(status),
            parse_time(status["finishedAt"]) if finished and "finishedAt" in status else 0,
            _outcome(status) if finished else None,
            _detail(status) if finished else Detail.NONE,
            finished and has_started(status) and any("outputs" in node for node in status.get("nodes", {}).values()),
            status.get("notRun", False),
            status.get("uid", uid) != uid,
        )


def _is_restored(status: InstanceStatus) -> bool:
    return status.get("restored", False) or status.get("reason") == Reason.RESTORED


def _outcome(status: InstanceStatus) -> Outcome:
    reason = status.get("reason")
    if _is_restored(status):
        return Outcome.UNKNOWN
    if reason == Reason.DRY_RUN and status.get("decidedBy") == BY_MODE:
        return Outcome.DRY_RUN
    return Outcome(reason if reason in (Reason.MISSED, Reason.UNKNOWN) else status["phase"])


def _detail(status: InstanceStatus) -> Detail:
    if _is_restored(status):
        return Detail.RESTORED
    if status.get("reason") == Reason.JOB_DELETED:
        return Detail.INTERRUPTED
    if status.get("reason") == Reason.EXPIRED:
        return Detail.EXPIRED
    if status.get("reason") == Reason.DRY_RUN:
        return Detail.NONE if status.get("decidedBy") == BY_MODE else Detail.DRY
    return Detail.FORCED if status.get("reason") == Reason.FORCED else Detail.NONE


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

    def _leave(self, entries: list[tuple[Semaphore, QueuePosition]]) -> None:
        for semaphore, position in entries:
            semaphore.leave_queue(position)
            del self.queue_entries[semaphore, position]


@dataclass(slots=True, eq=False)
class Instance:
    key: Key
    job: Job

    # Set by intake.
    meta: Meta
    spec: InstanceSpec  # without planTime, and without the steering that does not count
    observed: ObservedStatus
    stored: StoredStatus = field(default_factory=StoredStatus)
    read_error: Exception | None = None
    written_time: str | None = None  # spec.planTime
    owner_uid: str | None = None
    origin: str | None = None  # set on those that the operator created
    claim: Claim | None = None
    applied: frozenset[str] = frozenset()  # the steering that came from an apply
    prepared_run: int = 1
    seen_as: str | None = None
    recurrence: str | None = None  # the schedule that it was created under, if its period was not on record
    restored_run: str | None = None
    rerun_asked_at: int | None = None  # while the request is in its spec
    rerun_request: tuple[str | None, str | None] | None = None  # who asked for the present run, and their note

    # Set by indexing.py.
    plan_time: int = 0
    identified: bool = False
    timetable: Timetable | None = None  # set if this instance is its period
    recorded_in: int | None = None  # the version of the history that has its result
    prune_key: tuple[int, int] | None = None

    removal: Removal = Removal.NONE
    withdrawn_in: int = 0  # the version of the record from which its early end was taken back
    active: ActiveRun | None = None

    @property
    def name(self) -> str:
        return self.key[1]

    @property
    def is_period(self) -> bool:
        return self.timetable is not None

    @property
    def is_owned(self) -> bool:
        return self.owner_uid is not None and self.owner_uid == self.job.uid

    @property
    def is_orphaned(self) -> bool:
        """The Job that owns it is gone, so the garbage collector will delete it."""
        return self.owner_uid is not None and self.owner_uid != self.job.uid

    @property
    def has_lost_its_owner(self) -> bool:
        """A period that an operator created, and that was restored without its owner reference."""
        return self.origin is not None and self.owner_uid is None and self.is_period

    @property
    def is_from_stream(self) -> bool:
        return self.origin == labels.FROM_EVENT and self.is_owned

    @property
    def is_backfilled(self) -> bool:
        return self.claim is not None and self.claim.run == self.spec.run and not self.claim.live

    @property
    def is_unasked(self) -> bool:
        """Neither a rerun nor a backfill."""
        return self.spec.run == 1 and not self.is_backfilled

    @property
    def is_live(self) -> bool:
        """The first run of a period that fell due by the clock."""
        return self.is_period and self.is_unasked

    @property
    def is_discarded(self) -> bool:
        return self.removal is Removal.DELETING or self.removal is Removal.DELETED

    @property
    def is_gone(self) -> bool:
        return self.removal is Removal.GONE

    @property
    def wants_next_run(self) -> bool:
        return self.meta.deleted is None and is_next_run_requested(
            rerun=self.spec.rerun, spec_run=self.spec.run, status_run=self.observed.run
        )

    @property
    def is_open(self) -> bool:
        phase = self.observed.phase
        return phase not in FINISHED or self.wants_next_run or (phase != Phase.SUCCEEDED and self.is_forced_by_backfill)

    @property
    def is_forced_by_backfill(self) -> bool:
        return self.claim is not None and self.claim.force and self.claim.run == self.spec.run

    @property
    def is_copy(self) -> bool:
        """Its status has come from a backup, or from an etcd snapshot that someone has marked as restored."""
        status = self.status
        # Both flags are there only if a status was patched over one of ours.
        if status.get("uid", self.meta.uid) != self.meta.uid or (has_started(status) and "notRun" in status):
            return True
        was_moved = self.seen_as not in (None, self.meta.uid) or (self.origin is not None and self.owner_uid is None)
        if was_moved and "uid" not in status and self.observed.run:  # version 0.1.0 wrote no UID
            return True
        restored_at = self.job.recorder.contents.snapshot_restored_at
        if restored_at is None:
            return False
        # An instance that has outlived its Job has no timetable to tell when it was due.
        if (
            self.due_time if self.timetable or "dueTime" not in status else parse_time(status["dueTime"])
        ) > restored_at:
            return False
        return (parse_time(status["requestedAt"]) if "requestedAt" in status else self.meta.created) < restored_at

    @property
    def next_run_is_restored(self) -> bool:
        """The request for it has come with a copy, so it may have had that run where it came from."""
        restored_at, asked_at = self.job.recorder.contents.snapshot_restored_at, self.rerun_asked_at
        if (restored_at and asked_at and asked_at < restored_at) or self.restored_run == str(
            self.spec.run + self.spec.rerun
        ):
            return True
        return self.meta.generation == 1 and self.is_copy

    @property
    def status(self) -> InstanceStatus:
        """As decided, which may be ahead of the stored one. Read-only for an instance that is not active."""
        return self.active.status if self.active else self.stored.read()

    @property
    def phase(self) -> str:
        return self.active.status.get("phase", Phase.SCHEDULED) if self.active else self.observed.phase

    @property
    def has_started(self) -> bool:
        return self.active.has_started if self.active else self.observed.started

    @property
    def first_timetable(self) -> Timetable | None:
        """For a backfilled period from before the history, whose schedule may be replaced before it is on record."""
        if self.recurrence is None:
            return None
        calendar = self.job.calendar
        return bind(self.recurrence, lambda name: calendar.days if calendar and calendar.key[1] == name else None)

    @property
    def due_time(self) -> int:
        """By today's calendar, since an edit applies to every run that has not started."""
        if self.is_from_stream:
            return min(self.plan_time, self.meta.created)  # its producer's clock may be ahead
        timetable = self.timetable and self.job.day_off_timetable(self.timetable)
        return timetable.due(self.plan_time) if timetable else self.plan_time

    @property
    def backfill_progress(self) -> BackfillJobProgress | None:
        """Of the unfinished Backfill that has claimed it."""
        for progress in self.job.backfills:
            if progress.claimed.get(self.plan_time) is self:
                return progress
        return None

    @property
    def has_stale_parameters(self) -> bool:
        """It has the parameters of a Backfill that stopped before this run started."""
        if not (self.claim and self.claim.replaced and self.claim.run == self.spec.run):
            return False
        unstarted, progress = self.phase not in FINISHED and not self.has_started, self.backfill_progress
        return unstarted and (progress is None or progress.backfill.is_stopping)

    @property
    def concurrency(self) -> Semaphore:
        """The limit that its run counts against: its Backfill's if that has one, or else its Job's."""
        progress = self.backfill_progress if self.is_backfilled else None
        return progress.concurrency if progress and progress.backfill.own_concurrency else self.job.concurrency

    @property
    def priority(self) -> int:
        if self.spec.priority is not None:
            return self.spec.priority
        return self.job.spec.priority if self.job.spec else 0

    def queue_position(self, node: int = 0) -> QueuePosition:
        return QueuePosition(-self.priority, self.is_backfilled, self.plan_time, self.name, node)

    def is_admitted_by(self, semaphore: Semaphore, node: int = 0) -> bool:
        """Keeps the instance in the queue for as long as each reconcile asks again."""
        position = self.queue_position(node)
        self.activate().queue_entries[semaphore, position] = True
        return semaphore.is_admitted(position, self)

    def activate(self) -> ActiveRun:
        if self.active is None:
            self.active = ActiveRun(self.stored.read())
        return self.active

    def wake(self) -> None:
        self.job.work_queue.add(Stage.INSTANCE, self)

    def wake_at(self, time: float) -> None:
        self.job.work_queue.add(Stage.INSTANCE, self, time)

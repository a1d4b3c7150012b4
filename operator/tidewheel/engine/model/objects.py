"""Jobs, their instances and Backfills. These point at each other, so they share a file; their parts have their own."""

from __future__ import annotations

from collections.abc import Generator, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto

from sortedcontainers import SortedDict, SortedKeyList, SortedSet

from tidewheel.api import labels
from tidewheel.api.backfill import BackfillSpec
from tidewheel.api.base import Json
from tidewheel.api.instance import FINISHED, InstanceSpec, Phase
from tidewheel.api.job import RUNS_KEPT, JobSpec
from tidewheel.api.reasons import Cause
from tidewheel.api.status import BackfillStatus, Condition, InstanceStatus, StalePeriods
from tidewheel.api.steering import is_next_run_requested
from tidewheel.engine.model.active_run import ActiveRun, QueuePosition
from tidewheel.engine.model.calendar import Calendar
from tidewheel.engine.model.claim import Claim
from tidewheel.engine.model.compiled_job import CompiledJob
from tidewheel.engine.model.history import JobHistories
from tidewheel.engine.model.observed_status import ObservedStatus
from tidewheel.engine.model.recorder import Recorder
from tidewheel.engine.model.revisions import Revisions
from tidewheel.engine.model.stages import Stage
from tidewheel.engine.model.stream import StreamState
from tidewheel.engine.runtime.semaphore import Semaphore
from tidewheel.engine.runtime.stored_status import StoredStatus
from tidewheel.engine.runtime.waiters import Subscriptions
from tidewheel.engine.runtime.work_queue import WorkQueue
from tidewheel.periods.calendar import WorkCalendar
from tidewheel.periods.clock import ALL_TIME, name_stamp
from tidewheel.periods.history import bind
from tidewheel.periods.intervals import Intervals
from tidewheel.periods.record import Outcome, Record
from tidewheel.periods.timetable import Timetable
from tidewheel.ports.metadata import Meta
from tidewheel.ports.requests import Key


@dataclass(slots=True, eq=False)
class Job:
    key: Key
    work_queue: WorkQueue
    concurrency: Semaphore

    # Set by intake.
    meta: Meta | None = None  # None while others name it and it does not exist
    spec: JobSpec | None = None
    compiled: CompiledJob | None = None
    spec_problem: Cause | None = None  # also set for a schedule that does not compile
    suspend_set_at: int | None = None
    left_by: str | None = None  # the UID of the last Job of this name that was deleted without its objects
    stored: StoredStatus = field(default_factory=StoredStatus)

    # Set by the files in jobs/, history/ and triggers/.
    loaded_uid: str | None = None  # of the Job whose stored status was loaded
    history_problem: Cause | None = None  # why its history cannot be used; nothing then starts or is pruned
    histories: JobHistories = field(default_factory=JobHistories)
    problem: Cause | None = None  # why it is not ready
    instance_refusal: Cause | None = None  # of the last instance that it tried to create
    recorder: Recorder = field(default_factory=Recorder)
    revisions: Revisions = field(default_factory=Revisions)
    backlog: Backlog | None = None
    stream: StreamState | None = None
    conditions: list[Condition] = field(default_factory=list)
    stored_summary: tuple[object, ...] = ()
    reported_problem: str | None = None  # the message of its last warning Event

    # Set by links.py.
    calendar: Calendar | None = None
    upstreams: list[Job] = field(default_factory=list)  # one for each dependency
    dependants: dict[Job, None] = field(default_factory=dict)
    cycle: tuple[Job, ...] = ()
    predecessors: tuple[Job, ...] = ()  # the Jobs whose history it may take over
    successors: tuple[Job, ...] = ()

    # Set by indexing.py.
    instances: dict[Instance, None] = field(default_factory=dict)
    open: dict[Instance, None] = field(default_factory=dict)  # unfinished as stored, or about to be rerun
    periods: dict[int, Instance] = field(default_factory=dict)
    open_periods: SortedDict[int, Instance] = field(default_factory=SortedDict)
    prunable: dict[bool, SortedKeyList[Instance, tuple[int, int]]] = field(default_factory=dict)  # by success

    # Set by the methods of this and its Backfills.
    awaiting_history: dict[Instance, None] = field(default_factory=dict)
    needing_backfill: set[int] = field(default_factory=set)  # held by periods from before an upstream's creation
    backfills: list[BackfillJobProgress] = field(default_factory=list)  # the unfinished ones, oldest first

    _default_instance_spec: InstanceSpec | None = None

    @property
    def name(self) -> str:
        return self.key[1]

    @property
    def exists(self) -> bool:
        return self.meta is not None and self.meta.deleted is None

    @property
    def uid(self) -> str | None:
        return self.meta.uid if self.meta and self.meta.deleted is None else None

    @property
    def days(self) -> WorkCalendar | None:
        return self.calendar.days if self.calendar else None

    @property
    def record(self) -> Record:
        """For reading. Changes go through `recorder`."""
        return self.recorder.record

    @property
    def default_instance_spec(self) -> InstanceSpec:
        """One object for all of its instances that nobody has steered."""
        if self._default_instance_spec is None:
            self._default_instance_spec = InstanceSpec.model_validate({"job": self.name})
        return self._default_instance_spec

    @property
    def runs_kept(self) -> int:
        """A Job that is deleted, or whose spec cannot be read, loses none of its runs."""
        return self.spec.retention.runs if self.spec else max(RUNS_KEPT, len(self.recorder.contents.runs.runs()))

    def history_is_stored_for(self, instance: Instance) -> bool:
        return instance.recorded_in is not None and self.recorder.is_stored(instance.recorded_in)

    def period_name(self, plan_time: int, timetable: Timetable) -> str:
        """The name that a period's instance has, or would have."""
        if instance := self.periods.get(plan_time):
            return instance.name
        return labels.instance_name(self.name, name_stamp(plan_time, timetable.zone))

    def period_names(self, plan_time: int, timetable: Timetable) -> tuple[str, str]:
        """A period's usual name, and the one for when another plan time holds that."""
        stamp = name_stamp(plan_time, timetable.zone)
        return labels.instance_name(self.name, stamp), labels.spare_instance_name(self.name, stamp, plan_time)

    def name_seen_from(self, other: Job) -> str:
        return self.name if self.key[0] == other.key[0] else "/".join(self.key)

    def periods_without_instance(self, after: int | None = None) -> Iterator[int]:
        """Those that are due, oldest first."""
        record = self.record
        for span in record.spans_with(Outcome.PENDING):
            if after is None or span.last > after:
                periods = span.periods() if after is None else record.periods(max(span.first, after + 1), span.last)
                yield from (plan_time for plan_time in periods if plan_time not in self.periods)

    def day_off_timetable(self, own: Timetable) -> Timetable:
        """What tells whether a period's date is a day off: today's policy, unless its zone would give another date."""
        today = self.record.timetable
        return today if today and today.zone.key == own.zone.key else own

    def set_needing_backfill(self, plan_time: int, needs: bool) -> None:
        if needs != (plan_time in self.needing_backfill):
            (self.needing_backfill.add if needs else self.needing_backfill.discard)(plan_time)
            self.recorder.later_periods.wake(plan_time, plan_time)

    def wake_when_history_is_stored(self, instance: Instance) -> None:
        self.awaiting_history[instance] = None
        self.requeue_upkeep()

    def wake_history_waiters(self) -> None:
        for instance in self.awaiting_history:
            instance.wake()

    def wake_open_instances(self) -> None:
        for instance in self.open:
            instance.wake()

    def wake_backfills(self) -> None:
        for progress in self.backfills:
            progress.wake()

    def requeue_upkeep(self) -> None:
        self.work_queue.add(Stage.JOB_UPKEEP, self)

    def requeue_upstream_upkeep(self) -> None:
        """An upstream keeps finished instances that this Job's runs need, and may now be able to prune them."""
        for upstream in self.upstreams:
            upstream.requeue_upkeep()


def history_summary(job: Job) -> tuple[object, ...]:
    """Changes whenever the Job's history needs storing."""
    return job.recorder.version, stream_for_history(job)


def stream_for_history(job: Job) -> Json | None:
    if job.stream is None:
        return None
    positions = job.stream.positions
    first_runs = (each for each in job.open if each.spec.run == 1 and each.observed.outcome is None)
    events = (each.spec.event for each in first_runs if each.is_from_stream)
    digest = positions.digest
    return positions.for_history((each.partition, each.offset) for each in events if each and each.stream == digest)


@dataclass(slots=True, eq=False)
class PeriodWithoutInstance:
    """A due period beyond those that may wait as objects. It waits at the gates like any other."""

    job: Job
    plan_time: int
    subscriptions: Subscriptions = field(default_factory=Subscriptions)

    def wake(self) -> None:
        if self.job.backlog:
            self.job.backlog.to_check.add(self.plan_time)
        self.job.requeue_upkeep()


@dataclass(slots=True, eq=False)
class Backlog:
    """The search among the periods without an instance for one that could run."""

    scanned_through: int = 0
    to_check: SortedSet[int] = field(default_factory=SortedSet)
    over_limit: set[int] = field(default_factory=set)  # found able to run, and given an instance beyond the limit
    waiting: dict[int, PeriodWithoutInstance] = field(default_factory=dict)


class Removal(Enum):
    """How far an instance is on its way out."""

    NONE = auto()
    WAITING = auto()  # it is to go once its Job is read or its history stored, and gets no status meanwhile
    RELEASING = auto()  # someone else deletes it, and only our finalizer has to go
    RELEASED = auto()
    DELETING = auto()  # pruned or withdrawn: we delete it, with no effect on the record
    DELETED = auto()
    GONE = auto()  # no longer in the cluster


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
    was_just_disowned: bool = False  # until its Job has been read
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
        """An operator created it for a period or a message, and it was restored without its owner reference."""
        is_message = self.origin == labels.FROM_EVENT and self.job.exists
        return self.origin is not None and self.owner_uid is None and (self.is_period or is_message)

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
        return self.claim is not None and self.claim.forces(self.spec.run)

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


@dataclass(slots=True, eq=False)
class Backfill:
    key: Key
    meta: Meta
    spec: BackfillSpec | None = None
    problem: Cause | None = None
    stored: StoredStatus = field(default_factory=StoredStatus)
    status: BackfillStatus | None = None
    planning: Generator[None, None, BackfillPlan] | None = None
    stale_search: Generator[None, None, Staleness] | None = None
    awaited_jobs: list[Job] = field(default_factory=list)
    jobs: list[BackfillJobProgress] = field(default_factory=list)
    unfinished: dict[BackfillJobProgress, None] = field(default_factory=dict)
    plan_is_stored: bool = False
    reported_reason: str | None = None  # of its last warning Event
    seen_as: str | None = None  # the operator's mark on it
    is_restored: bool = False  # as its mark, its status or a Job's history has shown
    status_since: str = ""  # no status that we write for it has a condition from before this time
    gone: bool = False

    @property
    def own_mark(self) -> str:
        return f"{self.key[1]}/{self.meta.uid}"

    @property
    def is_copy(self) -> bool:
        """One that was copied under another name is a new order, and not a restore."""
        return self.seen_as is not None and self.seen_as != self.own_mark and self.seen_as.startswith(f"{self.key[1]}/")

    def is_foreign(self, status: BackfillStatus) -> bool:
        """Whether a restore has written this status over ours. Backup tools do so just after they create an object."""
        return any(
            each.get("lastTransitionTime", self.status_since) < self.status_since
            for each in status.get("conditions", ())
        )

    @property
    def is_stopping(self) -> bool:
        spec, failed = self.spec, (self.status or {}).get("failed", 0)
        return self.gone or self.is_restored or spec is None or spec.cancel or (spec.stop_on_failure and failed > 0)

    @property
    def is_claiming(self) -> bool:
        return self.plan_is_stored and not self.is_stopping and not (self.spec and self.spec.suspend)

    @property
    def own_concurrency(self) -> int | None:
        return self.spec.concurrency if self.spec else None


@dataclass(slots=True, eq=False)
class BackfillJobProgress:
    """One Job's part of a Backfill."""

    backfill: Backfill
    job: Job
    job_uid: str
    remaining: Intervals
    stale: Intervals
    ran: Intervals
    concurrency: Semaphore
    claimed: dict[int, Instance] = field(default_factory=dict)
    unstored: set[int] = field(default_factory=set)  # counted, but not yet in the stored status
    forced_in: int = 0  # the version of the history that has the periods that it has forced

    def is_outstanding(self, plan_time: int) -> bool:
        """Whether a restart would still find this period to do."""
        return plan_time in self.unstored or plan_time in self.remaining

    def note_if_ran(self, instance: Instance) -> None:
        """For a claimed instance that has ended. A dry or forced run counts, and one that was called off does not."""
        observed = instance.observed
        succeeded = observed.outcome is not None and observed.outcome.is_success
        if observed.started or (succeeded and not instance.stored.read().get("notRun")):
            # From the period before, so that neighbours make one range.
            before = self.job.record.before(instance.plan_time, extended=True)
            self.ran.add(instance.plan_time if before is None else before + 1, instance.plan_time)

    def has_marked(self, instance: Instance) -> bool:
        return instance.claim is not None and instance.claim.uid == self.backfill.meta.uid

    def adopt_if_marked(self, instance: Instance) -> None:
        if self.has_marked(instance) and instance.plan_time in self.remaining:
            self.claimed[instance.plan_time] = instance

    def attach(self) -> None:
        """From now on its remaining periods count as unfinished for whatever depends on them."""
        job = self.job
        self.wake()
        job.backfills.append(self)
        job.backfills.sort(key=lambda other: (other.backfill.meta.created, other.backfill.key))
        for instance in job.periods.values():
            self.adopt_if_marked(instance)
        self._wake_job()

    def detach(self) -> None:
        self.job.backfills.remove(self)
        self._wake_job()
        self.on_stored()

    def on_stored(self) -> None:
        """Wakes whatever waits for this progress to be stored."""
        self.job.requeue_upkeep()
        self.job.wake_history_waiters()
        self.job.wake_backfills()

    def wake(self) -> None:
        self.job.work_queue.add(Stage.BACKFILL_JOB, self)

    def _wake_job(self) -> None:
        self.job.recorder.wake_waiters(*ALL_TIME)
        self.job.wake_open_instances()


@dataclass(slots=True)
class JobPlan:
    """One Job's periods in a Backfill's plan."""

    covered: Intervals = field(default_factory=Intervals)
    stale: Intervals = field(default_factory=Intervals)
    to_run: Intervals = field(default_factory=Intervals)


@dataclass(slots=True)
class Staleness:
    """What follows from running some periods again."""

    affected: dict[Job, Intervals] = field(default_factory=dict)  # the successes built on them, rerun or not
    jobs: list[str] = field(default_factory=list)  # as namespace/name, those with affected periods that are not rerun
    listed: list[StalePeriods] = field(default_factory=list)
    omitted: int = 0


@dataclass(slots=True)
class BackfillPlan:
    jobs: dict[Job, JobPlan] = field(default_factory=dict)
    total: int = 0
    kept: int = 0
    staleness: Staleness = field(default_factory=Staleness)

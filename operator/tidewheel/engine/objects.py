"""The objects of the state. They hold facts and links; the modules beside this one decide."""

from __future__ import annotations

from collections.abc import Callable, Generator, Hashable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from sortedcontainers import SortedDict, SortedKeyList, SortedSet

from tidewheel.api import labels
from tidewheel.api.backfill import BackfillSpec
from tidewheel.api.base import Invalid, Json
from tidewheel.api.instance import FINISHED, InstanceSpec, Phase
from tidewheel.api.job import JobSpec
from tidewheel.api.reasons import Cause
from tidewheel.api.status import BackfillStatus, Condition, InstanceStatus
from tidewheel.engine.blueprint import Blueprint
from tidewheel.engine.definition import Definition
from tidewheel.engine.intervals import Intervals
from tidewheel.engine.meta import Meta, StoredStatus
from tidewheel.engine.pods import BatchJob, Pod, Result
from tidewheel.engine.positions import Positions
from tidewheel.engine.queues import Place, Queue
from tidewheel.engine.waiters import Waiters, Window
from tidewheel.periods.calendar import WorkCalendar
from tidewheel.periods.record import Outcome, Record
from tidewheel.periods.timetable import Timetable
from tidewheel.ports.connectors import Message
from tidewheel.ports.requests import Key

if TYPE_CHECKING:
    from tidewheel.engine.backfill_plan import Plan


@dataclass(slots=True, eq=False)
class Calendar:
    key: Key
    meta: Meta | None = None  # None while Jobs name it and it does not exist
    days: WorkCalendar | None = None
    problem: Invalid | None = None
    stored: StoredStatus = field(default_factory=StoredStatus)
    users: dict[Job, None] = field(default_factory=dict)


@dataclass(slots=True, eq=False)
class TaskGroup:
    key: Key
    queue: Queue = field(init=False)
    meta: Meta | None = None  # None while nodes name it and it does not exist
    limit: int = 0
    problem: Invalid | None = None
    stored: StoredStatus = field(default_factory=StoredStatus)


class Terms(NamedTuple):
    """What must be in a Job's stored status before its instances are made or withdrawn."""

    recurrence: str | None
    suspended: bool


@dataclass(slots=True, eq=False)
class Pinning:
    """How far the Job's definition has come on its way through the dry run into a ControllerRevision."""

    wanted: str | None = None
    current: str | None = None
    stored: str | None = None  # `current`, as the stored status has it
    earlier: list[str] = field(default_factory=list)
    checked: int = 0
    refusal: Invalid | None = None


@dataclass(slots=True, eq=False)
class Backlog:
    """The search, beyond the due instances that may wait as objects, for a period that could run."""

    scanned: int = 0
    recheck: SortedSet[int] = field(default_factory=SortedSet)
    extra: set[int] = field(default_factory=set)  # found able to run, and made beyond the limit
    watches: dict[int, Owed] = field(default_factory=dict)


@dataclass(slots=True, eq=False)
class Stream:
    """A Job's reading of its trigger's stream. Positions here are (partition, offset)."""

    positions: Positions
    stored: Positions
    polling: bool = False
    next_poll: float = 0
    has_more: bool = False
    suspended: bool = False
    resumed_at: float = 0
    unsure: dict[int, range] = field(default_factory=dict)  # offsets that may have come during the suspension
    fetched: dict[int, int] = field(default_factory=dict)  # where the next poll goes on
    inbox: dict[tuple[int, int], Message] = field(default_factory=dict)  # without an instance so far
    made: set[tuple[int, int]] = field(default_factory=set)  # with an instance that has no status so far
    failed: dict[Instance, None] = field(default_factory=dict)
    ends: dict[int, int] | None = None
    trouble: Cause | None = None


@dataclass(slots=True, eq=False)
class Lookout:
    connection: Key
    address: str
    interval: int
    waiters: Waiters = field(default_factory=Waiters)
    last_watcher: Hashable = None
    asking: bool = False
    asked_at: float = 0
    next_look: float = 0
    found: bool = False
    trouble: Cause | None = None


@dataclass(slots=True, eq=False)
class Job:
    key: Key
    queue: Queue
    meta: Meta | None = None  # None while others name it and it does not exist
    spec: JobSpec | None = None
    blueprint: Blueprint | None = None
    plain_spec: InstanceSpec | None = None
    invalid: Invalid | None = None  # wrong with the spec itself
    unreadable: Invalid | None = None  # wrong with its stored status, which is then left as it is
    problem: Invalid | None = None  # why it is not ready
    refusal: Invalid | None = None  # of the last instance that it tried to create
    suspend_set_at: int | None = None
    noticed: str | None = None  # the problem that an Event has told of
    stored: StoredStatus = field(default_factory=StoredStatus)
    conditions: list[Condition] = field(default_factory=list)
    pinning: Pinning = field(default_factory=Pinning)

    loaded_uid: str | None = None
    record: Record = field(default_factory=lambda: Record(None, 0, 0))
    terms: Terms | None = None  # None until a valid schedule, or the lack of one, has been seen
    stored_terms: Terms | None = None
    stored_version: int = 0  # of the record
    summary: tuple[object, ...] = ()  # of the stored status

    calendar: Calendar | None = None
    upstreams: list[Job] = field(default_factory=list)  # one for each dependency
    dependants: dict[Job, None] = field(default_factory=dict)
    cycle: tuple[Job, ...] = ()

    instances: dict[Instance, None] = field(default_factory=dict)
    open: dict[Instance, None] = field(default_factory=dict)  # unfinished as stored, or about to be rerun
    periods: dict[int, Instance] = field(default_factory=dict)
    open_periods: SortedDict[int, Instance] = field(default_factory=SortedDict)
    prunable: dict[bool, SortedKeyList[Instance, tuple[int, int]]] = field(default_factory=dict)  # by success
    awaiting_store: dict[Instance, None] = field(default_factory=dict)
    stranded: set[int] = field(default_factory=set)  # held by periods from before an upstream's creation
    backlog: Backlog | None = None
    stream: Stream | None = None
    waiters: Waiters = field(default_factory=Waiters)  # its dependants' periods
    followers: Waiters = field(default_factory=Waiters)  # its own later periods
    portions: list[Portion] = field(default_factory=list)  # of unfinished Backfills, oldest first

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
    def terms_are_stored(self) -> bool:
        return self.terms is not None and self.terms == self.stored_terms


@dataclass(slots=True, eq=False)
class Owed:
    """A due period that has no instance, as a waiter."""

    job: Job
    plan_time: int
    watching: list[tuple[Waiters, Window]] = field(default_factory=list)


class Claim(NamedTuple):
    """A Backfill's mark on an instance."""

    name: str
    uid: str
    run: int
    live: bool = False  # the Backfill found it waiting, and only counts it
    all_nodes: bool = False
    replaced: dict[str, str | None] | None = None  # the merge patch that takes the Backfill's parameters back


class Stored(NamedTuple):
    """The facts of an instance's stored status that others go by."""

    phase: str
    reason: str
    run: int
    generation: int
    started: bool
    finished_at: int
    outcome: Outcome | None


@dataclass(slots=True, eq=False)
class Instance:
    key: Key
    meta: Meta
    spec: InstanceSpec  # less planTime, and the steering that does not count
    job: Job
    facts: Stored = field(init=False)
    stored: StoredStatus = field(default_factory=StoredStatus)
    written_time: str | None = None  # spec.planTime
    owner_uid: str | None = None
    origin: str | None = None  # set on those that the operator made
    claim: Claim | None = None
    applied: frozenset[str] = frozenset()  # steering that came from an apply
    prepared_run: int = 1
    seen_as: str | None = None

    plan_time: int = 0
    linked: bool = False
    timetable: Timetable | None = None  # set if this instance is its period
    recorded: tuple[Outcome, int] | None = None  # its outcome, and the version of the record that has it
    prune_key: tuple[int, int] | None = None
    doomed: bool = False  # pruned or withdrawn: to be deleted without consequence
    unrecorded: int | None = None  # the version of the record from which its early end was taken back
    let_go: bool = False  # its last write has been answered
    gone: bool = False
    work: Work | None = None

    @property
    def name(self) -> str:
        return self.key[1]

    @property
    def is_period(self) -> bool:
        return self.timetable is not None

    @property
    def owned(self) -> bool:
        return self.owner_uid is not None and self.owner_uid == self.job.uid

    @property
    def from_stream(self) -> bool:
        return self.origin == labels.FROM_EVENT and self.owned

    @property
    def abandoned(self) -> bool:
        return self.owner_uid is not None and self.owner_uid != self.job.uid

    @property
    def backfilled(self) -> bool:
        return self.claim is not None and self.claim.run == self.spec.run and not self.claim.live

    @property
    def portion(self) -> Portion | None:
        """Of the unfinished Backfill that has taken it."""
        for portion in self.job.portions:
            if portion.taken.get(self.plan_time) is self:
                return portion
        return None

    @property
    def has_stale_parameters(self) -> bool:
        """It bears those of a Backfill that stopped before this run started."""
        if not (self.claim and self.claim.replaced and self.claim.run == self.spec.run):
            return False
        unstarted = self.phase not in FINISHED and "revision" not in self.status
        return unstarted and (self.portion is None or self.portion.backfill.stopping)

    @property
    def live(self) -> bool:
        """The first run of a period that fell due by the clock."""
        return self.is_period and self.spec.run == 1 and not self.backfilled

    @property
    def wants_next_run(self) -> bool:
        return self.meta.deleted is None and (self.spec.rerun or self.spec.run > self.facts.run > 0)

    @property
    def is_open(self) -> bool:
        return self.facts.phase not in FINISHED or self.wants_next_run

    @property
    def status(self) -> InstanceStatus:
        """The status as decided, which may be ahead of the stored one. Read-only for an instance at rest."""
        return self.work.status if self.work else self.stored.read()

    @property
    def phase(self) -> str:
        return self.work.status.get("phase", Phase.SCHEDULED) if self.work else self.facts.phase


@dataclass(slots=True, eq=False)
class Work:
    """What an instance needs only while something is happening to it; most instances are long finished."""

    status: InstanceStatus
    definition: Definition | None = None
    definition_lost: bool = False
    attempts: dict[str, Attempt] = field(default_factory=dict)
    patch: Json | None = None  # for its spec or metadata, before anything else happens
    releasing: bool = False  # nothing stands in the way of its deletion
    silent: bool = False  # it is about to be withdrawn, so its status is of no interest
    generation: int = 0  # the last that its confirmation was checked at
    behind_stuck: bool = False
    told_blocked: bool = False
    seat: Queue | None = None
    tickets: dict[tuple[Queue, Place], bool] = field(default_factory=dict)  # True once renewed
    watching: list[tuple[Waiters, Window]] = field(default_factory=list)


@dataclass(slots=True, eq=False)
class Attempt:
    """One batch Job with its pods, from the decision to create it until its result is stored."""

    key: Key
    instance_name: str
    instance_uid: str
    run: int
    node: str
    number: int
    group: TaskGroup | None
    instance: Instance | None = None
    start: str | None = None  # the annotation
    job_name: str | None = None  # its label, once it has been seen
    seat: Queue | None = None  # its Job's, while its pods outlive its instance

    manifest: Callable[[], Json] | None = None  # set until the batch Job is seen
    unanswered: bool = False  # a creation was sent that may have taken effect
    batch: BatchJob | None = None
    pods: dict[str, Pod] = field(default_factory=dict)
    exists: bool = False  # at some time
    missing: bool = False  # a read has proven that it has nothing running

    stop: bool = False
    refused_at: float | None = None
    refusal: Cause | None = None
    next_probe: float = 0
    result: Result | None = None
    summary: Hashable = None


@dataclass(slots=True, eq=False)
class Backfill:
    key: Key
    meta: Meta
    spec: BackfillSpec | None = None
    problem: Invalid | None = None
    stored: StoredStatus = field(default_factory=StoredStatus)
    status: BackfillStatus | None = None
    planning: Generator[None, None, Plan] | None = None
    awaited: list[Job] = field(default_factory=list)
    portions: list[Portion] = field(default_factory=list)
    unfinished: dict[Portion, None] = field(default_factory=dict)  # with periods in hand or still to take
    plan_is_stored: bool = False
    noticed: str | None = None
    gone: bool = False

    @property
    def stopping(self) -> bool:
        spec, failed = self.spec, (self.status or {}).get("failed", 0)
        return self.gone or spec is None or spec.cancel or (spec.stop_on_failure and failed > 0)

    @property
    def is_taking(self) -> bool:
        return self.plan_is_stored and not self.stopping and not (self.spec and self.spec.suspend)


@dataclass(slots=True, eq=False)
class Portion:
    """One Job's part of a Backfill."""

    backfill: Backfill
    job: Job
    job_uid: str
    remaining: Intervals
    stale: Intervals
    queue: Queue
    taken: dict[int, Instance] = field(default_factory=dict)
    unstored: set[int] = field(default_factory=set)  # counted, but not yet in the stored status

    def holds(self, plan_time: int) -> bool:
        """Whether a restart would still find this period to do."""
        return plan_time in self.unstored or plan_time in self.remaining

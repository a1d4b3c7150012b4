"""A Job, with its links to other objects and the indexes of its instances."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from sortedcontainers import SortedDict, SortedKeyList, SortedSet

from tidewheel.api import labels
from tidewheel.api.instance import InstanceSpec
from tidewheel.api.job import RUNS_KEPT, JobSpec
from tidewheel.api.reasons import Cause
from tidewheel.api.status import Condition
from tidewheel.engine.model.calendar import Calendar
from tidewheel.engine.model.compiled_job import CompiledJob
from tidewheel.engine.model.history import JobHistories
from tidewheel.engine.model.recorder import Recorder
from tidewheel.engine.model.stages import Stage
from tidewheel.engine.model.stream import StreamState
from tidewheel.engine.runtime.semaphore import Semaphore
from tidewheel.engine.runtime.stored_status import StoredStatus
from tidewheel.engine.runtime.waiters import Subscriptions
from tidewheel.engine.runtime.work_queue import WorkQueue
from tidewheel.periods.calendar import WorkCalendar
from tidewheel.periods.clock import name_stamp
from tidewheel.periods.record import Outcome, Record
from tidewheel.periods.timetable import Timetable
from tidewheel.ports.metadata import Meta
from tidewheel.ports.requests import Key

if TYPE_CHECKING:
    from tidewheel.engine.model.backfill import BackfillJobProgress
    from tidewheel.engine.model.instance import Instance


@dataclass(slots=True, eq=False)
class Revisions:
    """How far the Job's definition has come on its way through the dry run into a ControllerRevision."""

    desired: str | None = None
    current: str | None = None
    stored: str | None = None  # `current`, as the stored status has it
    earlier: list[str] = field(default_factory=list)
    templates_checked: int = 0
    refusal: Cause | None = None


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
    return job.recorder.version, job.stream and job.stream.positions.write()

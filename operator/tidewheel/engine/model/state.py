"""Everything that the engine knows: the cached objects, and the queues of work and of requests."""

from collections import deque
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Literal, Protocol, overload

from tidewheel.engine.model.attempt import Attempt
from tidewheel.engine.model.calendar import Calendar
from tidewheel.engine.model.history import HistoryObject
from tidewheel.engine.model.lanes import classify_write
from tidewheel.engine.model.monitor import Monitor
from tidewheel.engine.model.object_poller import ObjectPoller, ObjectPollers
from tidewheel.engine.model.objects import Backfill, BackfillJobProgress, Instance, Job
from tidewheel.engine.model.revisions import RevisionObject
from tidewheel.engine.model.stages import Stage
from tidewheel.engine.model.task_group import TaskGroup
from tidewheel.engine.runtime.semaphore import Semaphore
from tidewheel.engine.runtime.work_queue import WorkQueue
from tidewheel.engine.runtime.write_entry import Build
from tidewheel.engine.runtime.write_queue import WriteQueue
from tidewheel.periods.record import Outcome
from tidewheel.ports.connectors import ConnectorRequest
from tidewheel.ports.requests import (
    BACKFILLS,
    BATCH_JOBS,
    CALENDARS,
    HISTORIES,
    INSTANCES,
    JOBS,
    PODS,
    REVISIONS,
    TASK_GROUPS,
    Key,
    Priority,
    Resource,
)

# The least time between two writes of a status that sums up many instances.
SUMMARY_INTERVAL = 1.0

_JobStage = Literal[Stage.JOB_SPEC, Stage.READINESS, Stage.SCHEDULE, Stage.JOB_UPKEEP]
_InstanceStage = Literal[Stage.INSTANCE_INDEX, Stage.INSTANCE, Stage.INSTANCE_LATER]
_BackfillStage = Literal[Stage.BACKFILL_SPEC, Stage.BACKFILL]


@dataclass(frozen=True)
class EngineSettings:
    expire_after: int | None = 60 * 86400
    past: Outcome = Outcome.MISSED  # of the periods before a new Job; `simulate` supposes that they have succeeded
    may_read_all: bool = False  # whether those who read a status may read every namespace, as under `simulate`


class _Requeue(Protocol):
    """Lets the type checker hold each stage to its kind of subject."""

    @overload
    def __call__(self, stage: _JobStage, subject: Job, at: float = ...) -> None: ...
    @overload
    def __call__(self, stage: _InstanceStage, subject: Instance, at: float = ...) -> None: ...
    @overload
    def __call__(self, stage: _BackfillStage, subject: Backfill, at: float = ...) -> None: ...
    @overload
    def __call__(self, stage: Literal[Stage.BACKFILL_JOB], subject: BackfillJobProgress, at: float = ...) -> None: ...
    @overload
    def __call__(self, stage: Literal[Stage.ATTEMPT], subject: Attempt, at: float = ...) -> None: ...
    @overload
    def __call__(self, stage: Literal[Stage.OBJECT_POLLER], subject: ObjectPoller, at: float = ...) -> None: ...
    @overload
    def __call__(self, stage: Literal[Stage.CALENDAR], subject: Calendar, at: float = ...) -> None: ...
    @overload
    def __call__(self, stage: Literal[Stage.TASK_GROUP], subject: TaskGroup) -> None: ...
    @overload
    def __call__(self, stage: Literal[Stage.CYCLES], subject: None) -> None: ...


class State:
    def __init__(self, settings: EngineSettings, monitor: Monitor) -> None:
        self.settings = settings
        self.monitor = monitor
        self.now = 0.0
        self.work_queue = WorkQueue(len(Stage))
        self.requeue: _Requeue = self.work_queue.add
        self.write_queue = WriteQueue(classify_write)
        self.connector_requests: deque[ConnectorRequest] = deque()

        self.jobs: dict[Key, Job] = {}
        self.instances: dict[Key, Instance] = {}
        self.attempts: dict[Key, Attempt] = {}
        self.pods: dict[Key, Attempt] = {}
        self.calendars: dict[Key, Calendar] = {}
        self.groups: dict[Key, TaskGroup] = {}
        self.backfills: dict[Key, Backfill] = {}
        self.histories: dict[Key, HistoryObject] = {}
        self.revisions: dict[Key, RevisionObject] = {}
        self.objects: dict[Resource, dict[Key, Any]] = {
            JOBS: self.jobs,
            INSTANCES: self.instances,
            BATCH_JOBS: self.attempts,
            PODS: self.pods,
            CALENDARS: self.calendars,
            TASK_GROUPS: self.groups,
            BACKFILLS: self.backfills,
            HISTORIES: self.histories,
            REVISIONS: self.revisions,
        }
        self.pollers = ObjectPollers(self.work_queue)
        self.unchecked_for_cycles: dict[Job, None] = {}
        self.renamed_to: dict[Key, Key] = {}  # a Job's earlier name, and the Job that has its history
        self.name_waiters: dict[Key, Job] = {}  # Jobs that wait for an instance's name to come free
        self.job_waiters: dict[Job, dict[Backfill, None]] = {}  # Backfills that wait for a Job to be ready

    def job(self, key: Key) -> Job:
        """Like `calendar` and `group`, it gives a placeholder for one that does not exist."""
        job = self.jobs.get(key)
        if job is None:
            job = self.jobs[key] = Job(key, self.work_queue, Semaphore(self.work_queue, Stage.ADMIT_RUNS, 1))
            self.requeue(Stage.READINESS, job)
        return job

    def calendar(self, key: Key) -> Calendar:
        return self.calendars.get(key) or self.calendars.setdefault(key, Calendar(key))

    def group(self, key: Key) -> TaskGroup:
        group = self.groups.get(key)
        if group is None:
            group = self.groups[key] = TaskGroup(key)
            group.slots = Semaphore(self.work_queue, Stage.ADMIT_NODES, 0, group)
        return group

    def instance_of(self, attempt: Attempt) -> Instance | None:
        instance = self.instances.get((attempt.key[0], attempt.instance_name))
        return instance if instance and instance.meta.uid == attempt.instance_uid else None

    def queue_write(self, key: Hashable, priority: Priority, build: Build, min_interval: float = 0) -> None:
        """`key` is the object that the request is for, or a tuple that begins with it."""
        self.write_queue.add(key, priority, build, self.now, min_interval)

    def wake_job_waiters(self, job: Job) -> None:
        for backfill in self.job_waiters.get(job, ()):
            self.requeue(Stage.BACKFILL_SPEC, backfill)

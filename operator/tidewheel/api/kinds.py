"""The kinds of the API group, with what their CRDs need beyond the models."""

from dataclasses import dataclass, field
from typing import Any

from tidewheel.api.backfill import BACKFILL_CHECKS, BackfillSpec
from tidewheel.api.base import Check, Json, Model
from tidewheel.api.calendar import CalendarSpec
from tidewheel.api.history import JobHistorySpec
from tidewheel.api.instance import INSTANCE_CHECKS, InstanceSpec
from tidewheel.api.job import JobSpec
from tidewheel.api.status import BackfillStatus, InstanceStatus, JobStatus, Status, TaskGroupStatus
from tidewheel.api.task_group import TaskGroupSpec


@dataclass(frozen=True)
class Column:
    name: str
    path: str
    type: str = "string"
    wide: bool = False


@dataclass(frozen=True, eq=False)
class Kind:
    name: str
    plural: str
    short_names: tuple[str, ...]
    description: str
    spec: type[Model]
    status: Any  # a TypedDict, or None for a kind without a status
    columns: tuple[Column, ...]
    checks: tuple[Check, ...] = ()
    # kstatus takes an object without a status for ready.
    status_default: Json = field(default_factory=lambda: {"observedGeneration": -1})


_READY = Column("Ready", '.status.conditions[?(@.type=="Ready")].status')
_READY_MESSAGE = Column("Message", '.status.conditions[?(@.type=="Ready")].message')
_AGE = Column("Age", ".metadata.creationTimestamp", "date")
_PHASE = Column("Phase", ".status.phase")
_MESSAGE = Column("Message", ".status.message")
_DESCRIPTION = Column("Description", ".spec.description", wide=True)

JOB = Kind(
    "Job",
    "jobs",
    ("twjob", "twjobs"),
    "Work that runs once for each period of a schedule, or when started by hand.",
    JobSpec,
    JobStatus,
    (
        Column("Schedule", ".status.schedule"),
        Column("Next", ".status.nextPlanTime"),
        _READY,
        _AGE,
        _READY_MESSAGE,
        Column("Owner", ".spec.owner", wide=True),
        _DESCRIPTION,
    ),
)

INSTANCE = Kind(
    "JobInstance",
    "jobinstances",
    ("ji",),
    "One period or manual start of a Job. Patch its spec to confirm, rerun, cancel or force it.",
    InstanceSpec,
    InstanceStatus,
    (
        _PHASE,
        Column("Reason", ".status.reason"),
        Column("Run", ".status.run", "integer"),
        _AGE,
        _MESSAGE,
        Column("Job", ".spec.job", wide=True),
        Column("Plan time", ".spec.planTime", wide=True),
        Column("Started", ".status.startedAt", "date", wide=True),
        Column("Finished", ".status.finishedAt", "date", wide=True),
    ),
    INSTANCE_CHECKS,
    # With this default, an instance that is made ahead of time needs no status write until it is due.
    {"observedGeneration": -1, "phase": "Scheduled", "message": "waiting for its plan time"},
)

TASK_GROUP = Kind(
    "TaskGroup",
    "taskgroups",
    ("tg",),
    "A cap on the nodes that run at once across every Job that names it.",
    TaskGroupSpec,
    TaskGroupStatus,
    (
        Column("Limit", ".spec.limit", "integer"),
        Column("Running", ".status.running", "integer"),
        Column("Queued", ".status.queued", "integer"),
        _AGE,
        _DESCRIPTION,
    ),
)

CALENDAR = Kind(
    "SchedulingCalendar",
    "schedulingcalendars",
    ("cal",),
    "Working days, days off and tagged dates, for the Jobs that name it.",
    CalendarSpec,
    Status,
    (_READY, _AGE, _READY_MESSAGE),
)

BACKFILL = Kind(
    "Backfill",
    "backfills",
    ("bf",),
    "Runs or reruns past periods of some Jobs, and of those that depend on them.",
    BackfillSpec,
    BackfillStatus,
    (
        _PHASE,
        *(Column(name.title(), f".status.{name}", "integer") for name in ("total", "running", "succeeded", "failed")),
        Column("Kept", ".status.kept", "integer"),
        _AGE,
        _MESSAGE,
    ),
    BACKFILL_CHECKS,
)

HISTORY = Kind(
    "JobHistory",
    "jobhistories",
    ("jh",),
    "What became of a Job's periods, and its last runs. The operator writes it, and it outlives the Job.",
    JobHistorySpec,
    None,
    (
        Column("Job", ".spec.job"),
        Column("Since", ".spec.since"),
        Column("Through", ".spec.through"),
        Column("Expires", ".spec.expiresAt"),
        _AGE,
        Column("Page of", ".spec.pageOf", wide=True),
    ),
)

KINDS = (JOB, INSTANCE, TASK_GROUP, CALENDAR, BACKFILL, HISTORY)

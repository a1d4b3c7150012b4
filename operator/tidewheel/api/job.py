"""The Job kind: what to run, when, and after what."""

from typing import Annotated, Literal

from pydantic import Field

from tidewheel.api.base import Check, Json, Model
from tidewheel.api.dependency import Dependency
from tidewheel.api.schedule import JOB_SCHEDULE_CHECKS, CalendarRef, Schedule
from tidewheel.api.trigger import AwaitedObject, Trigger
from tidewheel.api.values import Duration, DurationOrNever, Name

Mode = Literal["Normal", "DryRun", "Skip"]
FailurePolicy = Literal["Fail", "SkipDependents", "Ignore", "Pause"]
NodeName = Annotated[str, Field(max_length=63, pattern=r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?$")]
Expression = Annotated[str, Field(min_length=1, max_length=2048)]
Parameters = Annotated[dict[str, Annotated[str, Field(max_length=32768)]], Field(max_length=64)]
Priority = Annotated[int, Field(ge=-1_000_000, le=1_000_000)]
RUNS_KEPT = 100


class Retry(Model):
    limit: Annotated[int, Field(ge=0, le=100)] = 1
    """How many more attempts follow a failed one."""
    interval: Duration = "120s"
    """The pause before each of them."""
    on_timeout: bool = False
    """Whether an attempt that ran past `timeout` is retried too."""


class Work(Model):
    """What a Job sets for all of its nodes, and a node for itself."""

    template: Json | None = None
    """A pod template, as in a batch/v1 Job. It is never templated, and `restartPolicy` is always Never."""
    container: Json | None = None
    """A container, laid over the template's first: fields replace, `env` and `volumeMounts` merge by name."""
    parameters: Parameters = {}
    """Environment variables whose values may hold {{ expressions }}. A node's are merged over the Job's."""
    timeout: Duration | None = None
    """The limit on an attempt, from when its container starts. None by default."""
    start_timeout: Duration | None = None
    """Fails an attempt whose pod is refused or cannot start for this long; 15m by default."""
    retry: Retry | None = None
    """Further attempts after a failure. Without it there is one attempt."""
    on_failure: FailurePolicy | None = None
    """What a failed node does to its run: Fail (the default), SkipDependents, Ignore or Pause."""
    task_group: Name | None = None
    """The TaskGroup in which each running node takes a slot."""


class Node(Work):
    name: NodeName
    """The node's name, unique in the Job."""
    after: Annotated[list[NodeName], Field(max_length=200)] = []
    """The nodes that must be done before this one starts."""
    when: Expression | None = None
    """An expression. Where it is false the node is passed over, and those after it go on."""
    mode: Mode = "Normal"
    """DryRun succeeds without a pod. Skip leaves out this node and those after it, and the run ends Skipped."""


class Rule(Model):
    name: Annotated[str, Field(min_length=1, max_length=63)]
    """Shown in the status of the instances that the rule decides."""
    when: Expression
    """An expression, such as `dataDate | weekday in ['Sat', 'Sun']`."""
    mode: Literal["Normal", "DryRun", "Skip", "Default"]
    """The mode where `when` holds. Default leaves the decision to the calendar."""
    enabled: bool = True
    """A rule that is not enabled is passed over."""


class Retention(Model):
    succeeded: Annotated[int, Field(ge=0, le=10_000)] = 3
    """How many succeeded instances stay as objects."""
    failed: Annotated[int, Field(ge=0, le=10_000)] = 10
    """How many failed, canceled and skipped instances stay as objects."""
    runs: Annotated[int, Field(ge=0, le=1000)] = RUNS_KEPT
    """How many runs the JobHistory keeps, with their times, results and who steered them."""


class JobSpec(Work):
    description: Annotated[str, Field(max_length=1024)] = ""
    """What the Job is for, shown in listings."""
    owner: Annotated[str, Field(max_length=256)] = ""
    """Who answers for it, shown in listings."""
    time_zone: Annotated[str, Field(min_length=1, max_length=64)] = "UTC"
    """The IANA zone in which the schedule and all dates are read."""
    schedule: Schedule | None = None
    """The Job's periods. Without it the Job runs only when started by hand."""
    trigger: Trigger | None = None
    """Runs the Job once for each message of a stream, in place of `schedule`."""
    suspend: bool = False
    """Stops new periods, which are recorded as Missed, and new messages. Instances that are due go on."""
    calendar: CalendarRef | None = None
    """The SchedulingCalendar that tells working days from days off."""
    mode: Mode = "Normal"
    """DryRun succeeds without a pod. Skip ends Skipped without one, which dependants treat as a failure."""
    rules: Annotated[list[Rule], Field(max_length=10)] = []
    """Tried top to bottom when `mode` is Normal: the first that holds sets the mode of a run."""
    dependencies: Annotated[list[Dependency], Field(max_length=100)] = []
    """The Jobs whose periods each period of this one waits for."""
    shared_with: Annotated[
        list[Annotated[str, Field(max_length=63, pattern=r"^(\*|[a-z0-9]([-a-z0-9]*[a-z0-9])?)$")]],
        Field(max_length=100),
    ] = []
    """The namespaces whose Jobs may depend on this one, or "*" for all."""
    cross_cycle: Literal["Independent", "SelfDependent", "LatestOnly"] = "Independent"
    """SelfDependent waits for the period before to succeed. LatestOnly cancels older periods that have not started."""
    concurrency: Annotated[int, Field(ge=1, le=128)] = 1
    """How many instances run at once. At 1, live periods run in order."""
    require_confirmation: bool = False
    """Holds every run until its instance is patched with `confirmed: true`."""
    wait_for_objects: Annotated[list[AwaitedObject], Field(max_length=20)] = []
    """Objects in S3-compatible stores that must exist before a run starts."""
    deadline: Duration | None = None
    """A live period that is unfinished this long after its plan time turns Late, and goes on."""
    run_timeout: Duration | None = None
    """Fails a run this long after its start, whatever it is doing or waiting for. None by default."""
    expire_after: DurationOrNever | None = None
    """Cancels a run that has waited this long, or Never. The default is the operator's --expire-after, 60d."""
    nodes: Annotated[list[Node], Field(min_length=1, max_length=200)] | None = None
    """The steps of a run, as a graph. Without it the Job is one node, `main`."""
    priority: Priority = 0
    """Higher goes first in a task group's queue."""
    retention: Retention = Field(default_factory=Retention)
    """How many finished instances stay. The outcomes of the others stay in the JobHistory."""
    log_url: Annotated[str, Field(min_length=1, max_length=2048)] | None = Field(None, alias="logURL")
    """A link to a run's logs in your log store, with `{{ }}` for `instance`, `run`, `startedAt` and the like."""
    previous_names: Annotated[list[Name], Field(max_length=10)] = []
    """Earlier names of this Job, whose history it takes over. It makes no period while one of those Jobs exists."""

    checks = (
        Check(
            "has(self.container) || has(self.template) || has(self.nodes)",
            "give container, template or nodes: the Job has nothing to run",
            lambda job: job.container is not None or job.template is not None or job.nodes is not None,
        ),
        Check(
            "!has(self.dependencies) || size(self.dependencies) == 0 || has(self.schedule)",
            "dependencies needs schedule: periods are matched by plan time",
            lambda job: not job.dependencies or job.schedule is not None,
        ),
        Check(
            "!has(self.trigger) || !has(self.schedule)",
            "give either schedule or trigger",
            lambda job: job.trigger is None or job.schedule is None,
        ),
        Check(
            "!has(self.trigger) || !has(self.calendar)",
            "calendar cannot go with trigger: a day off would lose messages",
            lambda job: job.trigger is None or job.calendar is None,
        ),
        Check(
            "!has(self.trigger) || !has(self.crossCycle) || self.crossCycle == 'Independent'",
            "crossCycle cannot go with trigger: at concurrency: 1, messages run in order",
            lambda job: job.trigger is None or job.cross_cycle == "Independent",
        ),
        *JOB_SCHEDULE_CHECKS,
    )

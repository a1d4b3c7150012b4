"""The status of each kind, as typed dicts: the engine writes thousands a second, and needs no validation of them."""

from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, with_config
from typing_extensions import TypedDict

from tidewheel.api.base import Json
from tidewheel.api.reasons import KEEPS_FAILING

_documented = with_config(ConfigDict(use_attribute_docstrings=True))
# One owner writes these whole, so the API server need not track who set each key.
_ATOMIC = Field(json_schema_extra={"x-kubernetes-map-type": "atomic"})


@_documented
class Condition(TypedDict):
    type: str
    """What the condition is about."""
    status: Literal["True", "False", "Unknown"]
    """Whether it holds."""
    reason: str
    """The cause, as one word."""
    message: str
    """The cause, for people."""
    observedGeneration: int
    """The generation that it speaks of."""
    lastTransitionTime: str
    """When `status` last changed."""


@_documented
class Status(TypedDict, total=False):
    observedGeneration: int
    """The generation of the spec that this status answers."""
    conditions: list[Condition]
    """The standard conditions."""
    internalError: bool
    """The operator keeps failing on this object. The `Ready` condition has the cause."""


@_documented
class TaskGroupStatus(Status, total=False):
    running: int
    """Nodes that hold a slot."""
    queued: int
    """Nodes that wait for one."""


# A functional definition, since `from` is a keyword.
Span = TypedDict(
    "Span",
    {
        "from": Annotated[str, Field(description="The first plan time.")],
        "to": Annotated[str, Field(description="The last plan time.")],
        "outcome": Annotated[str, Field(description="How each period of the span ended.")],
        "recurrence": Annotated[int, Field(description="The entry of `recurrences` that gives its periods.")],
    },
    total=False,
)


@_documented
class PartitionStatus(TypedDict, total=False):
    partition: int
    """The partition's number."""
    position: int
    """The first offset that has no instance yet."""
    ahead: list[str]
    """Later offsets, as first-last, that are dealt with already."""
    passingFrom: int
    """Under startFrom: Latest, the offset at which the Job was suspended."""


@_documented
class TriggerStatus(TypedDict, total=False):
    state: str
    """Connecting, Connected, Held, Suspending, Suspended, Failing or Stalled."""
    reason: str
    """The cause of the state, as one word."""
    message: str
    """The cause of the state, for people."""
    lag: int
    """Messages in the stream that have no instance yet."""
    stream: str
    """The kind and name of the stream."""
    streamId: str
    """Tells it from an earlier stream of the same name."""
    partitions: list[PartitionStatus]
    """How far each partition has been taken."""
    restored: bool
    """The positions are from a copy, so later messages may have run elsewhere."""


@_documented
class JobStatus(Status, total=False):
    schedule: str
    """The schedule in words."""
    nextPlanTime: str
    """The plan time of the next period."""
    recurrence: str
    """The recurrence in force, as JSON. An edit applies from when it is recorded here."""
    suspended: bool
    """Whether `suspend` is in force."""
    jobHistory: str
    """The JobHistory that holds all of its periods, and its last runs."""
    troubledAt: str
    """When a period or a run last failed, was interrupted, or could not be accounted for."""
    since: str
    """Periods up to this time precede the Job, and are Missed until they are backfilled."""
    through: str
    """Periods up to this time are on record."""
    history: list[Span]
    """The latest periods that have ended, as up to 20 spans of plan time with one outcome each."""
    pending: list[Span]
    """The periods that are due and have not ended, as up to 20 spans."""
    recurrences: list[str]
    """The recurrences that the spans refer to."""
    trigger: Annotated[TriggerStatus, _ATOMIC]
    """The connection to the Job's stream, and its positions."""
    revision: str
    """The ControllerRevision that holds what the next run will execute."""
    revisions: list[str]
    """Earlier ControllerRevisions, until no run uses them."""


@_documented
class Failure(TypedDict, total=False):
    attempt: int
    """The attempt's number."""
    reason: str
    """Why it failed, as one word."""
    message: str
    """Why it failed, for people."""


@_documented
class NodeStatus(TypedDict, total=False):
    phase: str
    """Queued, Starting, Running, Retrying, Succeeded, Failed, Canceled or Skipped."""
    reason: str
    """The cause of the phase, as one word."""
    message: str
    """The cause of the phase, for people."""
    attempt: int
    """The number of the latest attempt."""
    batchJob: str
    """The batch/v1 Job of the latest attempt."""
    taskGroup: str
    """The task group whose slot it holds or waits for."""
    startedAt: str
    """When the latest attempt was submitted."""
    finishedAt: str
    """When it ended."""
    retryAt: str
    """When the next attempt is due."""
    parametersDigest: str
    """A digest of the parameters that the latest attempt got. A rerun that would give it others redoes it."""
    kept: bool
    """It succeeded in an earlier run, and this run did not redo it."""
    slowCreation: bool
    """A request to create its batch Job may be under way for up to 34 s, which a new leader waits out."""
    stopping: bool
    """The attempt has run out of time, or its work has ended, and its pod is being stopped."""
    container: str
    """The container whose failure ended the latest attempt."""
    outputs: dict[str, Any]
    """The JSON object that the pod wrote to /dev/termination-log."""
    outputsText: str
    """`outputs` as JSON, if they hold a value that a tool may alter as it writes the status back, such as null."""
    failures: list[Failure]
    """The last few failed attempts before the latest."""


@_documented
class Stuck(TypedDict, total=False):
    reason: str
    """NotStarting, Lingering, NodeLost or CannotStop."""
    message: str
    """What holds the run and what clears it, for people."""
    node: str
    """The node of the run that is held. Absent if `pod` is that of a deleted run, whose slot this one waits for."""
    pod: str
    """Its pod, if it has one. After NodeLost or CannotStop, deleting that by force ends the attempt."""


@_documented
class UpstreamRun(TypedDict):
    instance: str
    """The upstream instance."""
    run: int
    """Its run at the time."""


@_documented
class UpstreamUse(TypedDict, total=False):
    job: str
    """The upstream Job."""
    namespace: str
    """Its namespace, if that is another."""
    first: str
    """The plan time of the first period waited for."""
    last: str
    """The plan time of the last."""
    phase: str
    """How the last one had ended."""
    runs: list[UpstreamRun]
    """The newest of those periods that still had an instance."""
    outputs: dict[str, Any]
    """The last one's outputs, if an expression reads them."""
    outputsText: str
    """`outputs` as JSON, if they hold a value that a tool may alter as it writes the status back, such as null."""
    outputsLost: bool
    """The last one wrote outputs, and they are no longer kept."""


@_documented
class Steering(TypedDict, total=False):
    parameters: dict[str, str]
    """The instance's parameters when the run started."""
    ignoreDependencies: bool
    """Whether the run ignored its dependencies."""
    skipNodes: list[str]
    """The nodes that it was told to pass over."""
    rerunFrom: str
    """The node that it was told to redo."""
    confirmedBy: str
    """Who confirmed it."""
    forcedBy: str
    """Who forced it."""
    rerunBy: str
    """Who asked for it, if it is a rerun or a backfill."""
    canceledBy: str
    """Who canceled it."""
    notes: list[str]
    """What those people noted."""


@_documented
class RunRecord(TypedDict, total=False):
    run: int
    """The number of the run."""
    phase: str
    """Scheduled, Waiting, WaitingConfirmation, Queued, Running, Paused, Succeeded, Failed, Canceled or Skipped."""
    reason: str
    """The cause of the phase, as one word."""
    message: str
    """What the run is doing or waiting for, or how it ended."""
    startedAt: str
    """When it passed its last gate."""
    finishedAt: str
    """When it ended."""
    confirmedBy: str
    """Who confirmed it."""
    forcedBy: str
    """Who forced it."""
    rerunBy: str
    """Who asked for it, if it is a rerun or a backfill."""
    canceledBy: str
    """Who canceled it."""


@_documented
class Blocker(TypedDict, total=False):
    kind: str
    """The kind of the object."""
    namespace: str
    """Its namespace."""
    name: str
    """Its name. An instance may not exist yet, or no longer."""
    job: str
    """For an instance, its Job."""
    planTime: str
    """For an instance, its plan time."""


@_documented
class GateStatus(TypedDict, total=False):
    name: str
    """The gate."""
    needs: Literal["End", "Outputs"]
    """What it needs of the period in `blockedBy`: that it ends, or its outputs. Absent if that has failed."""
    field: str
    """The field of the spec that it objects to."""
    object: str
    """The address of the object that it waits for."""
    nodes: dict[str, str]
    """The run's first nodes, each with the task group in whose queue it waits."""


Change = Literal["Steering", "Job", "Values"]


@_documented
class ToConfirm(TypedDict, total=False):
    revision: str
    """The ControllerRevision with the pods that would run."""
    definition: str
    """A digest of that, apart from its task groups."""
    parameters: dict[str, str]
    """The values that they would get, by name, or by node/name where nodes differ. Absent if over 8 KiB."""
    expressions: dict[str, str]
    """The parameters whose values are not known yet, since they read an unfinished upstream or an earlier node."""
    digests: list[str]
    """Of the values that read no upstream, and then, once the dependencies are met, of all."""


@_documented
class InstanceStatus(Status, RunRecord, total=False):
    planTime: str
    """The plan time, in the Job's zone."""
    dueTime: str
    """When the run may start: the plan time, unless the calendar moved it."""
    requestedAt: str
    """When this rerun was asked for."""
    waitingForObjectsSince: str
    """When the run reached `waitForObjects`."""
    gate: Annotated[GateStatus, _ATOMIC]
    """The gate that holds the run, or that ended it before it started."""
    blockedBy: Annotated[Blocker, _ATOMIC]
    """The object that a waiting instance waits for."""
    stuck: Annotated[Stuck, _ATOMIC]
    """Set while an attempt does not start, end or stop as it should, so that a person must look."""
    mode: str
    """Normal, DryRun or Skip."""
    decidedBy: str
    """The rule, calendar or field that set the mode."""
    notRun: bool
    """This run executed nothing, and shows the outcome that its period had on record."""
    restored: bool
    """The instance was restored from a copy in which this run was unfinished, so its outcome is Unknown."""
    uid: str
    """The UID of the instance that this status was written for. Another one shows that it was restored."""
    late: bool
    """Whether the run has missed the Job's deadline."""
    confirmed: bool
    """Whether the operator has seen this run's confirmation."""
    inputs: str
    """A digest of `parameters`, `skipNodes` and `rerunFrom`, to withdraw a confirmation when they change."""
    toConfirm: Annotated[ToConfirm, _ATOMIC]
    """What a confirmation is for, until the run starts. If any of it changes, the confirmation is withdrawn."""
    confirmationWithdrawn: Change
    """What changed after the last confirmation: the instance's steering, the Job, or the values of parameters."""
    revision: str
    """The ControllerRevision that this run executes."""
    steering: Annotated[Steering, _ATOMIC]
    """What steered this run."""
    upstreams: list[UpstreamUse]
    """The upstream runs that this run used."""
    earlierUpstreams: list[UpstreamUse]
    """The upstream periods that the run before matched, until this one has its own."""
    nodes: Annotated[dict[str, NodeStatus], _ATOMIC]
    """Each node that the run has reached, by name."""
    previousRuns: list[RunRecord]
    """The last few earlier runs."""


@_documented
class BackfillJob(TypedDict, total=False):
    name: str
    """The Job."""
    uid: str
    """Its UID: a new Job of the same name is another Job."""
    remaining: list[str]
    """Ranges of plan time, as first/last, whose periods have not been counted yet."""
    stale: list[str]
    """Ranges whose periods are rerun whatever their outcome, since their inputs are."""
    ran: list[str]
    """Ranges whose periods it has run."""


@_documented
class JobPeriods(TypedDict):
    namespace: str
    """The Job's namespace."""
    job: str
    """The Job."""
    ranges: list[str]
    """Ranges of plan time, as first/last."""


StalePeriods = TypedDict(
    "StalePeriods",
    {
        "namespace": Annotated[str, Field(description="The Job's namespace.")],
        "job": Annotated[str, Field(description="The Job.")],
        "from": Annotated[str, Field(description="The first plan time.")],
        "to": Annotated[str, Field(description="The last plan time.")],
        "periods": Annotated[int, Field(description="How many periods that is.")],
        "command": Annotated[str, Field(description="The command that reruns them.")],
    },
)


@_documented
class BackfillStatus(Status, total=False):
    phase: str
    """Pending, Running, Suspended, Succeeded, Failed, Canceled or NothingToRun."""
    reason: str
    """The cause of the phase, as one word."""
    message: str
    """What the Backfill is doing or waiting for, or how it ended."""
    total: int
    """The periods that it covers."""
    running: int
    """Those whose instance it has taken and is unfinished."""
    succeeded: int
    """Those that it ran and that succeeded."""
    failed: int
    """Those that it ran and that did not."""
    canceled: int
    """How many of `failed` were canceled. Absent for none."""
    skipped: int
    """How many of `failed` were skipped. Absent for none."""
    kept: int
    """Those that `existing` left as they were."""
    jobs: list[BackfillJob]
    """What is left to do for each Job."""
    staleDependants: list[str]
    """The Jobs, as namespace/name, that it leaves with stale periods."""
    stalePeriods: list[StalePeriods]
    """Periods that were built on a result that it replaces, and that it does not rerun. Upstream first."""
    stalePeriodsOmitted: int
    """How many more stretches there are than the 100 in `stalePeriods`."""
    affected: list[JobPeriods]
    """Until it ends, the periods that were built on a result that it means to replace."""


def has_started(status: InstanceStatus | Json) -> bool:
    """A run is given its revision as it passes its last gate."""
    return "revision" in status


def unsuccessful_counts(status: BackfillStatus | Json) -> dict[str, int]:
    """A Backfill's `failed`, by how the periods ended."""
    canceled, skipped = status.get("canceled", 0), status.get("skipped", 0)
    return {"failed": status.get("failed", 0) - canceled - skipped, "canceled": canceled, "skipped": skipped}


def internal_error(status: Status | Json) -> Condition | None:
    """The condition by which the operator says that it keeps failing on an object. It is always the last."""
    conditions = status.get("conditions")
    return conditions[-1] if conditions and conditions[-1]["reason"] in KEEPS_FAILING else None

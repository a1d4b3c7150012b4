"""Why an object is in its state: every reason that a status can give."""

from enum import StrEnum
from typing import NamedTuple


class Cause(NamedTuple):
    """A reason with its message for people. It goes into a status, so it never holds a credential."""

    reason: str
    message: str


class Reason(StrEnum):
    """The reference pages explain each. A pod's own reasons, such as OOMKilled, are passed on as they are."""

    # A gate holds a run, or ends it before it starts.
    SUPERSEDED = "Superseded"
    EXPIRED = "Expired"
    JOB_NOT_READY = "JobNotReady"
    INVALID_STEERING = "InvalidSteering"
    BACKFILL = "Backfill"
    UPSTREAM = "Upstream"
    UPSTREAM_FAILED = "UpstreamFailed"
    NO_UPSTREAM_PERIOD = "NoUpstreamPeriod"
    PREVIOUS_PERIOD = "PreviousPeriod"
    DRY_RUN = "DryRun"
    SKIPPED = "Skipped"
    NOT_CONFIRMED = "NotConfirmed"
    OBJECT = "Object"
    OBJECT_TIMEOUT = "ObjectTimeout"
    CONCURRENCY = "Concurrency"
    RERUN = "Rerun"
    TASK_GROUP = "TaskGroup"

    # A run is under way, or has ended.
    RUNNING = "Running"
    RETRYING = "Retrying"
    STOPPING = "Stopping"
    COMPLETED = "Completed"
    FAILURE_IGNORED = "FailureIgnored"
    FORCED = "Forced"
    CANCELED = "Canceled"
    DELETED = "Deleted"
    JOB_DELETED = "JobDeleted"
    BACKFILL_CANCELED = "BackfillCanceled"
    DEFINITION_LOST = "DefinitionLost"
    INVALID_PLAN_TIME = "InvalidPlanTime"

    # An instance only stands for something that has happened already.
    MISSED = "Missed"
    UNKNOWN = "Unknown"
    REVIVED = "Revived"
    RESTORED = "Restored"

    # A node and its attempts.
    UNSCHEDULABLE = "Unschedulable"
    SUSPENDED = "Suspended"
    QUOTA_FULL = "QuotaFull"
    WORK_DONE = "WorkDone"
    REFUSED = "Refused"
    SLOW_API = "SlowAPI"
    ERROR = "Error"
    TIMEOUT = "Timeout"
    START_TIMEOUT = "StartTimeout"
    RUN_TIMEOUT = "RunTimeout"
    EVICTED = "Evicted"
    KILLED = "Killed"
    POD_DELETED = "PodDeleted"
    LOST = "Lost"
    NOT_STARTED = "NotStarted"
    INVALID_OUTPUTS = "InvalidOutputs"
    EXPRESSION_ERROR = "ExpressionError"
    WHEN = "When"
    SKIP_NODES = "SkipNodes"
    MODE = "Mode"
    EARLIER_NODE = "EarlierNode"
    RUN_ENDED = "RunEnded"

    # A run is stuck: the reasons of `status.stuck`.
    NOT_STARTING = "NotStarting"
    LINGERING = "Lingering"
    NODE_LOST = "NodeLost"
    CANNOT_STOP = "CannotStop"

    # An instance's conditions.
    MET = "Met"
    NOT_CHECKED = "NotChecked"
    CONFIRMED = "Confirmed"
    NOT_REQUIRED = "NotRequired"
    PAST_DEADLINE = "PastDeadline"
    ON_TIME = "OnTime"

    # A Job, calendar or task group is ready, or about to be.
    SCHEDULED = "Scheduled"
    MANUAL = "Manual"
    ENDED = "Ended"
    CONNECTED = "Connected"
    INSTANCE_FAILED = "InstanceFailed"
    CHECKING = "Checking"
    CONNECTING = "Connecting"
    VALID = "Valid"
    DAYS_MISSING = "DaysMissing"

    # A Job, calendar or task group is not ready.
    NOT_FOUND = "NotFound"
    INVALID_SPEC = "InvalidSpec"
    INVALID_HISTORY = "InvalidHistory"
    HISTORY_REFUSED = "HistoryRefused"
    PREVIOUS_JOB = "PreviousJob"
    INVALID_SCHEDULE = "InvalidSchedule"
    INVALID_TIME_ZONE = "InvalidTimeZone"
    INVALID_TIME = "InvalidTime"
    INVALID_EXPRESSION = "InvalidExpression"
    INVALID_PARAMETER = "InvalidParameter"
    INVALID_NODES = "InvalidNodes"
    INVALID_TEMPLATE = "InvalidTemplate"
    INVALID_CALENDAR = "InvalidCalendar"
    INVALID_DEPENDENCY = "InvalidDependency"
    INSTANCE_REFUSED = "InstanceRefused"
    REVISION_REFUSED = "RevisionRefused"
    CALENDAR_NOT_FOUND = "CalendarNotFound"
    UPSTREAM_NOT_FOUND = "UpstreamNotFound"
    UPSTREAM_UNSCHEDULED = "UpstreamUnscheduled"
    DEPENDENCY_CYCLE = "DependencyCycle"

    # A stream or an object store cannot be read.
    CONNECTIONS_NOT_ALLOWED = "ConnectionsNotAllowed"
    CONNECTION_NOT_FOUND = "ConnectionNotFound"
    CONNECTION_UNREADABLE = "ConnectionUnreadable"
    INVALID_CONNECTION = "InvalidConnection"
    INVALID_ADDRESS = "InvalidAddress"
    UNREACHABLE = "Unreachable"
    TLS_FAILED = "TLSFailed"
    ADDRESS_REFUSED = "AddressRefused"
    AUTHENTICATION_FAILED = "AuthenticationFailed"
    ACCESS_DENIED = "AccessDenied"
    STREAM_NOT_FOUND = "StreamNotFound"
    CONSUMER_GROUP_IN_USE = "ConsumerGroupInUse"
    THROTTLED = "Throttled"
    REQUEST_FAILED = "RequestFailed"
    EXTRA_MISSING = "ExtraMissing"
    POSITION_LOST = "PositionLost"

    # A Backfill.
    PLANNING = "Planning"
    JOB_UNSCHEDULED = "JobUnscheduled"
    INVALID_RANGE = "InvalidRange"
    TOO_LARGE = "TooLarge"
    PERIODS_FAILED = "PeriodsFailed"
    NOTHING_TO_RUN = "NothingToRun"

    # Only Events have these.
    LATE = "Late"
    BLOCKED = "Blocked"
    STREAM_RECREATED = "StreamRecreated"

    # The operator keeps failing on an object, of any kind.
    INTERNAL_ERROR = "InternalError"
    REQUESTS_FAILING = "RequestsFailing"


# An object with one of these has `status.internalError`, and needs a person whatever its phase.
KEEPS_FAILING = frozenset({Reason.INTERNAL_ERROR, Reason.REQUESTS_FAILING})
# Why a run is stuck, the most serious first.
STUCK = (Reason.CANNOT_STOP, Reason.NODE_LOST, Reason.NOT_STARTING, Reason.LINGERING)
# A run that waits for one of these gets a warning Event, since time will not clear it.
NEEDS_A_PERSON = frozenset({Reason.UPSTREAM_FAILED, Reason.INVALID_STEERING})
# A period that waits for one of these is not blamed for holding later ones: it is brief, or its cause is reported.
NOT_BLOCKING = frozenset({Reason.PREVIOUS_PERIOD, Reason.JOB_NOT_READY, Reason.RERUN, Reason.STOPPING})
# A node that was skipped for one of these lets the nodes after it go on.
PASSED_OVER = frozenset({Reason.WHEN, Reason.SKIP_NODES})

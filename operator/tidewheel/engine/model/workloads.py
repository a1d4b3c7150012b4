"""The little that the engine keeps of a batch Job and of a pod."""

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple, Self

from tidewheel.api.base import Json
from tidewheel.api.reasons import Cause
from tidewheel.api.values import one_line, parse_time


@dataclass(slots=True, frozen=True)
class AttemptResult:
    failure: Cause | None
    outputs: Json = field(default_factory=dict)
    container: str | None = None  # the one that failed

    @classmethod
    def failed(cls, reason: str, message: str, container: str | None = None) -> Self:
        return cls(Cause(reason, one_line(message, 400)), container=container)


class Doubt(Enum):
    """What a pod's result may hide, until a read has settled it."""

    KILLED = auto()  # it looks successful, and the kubelet may have killed it; its Events tell
    PREEMPTED = auto()  # it was deleted, maybe because its batch Job was suspended; that tells


class Lingering(NamedTuple):
    """A declared container has succeeded, and another goes on."""

    since: int
    ended: str
    running: str


@dataclass(slots=True)
class Pod:
    uid: str
    version: int
    running: bool = False
    has_deadline: bool = False
    mounts_volumes: bool = False
    grace: int = 30
    deleted_at: int | None = None  # the end of its grace period
    is_deleted_by_force: bool = False
    lost_machine: str | None = None  # the Kubernetes node that it is on, once that has stopped reporting

    # The work is what the Job's own containers do, without its native sidecars.
    work_containers: tuple[str, ...] = ()
    starting_since: int | None = None  # it is on a machine, and none of the work runs or not all of it has started
    starting_container: str | None = None  # the sidecar or injected init container that the work then waits for
    obstacle: Cause | None = None
    started_at: int | None = None
    work_started: bool = False
    lingering: Lingering | None = None
    work_ended_at: int | None = None
    ended_by_itself: bool = False  # the work was seen to end while the kubelet was not killing the pod

    early_result: AttemptResult | None = None  # set if the work is decided while other containers go on
    result: AttemptResult | None = None  # set once the pod has stopped
    doubt: Doubt | None = None  # about either result
    is_preempted: bool = False  # its result counts for nothing, and another pod takes its place
    is_abandoned: bool = False  # it was deleted by force, and no kubelet has reported its end

    @property
    def deleting(self) -> bool:
        return self.deleted_at is not None

    def settle(self, result: AttemptResult | None) -> None:
        """Ends the doubt. A result replaces what the pod itself told."""
        self.doubt = None
        if result:
            self.early_result, self.result = self.early_result and result, self.result and result


@dataclass(slots=True)
class BatchJob:
    uid: str
    version: int
    deleting: bool
    suspended: bool
    finished: bool
    podless_since: int | None  # the Job controller has looked at it and made no pod
    suspension_changed_at: int | None
    has_counted_a_pod: bool  # as ended; the Job controller does not count one that a suspension deleted

    @classmethod
    def of(cls, body: Json) -> Self:
        metadata, status = body["metadata"], body.get("status", {})
        pods = any(status.get(count) for count in ("active", "succeeded", "failed", "terminating"))
        conditions = {condition["type"]: condition for condition in status.get("conditions") or ()}
        suspension = conditions.get("Suspended", {}).get("lastTransitionTime")
        counts = status, status.get("uncountedTerminatedPods") or {}
        return cls(
            uid=metadata["uid"],
            version=int(metadata["resourceVersion"]),
            deleting="deletionTimestamp" in metadata,
            suspended=bool(body["spec"].get("suspend")),
            finished=any(conditions.get(kind, {}).get("status") == "True" for kind in ("Complete", "Failed")),
            podless_since=parse_time(status["startTime"]) if status.get("startTime") and not pods else None,
            suspension_changed_at=parse_time(suspension) if suspension else None,
            has_counted_a_pod=any(count.get(end) for count in counts for end in ("succeeded", "failed")),
        )

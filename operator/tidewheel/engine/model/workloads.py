"""The little that the engine keeps of a batch Job and of a pod."""

from dataclasses import dataclass, field
from typing import Self

from tidewheel.api.base import Json
from tidewheel.api.reasons import Cause
from tidewheel.api.values import one_line, parse_time


@dataclass(slots=True, frozen=True)
class AttemptResult:
    failure: Cause | None
    outputs: Json = field(default_factory=dict)

    @classmethod
    def failed(cls, reason: str, message: str) -> Self:
        return cls(Cause(reason, one_line(message, 400)))


@dataclass(slots=True)
class Pod:
    uid: str
    version: int
    deleting: bool
    running: bool
    has_deadline: bool
    mounts_volumes: bool
    scheduled_at: int | None
    started_at: int | None
    obstacle: Cause | None
    result: AttemptResult | None  # set once the pod has stopped


@dataclass(slots=True)
class BatchJob:
    uid: str
    version: int
    deleting: bool
    suspended: bool
    finished: bool
    podless_since: int | None  # the Job controller has looked at it and made no pod

    @classmethod
    def of(cls, body: Json) -> Self:
        metadata, status = body["metadata"], body.get("status", {})
        pods = any(status.get(count) for count in ("active", "succeeded", "failed", "terminating"))
        return cls(
            uid=metadata["uid"],
            version=int(metadata["resourceVersion"]),
            deleting="deletionTimestamp" in metadata,
            suspended=bool(body["spec"].get("suspend")),
            finished=any(
                condition["type"] in ("Complete", "Failed") and condition["status"] == "True"
                for condition in status.get("conditions") or ()
            ),
            podless_since=parse_time(status["startTime"]) if status.get("startTime") and not pods else None,
        )

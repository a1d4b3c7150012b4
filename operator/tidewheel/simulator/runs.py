"""The runs of a forecast, built from the statuses that the engine stores."""

from dataclasses import dataclass, field

from tidewheel.api.base import Json
from tidewheel.api.instance import Phase
from tidewheel.api.reasons import Reason
from tidewheel.ports.requests import Key

_HELD = frozenset({Phase.WAITING, Phase.WAITING_CONFIRMATION, Phase.QUEUED, Phase.PAUSED})
_SHORTEST_WAIT = 1  # anything shorter is the operator's own latency


@dataclass(slots=True)
class WaitInterval:
    reason: str
    message: str
    blocker: str | None
    since: float
    until: float | None = None


@dataclass(slots=True)
class Run:
    job: Key
    instance: str
    number: int
    plan_time: int
    phase: str = Phase.SCHEDULED
    reason: str | None = None
    message: str = ""
    due_time: int | None = None
    started: float | None = None  # its first container
    finished: int | None = None
    pods: int = 0
    late: bool = False
    waits: list[WaitInterval] = field(default_factory=list)

    def record_waits(self, status: Json, now: float) -> None:
        reason, message, blocker = status.get("reason", ""), status["message"], status.get("blockedBy", {}).get("name")
        held = status["phase"] in _HELD or reason in (Reason.TASK_GROUP, Reason.RETRYING)
        if self.waits and (wait := self.waits[-1]).until is None:
            if held and (wait.reason, wait.blocker) == (reason, blocker):
                return
            wait.until = now
            if now - wait.since < _SHORTEST_WAIT:
                self.waits.pop()
        if held:
            self.waits.append(WaitInterval(reason, message, blocker, now))

    @property
    def order(self) -> tuple[bool, float, Key, int, int]:
        """As they start or, without a pod, end. Those that do neither come last."""
        moment = self.started or self.finished
        return moment is None, moment or self.plan_time, self.job, self.plan_time, self.number

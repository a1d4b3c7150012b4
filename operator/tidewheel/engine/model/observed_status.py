"""What other objects go by in an instance's stored status."""

from __future__ import annotations

from sys import intern
from typing import NamedTuple

from tidewheel.api.instance import FINISHED, Phase
from tidewheel.api.reasons import Reason
from tidewheel.api.status import InstanceStatus, has_started, internal_error
from tidewheel.api.values import parse_time
from tidewheel.periods.history import Detail
from tidewheel.periods.record import Outcome

BY_MODE = "mode"  # the value of `decidedBy` where the Job's own mode decided
_PHASES = {phase.value: phase for phase in Phase}


class ObservedStatus(NamedTuple):
    """The parts of an instance's stored status that other objects go by."""

    phase: str
    reason: str = ""
    run: int = 0
    generation: int = -1
    started: bool = False
    finished_at: int = 0
    outcome: Outcome | None = None
    detail: Detail = Detail.NONE
    has_outputs: bool = False
    not_run: bool = False
    is_foreign: bool = False  # it was written for another object, so this instance is a restored copy

    @classmethod
    def of(cls, status: InstanceStatus, uid: str) -> ObservedStatus:
        phase = _PHASES.get(status.get("phase", ""), Phase.SCHEDULED)
        finished = phase in FINISHED
        return cls(
            phase,
            intern(str(status.get("reason", ""))),
            status.get("run", 0),
            -1 if internal_error(status) else status.get("observedGeneration", -1),
            has_started(status),
            parse_time(status["finishedAt"]) if finished and "finishedAt" in status else 0,
            _outcome(status) if finished else None,
            _detail(status) if finished else Detail.NONE,
            finished and has_started(status) and any("outputs" in node for node in status.get("nodes", {}).values()),
            status.get("notRun", False),
            status.get("uid", uid) != uid,
        )


def _is_restored(status: InstanceStatus) -> bool:
    return status.get("restored", False) or status.get("reason") == Reason.RESTORED


def _outcome(status: InstanceStatus) -> Outcome:
    reason = status.get("reason")
    if _is_restored(status):
        return Outcome.UNKNOWN
    if reason == Reason.DRY_RUN and status.get("decidedBy") == BY_MODE:
        return Outcome.DRY_RUN
    return Outcome(reason if reason in (Reason.MISSED, Reason.UNKNOWN) else status["phase"])


def _detail(status: InstanceStatus) -> Detail:
    if _is_restored(status):
        return Detail.RESTORED
    if status.get("reason") == Reason.JOB_DELETED:
        return Detail.INTERRUPTED
    if status.get("reason") == Reason.EXPIRED:
        return Detail.EXPIRED
    if status.get("reason") == Reason.DRY_RUN:
        return Detail.NONE if status.get("decidedBy") == BY_MODE else Detail.DRY
    return Detail.FORCED if status.get("reason") == Reason.FORCED else Detail.NONE

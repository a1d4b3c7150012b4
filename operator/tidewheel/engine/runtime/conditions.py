"""Conditions, as kubectl wait and kstatus read them."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from tidewheel.api.reasons import Cause, Reason
from tidewheel.api.status import Condition, Status
from tidewheel.api.values import format_time, one_line

_STATUS: dict[bool | None, Literal["True", "False", "Unknown"]] = {True: "True", False: "False", None: "Unknown"}


class DesiredCondition(NamedTuple):
    type: str
    holds: bool | None
    reason: str
    message: str = ""


def build_conditions(
    desired: Iterable[DesiredCondition], before: list[Condition], generation: int, now: float
) -> list[Condition]:
    """A condition whose status is as before keeps its lastTransitionTime."""
    since = {(old["type"], old["status"]): old["lastTransitionTime"] for old in before}
    return [
        {
            "type": each.type,
            "status": _STATUS[each.holds],
            "reason": each.reason,
            "message": one_line(each.message),
            "observedGeneration": generation,
            "lastTransitionTime": since.get((each.type, _STATUS[each.holds])) or format_time(now),
        }
        for each in desired
    ]


def not_ready(problem: Cause) -> list[DesiredCondition]:
    return [DesiredCondition("Ready", False, *problem), DesiredCondition("Stalled", True, *problem)]


def ready_unless(problem: Cause | None, reason: str, message: str) -> list[DesiredCondition]:
    return not_ready(problem) if problem else [DesiredCondition("Ready", True, reason, message)]


def validity_status(
    before: Status, problem: Cause | None, generation: int, now: float, warning: Cause | None = None
) -> Status:
    """For a kind whose status only says whether its spec can be used. A warning is a condition of its own."""
    desired = ready_unless(problem, Reason.VALID, f"valid, but {warning.message}" if warning else "valid")
    if warning:
        desired.append(DesiredCondition(warning.reason, True, *warning))
    conditions = build_conditions(desired, before.get("conditions", []), generation, now)
    return {"observedGeneration": generation, "conditions": conditions}

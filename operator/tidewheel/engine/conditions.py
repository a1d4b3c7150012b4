"""Conditions, as kubectl wait and kstatus read them."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from tidewheel.api.base import Invalid
from tidewheel.api.status import Condition
from tidewheel.api.values import format_time, one_line

_STATUS: dict[bool | None, Literal["True", "False", "Unknown"]] = {True: "True", False: "False", None: "Unknown"}


class Fact(NamedTuple):
    type: str
    holds: bool | None
    reason: str
    message: str = ""


def stamp(facts: Iterable[Fact], before: list[Condition], generation: int, now: float) -> list[Condition]:
    since = {(old["type"], old["status"]): old["lastTransitionTime"] for old in before}
    return [
        {
            "type": fact.type,
            "status": _STATUS[fact.holds],
            "reason": fact.reason,
            "message": one_line(fact.message),
            "observedGeneration": generation,
            "lastTransitionTime": since.get((fact.type, _STATUS[fact.holds])) or format_time(now),
        }
        for fact in facts
    ]


def health(problem: Invalid | None, reason: str, message: str = "") -> list[Fact]:
    """Ready with this reason, or not ready and Stalled with the problem's."""
    if problem is None:
        return [Fact("Ready", True, reason, message)]
    return [
        Fact("Ready", False, problem.reason, problem.message),
        Fact("Stalled", True, problem.reason, problem.message),
    ]

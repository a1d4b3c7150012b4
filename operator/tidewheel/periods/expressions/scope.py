"""What an expression can see, and how it fails."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import timedelta
from difflib import get_close_matches
from zoneinfo import ZoneInfo

from tidewheel.api.base import Json
from tidewheel.periods.calendar import WorkCalendar
from tidewheel.periods.clock import local_date, local_text

DATE_NAMES = ("planTime", "previousPlanTime", "planDate", "dataDate")
NAMES = (*DATE_NAMES, "job", "instance", "parameters", "nodes", "upstream", "event")
LOG_URL_NAMES = (*DATE_NAMES, "job", "instance", "namespace", "run", "startedAt", "finishedAt")

# A name that an expression uses, and the key that directly follows it, if that is written out.
Reference = tuple[str, str | None]


class ExpressionError(Exception):
    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.message = message


class OutputsAbsent(ExpressionError):
    """The expression needs the outputs of an upstream period that was dry or forced, or whose outputs are lost."""

    def __init__(self, message: str, job: str) -> None:
        super().__init__(message)
        self.job = job


@dataclass
class Scope:
    plan_time: int
    previous_plan_time: int
    zone: ZoneInfo
    calendar: WorkCalendar | None = None
    names: Json = field(default_factory=dict)
    lost_outputs: frozenset[str] = frozenset()  # upstreams that wrote outputs which are no longer kept
    calendar_is_known: bool = True  # not to a run that has outlived its Job

    def dates(self) -> dict[str, str]:
        plan_date = local_date(self.plan_time, self.zone)
        return {
            "planTime": local_text(self.plan_time, self.zone),
            "previousPlanTime": local_text(self.previous_plan_time, self.zone),
            "planDate": plan_date.isoformat(),
            "dataDate": (plan_date - timedelta(days=1)).isoformat(),
        }


def unknown(what: str, name: str, known: Iterable[str]) -> ExpressionError:
    choices = list(known)
    if near := get_close_matches(name[:64], choices, n=1):
        return ExpressionError(f"unknown {what} {name[:64]!r}; did you mean {near[0]!r}?")
    return ExpressionError(f"unknown {what} {name[:64]!r}; choose from: {', '.join(choices) or 'none'}")

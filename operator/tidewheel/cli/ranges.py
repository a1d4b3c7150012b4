"""The range of time that `plan` and `simulate` take, and its limits."""

from collections.abc import Iterable
from itertools import chain, islice
from zoneinfo import ZoneInfo

from tidewheel.api.base import Invalid
from tidewheel.api.reasons import Reason
from tidewheel.engine import Job
from tidewheel.periods.clock import DAY, parse_bound

_MAX_YEARS = 200


def bound(option: str, text: str, zone: ZoneInfo) -> int:
    try:
        return parse_bound(text, zone, end=option == "--to")
    except Invalid as error:
        raise Invalid(error.reason, f"{option}: {error.message}") from None


def check_range(lo: int, hi: int, *, from_now: bool) -> None:
    if lo > hi:
        raise Invalid(
            Reason.INVALID_RANGE, f"--to is before {'now; give --from too' if from_now else '--from; swap them'}"
        )
    if hi - lo > _MAX_YEARS * 365.25 * DAY:
        raise Invalid(Reason.TOO_LARGE, f"the range is longer than the limit of {_MAX_YEARS} years; narrow it")


def has_more_periods(jobs: Iterable[Job], lo: int, hi: int, most: int) -> bool:
    """Stops counting there, so a long range takes no longer than one at the limit."""
    periods = chain.from_iterable(job.record.periods(lo, hi) for job in jobs)
    return next(islice(periods, most, None), None) is not None

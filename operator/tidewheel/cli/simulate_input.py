"""Parses the options of `tidewheel simulate`."""

import math
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple
from zoneinfo import ZoneInfo

import typer
from pydantic import TypeAdapter, ValidationError

from tidewheel.api import kinds
from tidewheel.api.base import Invalid
from tidewheel.api.reasons import Reason
from tidewheel.api.values import Duration, parse_duration
from tidewheel.authoring.files import Files
from tidewheel.cli.ranges import bound, check_range, has_more_periods
from tidewheel.periods.clock import DAY, zone
from tidewheel.simulator.assumptions import Assumptions, ValuesByPattern

_MAX_PERIODS = 100_000
_DURATION: TypeAdapter[str] = TypeAdapter(Duration)


class Span(NamedTuple):
    first: int
    last: int
    zone: ZoneInfo


def span(files: Files, first: str | None, last: str | None, zone_name: str | None) -> Span:
    zones = {job.record.timetable.zone for job in files.state.jobs.values() if job.record.timetable}
    shared = zones.pop() if len(zones) == 1 else zone("UTC")
    local = zone(zone_name, "--time-zone") if zone_name else shared
    lo = bound("--from", first, local) if first else int(time.time())
    hi = bound("--to", last, local) if last else lo + DAY - 1
    check_range(lo, hi, from_now=not first)
    room = _MAX_PERIODS - sum(_backfilled_periods(files, lo))
    if room < 0 or has_more_periods(files.state.jobs.values(), lo, hi, room):
        raise Invalid(
            Reason.TOO_LARGE,
            f"the Jobs and Backfills have more than the limit of {_MAX_PERIODS:,} periods to play; "
            "narrow the range, or give fewer files",
        )
    return Span(lo, hi, local)


def _backfilled_periods(files: Files, now: int) -> Iterator[int]:
    for manifest in files.found.objects:
        if manifest.kind is kinds.BACKFILL:
            with suppress(Invalid):  # it then runs nothing, and the report says why
                plan = files.plan_of(manifest, now)
                yield plan.total - plan.kept


def assumptions(
    duration: list[str] | None,
    fail: list[str] | None,
    confirm_after: list[str] | None,
    rerun_after: list[str] | None,
    object_after: list[str] | None,
) -> Assumptions:
    return Assumptions(
        duration=_delays("--duration", duration, 60, may_be_never=False),
        failing_attempts=ValuesByPattern(0, [_failure(text) for text in fail or ()]),
        confirm_after=_delays("--confirm-after", confirm_after, 0),
        rerun_after=_delays("--rerun-after", rerun_after, math.inf),
        object_after=_delays("--object-after", object_after, 0),
        outputs={},
    )


def _delays(
    option: str, texts: list[str] | None, default: float, *, may_be_never: bool = True
) -> ValuesByPattern[float]:
    rules = ValuesByPattern(default)
    for text in texts or ():
        pattern, _, written = text.rpartition("=")
        try:
            delay = (
                math.inf if may_be_never and written == "Never" else parse_duration(_DURATION.validate_python(written))
            )
        except ValidationError:
            forms = "90s, 15m or 1h30m" + (", or Never" if may_be_never else "")
            raise typer.BadParameter(f"{written!r} is not a duration; write {forms}", param_hint=option) from None
        if pattern:
            rules.entries.append((pattern, delay))
        else:
            rules.default = delay
    return rules


def _failure(text: str) -> tuple[str, float]:
    pattern, equals, attempts = text.partition("=")
    if not pattern or (equals and not attempts.isdecimal()):
        raise typer.BadParameter(f"write PATTERN or PATTERN=ATTEMPTS, not {text!r}", param_hint="--fail")
    return pattern, int(attempts) if equals else math.inf

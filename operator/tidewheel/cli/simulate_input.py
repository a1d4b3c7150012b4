"""Parses the options of `tidewheel simulate`."""

import math
import time
from collections.abc import Callable
from typing import NamedTuple
from zoneinfo import ZoneInfo

import typer
from pydantic import TypeAdapter, ValidationError

from tidewheel.api.base import Invalid
from tidewheel.api.reasons import Reason
from tidewheel.api.values import Duration, parse_duration
from tidewheel.authoring.files import Files
from tidewheel.periods.clock import DAY, parse_bound, zone
from tidewheel.simulator.assumptions import Assumptions, Value, ValuesByPattern

_DURATION: TypeAdapter[str] = TypeAdapter(Duration)


class Span(NamedTuple):
    first: int
    last: int
    zone: ZoneInfo


def span(files: Files, first: str | None, last: str | None, zone_name: str | None) -> Span:
    zones = {job.record.timetable.zone for job in files.state.jobs.values() if job.record.timetable}
    shared = zones.pop() if len(zones) == 1 else zone("UTC")
    local = zone(zone_name, "--time-zone") if zone_name else shared
    lo = _for_option("--from", lambda: parse_bound(first, local, end=False)) if first else int(time.time())
    hi = _for_option("--to", lambda: parse_bound(last, local, end=True)) if last else lo + DAY - 1
    if lo > hi:
        raise Invalid(
            Reason.INVALID_RANGE, f"--to is before {'--from; swap them' if first else 'now; give --from too'}"
        )
    return Span(lo, hi, local)


def _for_option(option: str, read: Callable[[], Value]) -> Value:
    try:
        return read()
    except Invalid as error:
        raise Invalid(error.reason, f"{option}: {error.message}") from None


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

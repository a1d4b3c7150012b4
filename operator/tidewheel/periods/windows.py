"""Which periods of an upstream Job a period waits for.

Every rule is a window of time, a selector (`require`) and a policy for an empty window. Windows only move forwards as
the plan time does, so anything else about them is found by bisection, and none is ever enumerated.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from zoneinfo import ZoneInfo

from tidewheel.api.base import Invalid
from tidewheel.api.dependency import Dependency, Require, Window
from tidewheel.api.reasons import Reason
from tidewheel.periods import clock
from tidewheel.periods.clock import DAY, EARLIEST, HOUR, LATEST, MINUTE, day_of, local_day, local_hour
from tidewheel.periods.record import Record
from tidewheel.periods.timetable import PeriodClass, Timetable

_UNITS = {"h": PeriodClass.HOUR, "d": PeriodClass.DAY, "w": PeriodClass.WEEK, "mo": PeriodClass.MONTH}

# `check` and `remark` have no clock, so they try a dependency on the time before this instant, 2030-01-01 in UTC.
_SAMPLE = 1_893_456_000


@dataclass(frozen=True, slots=True)
class Match:
    lo: int  # the window, inclusive, stretched back to the upstream's latest period where the rule falls back to that
    hi: int
    first: int | None  # the periods to wait for, after `require`; None if none match
    last: int | None
    require: Require
    cancels: bool  # an empty Traditional window


def match(dependency: Dependency, own: Timetable, plan_time: int, upstream: Record) -> Match:
    pair = _Pair(dependency, own, upstream)
    return pair.match(pair.cycles_before(plan_time, dependency.cycles_back), pair.require, pair.rule == "Traditional")


def previous_cycle(dependency: Dependency, own: Timetable, plan_time: int, upstream: Record) -> Match:
    """The whole window of the cycle before the one that `match` gives."""
    pair = _Pair(dependency, own, upstream)
    return pair.match(pair.cycles_before(plan_time, dependency.cycles_back + 1), "All", cancels_if_empty=False)


def reach(dependency: Dependency, own: Timetable, upstream: Record, lo: int, hi: int) -> tuple[int, int]:
    """Bounds, a little generous, on the plan times whose windows touch the upstream's `lo`..`hi`.

    The upper one is LATEST where every later period falls back to one in that range.
    """

    def turn(origin: int, holds: Callable[[Match], bool]) -> tuple[int, int]:
        def holds_before(t: int) -> bool:
            plan_time = own.extended.before(t)
            return plan_time is not None and holds(match(dependency, own, plan_time, upstream))

        return _turning_point(holds_before, origin, HOUR if own.period_class < PeriodClass.DAY else DAY)

    return turn(lo, lambda found: found.hi >= lo)[0], turn(hi, lambda found: found.lo > hi)[1]


def check(dependency: Dependency, own: Timetable, upstream: Timetable) -> None:
    """Raises Invalid for a dependency that can never work."""
    if dependency.rule == "Traditional" and own.period_class < upstream.period_class:
        raise Invalid(
            Reason.INVALID_DEPENDENCY,
            f"dependencies[{dependency.job}].rule: Traditional needs this Job's period "
            f"({own.period_class.name.lower()}) to be at least as long as the upstream's "
            f"({upstream.period_class.name.lower()}); use Natural, Recent or a window",
        )
    if (window := dependency.window) and _is_always_empty(window):
        raise Invalid(
            Reason.INVALID_DEPENDENCY,
            f"dependencies[{dependency.job}].window: from {window.from_} until {window.until} is always empty; "
            "until is exclusive and must be the later, so today is {from: 0d, until: 1d}",
        )


def remark(dependency: Dependency, own: Timetable, upstream: Timetable) -> str | None:
    """A warning where Natural holds a daily or longer Job until the last of the day's hours or minutes."""
    if dependency.window or dependency.rule not in (None, "Natural") or dependency.cycles_back:
        return None
    if dependency.require == "Any" or not upstream.period_class < PeriodClass.DAY <= own.period_class:
        return None
    plan_time = _SAMPLE
    for _ in range(14):  # the upstream may have no periods on some days
        plan_time = own.previous(plan_time)
        last = upstream.unbounded.last_in(plan_time + 1, _start_of(PeriodClass.DAY, plan_time, 1, own.zone) - 1)
        if last is not None:
            ours, theirs = (clock.local_text(t, own.zone)[11:16] for t in (plan_time, last))
            return (
                f"the {ours} period waits for {dependency.job} at {theirs} of the same day, as Natural matches "
                "the whole calendar day; for yesterday's periods use window: {from: -1d, until: 0d}, "
                f"for last month and today window: {{from: -1mo, until: 1d}}, or for the latest before {ours} "
                "rule: Recent"
            )
    return None


class _Pair:
    """A dependant and its upstream under one dependency."""

    def __init__(self, dependency: Dependency, own: Timetable, upstream: Record) -> None:
        self.own = own
        self.upstream = upstream
        self.window = dependency.window
        self.rule = None if dependency.window else dependency.rule or "Natural"
        self.upstream_class = upstream.timetable.period_class if upstream.timetable else own.period_class
        longer = max(own.period_class, self.upstream_class)
        self.by_day = self.rule == "Natural" and longer >= PeriodClass.DAY
        takes_all = self.rule in (None, "Traditional") or (self.rule == "Natural" and longer == PeriodClass.MINUTE)
        self.require: Require = dependency.require or ("All" if takes_all else "Last")

    def match(self, t: int, require: Require, cancels_if_empty: bool) -> Match:
        lo, hi, last = self._locate(t)
        if last is None or last < lo:
            return Match(lo, hi, None, None, require, cancels_if_empty)
        return Match(lo, hi, last if require == "Last" else self.upstream.after(lo - 1), last, require, cancels=False)

    def cycles_before(self, t: int, cycles: int) -> int:
        """The last plan time of the cycle that many before `t`'s."""
        for _ in range(cycles):
            t = self._cycle_before(t)
        return t

    def _cycle_before(self, t: int) -> int:
        if self.by_day:
            return self.own.previous(_start_of(PeriodClass.DAY, t, 0, self.own.zone))
        matched = self._matched(t)
        if matched[1] is None:  # every earlier window is as empty
            return t
        earlier, _ = _turning_point(lambda probe: self._matched(self.own.previous(probe)) == matched, t, MINUTE)
        return self.own.previous(earlier)

    def _matched(self, t: int) -> tuple[int | None, int | None]:
        """Equal for plan times with the same upstream periods, and for empty windows between the same two."""
        lo, _, last = self._locate(t)
        return self.upstream.after(lo - 1), last

    def _locate(self, t: int) -> tuple[int, int, int | None]:
        """The window after any fall-back, and the upstream's latest period up to its end."""
        lo, hi = self._bounds(t)
        last = self.upstream.before(hi + 1)
        falls_back = self.rule == "Recent" or (self.rule == "Natural" and not self.by_day)
        return min(lo, last) if falls_back and last is not None else lo, hi, last

    def _bounds(self, t: int) -> tuple[int, int]:
        zone, own_class = self.own.zone, self.own.period_class
        if self.window:
            return _window_at(self.window, t, zone)
        if self.rule == "Recent":
            return t - 1, t - 1
        if self.by_day:
            day = local_day(day_of(t, zone), zone)
            return day.start, day.end - 1
        previous = self.own.previous(t)
        if self.rule == "Natural" and self.upstream_class == PeriodClass.HOUR:
            start, end = local_hour(t, zone)
            return min(start, local_hour(previous, zone)[1]), end - 1
        if self.rule == "Traditional" and own_class > self.upstream_class:
            end = _start_of(own_class, t, 0, zone) - 1
            return _start_of(own_class, min(end, previous), 0, zone), end
        return previous + 1, t


def _start_of(unit: PeriodClass, t: int, offset: int, zone: ZoneInfo) -> int:
    """The start of the hour, day, week or month that lies `offset` of them from `t`'s."""
    if unit == PeriodClass.HOUR:
        return local_hour(local_hour(t, zone)[0] + offset * HOUR, zone)[0]
    day = day_of(t, zone)
    if unit == PeriodClass.MONTH:
        day = clock.first_day_of(clock.month_of(day) + offset)
    else:
        day += offset if unit == PeriodClass.DAY else 7 * offset - clock.weekday_of(day)
    return local_day(day, zone).start


@lru_cache(maxsize=1024)
def _read_offset(text: str) -> tuple[int, PeriodClass]:
    number, unit, _ = re.split("([a-z]+)", text)
    return int(number), _UNITS[unit]


def _window_at(window: Window, t: int, zone: ZoneInfo) -> tuple[int, int]:
    lo, end = (_start_of(unit, t, offset, zone) for offset, unit in map(_read_offset, (window.from_, window.until)))
    return lo, end - 1


@lru_cache(maxsize=1024)
def _is_always_empty(window: Window) -> bool:
    """With mixed units it depends on the date: {from: 0mo, until: 0d} is empty only on the first of a month."""
    samples = (_SAMPLE - days * DAY - hours * HOUR for days in range(4 * 366) for hours in (1, 24))
    return all(lo > hi for lo, hi in (_window_at(window, t, clock.zone("UTC")) for t in samples))


def _turning_point(holds: Callable[[int], bool], origin: int, precision: int) -> tuple[int, int]:
    """Two instants, at most `precision` apart, between which `holds` turns true for good. Cheap near `origin`."""
    near = far = min(max(origin, EARLIEST), LATEST)
    at_origin = holds(near)
    stride = -precision if at_origin else precision
    while far != (EARLIEST if at_origin else LATEST):
        near, far = far, min(max(far + stride, EARLIEST), LATEST)
        if holds(far) != at_origin:
            break
        stride *= 2
    else:
        return far, far
    false_at, true_at = sorted((near, far))
    while true_at - false_at > precision:
        middle = (false_at + true_at) // 2
        false_at, true_at = (false_at, middle) if holds(middle) else (middle, true_at)
    return false_at, true_at

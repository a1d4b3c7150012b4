"""What failed in the last seven days, so that `tidewheel status` can list it however many runs have followed."""

from functools import lru_cache
from typing import NamedTuple

from tidewheel.api.history import LISTED_FOR
from tidewheel.periods.packing import pack, unpack

# The log is in the head of a JobHistory, which each run rewrites.
_MOST_RANGES = 50
_MOST_MESSAGES = 200


class FailedRange(NamedTuple):
    """Plan times among which a period failed. The record tells which, and whether it has been mended."""

    first: int
    last: int
    ended_at: int


class FailedMessage(NamedTuple):
    """The last run of a message. It is no period, so the record knows nothing of it."""

    ended_at: int
    instance: str
    plan_time: int
    run: int
    phase: str
    reason: str


class FailureLog(NamedTuple):
    ranges: tuple[FailedRange, ...] = ()
    messages: tuple[FailedMessage, ...] = ()

    def merged(self, other: "FailureLog") -> "FailureLog":
        """Age counts from the newest failure, so that an old one that a restart adds again changes nothing."""
        ranges, messages = sorted({*self.ranges, *other.ranges}), sorted((*self.messages, *other.messages))
        ends = [each.ended_at for each in ranges] + [each.ended_at for each in messages]
        since = max(ends, default=0) - LISTED_FOR
        latest = {each.instance: each for each in messages if each.ended_at >= since}
        return FailureLog(
            _joined([each for each in ranges if each.ended_at >= since]),
            tuple(sorted(latest.values())[-_MOST_MESSAGES:]),
        )

    def mended(self, instance: str, ended_at: int) -> "FailureLog":
        kept = (each for each in self.messages if each.instance != instance or each.ended_at > ended_at)
        return self._replace(messages=tuple(kept))


def _joined(ranges: list[FailedRange]) -> tuple[FailedRange, ...]:
    """Joins the closest neighbours while there are too many. A failure may then be listed for longer, never less."""
    while len(ranges) > _MOST_RANGES:
        index = min(range(len(ranges) - 1), key=lambda index: ranges[index + 1].last - ranges[index].first)
        one, other = ranges[index : index + 2]
        ranges[index : index + 2] = [
            FailedRange(one.first, max(one.last, other.last), max(one.ended_at, other.ended_at))
        ]
    return tuple(ranges)


def pack_failures(log: FailureLog) -> str:
    """Times go in as differences, which are short."""
    ranges, messages, before = [], [], 0
    for first, last, ended_at in log.ranges:
        ranges.append((first - before, last - first, ended_at - last))
        before = first
    for ended_at, instance, plan_time, run, phase, reason in log.messages:
        messages.append((ended_at - before, instance, ended_at - plan_time, run, phase, reason))
        before = ended_at
    # Column by column, like values are together and compress better.
    return pack([ranges, list(zip(*messages, strict=True))]) if ranges or messages else ""


@lru_cache(maxsize=64)
def unpack_failures(text: str) -> FailureLog:
    packed_ranges, columns = unpack(text) if text else ((), ())
    ranges, messages, time = [], [], 0
    for step, length, delay in packed_ranges:
        time += step
        ranges.append(FailedRange(time, time + length, time + length + delay))
    for step, instance, delay, run, phase, reason in zip(*columns, strict=True):
        time += step
        messages.append(FailedMessage(time, instance, time - delay, run, phase, reason))
    return FailureLog(tuple(ranges), tuple(messages))

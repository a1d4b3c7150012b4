"""Decides how many requests may be in flight, and holds back those that are likely to be slow or to fail."""

import heapq
import itertools
import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from tidewheel.engine.runtime.backoff import backoff
from tidewheel.engine.runtime.write_entry import Entry, Lane
from tidewheel.ports.requests import Response

_MOST_IN_FLIGHT = 32
# A request without an answer by then gives up its place among those, and counts against the limits below.
_SLOW_AFTER = 0.5
# A lane has room for more than one sender can have in flight. The API server has room for about 250 of ours.
_MOST_SLOW_OF_SENDER, _MOST_SLOW_OF_LANE, _MOST_SLOW = 16, 48, 128
# Beyond the last two there is room for senders that are not known to be slow, so that stuck ones do not hold them.
_RESERVE = 48
# After this many failures in a row, a sender's requests take turns with those of the lane's other failing senders.
_FAILING_AFTER = 3
_SHORTEST_TURN, _LONGEST_TURN = 0.05, 0.5
# Once requests of this many senders have timed out, the whole lane is taken to need more time.
_TIMED_OUT_SENDERS = 3
_REMEMBERED_FOR = 60


@dataclass(slots=True, eq=False)
class _Trouble:
    """Only a lane with slow or failing requests has one."""

    last_used: float
    slow: Counter[str] = field(default_factory=Counter)  # in flight, by sender
    was_slow: bool = False  # its last answer
    was_slow_for: dict[str, bool] = field(default_factory=dict)  # by sender: its last answer, or the wait for one
    timed_out_at: dict[str, float] = field(default_factory=dict)  # by sender, oldest first
    failures: Counter[str] = field(default_factory=Counter)  # in a row, by sender
    failures_of_all: int = 0  # in a row
    probing: set[str] = field(default_factory=set)  # senders whose one request tells whether they fail like the others
    last_failure: Response | None = None
    failed_turns: int = 0
    next_turn: float = 0
    held: dict[str, list[tuple[bool, int, Entry]]] = field(default_factory=dict)  # by sender, in their turn's order
    released: Entry | None = None  # on its way through the queue again
    check_at: float = math.inf

    def is_failing(self, sender: str) -> bool:
        return self.failures[sender] >= _FAILING_AFTER

    def reserve_for(self, sender: str) -> int:
        """A sender that has had no answer yet may use it for one request, which tells whether it is slow."""
        return 0 if self.was_slow_for.get(sender, sender in self.slow) else _RESERVE


class Throttle:
    def __init__(self) -> None:
        self._prompt: dict[Entry, None] = {}  # in flight and expected to be answered at once, oldest first
        self._slow: dict[Entry, None] = {}  # the others in flight
        self._troubles: dict[Lane, _Trouble] = {}
        self._holding: dict[Lane, _Trouble] = {}
        self._sequence = itertools.count()

    def full_until(self, now: float) -> float | None:
        """None if a request may be sent. An answer makes room sooner."""
        while self._prompt:
            oldest = next(iter(self._prompt))
            if now < oldest.sent_at + _SLOW_AFTER:
                return oldest.sent_at + _SLOW_AFTER if len(self._prompt) >= _MOST_IN_FLIGHT else None
            del self._prompt[oldest]
            trouble = self._trouble(oldest.lane, now)
            trouble.was_slow_for[oldest.sender] = True
            self._count_as_slow(trouble, oldest)
        return None

    def take_back(self, entry: Entry) -> bool:
        """For each entry that leaves the queue's front. Tells whether `release` had put it there."""
        trouble = self._troubles.get(entry.lane)
        if trouble is None or trouble.released is not entry:
            return False
        trouble.released, trouble.check_at = None, 0
        return True

    def hold(self, entry: Entry, now: float, *, has_failed: bool) -> bool:
        """Keeps the entry if it may not be sent yet. One that has not failed itself goes before its sender's others."""
        trouble = self._troubles.get(entry.lane)
        if trouble is None or (allowed_at := self._allowed_at(trouble, entry.sender)) <= now:
            return False
        heapq.heappush(trouble.held.setdefault(entry.sender, []), (has_failed, next(self._sequence), entry))
        entry.is_held, trouble.check_at = True, min(trouble.check_at, allowed_at)
        self._holding[entry.lane] = trouble
        return True

    def release(self, now: float) -> Iterator[Entry]:
        """The entries whose turn has come, one for each lane."""
        for lane, trouble in list(self._holding.items()) if self._holding else ():
            if trouble.released is None and trouble.check_at <= now and (entry := self._next_held(trouble, now)):
                trouble.released, entry.is_held = entry, False
                if not trouble.held:
                    del self._holding[lane]
                yield entry

    def next_wakeup(self) -> float | None:
        soonest = min((each.check_at for each in self._holding.values() if each.released is None), default=math.inf)
        return None if soonest == math.inf else soonest

    def on_sent(self, entry: Entry, now: float) -> None:
        entry.sent_at, trouble = now, self._troubles.get(entry.lane)
        # Otherwise each lane of a slow namespace in turn would take all the places for a while.
        if self._is_slow_now(entry.lane.namespace, now) or (trouble and trouble.was_slow):
            self._count_as_slow(self._trouble(entry.lane, now), entry)
        else:
            self._prompt[entry] = None
        if trouble and trouble.is_failing(entry.sender):
            trouble.failed_turns += 1
            # However many lanes fail, together they get one turn in the shortest time.
            shared = _SHORTEST_TURN * len(self._holding)
            trouble.next_turn = now + max(backoff(trouble.failed_turns, _SHORTEST_TURN, _LONGEST_TURN), shared)
        elif trouble and trouble.failures_of_all >= _FAILING_AFTER:
            trouble.probing.add(entry.sender)

    def expects_success(self, entry: Entry) -> bool:
        """Whether a request that has just been sent is likely to take effect at once."""
        return entry in self._prompt and self.failure_ahead_of(entry) is None

    def on_answer(self, entry: Entry, now: float) -> None:
        is_slow = now - entry.sent_at >= _SLOW_AFTER
        trouble = self._trouble(entry.lane, now) if is_slow else self._troubles.get(entry.lane)
        if entry in self._prompt:
            del self._prompt[entry]
        elif trouble:
            del self._slow[entry]
            trouble.slow -= Counter((entry.sender,))
        if trouble:
            trouble.was_slow, trouble.check_at, trouble.last_used = is_slow, 0, now
            trouble.was_slow_for[entry.sender] = is_slow
            trouble.probing.discard(entry.sender)

    def on_success(self, entry: Entry, now: float, *, took_long: bool) -> None:
        if took_long:
            self.on_timeout(entry, now)
        if trouble := self._troubles.get(entry.lane):
            if trouble.is_failing(entry.sender):
                trouble.failed_turns = trouble.next_turn = 0
            del trouble.failures[entry.sender]
            trouble.failures_of_all = 0
            if not took_long:
                trouble.timed_out_at.pop(entry.sender, None)

    def on_failure(self, entry: Entry, response: Response, now: float) -> None:
        trouble = self._trouble(entry.lane, now)
        trouble.failures[entry.sender] += 1
        trouble.failures_of_all += 1
        trouble.last_failure = response

    def on_timeout(self, entry: Entry, now: float) -> None:
        timed_out_at = self._trouble(entry.lane, now).timed_out_at
        timed_out_at.pop(entry.sender, None)
        timed_out_at[entry.sender] = now

    def needs_long(self, entry: Entry, now: float) -> bool:
        """Whether requests like this one have lately needed more than the usual time."""
        trouble = self._troubles.get(entry.lane)
        if trouble is None:
            return False
        times = trouble.timed_out_at
        while times and times[oldest := next(iter(times))] < now - _REMEMBERED_FOR:
            del times[oldest]
        return entry.sender in times or len(times) >= _TIMED_OUT_SENDERS

    def failure_ahead_of(self, entry: Entry) -> Response | None:
        """The last failure of its lane, if its sender is failing."""
        trouble = self._troubles.get(entry.lane)
        return trouble.last_failure if trouble and trouble.is_failing(entry.sender) else None

    def _trouble(self, lane: Lane, now: float) -> _Trouble:
        if lane not in self._troubles:
            self._troubles = {
                other: each
                for other, each in self._troubles.items()
                if each.slow or each.held or each.released or each.last_used > now - _REMEMBERED_FOR
            }
            self._troubles[lane] = _Trouble(now)
        return self._troubles[lane]

    def _is_slow_now(self, namespace: str, now: float) -> bool:
        return any(each.lane.namespace == namespace and each.sent_at + _SLOW_AFTER <= now for each in self._slow)

    def _count_as_slow(self, trouble: _Trouble, entry: Entry) -> None:
        self._slow[entry] = None
        trouble.probing.discard(entry.sender)  # or one slow object would hold its sender's others
        trouble.check_at = 0
        trouble.slow[entry.sender] += 1

    def _is_full(self, trouble: _Trouble, reserve: int) -> bool:
        """A lane with nothing in flight never is, so each can find out that its trouble is over."""
        return bool(trouble.slow) and (
            len(self._slow) >= _MOST_SLOW + reserve or trouble.slow.total() >= _MOST_SLOW_OF_LANE + reserve
        )

    def _allowed_at(self, trouble: _Trouble, sender: str) -> float:
        """Infinite if only an answer can bring that."""
        is_full = self._is_full(trouble, trouble.reserve_for(sender))
        if is_full or sender in trouble.probing or trouble.slow[sender] >= _MOST_SLOW_OF_SENDER:
            return math.inf
        return trouble.next_turn if trouble.is_failing(sender) else 0

    def _next_held(self, trouble: _Trouble, now: float) -> Entry | None:
        trouble.check_at = math.inf
        for sender, entries in () if self._is_full(trouble, _RESERVE) else trouble.held.items():
            allowed_at = self._allowed_at(trouble, sender)
            if allowed_at <= now:
                entry = heapq.heappop(trouble.held.pop(sender))[2]
                if entries:
                    trouble.held[sender] = entries
                return entry
            trouble.check_at = min(trouble.check_at, allowed_at)
        return None

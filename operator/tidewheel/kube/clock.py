"""The API server's time, from the Date of its responses."""

import math
import time
from email.utils import parsedate_to_datetime

_TOLERANCE = 1.0  # a Date is in whole seconds, so a clock that is this close counts as right


class ServerClock:
    """It keeps bounds on the server's time against the monotonic clock, so a jump of our own clock does not move it."""

    def __init__(self) -> None:
        self._earliest, self._latest = -math.inf, math.inf
        self._date: str | None = None
        self._second = 0.0
        self._last = 0.0

    def observe(self, date: str, sent: float, received: float) -> None:
        """`date` is a response's header. The other two are by the monotonic clock."""
        if date != self._date:
            try:
                self._date, self._second = date, parsedate_to_datetime(date).timestamp()
            except ValueError:
                return
        earliest, latest = self._second - received, self._second + 1 - sent
        if earliest > self._latest or latest < self._earliest:  # one of the clocks has been set, or has drifted
            self._earliest, self._latest = earliest, latest
        else:
            self._earliest, self._latest = max(earliest, self._earliest), min(latest, self._latest)

    def skew(self) -> float:
        """How far our own clock is ahead of the server's, or 0 if it is right."""
        own = time.time() - time.monotonic()
        return 0.0 if self._earliest - _TOLERANCE <= own <= self._latest + _TOLERANCE else own - self._earliest

    def now(self) -> float:
        """Our own time while that is right, and otherwise the earliest that the server's can be."""
        now = time.time() - self.skew()
        # New bounds can put the time back a little. It then stands still, so that what has fallen due stays due.
        if not 0 < self._last - now < 3 * _TOLERANCE:
            self._last = now
        return self._last

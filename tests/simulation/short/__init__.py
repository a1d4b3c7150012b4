"""Short random histories of fixed Jobs. Each act settles before the next, so their checks can be exact."""

from tests.simulation.short.daily_times import DailyTimes
from tests.simulation.short.month_ends import MonthEnds
from tests.simulation.short.warehouse import Warehouse

_KINDS = (Warehouse, DailyTimes, MonthEnds)


def short_history(seed, traced=False):
    return _KINDS[seed % len(_KINDS)](seed, traced)

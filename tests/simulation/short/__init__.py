"""Short random histories of fixed Jobs. Each is narrow enough for its checks to be exact."""

from tests.simulation.short.daily_times import DailyTimes
from tests.simulation.short.month_ends import MonthEnds
from tests.simulation.short.neighbours import Neighbours
from tests.simulation.short.warehouse import Warehouse

_KINDS = (Warehouse, DailyTimes, MonthEnds)


def short_histories(seed, traced=False):
    return _KINDS[seed % len(_KINDS)](seed, traced), Neighbours(seed, traced)

"""People edit the calendar and the hour around the working days on which a Job closes the month, once each."""

from calendar import monthrange
from collections import defaultdict
from datetime import UTC, date, datetime

from tests.simulation.builders import job, manifest
from tests.simulation.ledger import require
from tests.simulation.short.base import DAY, HOUR, ShortHistory, plan_time_of
from tidewheel.api.values import format_time, parse_time

# Edits keep clear of the plan times, since a period whose day is taken off before it starts is rightly dry-run.
_PLAN_HOURS, _EDIT_HOURS = (6, 18), (2, 12, 21)
_NTH_WORKDAYS = ([1], [3], [-1], [-2], [1, 2], [2, 3], [-2, -1], [-3, -1])


class MonthEnds(ShortHistory):
    def play(self):
        random, world = self.random, self.world
        self.nths, self.hour = random.choice(_NTH_WORKDAYS), random.choice(_PLAN_HOURS)
        is_early = self.nths[0] > 0
        self.retention = random.choice(({}, {"succeeded": 0, "runs": 0}))
        self.months = (2, 3) if is_early else (1, 2)
        self.swapped, self.closed = set(), defaultdict(list)  # the exceptions to the week; by month, the days run
        self._apply()
        self.settle()
        for month in self.months:
            days = _days_of(month)[:6] if is_early else _days_of(month)[-6:]
            moments = [_midnight(day) + hour * HOUR for day in days for hour in _EDIT_HOURS]
            world.run_until(moments[0] - DAY)
            self._swap_some(days)
            for _ in range(random.randint(1, 4)):
                # An edit is most likely to lose or repeat a month if it comes just before or after the closing.
                coming = [moment for moment in moments if moment > world.now]
                due = random.choice(self._closing_times(month))
                near = [moment for moment in coming if moment < due][-2:] + [m for m in coming if m > due][:1]
                if near:
                    world.run_until(random.choice(near))
                    # An edit of the schedule ends a month whose two closings have come to share one day.
                    if random.random() < 0.8 or len(self.closed[month]) < len(self._due(month)):
                        self._swap_some(days)
                    else:
                        self._move_hour()
        world.run(14 * DAY)
        self._check()

    def _swap_some(self, days):
        self.swapped ^= set(self.random.sample(days, self.random.randint(1, 4)))
        self._apply()
        self._check()

    def _move_hour(self):
        self.hour = next(hour for hour in _PLAN_HOURS if hour != self.hour)
        self._apply()
        self._check()

    def _apply(self):
        holidays, workdays = (
            [str(day) for day in sorted(self.swapped) if (day.weekday() < 5) == off] for off in (True, False)
        )
        schedule = {"monthly": {"nthWorkdays": self.nths, "at": f"{self.hour}:00"}}
        self.world.apply(
            manifest("SchedulingCalendar", "office", holidays=holidays, workdays=workdays),
            job("close", schedule, calendar={"name": "office"}, retention=self.retention),
        )

    def _closing_times(self, month):
        workdays = [day for day in _days_of(month) if (day.weekday() < 5) != (day in self.swapped)]
        return [_midnight(workdays[nth - (nth > 0)]) + self.hour * HOUR for nth in self.nths]

    def _due(self, month):
        return [time for time in self._closing_times(month) if time <= self.world.now]

    def pod_started(self, pod):
        month = datetime.fromtimestamp(plan_time_of(pod), UTC).month
        self.closed[month].append(plan_time_of(pod) // DAY)
        due = self._due(month)
        require(len(self.closed[month]) <= len(due), "once a month", f"{pod.instance} closes its month again")
        require(plan_time_of(pod) in due, "closing day", f"{pod.instance} is not on a closing day")

    def _check(self):
        self.settle()
        for month in self.months:
            days = self.closed[month]
            for time in self._due(month)[len(days) :]:
                # The second closing may have moved to the day on which the first ran, and no date runs twice.
                require(time // DAY in days, "no month lost", f"{format_time(time)} has not run")


def _days_of(month):
    return [date(2027, month, day + 1) for day in range(monthrange(2027, month)[1])]


def _midnight(day):
    return parse_time(f"{day}T00:00:00Z")

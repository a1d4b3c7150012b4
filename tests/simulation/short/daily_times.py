"""People move the time of a daily Job back and forth. Each date runs once, as soon as its time has passed."""

from tests.simulation.builders import daily, job
from tests.simulation.ledger import require
from tests.simulation.short.base import DAY, FIRST_DAY, HOUR, MINUTE, ShortHistory, plan_time_of
from tidewheel.api.values import format_time


class DailyTimes(ShortHistory):
    def play(self):
        random, world = self.random, self.world
        self.retention = random.choice(({}, {"succeeded": 0, "runs": 0}))
        self.dates_run, self.times = set(), []
        self._move_to(random.randrange(HOUR, DAY, MINUTE), after=random.uniform(0, HOUR - MINUTE))
        self.settle()
        for _ in range(random.randint(2, 6)):
            until_due = (self.times[-1] - world.now) % DAY
            pause = random.choice((random.uniform(0, DAY / 2), random.uniform(0, DAY / 2), max(0, until_due - 1)))
            self._move_to(self._some_time(), after=pause)
            while random.random() < 0.3:
                self._move_to(self._some_time(), after=random.choice((0.01, 2, 40)))
            self._check()
        world.run(DAY)
        self._check()

    def _some_time(self):
        return self.random.choice((*self.times, *(self.random.randrange(0, DAY, MINUTE) for _ in range(6))))

    def _move_to(self, time, after):
        self.world.run(after)
        self.times.append(time)
        self.world.apply(job("load", daily(format_time(time)[11:16]), retention=self.retention))

    def pod_started(self, pod):
        date = plan_time_of(pod) // DAY * DAY
        require(date not in self.dates_run, "once a date", f"{pod.instance} runs its date again")
        require(date >= FIRST_DAY, "once a date", f"{pod.instance} is from before its Job")
        self.dates_run.add(date)

    def _check(self):
        self.settle()
        for date in range(FIRST_DAY, int(self.world.now) - self.times[-1] - 1, DAY):
            require(date in self.dates_run, "no date lost", f"{format_time(date + self.times[-1])} has not run")

"""People rerun and backfill a nightly pipeline whose instances are pruned, and may make its first Job hourly.

raw writes outputs, clean reads them, balance is SelfDependent, and export, on which nothing depends, may fail.
"""

from itertools import count

from tests.simulation.builders import HOURLY, backfill, daily, instance, job
from tests.simulation.ledger import is_open, require
from tests.simulation.short.base import DAY, FIRST_DAY, HOUR, ShortHistory
from tests.simulation.short.warehouse_ledger import CHAINED, UPSTREAM, Period, WarehouseLedger
from tidewheel.api.values import format_time, parse_time
from tidewheel.simulator.workloads import Fate

_ALL = 100


class Warehouse(ShortHistory):
    def play(self):
        random, world = self.random, self.world
        self.numbers, self.nights = count(1), []
        turns_hourly = random.random() < 0.4
        self.retention = {name: self._some_retention() for name in UPSTREAM}
        if turns_hourly:
            # What a run matched is known only from its instance or from the run log.
            self.retention["clean"][random.choice(("succeeded", "runs"))] = _ALL
        self.ledger = WarehouseLedger(world, self.retention)
        world.workloads.fate = self._fate
        world.apply(*(self._job(name, daily("2:00")) for name in UPSTREAM))
        for day in range(random.choice((2, 2, 3))):
            self._night(FIRST_DAY + day * DAY + 2 * HOUR)
            if random.random() < 0.3:
                self._act()
        if turns_hourly:
            world.run_until(self.nights[-1] + random.uniform(16, 19) * HOUR)
            world.apply(self._job("raw", HOURLY))
            self.settle()
            self._rerun(Period("clean", self.nights[-1]))
            self._finish()
        for _ in range(random.randint(1, 3)):
            if world.now < self.nights[-1] + 20.5 * HOUR:  # the next night must not begin during an act
                self._act()
        self.ledger.check_histories()

    def pod_started(self, pod):
        self.ledger.pod_started(pod)

    def _some_retention(self):
        kept = self.random.choice((0, 0, 0, 1, 3))
        return {"succeeded": kept, "failed": kept, "runs": self.random.choice((0, 1, 2, _ALL, _ALL))}

    def _job(self, name, schedule):
        spec = {"dependencies": [{"job": UPSTREAM[name]}]} if UPSTREAM[name] else {}
        if name == "clean":
            spec["parameters"] = {"ROWS": "{{ upstream.raw.outputs.rows | default(0) }}"}
        if name == CHAINED:
            spec["crossCycle"] = "SelfDependent"
        return job(name, schedule, retention=self.retention[name], **spec)

    def _fate(self, pod):
        random, rows = self.random, {"rows": next(self.numbers)}
        outputs = random.choice((None, rows, rows, rows, {**rows, "large": "x" * 1100})) if pod.job == "raw" else None
        return Fate(random.choice((3, 40)), int(pod.job == "export" and random.random() < 0.4), outputs)

    def _night(self, plan_time):
        self.world.run_until(plan_time)
        self.nights.append(plan_time)
        self._finish()
        for period in (Period(name, plan_time) for name in UPSTREAM):
            require(period in self.ledger.pods, "no loss", f"{period} has not run")
        self.world.run(2 * HOUR)

    def _act(self):
        random = self.random
        name, first = random.choice(("raw", "clean", *UPSTREAM)), random.choice((self.nights[0], *self.nights))
        if random.random() < 0.35:
            if name in ("raw", "clean") and random.random() < 0.7:  # to read new outputs once they are pruned
                self._backfill("raw", first, first, downstream=False)
                name = "clean"
            self._rerun(Period(name, first))
            self._finish()
        else:
            last = max(first, random.choice((first, *self.nights)))
            self._backfill(name, first, last, downstream=random.random() < 0.35)

    def _rerun(self, period):
        who = self.ledger.asked[period] = f"person-{next(self.numbers)}"
        if self.world.get("ji", str(period)) is None:
            self.world.create(instance(str(period), period.job))
            self.settle()
        self.world.patch("ji", str(period), rerun=True, rerunBy=who)

    def _backfill(self, name, first, last, downstream):
        ledger, who = self.ledger, f"person-{next(self.numbers)}"
        named = [Period(name, night) for night in self.nights if first <= night <= last]
        built_on = ledger.built_on(named)
        stale = [] if downstream else [period for period in built_on if ledger.pods[period][-1].succeeded]
        ledger.asked.update(dict.fromkeys([*named, *(built_on if downstream else ())], who))
        options = {"existing": "Rerun", "downstream": downstream, "requestedBy": who}
        self.world.apply(backfill(f"by-{who}", [name], format_time(first), format_time(last), **options))
        self._finish()
        status = self.world.status("bf", f"by-{who}")
        require(status["phase"] in ("Succeeded", "Failed"), "settles", status)
        ledger.check_stale(status, stale)

    def _finish(self):
        """Only lost outputs may hold a run. People then rerun the period that it names."""
        self.settle()
        for _ in self.nights:
            if sources := self._awaited_outputs():
                for source in sources:
                    self._rerun(source)
                self.settle()
        require(not self.ledger.asked, "reruns run", f"{sorted(self.ledger.asked)} did not run again")

    def _awaited_outputs(self):
        sources = []
        for body in self.world.list("ji"):
            status = body["status"]
            if is_open(body) and status.get("gate", {}).get("needs") == "Outputs":
                source = Period(body["spec"]["job"], parse_time(status["planTime"])).inputs()[0]
                told = f"{body['metadata']['name']} waits: {status['message']}"
                require(str(source) in status["message"] and self.ledger.has_lost_outputs(source), "outputs", told)
                sources.append(source)
        return sources

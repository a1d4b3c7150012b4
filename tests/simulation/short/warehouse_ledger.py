"""What the warehouse's pods ran and wrote, and whether the operator's account of it is the same."""

from collections import defaultdict
from typing import NamedTuple

from tests.simulation.ledger import require
from tests.simulation.short.base import DAY, HOUR, plan_time_of
from tidewheel.api.values import format_time, parse_time
from tidewheel.engine import last_runs, load_objects, unresolved_periods
from tidewheel.ports.requests import INSTANCES

UPSTREAM = {"raw": None, "clean": "raw", "balance": "clean", "export": "balance"}
CHAINED = "balance"
_LISTED_FOR = 7 * DAY


class Period(NamedTuple):
    job: str
    plan_time: int

    def __repr__(self):
        return f"{self.job}-{format_time(self.plan_time)[:16].replace('-', '').replace(':', '').replace('T', '-')}"

    def inputs(self):
        upstream = [Period(UPSTREAM[self.job], self.plan_time)] if UPSTREAM[self.job] else []
        return [*upstream, Period(self.job, self.plan_time - DAY)] if self.job == CHAINED else upstream


class WarehouseLedger:
    def __init__(self, world, retention):
        self.world, self.retention = world, retention
        self.pods = {}  # by period
        self.runs = defaultdict(list)  # by Job: each pod, with who asked for it
        self.asked = {}  # by period: who has asked for a rerun that has not started
        self.ends = {}  # by instance name and run: when the operator saw it end, which is the order of the run log
        world.store.listeners[INSTANCES].append(self._instance_changed)

    def _instance_changed(self, _resource, _old, new):
        if new and "finishedAt" in (status := new["status"]) and not status.get("notRun"):
            self.ends[new["metadata"]["name"], status["run"]] = parse_time(status["finishedAt"])

    def pod_started(self, pod):
        period = Period(pod.job, plan_time_of(pod))
        earlier = self.pods.setdefault(period, [])
        require(not earlier or period in self.asked, "one run", f"{period} runs again unasked")
        require(pod.run == len(earlier) + 1, "run number", f"{period} has run {pod.run} after {len(earlier)} runs")
        for each in period.inputs():
            is_ready = each not in self.asked and (each not in self.pods or self.pods[each][-1].succeeded)
            require(is_ready, "inputs first", f"{period} starts before {each} is redone")
        if "ROWS" in pod.environment:
            read, written = pod.environment["ROWS"], self._outputs(period.inputs()[0]).get("rows", 0)
            require(read == str(written), "outputs", f"{period} reads {read} rows in place of {written}")
        earlier.append(pod)
        self.runs[pod.job].append((pod, self.asked.pop(period, None)))

    def built_on(self, periods):
        """Those that have run on one of these, directly or not, and are not among them."""
        found = set(periods)
        for period in self.pods:  # each first ran after its inputs
            if found.intersection(period.inputs()):
                found.add(period)
        return found - set(periods)

    def has_lost_outputs(self, period):
        pod, outputs = self.pods[period][-1], self._outputs(period)
        since = sum(self._end(each) >= self._end(pod) for each, _ in self.runs[period.job])
        is_logged = since <= self.retention[period.job]["runs"] and "large" not in outputs
        instance = self.world.get("ji", str(period))
        return bool(outputs) and not is_logged and not (instance and instance["metadata"]["uid"] == pod.instance_uid)

    def check_stale(self, status, stale):
        listed = []
        for each in status.get("stalePeriods", ()):
            times = range(parse_time(each["from"]), parse_time(each["to"]) + 1, DAY)
            require(each["periods"] == len(times), "stale periods", f"{each} is miscounted")
            listed += [Period(each["job"], time) for time in times]
        require(sorted(listed) == sorted(stale), "stale periods", f"it lists {listed} in place of {sorted(stale)}")
        jobs = sorted({f"default/{period.job}" for period in stale})
        require(status.get("staleDependants", []) == jobs, "stale periods", f"{status} does not name {jobs}")

    def check_histories(self):
        world = self.world
        jobs = load_objects([*world.list("twjob"), *world.list("jh")], world.now).jobs
        for name in UPSTREAM:
            self._check_run_log(jobs["default", name])
            self._check_failures(jobs["default", name])

    def _check_run_log(self, job):
        """Runs that ended in the same second may be in either order."""
        logged = [tuple(map(run.get, ("finishedAt", "instance", "run", "phase", "rerunBy"))) for run in last_runs(job)]
        ran = sorted(
            (self._end(pod), pod.instance, pod.run, "Succeeded" if pod.succeeded else "Failed", who)
            for pod, who in self.runs[job.name]
        )
        last = ran[max(0, len(ran) - self.retention[job.name]["runs"]) :]
        are_true = len(set(logged) & set(ran)) == len(logged)
        are_last = [run[0] for run in logged] == [run[0] for run in last]
        require(are_true and are_last, "run log", f"it has {logged} in place of {last}")

    def _check_failures(self, job):
        """Asks now, and as if it were an hour before and after each failure is seven days old."""
        last = [pods[-1] for period, pods in self.pods.items() if period.job == job.name]
        ends = {plan_time_of(pod): pod.ended + _LISTED_FOR for pod in last if not pod.succeeded}

        def listed(now):
            return {time for span in unresolved_periods(job, now) for time in span.periods()}

        require(listed(self.world.now) == ends.keys(), "failures listed", f"those of {job.name} are {list(ends)}")
        for time, end in ends.items():
            period = Period(job.name, time)
            require(time in listed(end - HOUR), "failures listed", f"{period} is listed for under seven days")
            require(time not in listed(end + HOUR), "failures listed", f"{period} is listed for over seven days")

    def _end(self, pod):
        return self.ends[pod.instance, pod.run]

    def _outputs(self, period):
        return self.pods[period][-1].fate.outputs or {}

"""Random histories in which a Job is deleted, renamed, and restored into new clusters, while the operator suffers
its usual faults. The checks go by the period, whatever name or UID its Job has at the time."""

from collections import Counter, defaultdict
from contextlib import suppress
from random import Random

from tests.simulation import settling
from tests.simulation.backups import back_up, new_cluster, restore
from tests.simulation.builders import backfill, job
from tests.simulation.faults import STALE_FOR, Faults
from tests.simulation.ledger import claim_of, is_open, require, stored_record
from tests.simulation.trace import Trace
from tidewheel.api import labels
from tidewheel.api.values import format_time, parse_time
from tidewheel.periods.history import Detail
from tidewheel.periods.record import Outcome
from tidewheel.ports.requests import INSTANCES
from tidewheel.simulator.store import Refused
from tidewheel.simulator.workloads import Fate
from tidewheel.simulator.world import World

_START = parse_time("2027-01-05T10:00:00Z")
_SPAN = 8 * 3600


class Lifetimes:
    def __init__(self, seed, traced=False):
        self.random = random = Random(f"lifetimes {seed}")
        self.lines, self.traced, self.worlds = [], traced, []
        self.step = random.choice((1200, 1800, 3600))
        schedule = {"minutely": {"every": self.step // 60}} if self.step < 3600 else {"hourly": {}}
        self.schedule = {**schedule, "end": format_time(_START + _SPAN)}
        self.spec = {
            "concurrency": random.choice((1, 2)),
            "retention": random.choice(({}, {"succeeded": 0, "failed": 0, "runs": 3})),
            **random.choice(({}, {}, {"retry": {"limit": 1, "interval": "60s"}})),
        }
        self.name, self.previous, self.copy = "load", [], None
        self.runs = defaultdict(list)  # by plan time: who asked for each run that had a pod
        self.reruns_asked = Counter()
        self.pods = defaultdict(list)
        self.absences, self.restores, self.backfills, self.deleted_at = [], 0, 0, None
        self._enter(World(_START - 600))

    def play(self):
        random = self.random
        self._apply()
        self.world.run(STALE_FOR + _SPAN / 4)
        acts = (self.recreate, self.rename, self.revert, self.back_up, self.back_up, self.restore, self.restore)
        while self.world.now < _START + _SPAN:
            act = random.choice((*acts, self.rerun, self.backfill))
            self.faults.note(f"people {act.__name__}")
            act()
            self.world.run(random.choice((0.5, 30, 900, 4000)))
        self.faults.active = False
        self.world.run("12h")
        self._check()

    def recreate(self):
        gap = self.random.choice((0, 3, 900, 9000))
        self._delete(self.name, gap)
        self.world.run(gap)
        self._apply()

    def rename(self):
        self._replace(f"load{len(self.worlds)}-{int(self.world.now) % 10**5}", [self.name])

    def revert(self):
        if self.previous:
            self._replace(self.previous[0], [])

    def back_up(self):
        self._settle_names()
        self.copy = self.name, self.previous, back_up(self.world)

    def restore(self):
        if self.copy is None:
            return
        random, (self.name, self.previous, objects) = self.random, self.copy
        self.restores += 1
        self.world.operator.kill()
        self._enter(new_cluster(self.world))
        self.world.run(random.choice((1, 5000)))
        options = {"status": random.random() < 0.5, "owners": random.random() < 0.3}
        known = {digest for kind, body in objects if kind == "jh" for digest in body["spec"].get("backfills", ())}
        late = []
        for kind, body in random.sample(objects, len(objects)):
            if kind == "bf" and labels.digest(body["metadata"]["name"]) not in known:
                continue  # it had not begun, so it would rightly run
            if kind == "bf" and self.faults.active:
                late.append(body)  # an operator with a stalled watch cannot know that a history has come
            else:
                restore(self.world, kind, body, **options)
                self.world.run(random.choice((0, 0.01, 0.1)))
        self.world.run(_SPAN / 4 + STALE_FOR if self.faults.active else 0)
        for body in late:
            restore(self.world, "bf", body, **options)

    def rerun(self):
        if bodies := [body for body in self.world.list("ji") if not is_open(body) and body["spec"]["job"] == self.name]:
            body = self.random.choice(bodies)
            with suppress(Refused):
                self.world.patch("ji", body["metadata"]["name"], rerun=True)
                self.reruns_asked[parse_time(body["spec"]["planTime"])] += 1

    def backfill(self):
        self.backfills += 1
        first = format_time(max(_START, self.world.now - self.random.uniform(0, 3) * self.step))
        options = {"existing": self.random.choice(("Rerun", "RerunUnsuccessful"))}
        self.world.apply(backfill(f"fill-{self.backfills}", [self.name], first, format_time(self.world.now), **options))

    def _replace(self, name, previous):
        """As a tool that applies and prunes, in either order."""
        self._settle_names()
        old, self.name, self.previous = self.name, name, previous
        pause = self.random.choice((0, 3, 600))
        if self.random.random() < 0.5:
            self._apply()
            self.world.run(pause)
            self._delete(old, 0)
        else:
            self._delete(old, pause)
            self.world.run(pause)
            self._apply()
        self._settle_names()

    def _settle_names(self):
        """Nobody renames a Job twice before an operator has seen it once."""
        for _ in range(100):
            heads = [body["spec"] for body in self.world.list("jh") if "pageOf" not in body["spec"]]
            if [(head["job"], "expiresAt" in head) for head in heads] == [(self.name, False)]:
                return
            self.world.run(STALE_FOR)
        require(False, "settles", f"the history has not come to {self.name}")

    def _apply(self):
        self.world.apply(job(self.name, self.schedule, previousNames=self.previous, **self.spec))

    def _delete(self, name, gap):
        """A Job that came and went while no operator ran has left no trace, so its lifetime counts as absence."""
        uid = self.world.get("twjob", name)["metadata"]["uid"]
        if self.deleted_at is None or any(body["spec"].get("jobUid") == uid for body in self.world.list("jh")):
            self.deleted_at = self.world.now
        self.world.delete("twjob", name)
        self.absences.append(self.world.now + gap - self.deleted_at)

    def _enter(self, world):
        random = self.random
        self.world, self.faults = world, Faults(random, _SPAN)
        self.worlds.append(world)
        self.faults.world, world.network, world.operator.network = world, self.faults, self.faults
        world.workloads.fate = lambda _pod: Fate(random.choice((3, 400, 2500)), exit_code=int(random.random() < 0.2))
        world.workloads.on_start.append(self._pod_started)
        self._instances = {}
        world.store.listeners[INSTANCES].append(
            lambda _, old, new: self._instances.update({(new or old)["metadata"]["uid"]: new or old})
        )
        if self.traced:
            trace = Trace(world)
            trace.lines, self.faults.note = self.lines, trace.note

    def _pod_started(self, pod):
        body = self._instances[pod.instance_uid]
        plan_time, claim = parse_time(body["spec"]["planTime"]), claim_of(body)
        self.pods[plan_time].append(pod)
        if sum((each.instance_uid, each.run) == (pod.instance_uid, pod.run) for each in self.pods[plan_time]) > 1:
            return
        runs, told = self.runs[plan_time], f"run {pod.run} of {pod.instance}, after {self.runs[plan_time]}"
        if claim.get("run") == pod.run and not claim["live"]:
            require(claim["name"] not in runs, "one run", told)
            runs.append(claim["name"])
        elif pod.run > 1:
            require(runs.count("a person") < self.reruns_asked[plan_time], "one run", told)
            runs.append("a person")
        else:
            require(not runs, "one run", told)
            runs.append("the clock")

    def _check(self):
        world = self.world
        self._settle_names()
        record = stored_record(world, self.name, lambda _name: None)
        for plan_time in range(_START, _START + _SPAN + 1, self.step):
            period, pods, told = record.at(plan_time), self.pods[plan_time], format_time(plan_time)
            require(period and not period.virtual, "no loss", f"{told} is not in the record")
            outcome, told = period.outcome, f"{told} is {period.outcome}, after {self.runs[plan_time]}"
            require(outcome is not Outcome.PENDING, "settles", told)
            require(outcome is not Outcome.UNKNOWN or self.restores, "no loss", told)
            require(outcome is not Outcome.SUCCEEDED or any(pod.succeeded for pod in pods), "recorded as run", told)
            require(outcome is not Outcome.CANCELED or self.absences or self.backfills, "no loss", told)
            if outcome is Outcome.MISSED:
                was_away = period.facts.detail is Detail.JOB_ABSENT and max(self.absences, default=0) > 3600
                require(was_away and (not pods or self.restores), "no loss", told)
            if pods and pods[-1].succeeded and not (self.restores or self.absences):
                require(outcome is Outcome.SUCCEEDED, "true results", told)
        settling.nothing_is_left_over(world)
        require(
            not any(map(is_open, world.list("ji"))),
            "settles",
            [b["metadata"]["name"] + " " + b["status"]["message"] for b in world.list("ji") if is_open(b)],
        )
        settling.is_quiet(world)

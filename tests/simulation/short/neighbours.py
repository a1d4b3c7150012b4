"""One namespace or Job has slow and refused requests, lost nodes, and errors that the operator logs and survives.

No spreading: every other Job is on time to the second. No silence: each of its own due periods is moving or names what
it waits for. And a request that lands under the next leader breaks no limit.
"""

from random import Random
from unittest.mock import patch

from tests.simulation.builders import Lenient, in_namespace, instance, job, manifest
from tests.simulation.ledger import require
from tests.simulation.settling import nothing_is_left_over
from tests.simulation.short.base import FIRST_DAY, MINUTE, plan_time_of
from tests.simulation.short.troubles import NAMESPACE, NO_TROUBLE, Injected, Trouble, TroubledNetwork
from tests.simulation.trace import Trace
from tidewheel.api import labels
from tidewheel.api.instance import FINISHED
from tidewheel.api.reasons import KEEPS_FAILING
from tidewheel.api.status import internal_error
from tidewheel.api.values import format_time, parse_time
from tidewheel.engine.runtime import throttle
from tidewheel.ports.requests import BATCH_JOBS, INSTANCES, REVISIONS, key_of
from tidewheel.simulator.workloads import Fate
from tidewheel.simulator.world import World

# A short history has too few requests to reach the real limits.
_LIMITS = {"_MOST_IN_FLIGHT": 4, "_MOST_SLOW_OF_SENDER": 2, "_MOST_SLOW_OF_LANE": 6, "_MOST_SLOW": 16}
_JOBS = (("calm", "tick"), (NAMESPACE, "one"), (NAMESPACE, "two"))
_LONGEST_SILENCE = 60  # a timeout, and the long try that follows it or the time until a failure is shown
_KEEP = {"succeeded": 100, "failed": 100}


class Neighbours:
    def __init__(self, seed, traced=False):
        self.random = random = Random(f"neighbours {seed}")
        self.network, self.monitor = TroubledNetwork(random), Lenient()
        self.world = world = World(FIRST_DAY, network=self.network, monitor=self.monitor)
        self.prefix = random.choice(("", "one"))
        self.healthy = ("tick", "two") if self.prefix else ("tick",)
        self.slots, self.made_by_hand = random.choice((1, 2, 20)), 0
        self.led_since, self.started, self.changed_at, self.ended_at = FIRST_DAY, set(), {}, {}
        world.workloads.fate = lambda pod: Fate(seconds=2 if pod.job in self.healthy else random.choice((1, 4, 25)))
        world.workloads.on_start.append(self._pod_started)
        world.workloads.on_end.append(lambda pod: self.ended_at.update({(pod.key[0], pod.instance): world.now}))
        world.store.listeners[INSTANCES].append(self._instance_changed)
        world.store.listeners[BATCH_JOBS].append(self._batch_job_changed)
        self.network.on_long_request, self.races_left = self._race, 0
        self.lines, self.note = [], lambda _text: None
        if traced:
            trace = Trace(world)
            self.lines, self.note = trace.lines, trace.note

    def play(self):
        with patch.multiple(throttle, **_LIMITS), self.network.raising():
            self.world.apply(*in_namespace(NAMESPACE, manifest("TaskGroup", "pool", limit=self.slots)))
            self._apply_jobs()
            self.world.run(self.random.uniform(1, MINUTE))
            for _ in range(self.random.choice((1, 1, 2))):
                self._have_trouble()
            self._check_the_end()

    def _apply_jobs(self, **spec):
        for namespace, name in _JOBS:
            limits = {} if name in self.healthy else {"concurrency": 8, "taskGroup": "pool"}
            body = job(name, {"minutely": {"every": 1}}, retention=_KEEP, **limits, **spec)
            self.world.apply(*in_namespace(namespace, body))

    def _have_trouble(self):
        world, random = self.world, self.random
        trouble = self.network.trouble = Trouble.choose(random, self.prefix)
        self.note(f"trouble begins: {trouble}")
        self.races_left = random.choice((0, 1, 1, 2))
        acts = (self._start_by_hand, self._cancel, self._restart, self._restart, self._lose_node, self._drop_revisions)
        world.clock.after(random.choice((0, -world.now % MINUTE - 0.1)), self._start_by_hand)
        for _ in range(random.randint(0, 5)):
            world.clock.after(random.uniform(0, MINUTE), random.choice(acts))
        world.run(random.choice((20, MINUTE + 20 + _LONGEST_SILENCE)))
        if world.now - self.led_since > _LONGEST_SILENCE:
            self._check_for_silence(trouble)
        self.network.trouble, self.races_left = NO_TROUBLE, 0
        self.note("the trouble ends")
        if random.random() < 0.3:
            self._restart()
        world.run(random.choice((1, 40)))

    def _race(self, request):
        """While a start is on its way, the leader changes and people give the next one cause to decide otherwise."""
        if self.races_left and request.resource is BATCH_JOBS:
            self.races_left -= 1
            for act in (self._restart, self.random.choice((self._cancel, self._start_by_hand))):
                self.world.clock.after(self.random.uniform(0, 2), act)

    def _start_by_hand(self):
        for _ in range(self.random.choice((1, 7))):
            self.made_by_hand += 1
            body = instance(f"one-by-hand-{self.made_by_hand}", "one", priority=self.made_by_hand)
            self.world.create(*in_namespace(NAMESPACE, body))

    def _cancel(self):
        bodies = [body for body in self.world.list("ji") if body["spec"]["job"] == "one"]
        for body in bodies:
            if body["status"]["phase"] == "Running" and self.random.random() < 0.5:
                self.world.patch("ji", "/".join(key_of(body)), cancel=True)

    def _restart(self):
        if self.world.operator.alive:
            downtime = self.random.choice((0, 16))
            self.note(f"the operator dies; a new one leads in {downtime}s")
            self.led_since = max(self.world.now + downtime, self.world.operator.last_landing)
            self.world.restart(downtime)

    def _lose_node(self):
        for key, pod in list(self.world.workloads.unfinished.items()):
            if pod.job == "one" and pod.started:
                self.note(f"the node of {key[1]} is lost")
                self.world.workloads.lose_node(key)
                return

    def _drop_revisions(self):
        self.world.operator.break_watch(REVISIONS, self.random.choice((0, 10)))
        for body in self.world.list("revision"):
            self.world.delete("revision", "/".join(key_of(body)))

    def _is_on_time(self, since, what):
        delay = self.world.now - max(since, self.led_since)
        require(delay <= 1, "no spreading", f"{what} {delay:.1f}s late")

    def _pod_started(self, pod):
        attempt = pod.instance_uid, pod.run, pod.attempt
        require(attempt not in self.started, "one execution", f"{pod.key[1]} repeats an attempt")
        self.started.add(attempt)
        if pod.job in self.healthy:
            self._is_on_time(plan_time_of(pod), f"{pod.instance} starts")
        else:
            running = [each for each in self.world.workloads.unfinished.values() if each.started]
            used = [each.instance for each in running if each.job not in self.healthy]
            require(len(used) <= self.slots, "task group", f"pool allows {self.slots} and runs {used}")

    def _batch_job_changed(self, _resource, old, new):
        if old is None:
            key = new["metadata"]["namespace"], new["metadata"]["labels"][labels.INSTANCE]
            phase = self.world.status("ji", "/".join(key))["phase"]
            require(phase not in FINISHED, "late creation", f"{key[1]} is {phase}, and gets a batch Job")
            self.changed_at[key] = self.world.now

    def _instance_changed(self, _resource, old, new):
        key = key_of(new or old)
        self.changed_at[key] = self.world.now
        if old is None and "planTime" in new["spec"]:
            self.changed_at[key[0], new["spec"]["job"]] = self.world.now
        if new and new["spec"]["job"] in self.healthy:
            if old is None:
                self._is_on_time(parse_time(new["spec"]["planTime"]) - MINUTE, f"{key[1]} is created")
            elif new["status"]["phase"] == "Succeeded" != old["status"]["phase"]:
                self._is_on_time(self.ended_at[key], f"the result of {key[1]} is stored")

    def _periods(self, name, until):
        for time in range(FIRST_DAY + MINUTE, int(until) + 1, MINUTE):
            yield f"{name}-{format_time(time)[:16].replace('-', '').replace(':', '').replace('T', '-')}"

    def _check_for_silence(self, trouble):
        world, long_ago = self.world, self.world.now - _LONGEST_SILENCE
        if trouble.blocks_statuses and any(event["reason"] in KEEPS_FAILING for event in world.list("event")):
            return
        by_hand = [f"one-by-hand-{number + 1}" for number in range(self.made_by_hand)]
        for owner, names in (
            ("one", [*self._periods("one", long_ago), *by_hand]),
            ("two", self._periods("two", long_ago)),
        ):
            conditions = world.status("twjob", f"{NAMESPACE}/{owner}").get("conditions", ())
            job_tells = any(each["type"] == "Ready" and each["status"] != "True" for each in conditions)
            for name in names:
                body = world.get("ji", f"{NAMESPACE}/{name}")
                is_moving = self.changed_at.get((NAMESPACE, name if body else owner), 0) > long_ago
                is_moving |= self.ended_at.get((NAMESPACE, name), 0) > long_ago
                tells = _tells(body["status"]) if body else job_tells
                told = body["status"].get("message") if body else "no instance"
                require(is_moving or tells, "no silence", f"{name} stands still: {told}")

    def _check_the_end(self):
        world = self.world
        world.run(MINUTE + (2 - world.now) % MINUTE)
        last_due = world.now
        self._apply_jobs(suspend=True)
        for _ in range(20):
            for key in list(world.workloads.lost):
                world.workloads.restore_node(key)
            sent = len(world.requests)
            world.run(2 * MINUTE)
            if all(body["status"]["phase"] in FINISHED for body in world.list("ji")) and not any(
                served.resource.kind not in ("Job", "JobHistory") for served in world.requests[sent:]
            ):
                break
        for namespace, name in _JOBS:
            for period in self._periods(name, last_due):
                require(world.get("ji", f"{namespace}/{period}"), "no loss", f"{period} has no instance")
            status = world.status("twjob", f"{namespace}/{name}")
            require(world.get("revision", f"{namespace}/{status['revision']}"), "settles", f"{name} has no revision")
            require(not internal_error(status), "settles", f"{name} still has {internal_error(status)}")
        for body in world.list("ji"):
            status, lost = body["status"], any(pod.lost for pod in world.executions)
            allowed = {"Succeeded", *["Canceled"] * body["spec"].get("cancel", False), *["Failed"] * lost}
            is_settled = status["phase"] in allowed and not internal_error(status)
            require(is_settled, "settles", f"{body['metadata']['name']} ends as {status}")
        nothing_is_left_over(world)
        for error in self.monitor.errors:
            if not isinstance(error, Injected):
                raise error


def _tells(status):
    names_a_cause = status.get("reason") not in (None, "Running") or "stuck" in status
    return status["phase"] in FINISHED or names_a_cause or internal_error(status)

"""A network that loses, delays and reorders, and an operator that dies between any two writes."""

from tidewheel.ports.requests import BATCH_JOBS, REVISIONS, WATCHED, Verb
from tidewheel.simulator.replica import Mishap, Network

# With faults, the operator may still act on an object as it was this long ago: a late watch, then retried writes.
STALE_FOR = 300
# The watch of revisions draws no random number, so that each seed keeps its history. Neighbours disturbs that one.
_DISTURBED = [resource for resource in WATCHED if resource is not REVISIONS]


class Faults(Network):
    def __init__(self, random, span):
        self.random, self.span = random, span
        self.world = self.standby = None
        self.note = self.on_request = lambda _: None
        self.active = random.random() < 0.85
        self.stale_for = STALE_FOR if self.active else 2
        self.mishap_rate = random.choice((0, 0.03, 0.15))
        self.crash_rate = random.choice((0, 0.01, 0.04))
        self.break_rate = random.choice((0, 0.01, 0.04))
        self.slowness = random.choice((0.01, 0.3, 2))
        self.lags = {resource: random.choice((0.01, 0.01, 1, 8, 80)) for resource in _DISTURBED}

    def delay(self):
        return 0.001 + self.random.random() ** 3 * self.slowness if self.active else 0.001

    def watch_delay(self, resource):
        if not self.active or resource not in _DISTURBED:
            return 0.001
        stalls = self.random.random() < self.break_rate / 2
        return 150 if stalls else 0.001 + self.random.random() ** 4 * self.lags[resource]

    def refusal(self, resource, _body):
        if resource is BATCH_JOBS and self.active and self.random.random() < self.mishap_rate / 2:
            return "exceeded quota: count/jobs.batch"
        return None

    def mishap(self, request):
        random = self.random
        self.on_request(request)
        if not self.active:
            return None
        if random.random() < self.break_rate:
            resource, seconds = random.choice(_DISTURBED), random.choice((1, 10, 70))
            self.note(f"the watch of {resource.api_version}/{resource.plural} breaks for {seconds}s")
            self.world.operator.break_watch(resource, seconds)
        if random.random() < self.crash_rate:
            self.crash()
        if random.random() >= self.mishap_rate:
            return None
        conflict = [Mishap.CONFLICT] if request.verb in (Verb.MERGE, Verb.PATCH_STATUS) else []
        mishap = random.choice([Mishap.LOST_REQUEST, *[Mishap.LOST_ANSWER] * 2, Mishap.SERVER_ERROR, *conflict])
        self.note(f"{mishap.name}: {request.verb.name} {request.resource.plural} {request.key[1]}")
        return mishap

    def crash(self):
        world, random = self.world, self.random
        if world.operator.alive:
            downtime = random.choice((0, 0, 2, 15, 15, 200, self.span / 5))
            self.note(f"the operator dies; {'its standby' if self.standby else 'a new one'} leads in {downtime}s")
            world.restart(downtime, self.standby)
            self.standby = world.new_replica() if random.random() < 0.4 else None

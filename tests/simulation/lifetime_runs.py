"""What has run for each period or message, in any cluster and under any name of its Job, and who asked for it."""

from collections import Counter, defaultdict

import orjson

from tests.simulation.ledger import claim_of, require
from tidewheel.api import labels
from tidewheel.ports.requests import BATCH_JOBS, INSTANCES, Verb


class Runs:
    """A subclass has `key`, which tells what an instance stands for, and `starts_unasked`, which judges such a run."""

    def __init__(self):
        self.askers = defaultdict(list)  # of each run that had a pod
        self.pods = defaultdict(list)
        self.batch_jobs = Counter()
        self.under_way = set()  # whatever has been Running, or has had a request for a batch Job sent
        self.reruns_asked = Counter()
        self._instances = {}

    @property
    def begun(self):
        """Whatever has had a batch Job."""
        return set(self.batch_jobs)

    def enter(self, world):
        self.world = world
        world.workloads.on_start.append(self._pod_started)
        world.store.listeners[INSTANCES].append(self._instance_changed)
        world.store.listeners[BATCH_JOBS].append(self._batch_job_changed)

    def request_leaves(self, request):
        if request.resource is BATCH_JOBS and request.verb is Verb.CREATE and not request.query:
            uid = orjson.loads(request.body)["metadata"]["labels"][labels.INSTANCE_UID]
            self.asks_to_begin(self.key(self._instances[uid]))

    def asks_to_begin(self, key):
        self.under_way.add(key)

    def _instance_changed(self, _resource, old, new):
        self._instances[(new or old)["metadata"]["uid"]] = new or old
        if new and new["status"]["phase"] == "Running":
            self.under_way.add(self.key(new))

    def _batch_job_changed(self, _resource, old, new):
        if old is None:
            self.batch_jobs[self.key(self._instances[new["metadata"]["labels"][labels.INSTANCE_UID]])] += 1

    def _pod_started(self, pod):
        body = self._instances[pod.instance_uid]
        key, claim = self.key(body), claim_of(body)
        pods, askers = self.pods[key], self.askers[key]
        told = f"run {pod.run} of {pod.instance}, after {askers}"
        earlier = [each for each in pods if (each.instance_uid, each.run) == (pod.instance_uid, pod.run)]
        if earlier and pod.attempt > 1:
            # A snapshot keeps the instance's UID, so a run that goes on after one looks like a retry.
            require(earlier[-1] in self.world.executions, "one cluster", told)
        elif claim.get("run") == pod.run and not claim["live"]:
            require(claim["name"] not in askers, "one run", told)
            askers.append(claim["name"])
        elif pod.run > 1:
            require(askers.count("a person") < self.reruns_asked[key], "one run", told)
            askers.append("a person")
        else:
            self.starts_unasked(key, told)
            askers.append("nobody")
        pods.append(pod)

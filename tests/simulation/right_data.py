"""What must hold after every write for a run to work on the right data."""

from tests.simulation.ledger import is_open, require
from tidewheel.api import labels
from tidewheel.api.status import has_started
from tidewheel.api.values import parse_time
from tidewheel.ports.requests import BACKFILLS, INSTANCES

_LONGEST_POD_DELAY = 3
_UNFINISHED = ("Pending", "Running", "Suspended")


def parameters_of(pod):
    return {name: value for name, value in pod.environment.items() if not name.startswith("TIDEWHEEL_")}


def nodes_before(spec, name):
    after = next((node.get("after", ()) for node in spec.get("nodes", ()) if node["name"] == name), ())
    return {*after, *(earlier for each in after for earlier in nodes_before(spec, each))}


class RightData:
    def __init__(self, world, ledger, stale_for):
        self.world, self.ledger, self.stale_for = world, ledger, stale_for
        self.first_pods = {}  # by Job name and plan time
        world.store.listeners[INSTANCES].append(self.instance_changed)
        world.store.listeners[BACKFILLS].append(self.backfill_changed)
        world.workloads.on_start.append(self.pod_started)

    def pod_started(self, pod):
        """A period is told of one before it that really was, and no period that has run lies between the two."""
        body = self.ledger.instances[pod.instance_uid]
        key = self.ledger.period_key(body)
        if key is None or labels.ORIGIN not in body["metadata"]["labels"]:
            return
        previous = parse_time(pod.environment["TIDEWHEEL_PREVIOUS_PLAN_TIME"])
        # The operator may have decided this a while before the pod was made.
        decided = parse_time(pod.pod["metadata"]["creationTimestamp"]) - self.stale_for - _LONGEST_POD_DELAY
        for (job, plan_time), other in self.first_pods.items():
            passed_over = job == key[0] and previous < plan_time < key[1] and other.started < decided
            require(not passed_over, "previous plan time", f"{pod.key[1]} reaches back past {other.instance}")
        self.first_pods.setdefault(key, pod)
        job = self.world.get("twjob", key[0])
        if (record := job and self.ledger.record(job)) and record.created < previous <= record.through:
            known = record.stored(previous, previous) or (key[0], previous) in self.ledger.periods
            require(known, "previous plan time", f"{pod.key[1]} goes on from a period that never was")

    def instance_changed(self, _resource, _old, new):
        if new is None:
            return
        name, status = new["metadata"]["name"], new["status"]
        by_hand = "planTime" not in new["spec"]
        by_calendar = status.get("decidedBy", "").startswith("calendar")
        require(not (by_hand and by_calendar), "by hand", f"the calendar made {name} a dry run")
        if "revision" in status:
            for node_name, node in status.get("nodes", {}).items():
                if node.get("kept"):
                    self.was_right_to_keep(new, node_name)

    def was_right_to_keep(self, body, node):
        """In these histories all nodes of a Job have the same parameters."""
        name, status = body["metadata"]["name"], body["status"]
        pods = self.ledger.pods[body["metadata"]["uid"]]
        in_this_run = [pod for pod in pods if pod.run == status["run"]]
        start = parse_time(status["startedAt"])
        specs = self.ledger.versions("Job", body["spec"]["job"], start - self.stale_for, start + 1)
        source = [pod for pod in pods if pod.node == node and pod.succeeded][-1]
        for pod in in_this_run:
            follows = all(pod.node in nodes_before(spec, node) for spec in specs)
            require(not follows, "kept nodes", f"{name} kept {node}, and ran {pod.node} before it again")
            old, new = parameters_of(source), parameters_of(pod)
            require(
                old == new, "kept nodes", f"{name} kept {node}, which ran with {old}, and ran {pod.node} with {new}"
            )

    def backfill_changed(self, _resource, old, new):
        """As it ends, its stale periods must have succeeded or be running, and must follow from what it ran."""
        # It has no phase yet if all that the operator has written is that its requests keep failing.
        if not (old and new) or old["status"] is new["status"] or new["status"].get("phase", "Pending") in _UNFINISHED:
            return
        name, status = new["metadata"]["name"], new["status"]
        stale = status.get("stalePeriods", [])
        named = sorted({f"{each['namespace']}/{each['job']}" for each in stale})
        require(named == status.get("staleDependants", []), "stale periods", f"{name} names {status}")
        ran = status.get("succeeded", 0) + status.get("failed", 0)
        require(ran or not stale, "stale periods", f"{name} ran nothing, and left {named} stale")
        for each in stale:
            for body in self.world.list("ji", f"{labels.JOB}={each['job']}"):
                key = self.ledger.period_key(body)
                if key and self.is_within(key[1], each) and not (is_open(body) and has_started(body["status"])):
                    self.had_succeeded(name, key, body)

    def had_succeeded(self, backfill, key, body):
        phases = set(self.ledger.phases(*key, 0))
        require("Succeeded" in phases, "stale periods", f"{backfill} names {body['metadata']['name']}: {phases}")

    @staticmethod
    def is_within(plan_time, stretch):
        return parse_time(stretch["from"]) <= plan_time <= parse_time(stretch["to"])

"""What has happened, as the store and the pods tell it. It never looks into an engine."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

import orjson

from tidewheel.api import labels
from tidewheel.api.calendar import CalendarSpec
from tidewheel.api.instance import AT_REST, FINISHED
from tidewheel.api.values import parse_time
from tidewheel.periods.calendar import WorkCalendar
from tidewheel.periods.history import Detail, bind, unpack_spans
from tidewheel.periods.record import Record
from tidewheel.ports.requests import BACKFILLS, CALENDARS, HISTORIES, INSTANCES, JOBS, TASK_GROUPS


class Violation(AssertionError):
    def __init__(self, invariant, detail):
        super().__init__(f"{invariant}: {detail}")
        self.invariant = invariant


def require(holds, invariant, detail):
    if not holds:
        raise Violation(invariant, detail)


class Timeline(list):
    """Values, each with the time from which it held."""

    def note(self, time, value):
        if not self or self[-1][1] != value:
            self.append((time, value))

    def between(self, first, last=float("inf")):
        earlier = [value for time, value in self if time < first]
        return [*earlier[-1:], *(value for time, value in self if first <= time <= last)]


@dataclass
class Period:
    body: dict = None  # of its latest instance
    phases: Timeline = field(default_factory=Timeline)  # Open while a rerun is asked for
    runs: list = field(default_factory=list)  # who asked for each run that had a pod
    endings: set = field(default_factory=set)  # of its own runs: the phase, and whether it was dry or forced
    matched: dict = field(default_factory=dict)  # by upstream Job: the last of its periods that a run went by


def claim_of(body):
    return orjson.loads(body["metadata"].get("annotations", {}).get(labels.CLAIM, "{}"))


def is_open(body):
    spec, status = body["spec"], body["status"]
    again = (spec.get("rerun") or spec["run"] > status.get("run", 0)) and "deletionTimestamp" not in body["metadata"]
    claim = claim_of(body)
    to_force = claim.get("force") and claim["run"] == spec["run"] and status["phase"] != "Succeeded"
    return status["phase"] not in FINISHED or bool(again or to_force)


def stored_record(world, name, calendars):
    specs = {body["metadata"]["name"]: body["spec"] for body in world.list("jh", f"{labels.JOB}={name}")}
    head = next((spec for spec in specs.values() if "recurrence" in spec), None)
    if head is None:
        return None
    texts = [*(specs[entry.split()[0]]["periods"] for entry in head.get("periodPages", ())), head.get("periods", "")]
    spans = [span for text in texts for span in unpack_spans(text, calendars)]
    return Record(bind(head["recurrence"], calendars), parse_time(head["since"]), parse_time(head["through"]), spans)


class Ledger:
    def __init__(self, world):
        self.world = world
        self.specs = defaultdict(Timeline)  # by kind and name: the UID with the spec, or None while there is none
        self.recorded = defaultdict(dict)  # by Job UID: when each generation was first answered, and its spec
        self.begun = set()  # each run that has had a batch Job, as its instance's UID and its number
        self.instances = {}  # by UID: the last body
        self.job_of = {}  # an instance's UID to its Job's
        self.periods = defaultdict(Period)  # by Job name and plan time, since a history outlives its Job
        self.steering = defaultdict(set)  # by instance UID and run: the fields that were set during it
        self.backfills = {}
        self.claims = defaultdict(set)  # by Backfill UID: its periods
        self.reruns_asked = Counter()
        self.deleted_by_people = {}
        self.disturbed = set()  # the batch Jobs that people have deleted, or whose pods
        self.pods = defaultdict(list)  # by instance UID
        self._calendars, self._forced_downstream = {}, set()
        world.store.listeners[HISTORIES].append(self._history_changed)
        for resource in (JOBS, TASK_GROUPS, CALENDARS, BACKFILLS):
            world.store.listeners[resource].append(self._object_changed)
        world.store.listeners[INSTANCES].append(self._instance_changed)
        world.workloads.on_start.append(lambda pod: self.pods[pod.instance_uid].append(pod))

    def job_uid(self, name):
        return (self.world.get("twjob", name) or {}).get("metadata", {}).get("uid")

    def versions(self, kind, name, first, last=float("inf")):
        """The specs that an object had in that time."""
        return [version[1] for version in self.specs[kind, name].between(first, last) if version]

    def period_key(self, body):
        if "planTime" in body["spec"] and "event" not in body["spec"]:
            return body["spec"]["job"], parse_time(body["spec"]["planTime"])
        return None

    def phases(self, job, plan_time, since):
        """Those that a period has had since then. A Backfill forces one without giving it an instance."""
        known = self.periods.get((job, plan_time))
        phases = known.phases.between(since) if known else []
        return [*phases, "Succeeded"] if self.was_forced_by_backfill(job, plan_time) else phases

    def was_forced_by_backfill(self, job, plan_time):
        """It is in the range of one, or is downstream of one and has been stored as forced."""
        return (job, plan_time) in self._forced_downstream or any(
            job in spec["jobs"]
            and parse_time(spec["ranges"][0]["from"]) <= plan_time <= parse_time(spec["ranges"][0]["to"])
            for spec in self._forcing()
        )

    def _forcing(self):
        return [body["spec"] for body in self.backfills.values() if body["spec"].get("forceSuccess")]

    def _history_changed(self, _resource, _old, new):
        if new and any(spec.get("downstream") for spec in self._forcing()):
            spans = unpack_spans(new["spec"].get("periods", ""), self.calendar)
            forced = (t for span in spans if span.facts.detail is Detail.FORCED for t in span.periods())
            self._forced_downstream.update((new["spec"]["job"], t) for t in forced)

    def calendar(self, name):
        body = self.world.get("cal", name)
        if body is None:
            return None
        text = orjson.dumps(body["spec"])
        if text not in self._calendars:
            self._calendars[text] = WorkCalendar(CalendarSpec.model_validate(body["spec"]))
        return self._calendars[text]

    def record(self, job):
        """A Job's periods, as its JobHistory has them."""
        return stored_record(self.world, job["metadata"]["name"], self.calendar)

    def _object_changed(self, resource, old, new):
        metadata = (new or old)["metadata"]
        self.specs[resource.kind, metadata["name"]].note(self.world.now, new and (metadata["uid"], new["spec"]))
        if new and resource is BACKFILLS:
            self.backfills[metadata["uid"]] = new
        if new and resource is JOBS and new["status"]["observedGeneration"] == metadata["generation"]:
            self.recorded[metadata["uid"]].setdefault(metadata["generation"], (self.world.now, new["spec"]))

    def _endings_not_stored(self, body):
        """How a run may truly have ended just as its Job was deleted, too late for its status."""
        spec, claim = body["spec"], claim_of(body)
        pods = [pod for pod in self.pods[body["metadata"]["uid"]] if pod.run == spec["run"]]
        if any(pod.ended is None for pod in pods):
            return
        if spec.get("forceSuccess") or (claim.get("force") and claim["run"] == spec["run"]):
            yield "Succeeded", "Forced"
        if not all(pod.succeeded for pod in pods):
            yield "Failed", ""

    def _instance_changed(self, _resource, old, new):
        if new is None:
            key, owners = self.period_key(old), old["metadata"].get("ownerReferences")
            # A run that its Job's deletion interrupts gets no status any more.
            if key and owners and owners[0]["uid"] != self.job_uid(key[0]) and is_open(old):
                period = self.periods[key]
                ended = [phase for _, phase in period.phases if phase in FINISHED]
                # A Backfill's run that has not begun, or a request that is not yet taken, leaves its period as it was.
                has_begun = (old["metadata"]["uid"], old["spec"]["run"]) in self.begun or "startedAt" in old["status"]
                earlier = old["status"].get("previousRuns", [])[-1:]
                has_begun |= any(run["phase"] == "Paused" and "startedAt" in run for run in earlier)
                claim, status = claim_of(old), old["status"]
                is_backfilled = claim.get("run") == old["spec"]["run"] and not claim["live"]
                has_begun |= status.get("run", 0) > 1 and status["phase"] not in FINISHED and not is_backfilled
                if ended and not has_begun:
                    period.phases.note(self.world.now, ended[-1])
                elif period.runs or ended:
                    period.phases.note(self.world.now, "Canceled")
                for ending in self._endings_not_stored(old):
                    period.endings.add(ending)
                    period.phases.note(self.world.now, ending[0])
            return
        uid, spec = new["metadata"]["uid"], new["spec"]
        self.instances[uid] = new
        if old is None:
            owners = new["metadata"].get("ownerReferences")
            self.job_of[uid] = owners[0]["uid"] if owners else self.job_uid(spec["job"])
        # These two may be set ahead of a rerun; a confirmation may not.
        self.steering[uid, spec["run"]].update(name for name in ("ignoreDependencies", "skipNodes") if spec.get(name))
        if spec.get("confirmed") and not (old and old["spec"].get("confirmed")):
            # If `run` was raised just as the last request was taken, that earlier run is the one that waits.
            waiting = new["status"].get("run", spec["run"]) if new["status"]["phase"] not in AT_REST else spec["run"]
            self.steering[uid, waiting].add("confirmed")
        if key := self.period_key(new):
            period = self.periods[key]
            period.body = new
            period.phases.note(self.world.now, "Open" if is_open(new) else new["status"]["phase"])
            if new["status"]["phase"] in FINISHED and not new["status"].get("notRun"):
                detail = {"DryRun": "Dry", "Forced": "Forced"}.get(new["status"]["reason"], "")
                period.endings.add((new["status"]["phase"], detail))
            for use in new["status"].get("upstreams", ()):
                if "last" in use:
                    period.matched[use["job"]] = parse_time(use["last"])
            if claim := claim_of(new):
                self.claims[claim["uid"]].add(key)

"""What must hold after every write."""

from collections import defaultdict

import orjson

from tests.simulation.ledger import claim_of, is_open, require
from tidewheel.api import labels
from tidewheel.api.dependency import Dependency
from tidewheel.api.instance import FINISHED
from tidewheel.api.values import parse_time
from tidewheel.periods.history import bind
from tidewheel.periods.record import Outcome
from tidewheel.periods.windows import match
from tidewheel.ports.requests import BACKFILLS, BATCH_JOBS, HISTORIES, INSTANCES, OUR_RESOURCES, Verb

_FROM_OUTSIDE = ("Lost", "PodDeleted", "Evicted", "DeadlineExceeded", "NotStarted")


class Safety:
    def __init__(self, world, ledger, stale_for):
        self.world, self.ledger, self.stale_for = world, ledger, stale_for
        self.attempts = {}  # when each was created
        self.run_starts = {}  # by instance UID and run
        self.backfill_of = {}  # likewise
        self.job_of = {}  # likewise: an instance that was made by hand outlives its Job
        self.messages = defaultdict(set)
        world.server.observers.append(self.served)
        world.store.listeners[BATCH_JOBS].append(self.batch_job_changed)
        world.store.listeners[INSTANCES].append(self.instance_changed)
        world.workloads.on_start.append(self.pod_started)

    def served(self, request):
        require(request.code not in (400, 415, 422), "valid writes", request)
        if request.is_write and request.resource in OUR_RESOURCES and request.verb is not Verb.PATCH_STATUS:
            allowed = request.resource in (INSTANCES, HISTORIES) or only_marks_a_backfill(request)
            require(allowed, "git's objects", f"the operator wrote {request.key[1]}")

    def batch_job_changed(self, _resource, old, new):
        if old is not None:
            return
        marks, name = new["metadata"]["labels"], new["metadata"]["name"]
        run = marks[labels.INSTANCE_UID], int(marks[labels.RUN])
        attempt = *run, marks[labels.NODE], int(marks[labels.ATTEMPT])
        require(attempt not in self.attempts, "one execution", f"{name} was created twice")
        self.attempts[attempt] = self.world.now
        if run not in self.run_starts:
            body = self.ledger.instances[run[0]]
            start = orjson.loads(new["metadata"].get("annotations", {}).get(labels.START, "{}")) or body["status"]
            self.run_starts[run] = parse_time(start["startedAt"]) if "startedAt" in start else self.world.now
            self.job_of[run] = (
                self.ledger.job_of[run[0]]
                if labels.ORIGIN in body["metadata"]["labels"]
                else self.job_at_start(body, run)
            )
            self.ledger.begun.add(run)
            self.run_was_asked_for(body, run)
            self.gates_were_open(body, run, self.run_starts[run])

    def job_at_start(self, body, run):
        versions = self.ledger.specs["Job", body["spec"]["job"]].between(self.run_starts[run] - self.stale_for)
        uids = {version[0] for version in versions if version}
        return uids.pop() if len(uids) == 1 else run  # with two there is no telling, so it counts for neither

    def run_was_asked_for(self, body, run):
        ledger, name, claim = self.ledger, body["metadata"]["name"], claim_of(body)
        revived = labels.ORIGIN not in body["metadata"]["labels"]  # a Backfill takes it for one that is waiting
        if claim.get("run") == run[1] and (revived or not claim["live"]):
            asker = claim["uid"]
            self.backfill_of[run] = None if claim["live"] else asker
        elif run[1] > 1:
            asker = run
            again = [r for r in self.run_starts if r[0] == run[0] and r[1] > 1 and r not in self.backfill_of]
            require(len(again) <= ledger.reruns_asked[run[0]], "one run", f"nobody asked for run {run[1]} of {name}")
        else:
            asker = "the clock"
        if (event := body["spec"].get("event")) and run[1] == 1:
            taken, position = self.messages[body["spec"]["job"]], (event["partition"], event["offset"])
            require(position not in taken, "one run", f"message {position} ran twice")
            taken.add(position)
        if key := ledger.period_key(body):
            runs = ledger.periods[key].runs
            require(asker not in runs and not (runs and asker == "the clock"), "one run", f"{name} again, for {asker}")
            runs.append(asker)

    def gates_were_open(self, body, run, start):
        """Of the Job's versions that the operator may have gone by, all must agree that a gate applies."""
        ledger, name, job = self.ledger, body["metadata"]["name"], body["spec"]["job"]
        since, steering = start - self.stale_for, ledger.steering[run]
        specs = ledger.versions("Job", job, since, start + 1)
        if all(spec.get("requireConfirmation") for spec in specs):
            require("confirmed" in steering, "confirmation", f"run {run[1]} of {name} started without its own")
        key = ledger.period_key(body)
        if key is None:
            return
        if not any(spec.get("calendar", {}).get("nonWorkdays") == "PreviousWorkday" for spec in specs):
            require(key[1] <= self.world.now, "due time", f"{name} started early")
        record = self.steady_record(job, since)
        if record is None or (period := record.at(key[1], extended=True)) is None:
            return
        if all(spec.get("crossCycle") == "SelfDependent" for spec in specs):
            before = key[0], record.before(key[1]) or 0
            if before in ledger.periods and before[1] > record.created:
                phases = ledger.phases(*before, since)
                require("Succeeded" in phases, "previous period", f"{name} started after one that was {phases}")
        claim = claim_of(body)
        # A person's rerun of a period that a Backfill has yet to count is still the Backfill's.
        ignored = claim and ledger.backfills[claim["uid"]]["spec"].get("ignoreDependencies")
        if not ignored and "ignoreDependencies" not in steering:
            for dependency in specs[0].get("dependencies", ()):
                if all(dependency in spec.get("dependencies", ()) for spec in specs):
                    self.upstream_had_ended(name, key, Dependency.model_validate(dependency), period, since)

    def steady_record(self, job, since):
        """None if its periods may have changed since then."""
        ledger, body = self.ledger, self.world.get("twjob", job)
        versions = ledger.specs["Job", job].between(since)
        if body is None or None in versions:
            return None
        terms = [(uid, spec.get("schedule"), spec.get("timeZone")) for uid, spec in versions]
        calendars = ledger.specs["SchedulingCalendar", "office"].between(since) if "calendar" in body["spec"] else [1]
        recorded = ledger.recorded[body["metadata"]["uid"]].get(body["metadata"]["generation"])
        steady = recorded and terms.count(terms[0]) == len(terms) and len(calendars) == 1 and calendars[0]
        return ledger.record(body) if steady else None

    def upstream_had_ended(self, name, key, dependency, period, since):
        ledger, record = self.ledger, self.steady_record(dependency.job, since)
        if record is None:
            return
        results = {}
        for (job, plan_time), known in ledger.periods.items():
            has_run = claim_of(known.body) and not is_open(known.body) and "notRun" not in known.body["status"]
            if job == dependency.job and has_run and not record.at(plan_time):
                # Backfilled from before the history just now, and maybe under an earlier schedule.
                own = known.body["metadata"]["annotations"].get(labels.RECURRENCE, record.timetable.recurrence)
                record.put(plan_time, Outcome.PENDING, bind(own, ledger.calendar))
        found = match(dependency, period.timetable, period.first, record)
        if found.first is None:
            return
        for plan_time in record.periods(*self.as_first_matched(key, dependency.job, record, found)):
            known, phases = (
                ledger.periods.get((dependency.job, plan_time)),
                ledger.phases(dependency.job, plan_time, since),
            )
            if dependency.on_failure != "Continue":
                results[plan_time] = "Succeeded" in phases
            elif known and known.body["status"]["phase"] != "Scheduled" and not self.was_withdrawn(known):
                results[plan_time] = bool(FINISHED & set(phases))
            else:  # it may have been passed over, which takes a moment to reach the stored status
                results[plan_time] = (
                    bool(FINISHED & set(phases))
                    or record.at(plan_time).outcome is not Outcome.PENDING
                    or (
                        min(plan_time, record.timetable.due(plan_time)) <= self.world.now
                        and may_pass_over(ledger, dependency.job)
                    )
                )
        enough = any if found.require == "Any" else all
        require(enough(results.values()), "upstream", f"{name} started before {dependency.job} at {results}")

    def was_withdrawn(self, period):
        return is_open(period.body) and not period.runs and not self.world.get("ji", period.body["metadata"]["name"])

    def as_first_matched(self, key, upstream, record, found):
        """A rerun does not wait for the later periods that another schedule has added to its window."""
        earlier = self.ledger.periods[key].matched.get(upstream)
        if earlier is None or not found.lo <= earlier < found.last or record.at(earlier) is None:
            return found.first, found.last
        same_schedule = record.at(earlier).timetable.recurrence == record.at(found.last).timetable.recurrence
        return (found.first, found.last) if same_schedule else (min(found.first, earlier), earlier)

    def pod_started(self, pod):
        ledger, run = self.ledger, (pod.instance_uid, pod.run)
        since = self.attempts[*run, pod.node, pod.attempt] - self.stale_for
        running = [other for other in self.world.workloads.unfinished.values() if other.started is not None]
        if group := group_of(pod):
            limit = max((spec["limit"] for spec in ledger.versions("TaskGroup", group, since)), default=0)
            used = [other.key[1] for other in running if group_of(other) == group]
            require(len(used) <= limit, "task group", f"{group} allows {limit} and runs {used}")
        specs = ledger.versions("Job", pod.job, self.run_starts[run] - self.stale_for)
        queue = self.queue_of(pod)
        used = sorted({other.instance for other in running if self.queue_of(other) == queue})
        earliest = min(self.run_starts[other.instance_uid, other.run] for other in running if other.instance in used)
        earlier = ledger.versions("Job", pod.job, earliest - self.stale_for)
        limit = queue[2] or max(spec.get("concurrency", 1) for spec in earlier)
        require(len(used) <= limit, "concurrency", f"{pod.job} allows {limit} and runs {used}")
        self.follows_its_own_pods(pod, specs)

    def queue_of(self, pod):
        backfill = self.backfill_of.get((pod.instance_uid, pod.run))
        limit = backfill and self.ledger.backfills[backfill]["spec"].get("concurrency")
        return self.job_of[pod.instance_uid, pod.run], backfill if limit else None, limit or None

    def follows_its_own_pods(self, pod, specs):
        nodes = [next((n for n in spec.get("nodes", ()) if n["name"] == pod.node), {}) for spec in specs]
        retries = max(
            node.get("retry", spec.get("retry", {})).get("limit", 0) for node, spec in zip(nodes, specs, strict=True)
        )
        require(pod.attempt <= retries + 1, "retry limit", f"{pod.key[1]} is attempt {pod.attempt}")
        for other in self.ledger.pods[pod.instance_uid]:
            if other is pod:
                continue
            precedes = all(other.node in node.get("after", ()) for node in nodes)
            if other.run != pod.run or other.node == pod.node or precedes:
                require(other.ended is not None, "one at a time", f"{pod.key[1]} started beside {other.key[1]}")
            if (other.run, other.node) == (pod.run, pod.node):
                require(not other.succeeded, "one execution", f"{pod.key[1]} repeats {other.key[1]}, which succeeded")

    def instance_changed(self, _resource, old, new):
        ledger, body = self.ledger, new or old
        name, uid, status = body["metadata"]["name"], body["metadata"]["uid"], body["status"]
        if (new is None or "deletionTimestamp" in body["metadata"]) and "ownerReferences" not in body["metadata"]:
            require(uid in ledger.deleted_by_people, "git's objects", f"the operator deleted {name}")
        if not (old and new) or old["status"] is status:
            return
        # A status has no run yet if all that the operator has written is that its requests keep failing.
        before, run = old["status"], status.get("run")
        pods = [pod for pod in ledger.pods[uid] if pod.run == run]
        # An instance that ran nothing only shows its period's outcome.
        is_own_result = status.get("reason") != "Forced" and not before.get("notRun")
        if before["phase"] in FINISHED and before["run"] == run and is_own_result:
            require(status["phase"] == before["phase"], "true results", f"{name} had ended as {before['phase']}")
        if status["phase"] in FINISHED:
            require(all(pod.ended is not None for pod in pods), "true results", f"{name} ended before its pods")
        for node_name, node in status.get("nodes", {}).items():
            succeeded = any(pod.node == node_name and pod.succeeded for pod in pods)
            if node.get("reason") == "Completed" and not node.get("kept") and "revision" in status:
                require(succeeded, "true results", f"no pod of {name} completed {node_name}")
            if node["phase"] in ("Failed", "Retrying"):
                require(not succeeded, "true results", f"{node_name} of {name} succeeded, and is told as {node}")
                disturbed = node.get("batchJob") in ledger.disturbed
                # An instance that was made by hand is stopped when its Job goes, and goes on if another comes.
                disturbed |= "ownerReferences" not in body["metadata"] and None in ledger.specs[
                    "Job", body["spec"]["job"]
                ].between(0)
                require(
                    disturbed or node["reason"] not in _FROM_OUTSIDE,
                    "true results",
                    f"nobody touched {node.get('batchJob')}, which is told as {node['reason']}",
                )


def only_marks_a_backfill(request):
    if (request.resource, request.verb) != (BACKFILLS, Verb.MERGE):
        return False
    patch = orjson.loads(request.body)
    written = list(patch), sorted(patch["metadata"]), list(patch["metadata"]["annotations"])
    return written == (["metadata"], ["annotations", "resourceVersion"], [labels.SEEN_AS])


def group_of(pod):
    return pod.pod["metadata"]["labels"].get(labels.TASK_GROUP)


def may_pass_over(ledger, job):
    return any(
        spec.get("suspend") or spec.get("crossCycle") == "LatestOnly" or "catchUp" in spec.get("schedule", ())
        for spec in ledger.versions("Job", job, 0)
    )

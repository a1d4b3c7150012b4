"""Objects as a cluster lists them, stating only what is special, and the engine's state of them.

Unless a case says otherwise, a Job is created on Monday, runs daily at 01:00 UTC, and succeeded on Monday and Tuesday.
"""

from dataclasses import dataclass

from tidewheel.api import labels
from tidewheel.api.job import JobSpec
from tidewheel.api.values import parse_time
from tidewheel.engine import load_objects, problem_in_files
from tidewheel.engine.backfills.reconcile import reconcile_backfill_spec
from tidewheel.engine.lookups.candidate import Candidate
from tidewheel.engine.model.claim import Claim
from tidewheel.periods.timetable import recurrence_of
from tidewheel.ports.requests import JOBS, key_of, owner_reference

NAMESPACE = "sales"
CREATED = "2027-01-04T00:00:00Z"
MONDAY, TUESDAY, WEDNESDAY, THURSDAY = (f"2027-01-{day:02}T01:00:00Z" for day in (4, 5, 6, 7))
DAILY = {"daily": {"at": "01:00"}}


def body(kind, name, spec, status=None, created=CREATED, **metadata):
    identity = {"namespace": NAMESPACE, "name": name, "uid": f"{kind}/{name}", "resourceVersion": "1", "generation": 1}
    metadata = {**identity, "creationTimestamp": created, **metadata}
    return {"kind": kind, "metadata": metadata, "spec": spec, "status": status or {}}


def job(name="load", *, created=CREATED, outcomes=None, **spec):
    """`outcomes` has the periods that have ended, by plan time. Those that fall due after the last are pending."""
    spec = {"schedule": DAILY, "container": {"image": "busybox"}, **spec}
    outcomes = {MONDAY: "Succeeded", TUESDAY: "Succeeded"} if outcomes is None else outcomes
    return body("Job", name, spec, _record(spec, created, outcomes), created)


def _record(spec, created, outcomes):
    parsed = JobSpec.model_validate(spec)
    recurrence = recurrence_of(parsed.schedule, parsed.time_zone, parsed.calendar)
    return {
        "since": created,
        "through": max(outcomes, default=created),
        "recurrence": recurrence,
        "recurrences": [recurrence],
        "history": [{"from": t, "to": t, "outcome": outcome, "recurrence": 0} for t, outcome in outcomes.items()],
    }


def period(plan_time=WEDNESDAY, job="load", *, status=None, claimed_by=None, **spec):
    """An instance that the operator has created, for the schedule or for the Backfill `claimed_by`."""
    spec = {"job": job, "planTime": plan_time, "run": 1, **spec}
    claim = Claim(claimed_by, f"Backfill/{claimed_by}", spec["run"]).metadata() if claimed_by else {"labels": {}}
    return body(
        "JobInstance",
        f"{job}-{plan_time[:10].replace('-', '')}-{plan_time[11:16].replace(':', '')}",
        spec,
        {"run": spec["run"], "phase": "Scheduled", **(status or {})},
        labels={labels.ORIGIN: "Backfill" if claimed_by else "Schedule", **claim["labels"]},
        annotations=claim.get("annotations", {}),
        ownerReferences=[owner_reference(JOBS, job, f"Job/{job}")],
    )


def manual(job="load", *, created=WEDNESDAY, **spec):
    return body("JobInstance", "once", {"job": job, "run": 1, **spec}, {"run": 1, "phase": "Scheduled"}, created)


def succeeded_with(outputs):
    """The status of a run whose pod wrote these outputs."""
    nodes = {"main": {"phase": "Succeeded", "outputs": outputs}}
    return {"phase": "Succeeded", "reason": "Completed", "revision": "1", "nodes": nodes}


def backfill(remaining, **spec):
    """The Backfill `fill`, planned, with a range of plan times left to run for each Job in `remaining`."""
    jobs = [{"name": name, "uid": f"Job/{name}", "remaining": ["/".join(span)]} for name, span in remaining.items()]
    status = {"phase": "Running", "total": 1, "succeeded": 0, "failed": 0, "kept": 0, "jobs": jobs}
    ranges = [{"from": first, "to": last} for first, last in remaining.values()]
    return body("Backfill", "fill", {"jobs": list(remaining), "ranges": ranges, **spec}, status)


def calendar(**spec):
    return body("SchedulingCalendar", "office", spec)


def task_group(limit):
    return body("TaskGroup", "db", {"limit": limit})


def load(*bodies, now=WEDNESDAY):
    """Goes on from `load_objects` as the operator would: Jobs pass their dry run, and Backfills take up their plans."""
    state = load_objects(bodies, parse_time(now), index_instances=True)
    for each in state.jobs.values():
        if each.exists:
            each.problem = problem_in_files(each)
    for each in state.backfills.values():
        reconcile_backfill_spec(state, each)
    return state


@dataclass
class RecordingCandidate(Candidate):
    recheck: float | None = None

    def recheck_at(self, time):
        self.recheck = time


def candidate(state, instance_body):
    instance = state.instances[key_of(instance_body)]
    return RecordingCandidate(
        instance.job,
        instance.name,
        instance.plan_time,
        instance.timetable,
        instance.spec,
        live=instance.is_live,
        now=state.now,
        instance=instance,
        waiter=instance,
        backfill_progress=instance.backfill_progress,
        default_expiry=state.settings.expire_after,
        pollers=state.pollers,
    )


def pod(phase="Running", *containers, init=(), metadata=None, spec=None, **status):
    """Each container is given by its state. They are named c0, c1 and so on, and the init containers i0, i1."""
    statuses = [{"name": f"c{index}", "state": state} for index, state in enumerate(containers)]
    init_statuses = [{"name": f"i{index}", "state": state} for index, state in enumerate(init)]
    return {
        "metadata": {"uid": "pod", "resourceVersion": "7", **(metadata or {})},
        "spec": {
            "nodeName": "node",
            "containers": [{"name": each["name"]} for each in statuses] or [{"name": "c0"}],
            "initContainers": [{"name": each["name"]} for each in init_statuses],
            **(spec or {}),
        },
        "status": {"phase": phase, "containerStatuses": statuses, "initContainerStatuses": init_statuses, **status},
    }

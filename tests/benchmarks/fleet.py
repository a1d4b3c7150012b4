"""Many Jobs of mixed schedules, zones and dependency shapes, from a seed, with their histories and instances."""

import random
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from tests.benchmarks.lab import named
from tidewheel.api import labels
from tidewheel.api.history import FORMAT
from tidewheel.api.job import RUNS_KEPT, JobSpec
from tidewheel.api.values import format_time
from tidewheel.engine.model.run_log import RunLog, logged_run
from tidewheel.periods.clock import DAY, local_text, name_stamp
from tidewheel.periods.history import Outcome, PeriodFacts, pack_spans
from tidewheel.periods.record import Record
from tidewheel.periods.timetable import recurrence_of, timetable
from tidewheel.ports.requests import HISTORIES, INSTANCES, JOBS, owner_reference

ZONES = ("UTC", "Asia/Shanghai", "America/New_York", "Europe/Berlin", "Asia/Kathmandu", "Australia/Lord_Howe")
DEPENDENCIES = (
    {},
    {"rule": "Recent"},
    {"window": {"from": "-7d", "until": "0d"}},
    {"cyclesBack": 1},
    {"require": "Any"},
)


def job_specs(count, now, seed=1):
    """None falls due within three hours of `now`. Each depends on up to three earlier ones, near and far."""
    chance = random.Random(seed)
    for n in range(count):
        zone = chance.choice(ZONES)
        local = datetime.fromtimestamp(now, ZoneInfo(zone))
        at, later = (local + timedelta(minutes=chance.randrange(180, 1320)) for _ in range(2))
        schedule = chance.choice(
            [
                {"daily": {"at": f"{at:%H:%M}"}},
                {"daily": {"at": f"{at:%H:%M}"}},
                {"hourly": {"at": sorted({f"{at:%H:%M}", f"{later:%H:%M}"})}},
                {"weekly": {"days": chance.sample(["Mon", "Tue", "Wed", "Thu", "Fri", "Sat"], 2), "at": f"{at:%H:%M}"}},
                {"monthly": {"days": [chance.randint(1, 28), -1], "at": f"{at:%H:%M}"}},
                {"cron": f"{at.minute} {at.hour} * * 1-5"},
            ]
        )
        upstreams = (
            {chance.choice((n - 1, chance.randrange(n), n // 10)) for _ in range(chance.randint(0, 3))} if n else ()
        )
        spec = {
            "description": f"Loads table {n} of the warehouse",
            "owner": f"team-{n % 40}",
            "timeZone": zone,
            "schedule": schedule,
            "dependencies": [
                {"job": f"job-{upstream}", **chance.choice(DEPENDENCIES)} for upstream in sorted(upstreams)
            ],
            "parameters": {"TABLE": f"table_{n}", "MONTH": "{{ planDate | shift(months=-1) | strftime('%Y-%m') }}"},
            "container": {"image": "busybox:1.37", "command": ["sh", "-c", f"echo loading table_{n} for $MONTH"]},
            "retention": {"succeeded": 4},
        }
        if n % 10 == 0:
            spec["nodes"] = [{"name": "extract"}, {"name": "load", "after": ["extract"]}]
        yield f"job-{n}", spec


async def populate(lab, namespace, specs, now, finished_each=4):
    """With the instance that the operator makes ahead of time, each Job then has five.

    Each has a year of history, as the operator stores it. Every tenth has a full log of runs, or all of its year.
    """

    async def add(entry):
        name, spec = entry
        uid = (await lab.create(JOBS, named(namespace, name, spec=spec)))["metadata"]["uid"]
        record = _past_year(name, spec, int(now), finished_each)
        zone, log = record.timetable.zone, RunLog()
        periods = list(record.periods(record.created + 1, record.through))
        for plan_time in periods[-(RUNS_KEPT if name.endswith("0") else finished_each) :]:
            instance, plan_text = f"{name}-{name_stamp(plan_time, zone)}", local_text(plan_time, zone)
            status = _ended(instance, plan_text, plan_time, record.at(plan_time).outcome is Outcome.FAILED)
            log.add(logged_run(instance, plan_time, namespace, status, is_period=True), RUNS_KEPT)
            if plan_time in periods[-finished_each:]:
                await _create_instance(lab, (namespace, instance), name, uid, status)
        await _create_history(lab, (namespace, name), uid, record, log)

    await lab.each(specs, add)


def history_name(job):
    return labels.hashed_name(job, "history", job)


def _past_year(name, spec, now, finished_each):
    """One in a hundred of the pruned periods has failed, and so has the last period of one Job in a hundred."""
    parsed, chance = JobSpec.model_validate(spec), random.Random(name)
    times, since = timetable(recurrence_of(parsed.schedule, parsed.time_zone, None), None), now - 365 * DAY
    record, once = Record(times, since, since), PeriodFacts(runs=1)
    record.fill(since + 1, now, Outcome.SUCCEEDED, once)
    record.through = now
    periods = list(record.periods(since + 1, now))
    failed = [plan_time for plan_time in periods[:-finished_each] if chance.random() < 0.01]
    for plan_time in failed + periods[-1:] * name.endswith("77"):
        record.put(plan_time, Outcome.FAILED, times, once)
    return record


async def _create_instance(lab, key, job, job_uid, status):
    body = named(*key, spec={"job": job, "planTime": status["planTime"]})
    body["metadata"] |= {
        "labels": {labels.JOB: job, labels.ORIGIN: "Schedule"},
        "ownerReferences": [owner_reference(JOBS, job, job_uid)],
        "finalizers": [labels.FINALIZER],
    }
    uid = (await lab.create(INSTANCES, body))["metadata"]["uid"]
    await lab.set_status(INSTANCES, key, {**status, "uid": uid})


async def _create_history(lab, job_key, job_uid, record, log):
    namespace, job = job_key
    assert not log.pages, "the runs no longer fit into one object"
    spec = {
        "job": job,
        "format": FORMAT,
        "periods": pack_spans(record.spans),
        "runs": log.recent,
        "since": format_time(record.created),
        "appliedAt": format_time(record.created),
        "through": format_time(record.through),
        "recurrence": record.timetable.recurrence,
        "suspended": False,
        "jobUid": job_uid,
    }
    body = named(namespace, history_name(job), spec=spec)
    body["metadata"]["labels"] = {labels.JOB: job}
    uid = (await lab.create(HISTORIES, body))["metadata"]["uid"]
    await lab.patch(HISTORIES, (namespace, history_name(job)), ownUid=uid)


def _ended(name, plan_text, plan_time, failed):
    """As large as the status of a real run."""
    phase, reason = ("Failed", "Error") if failed else ("Succeeded", "Completed")
    duration = random.Random(name).randrange(60, 120)  # equal ones would pack far better than real ones
    times = {"startedAt": format_time(plan_time), "finishedAt": format_time(plan_time + duration)}
    kinds = {
        "DependenciesMet": True,
        "Confirmed": True,
        "Finished": True,
        "Succeeded": not failed,
        "Late": False,
        "Ready": not failed,
    }
    stamped = {"reason": reason, "message": "", "observedGeneration": 1, "lastTransitionTime": times["finishedAt"]}
    return {
        **times,
        "observedGeneration": 1,
        "run": 1,
        "phase": phase,
        "reason": reason,
        "message": "container main exited with 1" if failed else "completed",
        "mode": "Normal",
        "planTime": plan_text,
        "dueTime": plan_text,
        "revision": labels.hashed_name(name, "", name),
        "nodes": {
            "main": {**times, "phase": phase, "reason": reason, "attempt": 1, "batchJob": f"{name}-1-1-0123abcd"}
        },
        "conditions": [{"type": kind, "status": str(holds), **stamped} for kind, holds in kinds.items()],
    }

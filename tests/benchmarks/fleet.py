"""Many Jobs of mixed schedules, zones and dependency shapes, from a seed, and finished instances for them."""

import random
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from tests.benchmarks.lab import named
from tidewheel.api import labels
from tidewheel.api.job import JobSpec
from tidewheel.api.values import format_time
from tidewheel.periods.clock import local_text, name_stamp
from tidewheel.periods.timetable import recurrence_of, timetable
from tidewheel.ports.requests import INSTANCES, JOBS, owner_reference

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
    """With the instance that the operator makes ahead of time, each Job then has five."""

    async def add(entry):
        name, spec = entry
        uid = (await lab.create(JOBS, named(namespace, name, spec=spec)))["metadata"]["uid"]
        parsed = JobSpec.model_validate(spec)
        times, plan_time = timetable(recurrence_of(parsed.schedule, parsed.time_zone, None), None), int(now)
        for index in range(finished_each):
            plan_time = times.before(plan_time)
            key = namespace, f"{name}-{name_stamp(plan_time, times.zone)}"
            body = named(*key, spec={"job": name, "planTime": local_text(plan_time, times.zone)})
            body["metadata"] |= {
                "labels": {labels.JOB: name, labels.ORIGIN: "Schedule"},
                "ownerReferences": [owner_reference(JOBS, name, uid)],
                "finalizers": [labels.FINALIZER],
            }
            await lab.create(INSTANCES, body)
            failed = index == 0 and name.endswith("77")
            await lab.set_status(INSTANCES, key, _ended(key[1], body["spec"]["planTime"], plan_time, failed))

    await lab.each(specs, add)


def _ended(name, plan_text, plan_time, failed):
    """As large as the status of a real run."""
    phase, reason = ("Failed", "Error") if failed else ("Succeeded", "Completed")
    times = {"startedAt": format_time(plan_time), "finishedAt": format_time(plan_time + 90)}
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

"""Loads Jobs into the engine's model, which has their timetables and the record of their periods."""

import asyncio
import time
from collections.abc import Sequence
from zoneinfo import ZoneInfo

from tidewheel.api.base import Invalid, Json
from tidewheel.engine import Job, State, load_objects
from tidewheel.operations.cluster import ObjectReader
from tidewheel.operations.object_fields import key_of
from tidewheel.periods.clock import zone
from tidewheel.ports.requests import CALENDARS, JOBS, Key


async def load(reader: ObjectReader, jobs: Sequence[Json], with_instances: Sequence[Key] = ()) -> dict[Key, Job]:
    return {key: job for key, job in (await load_state(reader, jobs, with_instances)).jobs.items() if job.exists}


async def load_state(
    reader: ObjectReader, jobs: Sequence[Json], with_instances: Sequence[Key] = (), instances: Sequence[Json] = ()
) -> State:
    """Fetches the Jobs' histories and calendars, and adds the instances of those in `with_instances` to the given."""
    named = {(key_of(job)[0], job["spec"]["calendar"]["name"]) for job in jobs if "calendar" in job["spec"]}
    calendars = await asyncio.gather(*(reader.find(CALENDARS, key) for key in named))
    listed = await asyncio.gather(*map(reader.instances_of, with_instances))
    histories = await reader.histories_of([key_of(job) for job in jobs])
    bodies = [*filter(None, calendars), *histories, *jobs, *instances, *(body for of_one in listed for body in of_one)]
    return load_objects(bodies, time.time(), index_instances=bool(with_instances or instances))


async def load_job(reader: ObjectReader, key: Key) -> Job | None:
    body = await reader.find(JOBS, key)
    return (await load(reader, [body])).get(key) if body else None


async def load_with_upstreams(reader: ObjectReader, job: Json) -> Job | None:
    """All of them with their instances, as the gates need them."""
    jobs = [job, *filter(None, [await reader.find(JOBS, key) for key in upstreams_of(job)])]
    return (await load(reader, jobs, with_instances=list(map(key_of, jobs)))).get(key_of(job))


async def load_even_if_deleted(reader: ObjectReader, key: Key) -> Job | None:
    """None only if there is neither a Job nor a history."""
    if job := await load_job(reader, key):
        return job
    return load_objects(await reader.histories_of([key]), time.time()).jobs.get(key)


def zone_of(job: Job) -> ZoneInfo:
    timetable = job.record.timetable
    return timetable.zone if timetable else job.compiled.definition.zone if job.compiled else zone("UTC")


def require_record(job: Job) -> Job:
    """A Job whose history cannot be used has an empty record, which would pass for one that never ran."""
    if job.history_problem:
        raise Invalid(job.history_problem.reason, f"Job {job.name}: {job.history_problem.message}")
    return job


def upstreams_of(job: Json) -> list[Key]:
    namespace = job["metadata"]["namespace"]
    return [(each.get("namespace") or namespace, each["job"]) for each in job["spec"].get("dependencies", ())]

"""A Job's last runs as people see them, each with the link to its logs."""

import time
from collections.abc import Iterator

from tidewheel.api.base import Invalid, Json
from tidewheel.api.history import LoggedRun
from tidewheel.api.reasons import Reason
from tidewheel.api.values import format_time, parse_time
from tidewheel.engine import Job, known_runs, last_runs
from tidewheel.operations.cluster import ObjectReader
from tidewheel.operations.job_loading import load_even_if_deleted, load_job, require_record, zone_of
from tidewheel.operations.object_fields import job_key
from tidewheel.operations.periods import period_named
from tidewheel.periods.clock import local_text
from tidewheel.periods.expressions import ExpressionError, Scope
from tidewheel.ports.requests import INSTANCES, JOBS, Key

# `by` is the first of these that a run has.
_PEOPLE = ("forcedBy", "canceledBy", "confirmedBy", "rerunBy")


async def history(reader: ObjectReader, key: Key) -> list[Json]:
    if (job := await load_even_if_deleted(reader, key)) is None:
        raise Invalid(Reason.NOT_FOUND, f"there is no Job {key[1]} in namespace {key[0]}, and no history of one")
    return run_rows(require_record(job))


def run_rows(job: Job) -> list[Json]:
    """Oldest first. Every row has every field."""
    return [run_row(job, run) for run in last_runs(job)]


def run_row(job: Job, run: LoggedRun) -> Json:
    people = {field: run.get(field) for field in _PEOPLE}
    return {
        "instance": run["instance"],
        "planTime": local_text(run["planTime"], zone_of(job)),
        "run": run["run"],
        "startedAt": format_time(run["startedAt"]) if "startedAt" in run else None,
        "finishedAt": format_time(run["finishedAt"]),
        "phase": run["phase"],
        "reason": run.get("reason") or None,
        "by": next(filter(None, people.values()), None),
        "note": run.get("note"),
        **people,
        "periods": run.get("periods"),
        "nodes": run.get("nodes"),
        "outputs": run.get("outputs"),
        **_log_link(job, run),
    }


def _log_link(job: Job, run: LoggedRun) -> Json:
    """A run that never started, or was dry, has no logs. A template that fails must not hide the run."""
    template = job.compiled.log_url if job.compiled else None
    if template is None or "startedAt" not in run or run.get("reason") == Reason.DRY_RUN:
        return {"logURL": None, "logURLError": None}
    names = {
        "job": job.name,
        "namespace": job.key[0],
        "instance": run["instance"],
        "run": run["run"],
        "startedAt": format_time(run["startedAt"]),
        "finishedAt": format_time(run["finishedAt"]),
    }
    previous = job.record.before(run["planTime"], extended=True)
    scope = Scope(run["planTime"], run["planTime"] if previous is None else previous, zone_of(job), job.days, names)
    try:
        return {"logURL": template.render(scope), "logURLError": None}
    except ExpressionError as error:
        return {"logURL": None, "logURLError": f"logURL: {error.message}"}


async def log_link(reader: ObjectReader, key: Key, number: int | None = None) -> str | None:
    """Of that run of an instance, or else of its last one that has logs. The instance may have been pruned."""
    if instance := await reader.find(INSTANCES, key):
        body = await reader.find(JOBS, job_key(instance))
        job = await load_job(reader, job_key(instance)) if body and "logURL" in body["spec"] else None
    else:
        job = await job_that_ran(reader, key)
    if job is None:
        return None
    logged = [run for run in last_runs(job) if run["instance"] == key[1]]
    runs = sorted([*(_runs_in_status(instance) if instance else ()), *logged], key=lambda run: run["run"])
    for run in reversed(runs):
        link = _log_link(job, run) if number in (None, run["run"]) else {}
        if error := link.get("logURLError"):
            raise Invalid(Reason.INVALID_EXPRESSION, error)
        if url := link.get("logURL"):
            return str(url)
    return None


def _runs_in_status(instance: Json) -> Iterator[LoggedRun]:
    """The history lacks a run that is under way, and those beyond `retention.runs`."""
    status = instance["status"]
    for run in (*status.get("previousRuns", ()), status):
        if "startedAt" in run and "planTime" in status:
            yield {
                "instance": instance["metadata"]["name"],
                "planTime": parse_time(status["planTime"]),
                "run": run["run"],
                "reason": run.get("reason", ""),
                "startedAt": parse_time(run["startedAt"]),
                "finishedAt": parse_time(run["finishedAt"]) if "finishedAt" in run else int(time.time()),
            }


async def job_that_ran(reader: ObjectReader, key: Key) -> Job | None:
    """The Job of an instance that is gone. The names of periods and of messages' runs begin with their Job's."""
    try:
        return (await period_named(reader, key)).job
    except Invalid as error:
        if error.reason != Reason.NOT_FOUND:
            raise
    namespace, name = key
    stems = [name[:end] for end in range(1, min(len(name), 64)) if name[end] == "-" and name[end - 1].isalnum()]
    histories = await reader.histories_of([(namespace, stem) for stem in stems])
    for candidate in sorted(set(map(job_key, histories))):
        job = await load_even_if_deleted(reader, candidate)
        if job and any(run["instance"] == name for run in known_runs(job)):
            return job
    return None

"""Keeps the ControllerRevisions in step with the watch, and makes one again that is deleted while it is needed."""

from collections.abc import Callable

import orjson

from tidewheel.api import labels
from tidewheel.api.base import Json
from tidewheel.engine.model.compiled_job import pinned_part
from tidewheel.engine.model.objects import Job
from tidewheel.engine.model.revisions import RevisionObject
from tidewheel.engine.model.state import State
from tidewheel.ports.metadata import Meta
from tidewheel.ports.requests import (
    JOBS,
    REVISIONS,
    Key,
    Priority,
    Request,
    Response,
    as_stored,
    creation,
    owner_reference,
)


def on_revision(state: State, key: Key, body: Json) -> None:
    metadata = body["metadata"]
    job_name, is_owned = metadata.get("labels", {}).get(labels.JOB, ""), bool(metadata.get("ownerReferences"))
    data = bytes(memoryview(as_stored(body.get("data"))))  # copying drops the spare capacity of orjson's buffer
    state.revisions[key] = RevisionObject(Meta.of(body), job_name, body.get("revision", 0), data, is_owned)


def on_revision_gone(state: State, key: Key) -> None:
    gone = state.revisions.pop(key)
    job = state.jobs.get((key[0], gone.job_name))
    if job and key[1] in (job.revisions.current, *job.revisions.earlier):
        job.revisions.deleted[key[1]] = gone
        job.requeue_upkeep()


def revision_creation(
    job: Job, name: str, number: int, data: bytes, on_response: Callable[[Response], None]
) -> Request:
    """`data` must be spelled as the API server would. Otherwise any patch of the metadata, such as the garbage
    collector's, counts as a change of the data, and is refused."""
    owners = [owner_reference(JOBS, job.name, str(job.uid))]
    metadata = {"namespace": job.key[0], "name": name, "labels": {labels.JOB: job.name}, "ownerReferences": owners}
    return creation(REVISIONS, {"metadata": metadata, "revision": number, "data": orjson.Fragment(data)}, on_response)


def used_revisions(job: Job) -> set[str | None]:
    used = {instance.status.get("revision") for instance in job.open}
    return used | {instance.stored.read().get("revision") for instance in job.open}


def restore_revisions(state: State, job: Job) -> None:
    if _missing(state, job):
        state.queue_write((job, RevisionObject), Priority.STATUS, lambda: _restore(state, job))


def _missing(state: State, job: Job) -> str | None:
    namespace, revisions = job.key[0], job.revisions
    if revisions.deleted:
        needed = {name for name in used_revisions(job) if (namespace, name) not in state.revisions}
        revisions.deleted = {name: gone for name, gone in revisions.deleted.items() if name in needed}
    current = revisions.current
    if current and current == revisions.desired and job.compiled and (namespace, current) not in state.revisions:
        return current
    return next(iter(revisions.deleted), None)


def _restore(state: State, job: Job) -> Request | None:
    name = _missing(state, job)
    if name is None or job.meta is None or not job.exists:
        return None
    if gone := job.revisions.deleted.get(name):
        number, data = gone.number, gone.data
    else:
        assert job.compiled is not None
        number, data = job.meta.generation, as_stored(pinned_part(job.compiled.spec))
    return revision_creation(job, name, number, data, lambda _response: job.requeue_upkeep())

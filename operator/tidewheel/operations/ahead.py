"""The status that a period would get if it fell due now. Until it does, the operator writes none."""

from tidewheel.api.base import Json
from tidewheel.api.instance import Phase
from tidewheel.api.reasons import Reason
from tidewheel.kube.client import ApiError
from tidewheel.operations.cluster import ObjectReader
from tidewheel.operations.object_fields import key_of, not_ready, plan_time_sort_key
from tidewheel.ports.requests import JOBS, Key


async def as_if_due(reader: ObjectReader, row: Json) -> Json | None:
    """An instance that stands for the period of this row, or None if no other object would hold it."""
    job = await reader.find(JOBS, (row["namespace"], row["job"]))
    if job is None or (held := await _held_by(reader, job, row)) is None:
        return None
    return {
        "metadata": {"namespace": row["namespace"], "name": row["name"]},
        "spec": {"job": row["job"]},
        "status": {"phase": Phase.WAITING, "planTime": row["planTime"], **held},
    }


async def _held_by(reader: ObjectReader, job: Json, row: Json) -> Json | None:
    # Imported late, since they load the engine.
    from tidewheel.engine import objection_ahead
    from tidewheel.operations.job_loading import load_with_upstreams, upstreams_of

    if not_ready(job):
        return _held_by_job(key_of(job), Reason.JOB_NOT_READY)
    for key in upstreams_of(job):
        if not await _may_read(reader, key):
            return _held_by_job(key, Reason.UPSTREAM)
    loaded = await load_with_upstreams(reader, job)
    verdict = loaded and objection_ahead(loaded, plan_time_sort_key(row), row["name"])
    if not verdict or verdict.blocker is None:
        return None
    return {"reason": verdict.reason, "blockedBy": verdict.blocker, "gate": verdict.gate or {}}


async def _may_read(reader: ObjectReader, job: Key) -> bool:
    try:
        await reader.find(JOBS, job)
    except ApiError as error:
        if error.code != 403:
            raise
        return False
    return True


def _held_by_job(key: Key, reason: Reason) -> Json:
    return {"reason": reason, "blockedBy": {"kind": "Job", "namespace": key[0], "name": key[1]}}

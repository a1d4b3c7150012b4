"""Proposals to suspend or resume a Job, and to suspend, resume or cancel a Backfill."""

import time
from contextlib import suppress
from functools import partial

from tidewheel.api.backfill import BACKFILL_ENDED
from tidewheel.api.base import Invalid, Json
from tidewheel.api.instance import Phase
from tidewheel.kube.client import ApiError
from tidewheel.operations.cluster import Cluster, require
from tidewheel.operations.job_loading import load_job
from tidewheel.operations.periods import Period
from tidewheel.operations.proposals import Proposal, version_of
from tidewheel.operations.steering import instance_manifest
from tidewheel.operations.will_run import as_if_created, will_run
from tidewheel.ports.requests import BACKFILLS, JOBS, Key, Resource

_SWITCHES = {"suspend": ("suspend", True), "resume": ("suspend", False), "cancel": ("cancel", True)}
_STATES = {"suspend": "is suspended already", "resume": "is not suspended", "cancel": "has been canceled already"}


async def propose_switch(cluster: Cluster, resource: Resource, key: Key, verb: str) -> Proposal:
    body, (field, value) = await require(cluster, resource, key), _SWITCHES[verb]
    if body["spec"].get(field, False) == value:
        return Proposal(key, {"unneeded": f"{key[1]} {_STATES[verb]}"}, existing=body)
    shown: Json = {}
    if resource is BACKFILLS:
        if (phase := body["status"].get("phase")) in BACKFILL_ENDED:
            raise Invalid("WrongPhase", f"{key[1]} has already ended as {phase}")
        shown = {"parameters": body["spec"].get("parameters", {})}
    elif resource is JOBS and verb == "resume":
        with suppress(ApiError):  # resuming needs no right to read the Job's past
            shown = await _next_period(cluster, key)
    basis = [verb, body["metadata"]["uid"], body["metadata"]["generation"]]
    return Proposal(key, shown, basis, partial(cluster.patch, resource, key, {field: value}, version_of(body)))


async def _next_period(cluster: Cluster, key: Key) -> Json:
    job = await load_job(cluster, key)
    plan_time = job.record.after(int(time.time())) if job else None
    if job is None or plan_time is None or (segment := job.record.at(plan_time)) is None:
        return {}
    period = Period(job, segment)
    instance = as_if_created(instance_manifest(period, period.key), {"phase": Phase.SCHEDULED})
    return {"planTime": period.plan_time, "willRun": await will_run(cluster, instance)}

"""What an instance would execute, by the engine's own rules."""

import time

from tidewheel.api.base import Invalid, Json
from tidewheel.api.instance import AT_REST
from tidewheel.api.values import format_time
from tidewheel.engine import State, coming_run
from tidewheel.kube.client import ApiError
from tidewheel.operations.cluster import ObjectReader, require
from tidewheel.operations.job_loading import load_state, require_record, upstreams_of
from tidewheel.operations.object_fields import job_key, key_of
from tidewheel.ports.requests import INSTANCES, JOBS


def as_if_created(manifest: Json, status: Json) -> Json:
    made = {"uid": "", "resourceVersion": "1", "generation": 1, "creationTimestamp": format_time(time.time())}
    return {**manifest, "kind": INSTANCES.kind, "metadata": {**manifest["metadata"], **made}, "status": status}


async def will_run(reader: ObjectReader, instance: Json) -> Json:
    """Steering needs no right to read the Job and its past, and is possible while the Job is broken. Then this gives
    what the instance itself tells, and `incomplete` says why there is no more."""
    try:
        state = await _load(reader, instance)
    except Invalid as error:
        if isinstance(error, ApiError) and error.code != 403:
            raise
        stored = {} if instance["status"]["phase"] in AT_REST else instance["status"].get("toConfirm", {})
        return {
            "incomplete": error.message,
            "definition": stored.get("definition"),
            "parameters": stored.get("parameters", {}) | instance["spec"].get("parameters", {}),
            "expressions": stored.get("expressions", {}),
            "skipNodes": instance["spec"].get("skipNodes", []),
            "rerunFrom": instance["spec"].get("rerunFrom"),
        }
    return coming_run(state, state.instances[key_of(instance)])


async def _load(reader: ObjectReader, instance: Json) -> State:
    body = await require(reader, JOBS, job_key(instance))
    state = await load_state(reader, [body], instances=[instance])
    job = require_record(state.jobs[key_of(body)])
    if job.compiled is None:
        assert job.spec_problem is not None
        raise Invalid(job.spec_problem.reason, f"Job {job.name}: {job.spec_problem.message}")
    if not job.compiled.reads_upstreams:
        return state
    upstreams = {key: await require(reader, JOBS, key) for key in upstreams_of(body) if key != job.key}
    read = [key for key in upstreams if key[1] in job.compiled.reads_upstreams]
    return await load_state(reader, [body, *upstreams.values()], read, [instance])

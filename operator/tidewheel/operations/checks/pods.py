"""Whether pods would be admitted: a dry run of the namespace's own templates, or of a plain one if it has none."""

from contextlib import suppress

from pydantic import ValidationError

from tidewheel.api import labels
from tidewheel.api.base import Invalid, Json
from tidewheel.api.job import JobSpec
from tidewheel.engine import batch_job, define, pod_of
from tidewheel.kube.client import ApiError
from tidewheel.operations.checks.finding import Finding, Result
from tidewheel.operations.cluster import Cluster, list_if_readable, map_concurrently
from tidewheel.ports.requests import BATCH_JOBS, JOBS, PODS, encode

_PLAIN = {"container": {"image": "busybox:1.37", "command": ["true"]}}
_MOST_TEMPLATES = 50
_NAME = "tidewheel-check"


async def check_pods(cluster: Cluster, namespace: str) -> Finding:
    # Admission refuses with the same code as RBAC, so the rights are asked for first.
    lacking = [kind for kind in (BATCH_JOBS, PODS) if not await cluster.may("create", kind, namespace)]
    if lacking:
        kinds = " and ".join("pods" if kind is PODS else "batch Jobs" for kind in lacking)
        remedy = "Ask someone who may to run this check. The operator tries each Job's pod too: see `kubectl get twjob`"
        return Finding(Result.UNKNOWN, f"a dry run needs the right to create {kinds} in {namespace}", remedy)
    own = _trials(namespace, await list_if_readable(cluster, JOBS, namespace))
    trials = own[:_MOST_TEMPLATES] or _trials(namespace, [{"metadata": {"name": _NAME}, "spec": _PLAIN}])
    dry = Cluster(cluster.client, dry_run=True)
    errors = await map_concurrently(trials, lambda trial: _try(dry, trial[1]))
    refused = [(job, error) for (job, _), error in zip(trials, errors, strict=True) if error]
    if not refused:
        which = f"{len(trials)} of the {len(own)} templates" if len(own) > len(trials) else "every template"
        return Finding(Result.OK, f"{f'{which} of its Jobs' if own else 'a plain pod'} would be admitted")
    job, error = refused[0]
    if not isinstance(error, ApiError) or error.code in (0, 429):
        return Finding(Result.UNKNOWN, error.message)
    others = len({name for name, _ in refused}) - 1
    subject = f"the pod of Job {job}{f' (and of {others} more)' if others else ''}" if own else "a plain pod"
    remedy = "Put what is asked for into the Job's `template`, or have the namespace's policy, quota or webhook changed"
    return Finding(Result.FAILED, f"{subject} is refused: {error.message}", remedy)


def _trials(namespace: str, jobs: list[Json]) -> list[tuple[str, Json]]:
    """A batch Job for each distinct template, with the name of the first Job that has it."""
    trials: dict[bytes, tuple[str, Json]] = {}
    for job in jobs:
        name = job["metadata"]["name"]
        metadata = {"namespace": namespace, "name": _NAME, "labels": {labels.JOB: name}}
        with suppress(Invalid, ValidationError):  # such a Job is not ready, and says why itself
            for step in define(JobSpec.model_validate(job["spec"])).steps.values():
                trials.setdefault(encode(step.template), (name, batch_job(step, metadata, {})))
    return list(trials.values())


async def _try(dry: Cluster, manifest: Json) -> None:
    for resource, body in ((BATCH_JOBS, manifest), (PODS, pod_of(manifest))):
        try:
            await dry.create(resource, body)
        except ApiError as error:
            if error.code != 409:  # the name is checked last, so this one was admitted
                raise

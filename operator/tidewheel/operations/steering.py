"""Starting, confirming, rerunning, canceling and forcing instances."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from pydantic import TypeAdapter, ValidationError

from tidewheel.api import labels
from tidewheel.api.base import Invalid, Json
from tidewheel.api.instance import InstanceSpec, Phase
from tidewheel.api.job import JobSpec
from tidewheel.api.reasons import Reason
from tidewheel.api.steering import Action, applied_steering, current_run, effective_spec
from tidewheel.api.values import Note
from tidewheel.engine import define, steering_mistake
from tidewheel.kube.client import ApiError
from tidewheel.operations.cluster import Cluster, not_found, require
from tidewheel.operations.object_fields import is_between_runs, job_key, phase_of
from tidewheel.operations.periods import Period, period_named
from tidewheel.operations.polling import wait_for_operator
from tidewheel.periods.clock import local_text, parse_bound
from tidewheel.periods.record import Outcome
from tidewheel.ports.requests import INSTANCES, JOBS, Key, owner_reference

_MAX_TRIES = 8
_NOTE: TypeAdapter[str] = TypeAdapter(Note)


class SteeringResult(NamedTuple):
    instance: Json
    changed: bool = True


@dataclass(frozen=True)
class RunOptions:
    """What one run may do differently."""

    parameters: dict[str, str] = field(default_factory=dict)
    skip_nodes: list[str] = field(default_factory=list)
    from_node: str | None = None
    ignore_dependencies: bool = False
    priority: int | None = None

    def spec(self) -> Json:
        fields = {
            "parameters": self.parameters,
            "skipNodes": self.skip_nodes,
            "rerunFrom": self.from_node,
            "ignoreDependencies": self.ignore_dependencies,
        }
        priority = {} if self.priority is None else {"priority": self.priority}
        return {name: value for name, value in fields.items() if value} | priority

    def check(self, job: Json) -> None:
        """The operator would hold the run for these mistakes; here they are refused before anything changes."""
        definition, name = define(JobSpec.model_validate(job["spec"])), job["metadata"]["name"]
        # Not validated, since the API server reports a malformed value with a better message.
        spec = InstanceSpec.model_construct(job=name, **self.spec())
        if mistake := steering_mistake(spec, definition):
            declared = ", ".join(sorted(definition.parameter_names)) or "none"
            hint = f" (it has {declared})" if mistake.field == "parameters" else ""
            raise Invalid(Reason.INVALID_STEERING, f"{name}: {mistake.problem}{hint}")


async def start(cluster: Cluster, key: Key, options: RunOptions, plan_time: str | None = None) -> Json:
    job = await require(cluster, JOBS, key)
    options.check(job)
    spec = {"job": key[1], **options.spec()}
    if plan_time:
        local = define(JobSpec.model_validate(job["spec"])).zone
        spec["planTime"] = local_text(parse_bound(plan_time, local, end=False), local)
    name = labels.hashed_name(key[1], "run", secrets.token_hex())
    metadata = {"namespace": key[0], "name": name, "labels": {labels.JOB: key[1]}}
    return await cluster.create(INSTANCES, {"metadata": metadata, "spec": spec})


def checked_note(note: str | None) -> str | None:
    """Checked before anything changes, since the API server would refuse it only after a period was brought back."""
    try:
        return _NOTE.validate_python(note) if note else None
    except ValidationError as error:
        raise Invalid("InvalidNote", f"note: {error.errors()[0]['msg']}") from None


async def _request(cluster: Cluster, action: Action, note: str | None) -> Json:
    """All three fields, so that no name or note is left over from someone else's request."""
    return dict(zip(action.fields, (True, await cluster.user(), checked_note(note)), strict=True))


async def confirm(cluster: Cluster, key: Key, run: int | None = None, *, note: str | None = None) -> SteeringResult:
    """Given `run`, each of these acts on that run only, and not on one that began since the caller looked."""
    request = await _request(cluster, Action.CONFIRM, note)

    def fields(instance: Json) -> Json | None:
        if effective_spec(instance).get("confirmed"):
            return None
        if not Action.CONFIRM.applies_in(phase := phase_of(instance)):
            raise Invalid("WrongPhase", f"{key[1]} is {phase}; only a run that has not started can be confirmed")
        return request

    return await _steer(cluster, key, run, fields)


async def cancel(cluster: Cluster, key: Key, run: int | None = None, *, note: str | None = None) -> SteeringResult:
    request = await _request(cluster, Action.CANCEL, note)

    def fields(instance: Json) -> Json | None:
        if (phase := phase_of(instance)) == Phase.CANCELED:
            return None
        if not Action.CANCEL.applies_in(phase):
            raise Invalid("WrongPhase", f"{key[1]} has already ended as {phase}")
        return request

    return await _steer(cluster, key, run, fields)


async def force_success(
    cluster: Cluster, key: Key, run: int | None = None, *, note: str | None = None
) -> SteeringResult:
    request = await _request(cluster, Action.FORCE_SUCCESS, note)

    def fields(instance: Json) -> Json | None:
        return request if Action.FORCE_SUCCESS.applies_in(phase_of(instance)) else None

    return await _steer(cluster, key, run, fields, recreate=True)


async def rerun(
    cluster: Cluster, key: Key, options: RunOptions, run: int | None = None, *, note: str | None = None
) -> SteeringResult:
    request = await _request(cluster, Action.RERUN, note)
    if options.spec():
        instance = await cluster.find(INSTANCES, key)
        job = job_key(instance) if instance else (await period_named(cluster, key)).job.key
        options.check(await require(cluster, JOBS, job))

    def fields(instance: Json) -> Json:
        if not Action.RERUN.applies_in(phase := phase_of(instance)):
            raise Invalid("WrongPhase", f"{key[1]} is {phase}; wait for this run to end, or cancel it")
        return request | options.spec()

    return await _steer(cluster, key, run, fields, recreate=True)


async def _steer(
    cluster: Cluster, key: Key, run: int | None, fields: Callable[[Json], Json | None], *, recreate: bool = False
) -> SteeringResult:
    """Patches only the resourceVersion that `fields` has checked. After a conflict it reads and checks again."""
    for _ in range(_MAX_TRIES):
        if (instance := await _read_after_rerun_begins(cluster, key)) is None:
            instance = await _recreate_instance(cluster, key, recreate)
            if cluster.dry_run:
                return SteeringResult(instance)
        if run is not None and current_run(instance) != run:
            raise Invalid("Stale", f"{key[1]} has gone on to run {instance['spec']['run']}; look at it again")
        if (spec := fields(instance)) is None:
            return SteeringResult(instance, changed=False)
        try:
            # Unset it first: an unchanged field stays owned by the apply, and is ignored after the first run.
            if applied := applied_steering(instance) & spec.keys():
                instance = await cluster.patch(INSTANCES, key, dict.fromkeys(applied), _version(instance))
            return SteeringResult(await cluster.patch(INSTANCES, key, spec, _version(instance)))
        except ApiError as error:
            if error.code != 409:
                raise
    raise Invalid("Conflict", f"{key[1]} keeps changing; try again")


def _version(body: Json) -> str:
    return str(body["metadata"]["resourceVersion"])


async def _read_after_rerun_begins(cluster: Cluster, key: Key) -> Json | None:
    """The operator clears the steering between two runs, so a patch that is sent then would be lost."""

    def is_ready(body: Json | None) -> bool:
        return body is None or not (is_between_runs(body) or "deletionTimestamp" in body["metadata"])

    return await wait_for_operator(cluster, key, is_ready)


async def _recreate_instance(cluster: Cluster, key: Key, wanted: bool) -> Json:
    period = await period_named(cluster, key)
    if period.segment.outcome is Outcome.PENDING:
        raise Invalid("NoInstance", f"{key[1]} has no instance yet: only a Job's next period has one ahead of time")
    if not wanted:
        raise Invalid("WrongPhase", f"{key[1]} has already ended as {period.segment.outcome}")
    if period.job.record.at(period.segment.first) is None:
        raise Invalid("NoInstance", f"{key[1]} is from before its schedule's start; a backfill can run it")
    try:
        created = await cluster.create(INSTANCES, _instance_manifest(period, key))
        if cluster.dry_run:
            return created
    except ApiError as error:
        if error.code != 409:
            raise
    recreated = await wait_for_operator(cluster, key, lambda body: body is None or "run" in body["status"])
    if recreated is None:
        raise not_found(INSTANCES, key)
    return recreated


def _instance_manifest(period: Period, key: Key) -> Json:
    job = period.job
    metadata = {
        "namespace": key[0],
        "name": key[1],
        "labels": {labels.JOB: job.name},
        "ownerReferences": [owner_reference(JOBS, job.name, str(job.uid))],  # so that it is pruned again
    }
    spec = {"job": job.name, "planTime": period.plan_time, "run": max(1, period.segment.facts.runs)}
    return {"metadata": metadata, "spec": spec}


async def set_suspended(cluster: Cluster, key: Key, suspended: bool) -> bool:
    """Returns whether the Job was changed."""
    job = await require(cluster, JOBS, key)
    if job["spec"].get("suspend", False) == suspended:
        return False
    await cluster.patch(JOBS, key, {"suspend": suspended})
    return True

"""Proposals to start, confirm, rerun, cancel and force instances."""

from dataclasses import dataclass, field
from functools import partial

from pydantic import TypeAdapter, ValidationError

from tidewheel.api import labels
from tidewheel.api.base import Invalid, Json
from tidewheel.api.instance import AT_REST, InstanceSpec, Phase
from tidewheel.api.job import JobSpec
from tidewheel.api.reasons import Reason
from tidewheel.api.steering import Action, applied_steering, current_run, effective_spec
from tidewheel.api.values import Note
from tidewheel.engine import Claim, define, steering_mistake
from tidewheel.kube.client import ApiError
from tidewheel.operations.cluster import Cluster, require
from tidewheel.operations.object_fields import instance_row, is_between_runs, job_key, key_of, phase_of
from tidewheel.operations.periods import Period, period_named, period_row
from tidewheel.operations.polling import wait_for_operator
from tidewheel.operations.proposals import Expectation, Proposal, version_of
from tidewheel.operations.will_run import as_if_created, will_run
from tidewheel.periods.clock import local_text, parse_bound
from tidewheel.periods.record import Outcome
from tidewheel.ports.requests import INSTANCES, JOBS, Key, owner_reference

_NOTE: TypeAdapter[str] = TypeAdapter(Note)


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
        # Not validated, since a name that the Job lacks is the better message for a malformed one.
        spec = InstanceSpec.model_construct(job=name, **self.spec())
        if mistake := steering_mistake(spec, definition):
            declared = ", ".join(sorted(definition.parameter_names)) or "none"
            hint = f" (it has {declared})" if mistake.field == "parameters" else ""
            raise Invalid(Reason.INVALID_STEERING, f"{name}: {mistake.problem}{hint}")
        try:
            InstanceSpec.model_validate({"job": name, **self.spec()})
        except ValidationError as error:
            first = error.errors()[0]
            raise Invalid(Reason.INVALID_STEERING, f"{'.'.join(map(str, first['loc']))}: {first['msg']}") from None


def checked_note(note: str | None) -> str | None:
    """Checked before anything changes, since the API server would refuse it only after a period was brought back."""
    try:
        return _NOTE.validate_python(note) if note else None
    except ValidationError as error:
        raise Invalid("InvalidNote", f"note: {error.errors()[0]['msg']}") from None


async def propose_run(
    cluster: Cluster, job_key: Key, expectation: Expectation, options: RunOptions, plan_time: str | None = None
) -> Proposal:
    """Its plan time is by default when it was first shown, so that the dates in its parameters stay as they were."""
    namespace, name = job_key[0], expectation.name(job_key[1], "run")
    if done := await expectation.already_created(cluster, INSTANCES, (namespace, name)):
        return done
    job = await require(cluster, JOBS, job_key)
    options.check(job)
    zone = define(JobSpec.model_validate(job["spec"])).zone
    instant = parse_bound(plan_time, zone, end=False) if plan_time else expectation.shown_at
    spec = {"job": job_key[1], "planTime": local_text(instant, zone), **options.spec()}
    manifest = {"metadata": {"namespace": namespace, "name": name, "labels": {labels.JOB: job_key[1]}}, "spec": spec}
    coming = await will_run(cluster, as_if_created(manifest, {"phase": Phase.SCHEDULED}))
    shown = {"planTime": spec["planTime"], "willRun": coming}
    return Proposal(job_key, shown, [spec, coming], partial(cluster.create, INSTANCES, manifest))


@dataclass(frozen=True)
class Steering:
    """A request to one instance."""

    action: Action
    options: RunOptions = field(default_factory=RunOptions)
    note: str | None = None
    run: int | None = None  # if given, it is for that run only

    async def propose(self, cluster: Cluster, key: Key) -> Proposal:
        # All three fields, so that no name or note is left over from someone else's request.
        request = dict(zip(self.action.fields, (True, await cluster.user(), checked_note(self.note)), strict=True))
        instance = stored = await _read_after_rerun_begins(cluster, key)
        if instance:
            row, write = instance_row(instance), partial(_patch, cluster, instance, request | self.options.spec())
        else:
            period = await _period_to_bring_back(cluster, key, self.action)
            manifest = instance_manifest(period, key)
            phase = Phase.SUCCEEDED if period.segment.outcome.is_success else Phase.FAILED
            instance = as_if_created(manifest, {"phase": phase, "run": manifest["spec"]["run"]})
            row, write = period_row(period), partial(_bring_back, cluster, manifest)
        run = checked_run(instance, self.run)
        shown = {"run": run, **{name: row[name] for name in ("planTime", "phase", "message")}}
        # A pruned period is brought back even so, since the caller reports on its instance.
        if (unneeded := _check(self.action, instance)) and stored:
            return Proposal(key, {**shown, "unneeded": f"{key[1]} {unneeded}"}, existing=instance)
        if self.options.spec():
            self.options.check(await require(cluster, JOBS, job_key(instance)))
        effect = await self._effect(cluster, instance)
        return Proposal(key, shown | effect, [self.action, self.options.spec(), run, _stage(instance), effect], write)

    async def _effect(self, cluster: Cluster, instance: Json) -> Json:
        if self.action is Action.CONFIRM:
            return {"willRun": await will_run(cluster, instance)}
        if self.action is Action.RERUN:
            return {"willRun": await will_run(cluster, _as_if_rerun(instance, self.options))}
        started_with = instance["status"].get("steering", {}).get("parameters")
        return {"parameters": started_with or instance["spec"].get("parameters", {})}


def checked_run(instance: Json, wanted: int | None) -> int:
    if wanted not in (None, run := current_run(instance)):
        raise Invalid("Stale", f"{key_of(instance)[1]} has gone on to run {run}; look at it again")
    return run


def _check(action: Action, instance: Json) -> str | None:
    """Refuses what cannot be done, and tells if it has been done already."""
    name, phase, spec = key_of(instance)[1], phase_of(instance), effective_spec(instance)
    flag, by, _ = action.fields
    whose = f", by {spec[by]}" if by in spec else ""
    match action:
        case Action.CONFIRM if spec.get(flag):
            return f"has been confirmed already{whose}"
        case Action.CONFIRM if not action.applies_in(phase):
            raise Invalid("WrongPhase", f"{name} is {phase}; only a run that has not started can be confirmed")
        case Action.RERUN if not action.applies_in(phase):
            raise Invalid("WrongPhase", f"{name} is {phase}; wait for this run to end, or cancel it")
        case Action.FORCE_SUCCESS if not action.applies_in(phase):
            return "has succeeded already"
        case Action.FORCE_SUCCESS if spec.get(flag):
            return f"is being forced already{whose}"
        case Action.CANCEL if _is_being_forced(instance) and phase != Phase.SUCCEEDED:
            raise Invalid("WrongPhase", f"{name} is being forced to succeed, which a cancel does not take back")
        case Action.CANCEL if phase == Phase.CANCELED or (spec.get(flag) and action.applies_in(phase)):
            return f"has been canceled already{whose}"
        case Action.CANCEL if not action.applies_in(phase):
            raise Invalid("WrongPhase", f"{name} has already ended as {phase}")
    return None


def _is_being_forced(instance: Json) -> bool:
    claim = Claim.parse(instance["metadata"].get("annotations", {}).get(labels.CLAIM))
    return effective_spec(instance).get("forceSuccess") or bool(claim and claim.forces(current_run(instance)))


def _stage(instance: Json) -> str:
    """The phases within a stage mean the same to a person who steers the run."""
    phase = phase_of(instance)
    return phase if phase in (Phase.SUCCEEDED, Phase.RUNNING) else "ended" if phase in AT_REST else "waiting"


def _as_if_rerun(instance: Json, options: RunOptions) -> Json:
    spec = effective_spec({**instance, "spec": {**instance["spec"], "run": current_run(instance) + 1}})
    parameters = spec.get("parameters", {}) | options.parameters
    # Nothing in it came from an apply any more.
    metadata = {**instance["metadata"], "managedFields": [], "annotations": {}}
    return {**instance, "metadata": metadata, "spec": {**spec, **options.spec(), "parameters": parameters}}


async def _patch(cluster: Cluster, instance: Json, spec: Json) -> Json | None:
    key = key_of(instance)
    # Unset it first: an unchanged field stays owned by the apply, and is ignored after the first run.
    if applied := applied_steering(instance) & spec.keys():
        instance = await cluster.patch(INSTANCES, key, dict.fromkeys(applied), version_of(instance))
    return await cluster.patch(INSTANCES, key, spec, version_of(instance))


async def _read_after_rerun_begins(cluster: Cluster, key: Key) -> Json | None:
    """The operator clears the steering between two runs, so a patch that is sent then would be lost."""

    def is_ready(body: Json | None) -> bool:
        return body is None or not (is_between_runs(body) or "deletionTimestamp" in body["metadata"])

    # The first read does not wait out an outage, after which the person may no longer want this.
    body = await cluster.find(INSTANCES, key)
    return body if is_ready(body) else await wait_for_operator(cluster, key, is_ready)


async def _period_to_bring_back(cluster: Cluster, key: Key, action: Action) -> Period:
    period = await period_named(cluster, key)
    if period.segment.outcome is Outcome.PENDING:
        raise Invalid("NoInstance", f"{key[1]} has no instance yet: only a Job's next period has one ahead of time")
    if action in (Action.CONFIRM, Action.CANCEL):
        raise Invalid("WrongPhase", f"{key[1]} has already ended as {period.segment.outcome}")
    if period.job.record.at(period.segment.first) is None:
        raise Invalid("NoInstance", f"{key[1]} is from before its schedule's start; a backfill can run it")
    return period


async def _bring_back(cluster: Cluster, manifest: Json) -> Json | None:
    try:
        created = await cluster.create(INSTANCES, manifest)
        if cluster.dry_run:
            return created
    except ApiError as error:
        if error.code != 409:
            raise
    await wait_for_operator(cluster, key_of(manifest), lambda body: body is None or "run" in body["status"])
    return None


def instance_manifest(period: Period, key: Key) -> Json:
    job = period.job
    metadata = {
        "namespace": key[0],
        "name": key[1],
        "labels": {labels.JOB: job.name},
        "ownerReferences": [owner_reference(JOBS, job.name, str(job.uid))],  # so that it is pruned again
    }
    spec = {"job": job.name, "planTime": period.plan_time, "run": max(1, period.segment.facts.runs)}
    return {"metadata": metadata, "spec": spec}

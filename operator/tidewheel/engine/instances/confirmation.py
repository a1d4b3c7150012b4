"""Keeps a confirmation to what it was given for, and withdraws it if that changes before the run starts."""

from tidewheel.api import labels
from tidewheel.api.status import Change, InstanceStatus, ToConfirm, UpstreamUse
from tidewheel.api.steering import Action
from tidewheel.engine.gates import dependencies
from tidewheel.engine.instances.start import candidate_of
from tidewheel.engine.instances.steering import spec_in_force
from tidewheel.engine.jobs.readiness import problem_in_files
from tidewheel.engine.lookups.candidate import Candidate
from tidewheel.engine.lookups.parameter_values import parameter_values
from tidewheel.engine.lookups.scope import reads
from tidewheel.engine.lookups.upstreams import upstreams_used
from tidewheel.engine.model.active_run import ActiveRun
from tidewheel.engine.model.compiled_job import work_digest
from tidewheel.engine.model.objects import Instance
from tidewheel.engine.model.state import State
from tidewheel.ports.requests import encode

_SHOWN_BYTES = 8192


def check_confirmation(state: State, instance: Instance, active: ActiveRun) -> None:
    status, inputs, job_spec = active.status, _steering_digest(instance, active), instance.job.spec
    present = _to_confirm(state, instance, active)
    if not instance.spec.confirmed:
        status.pop("confirmed", None)
        # A person may still answer the values that were shown before the Job stopped being ready.
        if present and not present["digests"] and status.get("toConfirm", present)["revision"] == present["revision"]:
            present = status.get("toConfirm", present)
    else:
        given_for = _given_for(instance, status, inputs)
        if change := "Steering" if _is_steered_since(instance, active, inputs) else _change(given_for, present):
            status["confirmationWithdrawn"] = change
            active.patch = {"spec": dict.fromkeys(Action.CONFIRM.fields)}
            return
        present = _to_keep(given_for, present, is_new=not status.get("confirmed"))
        status["confirmed"] = True
        status.pop("confirmationWithdrawn", None)
    active.confirmation_checked_at = instance.meta.generation
    status.pop("inputs", None)
    status.pop("toConfirm", None)
    if inputs:
        status["inputs"] = inputs
    if present and (job_spec is None or job_spec.require_confirmation):
        status["toConfirm"] = present


def _is_steered_since(instance: Instance, active: ActiveRun, inputs: str) -> bool:
    status = active.status
    if status.get("confirmed") and "toConfirm" not in status:  # by version 0.1.0, whose digest left out what is redone
        spec = spec_in_force(instance, status)
        return status.get("inputs", "") not in (inputs, _digest([spec.parameters, sorted(spec.skip_nodes)]))
    seen = max(active.confirmation_checked_at or status.get("observedGeneration", 0), 1 if instance.origin else 0)
    # With more than one edit unseen there is no telling which came first, so it is withdrawn to be safe.
    return inputs != status.get("inputs", "") and (status.get("confirmed") or instance.meta.generation > seen + 1)


def _given_for(instance: Instance, status: InstanceStatus, inputs: str) -> ToConfirm | None:
    """A new confirmation answers the stored status, which may be behind the one decided here."""
    answered: InstanceStatus = status if status.get("confirmed") else instance.stored.read()
    shown = answered.get("toConfirm")
    if shown and answered.get("inputs", "") != inputs:  # it came together with values of its own
        return {"revision": shown["revision"], "definition": shown["definition"], "digests": []}
    return shown


def _change(given_for: ToConfirm | None, present: ToConfirm | None) -> Change | None:
    if given_for is None or present is None:
        return None
    if given_for["definition"] != present["definition"]:
        return "Job"
    digests = zip(given_for["digests"], present["digests"], strict=False)
    return "Values" if any(then != now for then, now in digests) else None


def _to_keep(given_for: ToConfirm | None, present: ToConfirm | None, *, is_new: bool) -> ToConfirm | None:
    """All that the person can have seen. A value that becomes known after the confirmation binds nothing."""
    if given_for is None or present is None:
        return given_for or present
    return present if is_new and len(present["digests"]) > len(given_for["digests"]) else given_for


def _steering_digest(instance: Instance, active: ActiveRun) -> str:
    spec, claim = spec_in_force(instance, active.status), instance.claim
    redoes_all = claim and claim.all_nodes and claim.run == spec.run and "nodes" in active.status
    redo = ["*"] if redoes_all else [spec.rerun_from] if spec.rerun_from else []
    return _digest([spec.parameters, sorted(spec.skip_nodes), *redo])


def _digest(parts: list[object]) -> str:
    return labels.digest(encode(parts)) if any(parts) else ""


def _to_confirm(state: State, instance: Instance, active: ActiveRun) -> ToConfirm | None:
    job = instance.job
    if not (job.spec and job.spec.require_confirmation and job.revisions.desired):
        return None
    present: ToConfirm = {"revision": job.revisions.desired, "definition": work_digest(job.spec), "digests": []}
    if job.problem and problem_in_files(job):
        return present
    run = candidate_of(state, instance, active)
    known, expressions = parameter_values(run, None)
    stages: list[list[object]] = [[known, expressions]]
    if (upstreams := settled_upstreams(run)) is not None:
        known, expressions = parameter_values(run, upstreams)
        if (settled := [known, expressions, *_read_after_the_start(run, upstreams)]) != stages[0]:
            stages.append(settled)
    present["digests"] = [labels.digest(encode(stage), labels.LONG_DIGEST) for stage in stages]
    if len(encode([known, expressions])) <= _SHOWN_BYTES:
        present["parameters"] = known
        if expressions:
            present["expressions"] = expressions
    return present


def _read_after_the_start(run: Candidate, upstreams: list[UpstreamUse]) -> list[object]:
    """The upstreams' results, if a `when` or a parameter that waits for an earlier node will read them."""
    steps = run.compiled.definition.steps.values()
    late = (each for step in steps for each in step.expressions() if each is step.when or reads(each, "nodes"))
    if not any(reads(each, "upstream") for each in late):
        return []
    return [[use.get("phase"), use.get("outputs")] for use in upstreams]


def settled_upstreams(run: Candidate) -> list[UpstreamUse] | None:
    """The upstream runs that its expressions read, once it waits for none of them."""
    return upstreams_used(run) if run.compiled.reads_upstreams and dependencies.check(run) is None else None

"""Takes a Job's definition through a strict dry run into a ControllerRevision, which its runs then refer to."""

from tidewheel.api import labels
from tidewheel.api.base import Json
from tidewheel.api.reasons import Cause, Reason
from tidewheel.engine.attempts.manifest import batch_job
from tidewheel.engine.jobs.pod_security import pod_of, warns_of_pod_security
from tidewheel.engine.jobs.revision_objects import revision_creation, used_revisions
from tidewheel.engine.model.compiled_job import pinned_part
from tidewheel.engine.model.definition import Definition, Step
from tidewheel.engine.model.objects import Job
from tidewheel.engine.model.stages import Stage
from tidewheel.engine.model.state import State
from tidewheel.ports.requests import (
    BATCH_JOBS,
    PODS,
    REFUSALS,
    REVISIONS,
    Priority,
    Request,
    Response,
    as_stored,
    creation,
    deletion,
    encode,
    pod_security_violation,
)

# An admission policy that refused a template may have changed, so it is tried again at least this often.
_RECHECK = 300


def pin_revision(state: State, job: Job) -> None:
    if job.compiled is None:
        return
    revisions = job.revisions
    desired = labels.hashed_name(job.name, "", f"{job.uid}/{as_stored(pinned_part(job.compiled.spec)).decode()}")
    if desired != revisions.desired:
        revisions.desired, revisions.templates_checked, revisions.refusal = desired, 0, None
        revisions.pod_to_check = None
    if revisions.current != desired:
        # Each version has its own key, so that a mended template does not wait out the backoff of the last.
        state.queue_write((job, desired), Priority.STATUS, lambda: _next_request(state, job, desired))


def prune_revisions(state: State, job: Job) -> None:
    if _unused(job):
        state.queue_write((job, REVISIONS), Priority.BACKGROUND, lambda: _delete_unused(state, job))


def _distinct_steps(definition: Definition) -> list[Step]:
    return list({encode(step.template): step for step in reversed(definition.steps.values())}.values())[::-1]


def _next_request(state: State, job: Job, desired: str) -> Request | None:
    """A dry run of each distinct template, and then the creation of the revision."""
    revisions, compiled, meta = job.revisions, job.compiled, job.meta
    if (
        compiled is None
        or meta is None
        or not job.exists
        or revisions.desired != desired
        or revisions.current == desired
    ):
        return None
    steps = _distinct_steps(compiled.definition)
    step = steps[revisions.templates_checked] if revisions.templates_checked < len(steps) else None
    checks_pod = revisions.pod_to_check == revisions.templates_checked

    def on_response(response: Response) -> None:
        if job.revisions is not revisions or revisions.desired != desired:
            return
        # A quota that is used up for now says nothing about the template.
        passes = response.ok or response.code == 409 or (step and response.exceeds_quota)
        if step and passes and not checks_pod and warns_of_pod_security(response):
            revisions.pod_to_check = revisions.templates_checked
            pin_revision(state, job)
        elif passes or (checks_pod and response.refused and not pod_security_violation(response.message)):
            revisions.templates_checked, revisions.refusal = revisions.templates_checked + 1, None
            if step is None:
                earlier = {*revisions.earlier, revisions.current or desired} - {desired}
                revisions.current, revisions.earlier = desired, sorted(earlier)
            pin_revision(state, job)
        elif response.refused:
            revisions.refusal = _refusal(job, step, response)
        elif response.code == 500:  # a webhook that is down gives this
            revisions.refusal = Cause(Reason.CHECKING, f"its pod template cannot be checked yet: {response.message}")
        state.requeue(Stage.READINESS, job)

    if step:
        name = labels.hashed_name(job.name.replace(".", "-"), "check", desired)
        metadata: Json = {"namespace": job.key[0], "name": name, "labels": {labels.JOB: job.name}}
        batch = batch_job(step, metadata, {})
        request = creation(PODS, pod_of(batch), on_response) if checks_pod else creation(BATCH_JOBS, batch, on_response)
        request.query = {"dryRun": "All", "fieldValidation": "Strict"}
    else:
        request = revision_creation(job, desired, meta.generation, as_stored(pinned_part(compiled.spec)), on_response)
    request.backoff, request.shown_codes = (2, _RECHECK), REFUSALS | {500}
    return request


def _refusal(job: Job, step: Step | None, response: Response) -> Cause:
    if step is None:
        return Cause(Reason.REVISION_REFUSED, f"its ControllerRevision was refused: {response.message}")
    where = f"nodes[{step.name}]: " if job.spec and job.spec.nodes else ""
    why = pod_security_violation(response.message) or response.without_subject
    message = f"{where}the API server refuses its pod: {why}; correct container or template"
    return Cause(Reason.INVALID_TEMPLATE, message)


def _unused(job: Job) -> str | None:
    revisions = job.revisions
    if not revisions.earlier or not (revisions.stored == revisions.current == revisions.desired):
        return None
    used = used_revisions(job)
    return next((name for name in revisions.earlier if name not in used), None)


def _delete_unused(state: State, job: Job) -> Request | None:
    name, revisions = _unused(job), job.revisions
    if name is None:
        return None

    def on_response(response: Response) -> None:
        if revisions.current == name:  # the edit was undone meanwhile, and this may have deleted its revision
            revisions.current, revisions.templates_checked = None, 0
            pin_revision(state, job)
            state.requeue(Stage.READINESS, job)
        if (response.ok or response.code == 404) and name in revisions.earlier:
            revisions.earlier.remove(name)
        job.requeue_upkeep()

    request = deletion(REVISIONS, (job.key[0], name), None)
    request.on_response = on_response
    return request

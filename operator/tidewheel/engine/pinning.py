"""Takes a Job's definition through a strict dry run into a ControllerRevision, which its runs then refer to."""

from tidewheel.api import labels
from tidewheel.api.base import Invalid, Json
from tidewheel.api.job import JobSpec
from tidewheel.engine.agenda import Stage
from tidewheel.engine.blueprint import pinned_part
from tidewheel.engine.definition import Definition, Step, define
from tidewheel.engine.objects import Instance, Job
from tidewheel.engine.readiness import CHECKING
from tidewheel.engine.state import State
from tidewheel.engine.workload import batch_job
from tidewheel.ports.requests import (
    BATCH_JOBS,
    JOBS,
    REVISIONS,
    Priority,
    Request,
    Response,
    Verb,
    creation,
    deletion,
    encode,
    owner_reference,
)

_RECHECK = 300  # an admission policy that refused a template may have changed


def pin(state: State, job: Job) -> None:
    if job.blueprint is None:
        return
    pinning = job.pinning
    wanted = labels.hashed_name(job.name, "", f"{job.uid}/{encode(pinned_part(job.blueprint.spec)).decode()}")
    if wanted != pinning.wanted:
        pinning.wanted, pinning.checked, pinning.refusal = wanted, 0, None
    if pinning.current != wanted:
        # A lane of its own for each version, so that a mended template does not sit out the last one's pause.
        state.want(("pin", job, wanted), Priority.STATUS, lambda: _next_request(state, job, wanted))


def tidy(state: State, job: Job) -> None:
    if _unused(job):
        state.want(("unpin", job), Priority.BACKGROUND, lambda: _delete_unused(state, job))


def definition_of(state: State, instance: Instance) -> Definition | None:
    """What a started run executes. None while it is being read, or if it is lost."""
    work, job = state.work(instance), instance.job
    revision = work.status["revision"]
    if work.definition is None and job.blueprint and revision == job.pinning.wanted:
        work.definition = job.blueprint.definition
    if work.definition or work.definition_lost:
        return work.definition

    def then(answer: Response) -> None:
        if work.status.get("revision") == revision:
            work.definition_lost = answer.code == 404
            if answer.ok:
                work.definition = define(JobSpec.model_validate(answer.body["data"]))
        state.touch(Stage.INSTANCE, instance)

    read = Request(Verb.GET, REVISIONS, (job.key[0], revision), on_response=then)
    state.want(("definition", instance), Priority.START, lambda: None if work.definition or instance.gone else read)
    return None


def _distinct_steps(definition: Definition) -> list[Step]:
    return list({encode(step.template): step for step in reversed(definition.steps.values())}.values())[::-1]


def _next_request(state: State, job: Job, wanted: str) -> Request | None:
    pinning, blueprint, uid = job.pinning, job.blueprint, job.uid
    if blueprint is None or uid is None or pinning.wanted != wanted or pinning.current == wanted:
        return None
    steps = _distinct_steps(blueprint.definition)
    step = steps[pinning.checked] if pinning.checked < len(steps) else None

    def then(answer: Response) -> None:
        if job.pinning is not pinning or pinning.wanted != wanted:
            return
        # A quota that is used up for now says nothing about the template.
        if answer.ok or answer.code == 409 or (step and "exceeded quota" in answer.message):
            pinning.checked, pinning.refusal = pinning.checked + 1, None
            if step is None:
                earlier = {*pinning.earlier, pinning.current or wanted} - {wanted}
                pinning.current, pinning.earlier = wanted, sorted(earlier)
            pin(state, job)
        elif answer.refused:
            pinning.refusal = _refusal(job, step, answer)
        elif answer.code == 500:  # as from a webhook that is down
            pinning.refusal = Invalid(CHECKING, f"its pod template cannot be checked yet: {answer.message}")
        state.touch(Stage.READINESS, job)

    metadata: Json = {"namespace": job.key[0], "name": wanted, "labels": {labels.JOB: job.name}}
    if step:
        metadata["name"] = labels.hashed_name(job.name.replace(".", "-"), "check", wanted)
        request = creation(BATCH_JOBS, batch_job(step, metadata, {}), then)
        request.query = {"dryRun": "All", "fieldValidation": "Strict"}
    else:
        metadata["ownerReferences"] = [owner_reference(JOBS, job.name, uid)]
        assert job.meta is not None
        revision = {"metadata": metadata, "revision": job.meta.generation, "data": pinned_part(blueprint.spec)}
        request = creation(REVISIONS, revision, then)
    request.backoff = (2, _RECHECK)
    return request


def _refusal(job: Job, step: Step | None, answer: Response) -> Invalid:
    if step is None:
        return Invalid("RevisionRefused", f"its ControllerRevision was refused: {answer.message}")
    where = f"nodes[{step.name}]: " if job.spec and job.spec.nodes else ""
    cause = answer.message.split(" is invalid: ", 1)[-1].split("cannot be handled as a Job: ", 1)[-1]
    return Invalid("InvalidTemplate", f"{where}the API server refuses its pod: {cause}; correct container or template")


def _unused(job: Job) -> str | None:
    pinning = job.pinning
    if not pinning.earlier or not (pinning.stored == pinning.current == pinning.wanted):
        return None
    used = {instance.status.get("revision") for instance in job.open}
    used.update(instance.stored.read().get("revision") for instance in job.open)
    return next((name for name in pinning.earlier if name not in used), None)


def _delete_unused(state: State, job: Job) -> Request | None:
    name, pinning = _unused(job), job.pinning
    if name is None:
        return None

    def then(answer: Response) -> None:
        if pinning.current == name:  # the edit was undone meanwhile, and this may have deleted its revision
            pinning.current, pinning.checked = None, 0
            pin(state, job)
            state.touch(Stage.READINESS, job)
        if (answer.ok or answer.code == 404) and name in pinning.earlier:
            pinning.earlier.remove(name)
        state.touch(Stage.UPKEEP, job)

    request = deletion(REVISIONS, (job.key[0], name), None)
    request.on_response = then
    return request

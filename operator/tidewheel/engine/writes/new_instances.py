"""Creating the instance of a period or a message. Its name is the lock that lets it exist only once."""

from collections.abc import Callable

from tidewheel.api import labels
from tidewheel.api.base import Json
from tidewheel.api.reasons import Cause, Reason
from tidewheel.engine.model.objects import Job
from tidewheel.engine.model.state import State
from tidewheel.periods.clock import local_text
from tidewheel.ports.requests import INSTANCES, JOBS, REFUSALS, Priority, Request, Response, creation, owner_reference


def create_period_instance(
    state: State, job: Job, plan_time: int, priority: Priority, parts: Callable[[], Json | None]
) -> None:
    """`parts` gives the labels, annotations and spec fields of the instance, or None if it is no longer wanted."""

    def build() -> Request | None:
        period = job.record.at(plan_time, extended=True)
        if not job.exists or period is None or plan_time in job.periods or not job.recorder.schedule_is_stored:
            return None
        wanted = parts()
        name = wanted and free_name(state, job, job.period_names(plan_time, period.timetable))
        if not wanted or not name:
            return None
        spec = {"planTime": local_text(plan_time, period.timetable.zone), **wanted.get("spec", {})}
        annotations = wanted.get("annotations", {})
        if period.virtual and plan_time <= job.record.created:
            annotations = {**annotations, labels.RECURRENCE: period.timetable.recurrence}
        return instance_creation(job, name, {**wanted, "annotations": annotations, "spec": spec})

    state.queue_write((job, plan_time), priority, build)


def instance_creation(job: Job, name: str, parts: Json) -> Request:
    def on_response(response: Response) -> None:
        message = f"the API server refuses its instances, so nothing new runs: {response.message}"
        if response.ok or response.refused:
            # The first refusal is kept: each names its own instance, so a later one would rewrite the status.
            refusal = job.instance_refusal or Cause(Reason.INSTANCE_REFUSED, message)
            job.instance_refusal = None if response.ok else refusal
            job.requeue_upkeep()

    metadata = {
        "namespace": job.key[0],
        "name": name,
        "labels": {labels.JOB: job.name, **parts["labels"]},
        "annotations": parts.get("annotations", {}),
        "ownerReferences": [owner_reference(JOBS, job.name, str(job.uid))],
        "finalizers": [labels.FINALIZER],
    }
    request = creation(INSTANCES, {"metadata": metadata, "spec": {"job": job.name, **parts["spec"]}}, on_response)
    request.shown_codes = REFUSALS
    return request


def free_name(state: State, job: Job, names: tuple[str, str]) -> str | None:
    """If neither is free, the Job is woken when one is."""
    for name in names:
        holder = state.instances.get((job.key[0], name))
        if holder is None:
            return name
        if holder.is_orphaned or holder.is_discarded or holder.meta.deleted:
            break  # this name will be free in a moment
    state.name_waiters[job.key[0], name] = job
    return None

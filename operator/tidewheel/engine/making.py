"""Making and withdrawing the instances of periods."""

from collections.abc import Callable, Iterator

from tidewheel.api import labels
from tidewheel.api.base import Invalid, Json
from tidewheel.engine.agenda import Stage
from tidewheel.engine.linking import index_for_pruning, period_names
from tidewheel.engine.objects import Instance, Job
from tidewheel.engine.state import State
from tidewheel.periods.clock import local_text
from tidewheel.periods.record import Outcome
from tidewheel.ports.requests import INSTANCES, JOBS, Priority, Request, Response, creation, owner_reference


def owed_periods(job: Job, after: int | None = None) -> Iterator[int]:
    """The due periods that have no instance, oldest first."""
    for span in job.record.spans_with(Outcome.PENDING):
        if after is None or span.last > after:
            periods = span.periods() if after is None else job.record.periods(max(span.first, after + 1), span.last)
            yield from (plan_time for plan_time in periods if plan_time not in job.periods)


def make_live(state: State, job: Job, plan_time: int, priority: Priority) -> None:
    def parts() -> Json | None:
        period = job.record.at(plan_time)
        suspended = plan_time > job.record.through and job.terms is not None and job.terms.suspended
        if period is None or period.outcome is not Outcome.PENDING or suspended:
            return None
        return {"labels": {labels.ORIGIN: "Schedule"}}

    make(state, job, plan_time, priority, parts)


def make(state: State, job: Job, plan_time: int, priority: Priority, parts: Callable[[], Json | None]) -> None:
    """`parts` gives the labels, annotations and spec fields of the instance, or None if it is no longer wanted."""

    def build() -> Request | None:
        period = job.record.at(plan_time, extended=True)
        if not job.exists or period is None or plan_time in job.periods or not job.terms_are_stored:
            return None
        wanted = parts()
        name = wanted and free_name(state, job, period_names(job, plan_time, period.timetable))
        if not wanted or not name:
            return None
        spec = {"planTime": local_text(plan_time, period.timetable.zone), **wanted.get("spec", {})}
        return instance_creation(state, job, name, {**wanted, "spec": spec})

    state.want((job, plan_time), priority, build)


def instance_creation(state: State, job: Job, name: str, parts: Json) -> Request:
    def then(answer: Response) -> None:
        told = f"the API server refuses its instances, so nothing new runs: {answer.message}"
        if answer.ok or answer.refused:
            # The first refusal stands: each names its own instance, and would rewrite the status.
            job.refusal = None if answer.ok else job.refusal or Invalid("InstanceRefused", told)
            state.touch(Stage.UPKEEP, job)

    metadata = {
        "namespace": job.key[0],
        "name": name,
        "labels": {labels.JOB: job.name, **parts["labels"]},
        "annotations": parts.get("annotations", {}),
        "ownerReferences": [owner_reference(JOBS, job.name, str(job.uid))],
        "finalizers": [labels.FINALIZER],
    }
    return creation(INSTANCES, {"metadata": metadata, "spec": {"job": job.name, **parts["spec"]}}, then)


def free_name(state: State, job: Job, names: tuple[str, str]) -> str | None:
    for name in names:
        holder = state.instances.get((job.key[0], name))
        if holder is None:
            return name
        if holder.abandoned or holder.doomed or holder.meta.deleted:
            break  # the name will be free in a moment
    state.name_waiters[job.key[0], name] = job
    return None


def doom(state: State, instance: Instance) -> None:
    """Has the instance deleted, with no effect on the record."""
    instance.doomed = True
    index_for_pruning(instance)
    state.touch(Stage.INSTANCE, instance)

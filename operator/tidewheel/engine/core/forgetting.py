"""Takes a namespace out of the state, which is then as if it had never had that namespace's objects."""

from collections.abc import Hashable
from typing import Any

from tidewheel.engine.jobs.backlog import drop_backlog
from tidewheel.engine.model.object_poller import ObjectPoller
from tidewheel.engine.model.objects import BackfillJobProgress, Job
from tidewheel.engine.model.stages import Stage
from tidewheel.engine.model.state import State
from tidewheel.periods.clock import ALL_TIME
from tidewheel.ports.connectors import CloseStreamRequest
from tidewheel.ports.requests import Key


def forget_namespace(state: State, namespace: str) -> None:
    """Nothing that stays may wake a forgotten object, or that would be reconciled beside its own later copy."""
    for job in [job for key, job in state.jobs.items() if key[0] == namespace]:
        _stop_waiting(job)
        _unlink(state, job)
        state.unchecked_for_cycles.pop(job, None)
        if job.stream:
            state.connector_requests.append(CloseStreamRequest(job.key))
    indexes: list[dict[Key, Any]] = [*state.objects.values(), state.renamed_to, state.name_waiters]
    for index in indexes:
        for key in [key for key in index if key[0] == namespace]:
            del index[key]
    state.job_waiters = {job: waiters for job, waiters in state.job_waiters.items() if job.key[0] != namespace}
    state.pollers.forget(namespace)
    state.work_queue.discard_all(lambda subject: namespace_of(subject) == namespace)
    state.write_queue.abandon(namespace)


def namespace_of(subject: Hashable) -> str | None:
    """Of a subject of the work queue. A semaphore has none."""
    if isinstance(subject, ObjectPoller):
        return subject.key[0][0]
    owner = subject.job if isinstance(subject, BackfillJobProgress) else subject
    return getattr(owner, "key", (None,))[0]


def _stop_waiting(job: Job) -> None:
    drop_backlog(job)
    for instance in job.instances:
        if instance.active:
            instance.active.stop_waiting(instance)


def _unlink(state: State, job: Job) -> None:
    """Dependencies are the only links between namespaces. A dependant links again, to a Job that does not exist."""
    for upstream in job.upstreams:
        upstream.dependants.pop(job, None)
    job.requeue_upstream_upkeep()
    for dependant in job.dependants:
        dependant.upstreams = [upstream for upstream in dependant.upstreams if upstream is not job]
        state.requeue(Stage.JOB_SPEC, dependant)
    for member in job.cycle:
        member.cycle = tuple(other for other in member.cycle if other is not job)
    job.recorder.wake_waiters(*ALL_TIME)

"""Gives Jobs from files a past, in which every period has succeeded and left the outputs that are read."""

from tidewheel.api import labels
from tidewheel.api.base import Json
from tidewheel.api.instance import NodePhase, Phase
from tidewheel.api.values import format_time
from tidewheel.engine import Job
from tidewheel.periods.clock import local_text
from tidewheel.periods.windows import match
from tidewheel.ports.requests import INSTANCES, JOBS
from tidewheel.simulator.store import Store


def begin_history(store: Store, job: Job, first: int) -> None:
    """Its history begins just before `first`. The engine's settings say that all earlier periods have succeeded."""
    if (schedule := job.recorder.schedule) and schedule.recurrence:
        begins = format_time(first - 1)
        status = {"since": begins, "through": begins, **schedule._asdict()}
        store.update_status(JOBS, {**store.get(JOBS, job.key), "status": status})


def leave_outputs(store: Store, job: Job, first: int, last: int, outputs: dict[str, Json]) -> None:
    """Outputs live on instances, so the earlier periods whose outputs this Job reads get one."""
    timetable = job.record.timetable
    if timetable is None or job.compiled is None:
        return
    for dependency, upstream in zip(job.compiled.spec.dependencies, job.upstreams, strict=True):
        if upstream.name in job.compiled.reads_upstreams and upstream.name in outputs:
            for plan_time in timetable.between(first, last):
                read = match(dependency, timetable, plan_time, upstream.record).last
                if read is not None and read < first:
                    _leave_instance(store, upstream, read, outputs[upstream.name])


def _leave_instance(store: Store, job: Job, plan_time: int, outputs: Json) -> None:
    timetable = job.record.timetable
    assert timetable is not None
    name, written = job.period_name(plan_time, timetable), local_text(plan_time, timetable.zone)
    if (job.key[0], name) in store.objects[INSTANCES]:
        return
    metadata = {"namespace": job.key[0], "name": name, "finalizers": [labels.FINALIZER]}
    body = store.create(INSTANCES, {"metadata": metadata, "spec": {"job": job.name, "planTime": written}})
    ended = {"reason": "Completed", "finishedAt": format_time(plan_time)}
    nodes = {"main": {"phase": NodePhase.SUCCEEDED, **ended, "outputs": outputs}}
    run = {"observedGeneration": 1, "run": 1, "planTime": written, "revision": "earlier", "nodes": nodes}
    store.update_status(INSTANCES, {**body, "status": {"phase": Phase.SUCCEEDED, **ended, **run}})

"""Instances whose Job is deleted with `--cascade=orphan`. A run that has started goes on without it."""

from tidewheel.engine.model.objects import Instance
from tidewheel.engine.model.state import State
from tidewheel.ports.requests import JOBS, Priority, Request, Response, Verb


def is_left_running(state: State, instance: Instance) -> bool:
    """A process that did not see the deletion can tell by the run's revision, which has lost its owner too."""
    revision = state.revisions.get((instance.key[0], instance.status["revision"]))
    job = instance.job
    last_uid = job.meta.uid if job.meta else job.histories.removal and job.histories.removal[0]
    return (job.left_by is not None and job.left_by == last_uid) or (revision is not None and not revision.is_owned)


def read_job_if_disowned(state: State, instance: Instance) -> None:
    """The garbage collector's patch may be seen before the Job's deletion. Giving the owner back would then have the
    instance deleted after all."""
    if not instance.was_just_disowned:
        return

    def on_response(response: Response) -> None:
        instance.was_just_disowned = not (response.ok or response.code == 404)
        instance.wake()

    def build() -> Request | None:
        read = Request(Verb.GET, JOBS, instance.job.key, uid=instance.job.uid, on_response=on_response)
        return read if instance.was_just_disowned and not instance.is_gone else None

    state.queue_write((instance, JOBS), Priority.STATUS, build)

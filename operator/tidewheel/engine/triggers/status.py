"""How a Job's stream stands, and what the instance of a message means for it."""

from tidewheel.api.reasons import Cause, Reason
from tidewheel.api.status import TriggerStatus
from tidewheel.api.values import one_line
from tidewheel.engine.model.copies import is_unstarted_copy
from tidewheel.engine.model.objects import Instance, Job
from tidewheel.engine.model.stream import StreamState


def trigger_status(job: Job) -> TriggerStatus | None:
    stream = job.stream
    if stream is None:
        return None
    state, (reason, message) = _state(job, stream)
    status: TriggerStatus = {**stream.positions.write(), "state": state, "reason": reason, "message": one_line(message)}
    if stream.ends is not None:
        status["lag"] = sum(stream.positions.left(partition, end) for partition, end in stream.ends.items())
    return status


def holding_instance(job: Job) -> str | None:
    """The name of a failed instance that keeps the Job from taking messages."""
    return next(iter(_holding(job).values()), None)


def holds_stream(instance: Instance) -> bool:
    return instance.meta.uid in _holding(instance.job)


def repeats_a_message(instance: Instance) -> bool:
    """Whether an instance without a status stands for a message that is done."""
    stream, event = instance.job.stream, instance.spec.event
    if stream is None or event is None or not instance.is_from_stream or instance.observed.run:
        return False
    return event.stream == stream.positions.digest and stream.positions.has(event.partition, event.offset)


def position_is_stored(instance: Instance) -> bool:
    """True also for an instance that stands for no message of the Job's present stream."""
    stream, event = instance.job.stream, instance.spec.event
    if stream is None or event is None or not instance.is_from_stream:
        return True
    if event.stream not in (stream.stored.digest, stream.positions.digest) or is_unstarted_copy(instance):
        return True
    return event.stream == stream.stored.digest and stream.stored.has(event.partition, event.offset)


def _holding(job: Job) -> dict[str, str]:
    suspends = job.spec and job.spec.trigger and job.spec.trigger.on_failure == "Suspend"
    return job.stream.failed if job.stream and suspends else {}


def _suspension_is_marked(stream: StreamState) -> bool:
    """Until a poll has found the stream's ends and they are stored, a new message counts as one from before."""
    marks = stream.positions.skipping_from
    return marks == stream.stored.skipping_from and (bool(marks) or stream.ends == {})


def _state(job: Job, stream: StreamState) -> tuple[str, Cause]:
    if stream.problem:
        return "Stalled" if stream.problem.reason in (
            Reason.POSITION_LOST,
            Reason.RESTORED,
        ) else "Failing", stream.problem
    if job.spec and job.spec.suspend:
        if job.spec.trigger and job.spec.trigger.start_from == "Latest" and not _suspension_is_marked(stream):
            return "Suspending", Cause(Reason.SUSPENDED, "suspended: noting from where to pass over messages")
        return "Suspended", Cause(Reason.SUSPENDED, "suspended: it takes no messages")
    if failed := holding_instance(job):
        return "Held", Cause(Reason.INSTANCE_FAILED, f"{failed} failed: rerun, force or delete it")
    if stream.ends is None or stream.positions.skipping_from or stream.stored.skipping_from:
        return "Connecting", Cause(Reason.CONNECTING, "connecting to its stream")
    return "Connected", Cause(Reason.CONNECTED, "reading its stream")

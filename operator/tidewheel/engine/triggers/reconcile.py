"""Reconciles a Job's trigger: creates exactly one instance for each message, as far as the Job has room.

An offset is done once its instance has a stored status, and that instance stays until the Job's status says so.
"""

from copy import deepcopy

from tidewheel.api import labels
from tidewheel.api.base import Json
from tidewheel.api.values import format_time
from tidewheel.engine.model.copies import is_unstarted_copy
from tidewheel.engine.model.indexing import discard_instance
from tidewheel.engine.model.messages import event_of
from tidewheel.engine.model.objects import Job
from tidewheel.engine.model.positions import Positions
from tidewheel.engine.model.stages import Stage
from tidewheel.engine.model.state import State
from tidewheel.engine.model.stream import StreamState
from tidewheel.engine.triggers.polling import poll_stream, stream_source
from tidewheel.engine.triggers.status import holding_instance
from tidewheel.engine.writes.new_instances import free_name, instance_creation
from tidewheel.ports.connectors import CloseStreamRequest, Message, StreamSource
from tidewheel.ports.requests import Priority, Request


def apply_stored_positions(state: State, job: Job) -> None:
    """For a history that has just been loaded. From here on the positions are in `job.stream`."""
    stored = job.recorder.contents.stream
    _replace_stream(state, job, StreamState(stored, deepcopy(stored)) if stored else None)
    job.recorder.contents.stream = None


def merge_positions(job: Job, other: Positions) -> None:
    """For a history that has come late. Without it, the Job has passed over every message from before its start."""
    stream = job.stream or StreamState(Positions(other.stream), Positions())
    if stream.positions.stream == other.stream and stream.positions.stream_id in (None, other.stream_id):
        older, newer = other, stream.positions
        if newer.stream_id and sum(newer.began_at.values()) < sum(older.began_at.values()):
            older, newer = newer, older
        older.add_taken(newer)
        older.restored |= newer.restored
        job.stream = StreamState(older, stream.stored, stream.polling)


def _replace_stream(state: State, job: Job, stream: StreamState | None) -> None:
    if job.stream:
        state.connector_requests.append(CloseStreamRequest(job.key))
    job.stream = stream


def apply_trigger(state: State, job: Job, *, is_another_job: bool) -> None:
    """Follows an edit of the Job. One that is deleted, or whose spec cannot be read, keeps its positions."""
    trigger = job.spec.trigger if job.spec and job.exists and not job.history_problem else None
    if job.stream and job.exists and job.spec and job.spec.trigger is None:
        _replace_stream(state, job, None)
    elif job.stream and is_another_job and (job.stream.polling or job.stream.ends or job.stream.problem):
        _replace_stream(state, job, StreamState(job.stream.positions, job.stream.stored))
    elif job.stream is None and trigger:
        job.stream = StreamState(Positions(), Positions())
    if job.stream and job.spec and trigger:
        source = stream_source(job, trigger)
        if job.stream.positions.stream != (name := f"{source.kind}:{source.stream}"):
            job.stream = StreamState(Positions(name), job.stream.stored, job.stream.polling)
        job.stream.next_poll = 0
        if job.stream.suspended and not job.spec.suspend:
            job.stream.resumed_at = state.now
        job.stream.suspended = job.spec.suspend
        # Suspending it is how a person lets the messages since a restored copy run. Polling passes over them.
        job.stream.positions.restored &= not (job.spec.suspend and trigger.start_from != "Latest")


def reconcile_stream(state: State, job: Job) -> None:
    stream, spec = job.stream, job.spec
    if stream is None or spec is None or spec.trigger is None:
        return
    # Until a first position is stored, a restart would choose another, and pass over what came between.
    held = (
        spec.suspend
        or job.problem
        or not job.recorder.schedule_is_stored
        or stream.positions.restored
        or holding_instance(job)
        or stream.stored.stream_id != stream.positions.stream_id
    )
    room = 0 if held else spec.concurrency - sum(instance.is_from_stream for instance in job.open)
    for message in list(stream.pending.values())[: max(room, 0)]:
        _create_instance(state, job, stream, message, stream_source(job, spec.trigger))
    if stream.polling:
        return
    most = max(room - len(stream.pending), 0)
    if stream.next_poll <= state.now or (most and stream.has_more):
        poll_stream(state, job, stream, spec.trigger, most)
    else:
        state.requeue(Stage.JOB_UPKEEP, job, at=stream.next_poll)


_YEAR_3000 = 32_503_680_000


def _create_instance(state: State, job: Job, stream: StreamState, message: Message, source: StreamSource) -> None:
    position = message.partition, message.offset

    def build() -> Request | None:
        if job.stream is not stream or stream.pending.get(position) is not message or not job.exists:
            return None
        digest = stream.positions.digest
        suffix = f"{digest}-{message.partition}-{message.offset}"
        names = labels.instance_name(job.name, suffix), labels.spare_instance_name(job.name, suffix, 0)
        holder = state.instances.get((job.key[0], names[0]))
        if holder and holder.is_owned and not (holder.is_open or holder.is_discarded) and is_unstarted_copy(holder):
            discard_instance(holder)
        name = free_name(state, job, names)
        sent = message.timestamp if message.timestamp and 0 < message.timestamp < _YEAR_3000 else state.now
        spec = {"planTime": format_time(sent), "event": event_of(message, source, digest)}
        parts: Json = {"labels": {labels.ORIGIN: labels.FROM_EVENT}, "spec": spec}
        return instance_creation(job, name, parts) if name else None

    state.queue_write((job, position), Priority.START, build)

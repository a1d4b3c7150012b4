"""A Job with a trigger: polling its stream, and making exactly one instance of each message.

An offset is dealt with once its instance has a stored status, and that instance stays until the Job's status says so.
"""

import math

from tidewheel.api import labels
from tidewheel.api.base import Json
from tidewheel.api.reasons import Cause
from tidewheel.api.status import TriggerStatus
from tidewheel.api.trigger import Trigger
from tidewheel.api.values import format_time, one_line, parse_duration
from tidewheel.engine import notices
from tidewheel.engine.agenda import Stage
from tidewheel.engine.making import free_name, instance_creation
from tidewheel.engine.messages import event_of
from tidewheel.engine.objects import Instance, Job, Stream
from tidewheel.engine.positions import Positions
from tidewheel.engine.state import State
from tidewheel.engine.stream_instances import note_instance
from tidewheel.ports.connectors import CloseStreamRequest, Message, PollRequest, PollResult, StreamSource
from tidewheel.ports.requests import JOBS, Priority, Request

_PAUSE_AFTER_TROUBLE = 5
_YEAR_3000 = 32_503_680_000


def read_trigger(state: State, job: Job, *, reborn: bool) -> None:
    trigger = job.spec.trigger if job.spec and job.exists and not job.unreadable else None
    if job.stream and (reborn or (job.spec and trigger is None)):
        job.stream = None
        state.questions.append(CloseStreamRequest(job.key))
    if job.stream is None and job.exists and not job.unreadable and (trigger or job.spec is None):
        stored: TriggerStatus = job.stored.read().get("trigger", {}) if reborn else {}
        if trigger or stored:
            job.stream = Stream(Positions.read(stored), Positions.read(stored))
    if job.stream and trigger:
        source = _source(job, trigger)
        if job.stream.positions.stream != f"{source.kind}:{source.stream}":
            job.stream = Stream(Positions(f"{source.kind}:{source.stream}"), job.stream.stored, job.stream.polling)
        job.stream.next_poll = 0
        if job.stream.suspended and job.spec and not job.spec.suspend:
            job.stream.resumed_at = state.now
        job.stream.suspended = bool(job.spec and job.spec.suspend)


def follow(state: State, job: Job) -> None:
    stream, spec = job.stream, job.spec
    if stream is None or spec is None or spec.trigger is None:
        return
    trigger, room = spec.trigger, 0
    # Until a first position is stored, a restart would choose another, and pass over what came between.
    if (
        not (spec.suspend or job.problem or _holder(job, trigger))
        and stream.stored.stream_id == stream.positions.stream_id
    ):
        room = spec.concurrency - sum(instance.from_stream for instance in job.open)
    for position, message in list(stream.inbox.items())[: max(room, 0)]:
        _make(state, job, stream, position, message, _source(job, trigger))
    if stream.polling:
        return
    most = max(room - len(stream.inbox), 0)
    if stream.next_poll <= state.now or (most and stream.has_more):
        _poll(state, job, stream, trigger, most)
    else:
        state.agenda.wake_at(stream.next_poll, Stage.UPKEEP, job)


def status_of(job: Job) -> TriggerStatus | None:
    stream, spec = job.stream, job.spec
    if stream is None:
        return None
    holder = _holder(job, spec.trigger) if spec and spec.trigger else None
    if stream.trouble:
        condition, (reason, message) = (
            "Stalled" if stream.trouble.reason == "PositionLost" else "Failing",
            stream.trouble,
        )
    elif spec and spec.suspend:
        condition, reason, message = "Suspended", "Suspended", "suspended: it takes no messages"
    elif holder:
        condition, reason, message = "Held", "InstanceFailed", f"{holder.name} failed: rerun, force or delete it"
    elif stream.ends is None:
        condition, reason, message = "Connecting", "Connecting", "connecting to its stream"
    else:
        condition, reason, message = "Connected", "Connected", "reading its stream"
    status: TriggerStatus = {
        **stream.positions.write(),
        "state": condition,
        "reason": reason,
        "message": one_line(message),
    }
    if stream.ends is not None:
        status["lag"] = sum(stream.positions.left(partition, end) for partition, end in stream.ends.items())
    return status


def _source(job: Job, trigger: Trigger) -> StreamSource:
    namespace, group = job.key[0], f"tidewheel.{job.key[0]}.{job.name}"
    if kafka := trigger.kafka:
        return StreamSource("kafka", (namespace, kafka.connection), kafka.topic, kafka.consumer_group or group)
    assert trigger.dis is not None
    return StreamSource(
        "dis", (namespace, trigger.dis.connection), trigger.dis.stream, trigger.dis.consumer_group or group
    )


def _holder(job: Job, trigger: Trigger) -> Instance | None:
    return next(iter(job.stream.failed), None) if job.stream and trigger.on_failure == "Suspend" else None


def _make(
    state: State, job: Job, stream: Stream, position: tuple[int, int], message: Message, source: StreamSource
) -> None:
    def build() -> Request | None:
        if job.stream is not stream or stream.inbox.get(position) is not message or not job.exists:
            return None
        digest = stream.positions.digest
        suffix = f"{digest}-{message.partition}-{message.offset}"
        name = free_name(
            state, job, (labels.instance_name(job.name, suffix), labels.spare_instance_name(job.name, suffix, 0))
        )
        sent = message.timestamp if message.timestamp and 0 < message.timestamp < _YEAR_3000 else state.now
        spec = {"planTime": format_time(sent), "event": event_of(message, source, digest)}
        parts: Json = {"labels": {labels.ORIGIN: labels.FROM_EVENT}, "spec": spec}
        return instance_creation(state, job, name, parts) if name else None

    state.want((job, position), Priority.START, build)


def _poll(state: State, job: Job, stream: Stream, trigger: Trigger, most: int) -> None:
    positions, stored = stream.positions, stream.stored
    starts = {
        partition: positions.position(partition, stream.fetched.get(partition, 0)) for partition in positions.done
    }
    commit = {partition: stored.position(partition) for partition in stored.done if stored.digest == positions.digest}
    passing = trigger.start_from == "Latest" and job.spec is not None and job.spec.suspend

    def then(reply: PollResult | Cause) -> None:
        if job.stream:
            job.stream.polling = False
        state.touch(Stage.UPKEEP, job)
        if job.stream is not stream:
            return
        interval = max(parse_duration(trigger.poll_interval), 0.1)
        stream.has_more, stream.next_poll = False, state.now + interval
        if isinstance(reply, Cause):
            stream.trouble, stream.next_poll = reply, state.now + _PAUSE_AFTER_TROUBLE
        elif reply.stream_id != stream.positions.stream_id:
            _begin(state, job, stream, reply, passing)
        else:
            _take(stream, reply, starts, most, passing)
        if job.spec and job.spec.suspend != passing and trigger.start_from == "Latest":
            stream.next_poll = 0

    stream.polling = True
    state.questions.append(PollRequest(job.key, _source(job, trigger), positions.stream_id, starts, most, commit, then))


def _begin(state: State, job: Job, stream: Stream, reply: PollResult, passing: bool) -> None:
    """A first start takes only new messages; a stream that was created again, all that it holds."""
    old = stream.positions
    unread = sum(old.left(partition, end) for partition, end in (stream.ends or {}).items()) - len(stream.made)
    if unread > 0 and not passing:
        stream.trouble = _lost(f"the stream was deleted and created again with {unread} of its messages not taken")
        return
    if old.stream_id is not None and job.meta:
        told = "the stream was deleted and created again: it is read from its start; what was unread is lost"
        notices.notify(state, JOBS, job.key, job.meta.uid, "StreamRecreated", told, reply.stream_id)
    stream.positions = Positions(old.stream, reply.stream_id)
    stream.inbox, stream.made, stream.fetched, stream.unsure = {}, set(), {}, {}
    for partition, extent in reply.extents.items():
        stream.positions.add(partition, -1, (extent.end if old.stream_id is None else extent.earliest) - 1)
    for instance in job.instances:
        note_instance(instance)
    _take(stream, PollResult(reply.stream_id, reply.extents, [], {}), {}, 0, passing)


def _take(stream: Stream, reply: PollResult, starts: dict[int, int], most: int, passing: bool) -> None:
    positions, stream.trouble = stream.positions, None
    if stream.resumed_at and not passing and positions.passing_from:
        stream.unsure = {
            p: range(lo, reply.extents[p].end) for p, lo in positions.passing_from.items() if p in reply.extents
        }
    for message in reply.messages:
        partition, offset = message.partition, message.offset
        positions.add(partition, starts[partition], offset - 1)  # offsets that hold no message
        starts[partition] = stream.fetched[partition] = offset + 1
        if _came_just_before_resuming(stream, message):
            positions.add(partition, offset, offset)
        elif not positions.has(partition, offset) and (partition, offset) not in stream.made:
            stream.inbox[partition, offset] = message
    for partition, reached in reply.reached.items():
        positions.add(partition, starts[partition], reached - 1)
    for partition, extent in reply.extents.items():
        if partition not in positions.done:
            positions.add(partition, -1, extent.earliest - 1)
        if passing:
            positions.add(partition, -1, extent.earliest - 1)
            positions.add(partition, positions.passing_from.setdefault(partition, extent.end), extent.end - 1)
        position = positions.position(partition, stream.fetched.get(partition, 0))
        if position > extent.end and passing:
            positions.done[partition].remove(extent.end, 2**63)
            stream.fetched.pop(partition, None)
        elif not extent.earliest <= position <= extent.end:
            stream.trouble = _lost(f"partition {partition} no longer holds offset {position}")
        elif position < extent.end and (reply.messages or not most):
            stream.has_more = True
    if not passing:
        positions.passing_from.clear()
    stream.has_more &= stream.trouble is None
    stream.ends = {partition: extent.end for partition, extent in reply.extents.items()}


def _came_just_before_resuming(stream: Stream, message: Message) -> bool:
    """Between the last poll of a suspension and the first after it, only a message's own time can tell."""
    return (
        message.offset in stream.unsure.get(message.partition, ())
        and (message.timestamp or math.inf) < stream.resumed_at
    )


def _lost(cause: str) -> Cause:
    return Cause(
        "PositionLost", f"{cause}; to go on without them, set startFrom: Latest, suspend the Job and resume it"
    )

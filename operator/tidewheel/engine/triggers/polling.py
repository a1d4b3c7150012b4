"""Polls a stream, and takes each result into the Job's positions."""

import math

from tidewheel.api.reasons import Cause, Reason
from tidewheel.api.trigger import Trigger
from tidewheel.api.values import parse_duration
from tidewheel.engine.model.indexing import index_in_stream
from tidewheel.engine.model.objects import Job
from tidewheel.engine.model.positions import Positions
from tidewheel.engine.model.state import State
from tidewheel.engine.model.stream import StreamState
from tidewheel.engine.writes.events import emit_event
from tidewheel.ports.connectors import Message, PollRequest, PollResult, StreamSource
from tidewheel.ports.requests import JOBS

_PAUSE_AFTER_ERROR = 5
_RESTORED = Cause(
    Reason.RESTORED,
    "its positions were restored from a copy, so later messages may have run elsewhere; suspend the Job and resume it "
    "to run them, or set startFrom: Latest first to pass over them",
)


def stream_source(job: Job, trigger: Trigger) -> StreamSource:
    namespace, group = job.key[0], f"tidewheel.{job.key[0]}.{job.name}"
    if kafka := trigger.kafka:
        return StreamSource("kafka", (namespace, kafka.connection), kafka.topic, kafka.consumer_group or group)
    dis = trigger.dis
    assert dis is not None
    return StreamSource("dis", (namespace, dis.connection), dis.stream, dis.consumer_group or group)


def poll_stream(state: State, job: Job, stream: StreamState, trigger: Trigger, most: int) -> None:
    positions, stored = stream.positions, stream.stored
    starts = {each: positions.position(each, stream.fetched.get(each, 0)) for each in positions.done}
    commit = {partition: stored.position(partition) for partition in stored.done if stored.digest == positions.digest}
    # Under startFrom: Latest, the messages that come during a suspension never get an instance.
    skipping = trigger.start_from == "Latest" and job.spec is not None and job.spec.suspend

    def on_response(response: PollResult | Cause) -> None:
        if job.stream:
            job.stream.polling = False
        job.requeue_upkeep()
        if job.stream is not stream:
            return
        stream.has_more, stream.next_poll = False, state.now + max(parse_duration(trigger.poll_interval), 0.1)
        if isinstance(response, Cause):
            stream.problem, stream.next_poll = response, state.now + _PAUSE_AFTER_ERROR
        elif response.stream_id != stream.positions.stream_id:
            _begin_stream(state, job, stream, response, skipping)
        else:
            _take_result(stream, response, starts, most, skipping)
        if job.spec and job.spec.suspend != skipping and trigger.start_from == "Latest":
            stream.next_poll = 0

    stream.polling = True
    source = stream_source(job, trigger)
    state.connector_requests.append(
        PollRequest(job.key, source, positions.stream_id, starts, most, commit, on_response)
    )


def _begin_stream(state: State, job: Job, stream: StreamState, result: PollResult, skipping: bool) -> None:
    """A first start takes only new messages. Of a stream that was created again, it takes all."""
    old = stream.positions
    unread = sum(old.left(partition, end) for partition, end in (stream.ends or {}).items()) - len(stream.created)
    old.lost = old.lost or max(unread, 0)  # stored, since a new process has not seen the old stream's ends
    if old.lost and not skipping:
        stream.problem = _lost(f"the stream was deleted and created again with {old.lost} of its messages not taken")
        return
    if old.stream_id is not None and job.meta:
        message = "the stream was deleted and created again: it is read from its start; what was unread is lost"
        emit_event(state, JOBS, job.key, job.meta.uid, Cause(Reason.STREAM_RECREATED, message), result.stream_id)
    stream.positions = Positions(old.stream, result.stream_id)
    stream.pending, stream.created, stream.fetched, stream.maybe_suspended = {}, set(), {}, {}
    for partition, extent in result.extents.items():
        first = stream.positions.began_at[partition] = extent.end if old.stream_id is None else extent.earliest
        stream.positions.add(partition, -1, first - 1)
    for instance in job.instances:
        index_in_stream(instance)
    _take_result(stream, PollResult(result.stream_id, result.extents, [], {}), {}, 0, skipping)


def _take_result(stream: StreamState, result: PollResult, starts: dict[int, int], most: int, skipping: bool) -> None:
    positions, stream.problem = stream.positions, None
    positions.lost = 0
    if stream.resumed_at and not skipping and positions.skipping_from:
        stream.maybe_suspended = {
            p: range(lo, result.extents[p].end) for p, lo in positions.skipping_from.items() if p in result.extents
        }
    for message in result.messages:
        partition, offset = message.partition, message.offset
        positions.add(partition, starts[partition], offset - 1)  # offsets that hold no message
        starts[partition] = stream.fetched[partition] = offset + 1
        if _came_just_before_resuming(stream, message):
            positions.add(partition, offset, offset)
        elif not positions.has(partition, offset) and (partition, offset) not in stream.created:
            stream.pending[partition, offset] = message
    for partition, reached in result.reached.items():
        positions.add(partition, starts[partition], reached - 1)
    was_skipping = bool(positions.skipping_from)
    for partition, extent in result.extents.items():
        if skipping:
            # A partition that was added during the suspension holds nothing from before it.
            positions.skipping_from.setdefault(partition, extent.earliest if was_skipping else extent.end)
        if partition not in positions.done or skipping:
            positions.add(partition, -1, extent.earliest - 1)
        if skipping and positions.restored:
            positions.add(partition, -1, extent.end - 1)
        # If the Job was resumed during this poll, its ends may be past messages that came since.
        if skipping and stream.suspended:
            positions.add(partition, positions.skipping_from[partition], extent.end - 1)
        position = positions.position(partition, stream.fetched.get(partition, 0))
        if position > extent.end and skipping:
            positions.done[partition].remove(extent.end, 2**63)
            stream.fetched.pop(partition, None)
        elif not extent.earliest <= position <= extent.end:
            stream.problem = _lost(f"partition {partition} no longer holds offset {position}")
        elif position < extent.end and (result.messages or not most):
            stream.has_more = True
    if not skipping:
        positions.skipping_from.clear()
    positions.restored &= any(positions.left(partition, extent.end) for partition, extent in result.extents.items())
    if positions.restored:
        stream.problem = stream.problem or _RESTORED
    stream.has_more &= stream.problem is None
    stream.ends = {partition: extent.end for partition, extent in result.extents.items()}


def _came_just_before_resuming(stream: StreamState, message: Message) -> bool:
    """Between the last poll of a suspension and the first after it, only a message's own time can tell."""
    in_doubt = message.offset in stream.maybe_suspended.get(message.partition, ())
    return in_doubt and (message.timestamp or math.inf) < stream.resumed_at


def _lost(cause: str) -> Cause:
    fix = "to go on without them, set startFrom: Latest, suspend the Job and resume it"
    return Cause(Reason.POSITION_LOST, f"{cause}; {fix}")

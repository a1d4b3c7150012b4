"""What a real service cannot be made to do at a chosen moment."""

import asyncio
import weakref

from tidewheel.connectors.reader import Reader
from tidewheel.connectors.stream import Batch, limit_batch
from tidewheel.ports.connectors import Extent, Message, PollRequest


class Value:
    """Unlike bytes, it can tell when it has been freed."""


class Scripted:
    def __init__(self, partitions=1, end=2):
        self.extents = dict.fromkeys(range(partitions), Extent(0, end))
        self.id_after_reading, self.takes_commits, self.commits = "id", True, []
        self.alive = weakref.WeakSet()

    async def describe(self):
        return "id", self.extents

    async def identify(self):
        return self.id_after_reading

    async def read(self, partition, offset):
        messages = [Message(partition, number, None, None, Value()) for number in range(offset, 10)]
        self.alive.update(message.value for message in messages)
        return Batch(messages, 10)

    async def commit(self, positions):
        self.commits.append(positions)
        return self.takes_commits


def poll(reader, positions, most=100, commit=None):
    return asyncio.run(reader.poll(PollRequest(None, None, "id", positions, most, commit or {}, None)))


def test_what_came_after_the_description_waits_for_the_next_poll():
    reply = poll(Reader(Scripted(end=2)), {0: 0})
    assert ([message.offset for message in reply.messages], reply.reached) == ([0, 1], {0: 2})


def test_messages_of_a_stream_created_during_the_poll_are_not_given():
    stream = Scripted()
    stream.id_after_reading = "other"
    reply = poll(Reader(stream), {0: 0})
    assert (reply.messages, reply.reached) == ([], {})


def test_a_commit_that_has_to_wait_is_sent_again():
    reader = Reader(stream := Scripted())
    for stream.takes_commits in (False, True, True):
        poll(reader, {}, commit={0: 1})
    assert stream.commits == [{0: 1}, {0: 1}]


def test_memory_does_not_grow_with_partitions():
    reader, positions = Reader(stream := Scripted(partitions=200, end=10)), dict.fromkeys(range(200), 0)
    for _ in range(50):
        positions.update(poll(reader, positions, most=4).reached)
    assert positions == dict.fromkeys(range(200), 1)
    assert len(stream.alive) < 200


def test_a_batch_is_bounded_in_count_and_size_but_never_empty():
    def kept(size):
        return len(limit_batch([Message(0, 0, None, None, bytes(size))] * 5000))

    assert (kept(1), kept(300_000), kept(5_000_000)) == (512, 4, 1)

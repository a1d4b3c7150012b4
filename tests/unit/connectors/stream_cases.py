"""What holds for every kind of stream. A subclass gives `kind` and the fixture `service`."""

from collections import Counter

from tests.unit.connectors.asker import GROUP
from tidewheel.ports.connectors import Extent, Message


def values(reply):
    return [message.value for message in reply.messages]


class StreamCases:
    def read(self, asker, service, stream, positions, **more):
        return asker.read(self.kind, service.secret(), stream, positions, **more)

    def test_a_first_poll_describes_every_partition_and_reads_none(self, asker, service):
        stream = service.create(3)
        service.send(stream, b"a", b"b", partition=2)
        reply = asker.poll(self.kind, service.secret(), stream, None, {2: 0})
        assert reply.extents == {0: Extent(0, 0), 1: Extent(0, 0), 2: Extent(0, 2)}
        assert (reply.messages, reply.reached) == ([], {})

    def test_messages_come_whole(self, asker, service):
        stream, large = service.create(), bytes(range(256)) * 3000
        service.send(stream, b"", b"\xff\0", large, key="键".encode(), timestamp=1_700_000_000.5)
        expected = [Message(0, n, 1_700_000_000.5, "键".encode(), v) for n, v in enumerate([b"", b"\xff\0", large])]
        found = []
        for _ in expected:
            found += self.read(asker, service, stream, {0: len(found)}).messages
        assert found == expected

    def test_it_reads_from_any_position_and_no_more_than_asked(self, asker, service):
        stream = service.create(2)
        service.send(stream, *(b"%d" % n for n in range(5)))
        service.send(stream, b"not asked for", partition=1)
        for position, most, expected in [(0, 2, "01"), (2, 1, "2"), (1, 2, "12"), (4, 9, "4"), (0, 0, ""), (5, 9, "")]:
            reply = self.read(asker, service, stream, {0: position}, most=most)
            assert b"".join(values(reply)).decode() == expected
            assert reply.reached == ({0: position + len(expected)} if expected else {})

    def test_partitions_take_turns_and_nothing_is_lost_or_doubled(self, asker, service):
        stream = service.create(20)
        for partition in range(20):
            service.send(stream, *[b"x"] * (12 if partition == 0 else 2), partition=partition)
        positions, taken = dict.fromkeys(range(20), 0), []
        stream_id = asker.poll(self.kind, service.secret(), stream).stream_id
        while (reply := asker.poll(self.kind, service.secret(), stream, stream_id, positions, most=3)).messages:
            taken += [(message.partition, message.offset) for message in reply.messages]
            positions.update(reply.reached)
        assert Counter(partition for partition, _ in taken[:40]) == dict.fromkeys(range(20), 2)
        assert taken[40:] == [(0, offset) for offset in range(2, 12)]
        assert len(set(taken)) == 50

    def test_a_new_partition_appears(self, asker, service):
        stream = service.create()
        assert list(self.read(asker, service, stream, {}).extents) == [0]
        service.grow(stream, 2)
        service.send(stream, b"new", partition=1)
        assert values(self.read(asker, service, stream, {0: 0, 1: 0})) == [b"new"]

    def test_a_position_outside_the_extent_is_not_read(self, asker, service):
        stream = service.create()
        service.send(stream, b"a", b"b", b"c")
        service.expire(stream, 2)
        for position in (1, 4):
            reply = self.read(asker, service, stream, {0: position}, commit={0: 1})
            assert (reply.extents, reply.messages, reply.reached) == ({0: Extent(2, 3)}, [], {})
        assert values(self.read(asker, service, stream, {0: 2})) == [b"c"]

    def test_a_stream_created_again_has_another_id_and_no_old_message_or_commit(self, asker, service):
        stream = service.create()
        service.send(stream, b"old", b"old")
        old = self.read(asker, service, stream, {0: 0}, most=1)
        service.recreate(stream)
        service.send(stream, b"new", b"new")
        new = asker.poll(self.kind, service.secret(), stream, old.stream_id, {0: 1}, commit={0: 1})
        assert new.stream_id != old.stream_id
        assert (new.messages, service.committed(stream, GROUP)) == ([], {})
        assert values(self.read(asker, service, stream, {0: 1})) == [b"new"]

    def test_only_what_is_asked_is_committed(self, asker, service):
        stream = service.create(2)
        service.send(stream, b"a", b"b", b"c", partition=1)
        assert len(self.read(asker, service, stream, {1: 0}).messages) == 3
        assert service.committed(stream, GROUP) == {}
        for position in (1, 3):
            self.read(asker, service, stream, {1: 3}, commit={1: position})
            assert service.committed(stream, GROUP) == {1: position}
        self.read(asker, service, stream, {1: 3}, commit={1: 2}, group="another")
        assert (service.committed(stream, "another"), service.committed(stream, GROUP)) == ({1: 2}, {1: 3})

    def test_a_missing_stream_is_named_and_not_created(self, asker, service):
        for _ in range(3):
            cause = asker.poll(self.kind, service.secret(), "absent")
            assert cause.reason == "StreamNotFound"
            assert "absent does not exist" in cause.message
        assert service.create(name="absent")
        assert asker.poll(self.kind, service.secret(), "absent").extents == {0: Extent(0, 0)}

    def test_line_ends_and_a_byte_order_mark_change_nothing(self, asker, service):
        saved = {key: f"\ufeff{value}\r\n" for key, value in service.secret().items()}
        assert asker.poll(self.kind, saved, service.create()).extents == {0: Extent(0, 0)}

import pytest

from tests.unit.connectors.dis_server import Dis
from tests.unit.connectors.stream_cases import StreamCases, values
from tidewheel.ports.connectors import Extent


class TestDis(StreamCases):
    kind = "dis"

    @pytest.fixture
    def service(self, dis):
        return dis


def count(dis, resource):
    return sum(request.path.endswith(resource) for request in dis.requests)


def test_nothing_is_fetched_or_committed_twice(asker, dis):
    stream = dis.create()
    dis.send(stream, *[b"x"] * 5)
    for position in range(5):
        assert asker.read("dis", dis.secret(), stream, {0: position}, most=1, commit={0: 1}).reached == {
            0: position + 1
        }
    assert (count(dis, "/records"), count(dis, "/checkpoints")) == (1, 1)


def test_hanging_up_forgets_the_session_and_the_app_stays(asker, dis):
    stream = dis.create()
    dis.send(stream, b"x", b"y")
    for position in range(2):
        assert asker.read("dis", dis.secret(), stream, {0: position}, most=1, commit={0: 1}).messages
        asker.close_stream()
    assert (count(dis, "/records"), dis.apps) == (2, {"tidewheel_space_job"})


def test_a_changed_secret_applies_to_the_next_poll(asker, dis):
    stream = dis.create()
    assert asker.poll("dis", dis.secret(), stream).extents
    assert asker.poll("dis", dis.secret(secretKey="wrong"), stream).reason == "AuthenticationFailed"
    assert asker.poll("dis", dis.secret(), stream).extents


def test_an_outage_is_told_and_passes(asker, dis):
    stream, dis.down = dis.create(), True
    assert "503 down for maintenance" in asker.poll("dis", dis.secret(), stream).message
    dis.down = False
    assert asker.poll("dis", dis.secret(), stream).extents


@pytest.mark.parametrize("empty", ["[null : null]", "[null:0]", "[ : ]"])
def test_a_range_without_a_start_is_an_empty_partition(asker, dis, empty):
    stream = dis.create(2)
    dis.streams[stream][0].empty_range = empty
    dis.send(stream, b"other", partition=1)
    assert asker.poll("dis", dis.secret(), stream).extents == {0: Extent(0, 0), 1: Extent(0, 1)}
    dis.send(stream, b"first")
    assert values(asker.read("dis", dis.secret(), stream, {0: 0})) == [b"first"]


def test_a_range_that_cannot_be_read_is_not_taken_for_empty(asker, dis):
    stream = dis.create()
    dis.streams[stream][0].empty_range = "[3 : soon]"
    assert "no sequence numbers" in asker.poll("dis", dis.secret(), stream).message


def test_tls_needs_the_right_authority(asker, tls):
    with Dis(tls) as dis:
        stream = dis.create()
        assert asker.poll("dis", dis.secret(), stream).reason == "TLSFailed"
        assert asker.poll("dis", dis.secret(**{"ca.crt": tls[0].read_text()}), stream).extents

"""What the engine asks of streams and object stores. A request names its connection; the Secret never gets here."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from tidewheel.api.reasons import Cause
from tidewheel.ports.requests import Key


class StreamSource(NamedTuple):
    kind: Literal["kafka", "dis"]
    connection: Key
    stream: str  # the topic, or the DIS stream
    consumer_group: str


class Message(NamedTuple):
    partition: int
    offset: int
    timestamp: float | None  # Unix seconds
    key: bytes | None
    value: bytes | None
    headers: tuple[tuple[str, bytes | None], ...] = ()


class Extent(NamedTuple):
    """What a partition holds: offsets from `earliest` up to, but not including, `end`."""

    earliest: int
    end: int


class PollResult(NamedTuple):
    stream_id: str  # differs when a stream has been deleted and created again
    extents: dict[int, Extent]  # of every partition
    messages: list[Message]  # in order within each partition
    # For partitions that were read: the offset to go on from. It passes offsets that hold no message.
    reached: dict[int, int]


@dataclass(slots=True, eq=False)
class PollRequest:
    """Up to `most` messages from `positions`. Partitions that it lacks, or whose position is outside their extent, are
    not read, and none is if `stream_id` is not the stream's. `commit` goes to the consumer group."""

    job: Key
    source: StreamSource
    stream_id: str | None
    positions: dict[int, int]
    most: int
    commit: dict[int, int]
    on_response: Callable[[PollResult | Cause], None] = field(repr=False)

    @property
    def connection(self) -> Key:
        return self.source.connection


@dataclass(slots=True, eq=False)
class CloseStreamRequest:
    """The Job reads no stream any more. It needs no reply."""

    job: Key


@dataclass(slots=True, eq=False)
class ObjectExistsRequest:
    """Is there an object at s3://bucket/key or, if that ends in *, with that prefix?"""

    connection: Key
    address: str
    on_response: Callable[[bool | Cause], None] = field(repr=False)


ConnectorRequest = PollRequest | CloseStreamRequest | ObjectExistsRequest

"""The interface that Kafka topics and DIS streams share."""

from collections.abc import Iterable
from typing import NamedTuple, Protocol

from tidewheel.ports.connectors import Extent, Message

_MAX_MESSAGES = 512
_MAX_BYTES = 1 << 20


class Batch(NamedTuple):
    messages: list[Message]
    reached: int  # the offset to read next; it is past any offsets that hold no message


class Stream(Protocol):
    """Methods raise ConnectorError. Call `describe` first: the others refer to the stream that it found."""

    async def describe(self) -> tuple[str, dict[int, Extent]]:
        """The stream's id, and what each partition holds."""

    async def identify(self) -> str:
        """The stream's id."""

    async def read(self, partition: int, offset: int) -> Batch: ...

    async def commit(self, positions: dict[int, int]) -> bool:
        """False if the consumer group is not available now."""

    async def close(self) -> None: ...


def limit_batch(messages: Iterable[Message]) -> list[Message]:
    """The first messages, up to a limit on their count and size. A single large message is still returned."""
    kept, size = [], 0
    for message in messages:
        kept.append(message)
        size += len(message.key or b"") + len(message.value or b"")
        size += sum(len(name) + len(value or b"") for name, value in message.headers)
        if len(kept) >= _MAX_MESSAGES or size >= _MAX_BYTES:
            break
    return kept

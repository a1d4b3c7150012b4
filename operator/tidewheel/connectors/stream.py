"""What Kafka and DIS have in common."""

from collections.abc import Iterable
from typing import NamedTuple, Protocol

from tidewheel.ports.connectors import Extent, Message

_MOST_MESSAGES = 512
_MOST_BYTES = 1 << 20


class Batch(NamedTuple):
    messages: list[Message]
    reached: int  # no offset before this holds another message


class Stream(Protocol):
    """Methods raise Problem. The others follow `describe`, and are about the stream that it described."""

    async def describe(self) -> tuple[str, dict[int, Extent]]:
        """The stream's id, and what each partition holds."""

    async def identify(self) -> str:
        """The id alone."""

    async def read(self, partition: int, offset: int) -> Batch: ...

    async def commit(self, positions: dict[int, int]) -> bool:
        """False if the consumer group cannot take them just now."""

    async def close(self) -> None: ...


def first_batch(messages: Iterable[Message]) -> list[Message]:
    """As many messages as are worth keeping in memory, and at least one."""
    kept, size = [], 0
    for message in messages:
        kept.append(message)
        size += len(message.key or b"") + len(message.value or b"")
        size += sum(len(name) + len(value or b"") for name, value in message.headers)
        if len(kept) >= _MOST_MESSAGES or size >= _MOST_BYTES:
            break
    return kept

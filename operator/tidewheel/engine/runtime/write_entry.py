"""An entry of the write queue."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import NamedTuple

from tidewheel.ports.requests import Priority, Request

# Returns what its key needs at the moment of sending, or None if that is nothing any more.
Build = Callable[[], Request | None]


class Lane(NamedTuple):
    """Requests of one kind in one namespace. A webhook, a quota or a policy tends to treat them alike."""

    namespace: str
    kind: Hashable
    priority: Priority


@dataclass(slots=True, eq=False)
class Entry:
    key: Hashable
    lane: Lane
    sender: str  # the requests of one sender are more alike than those of their lane
    build: Build
    min_interval: float
    added_at: float
    sent_at: float = 0
    is_held: bool = False
    is_abandoned: bool = False

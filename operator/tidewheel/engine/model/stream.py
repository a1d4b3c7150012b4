"""A Job's progress in the stream of its trigger."""

from dataclasses import dataclass, field

from tidewheel.api.reasons import Cause
from tidewheel.engine.model.positions import Positions
from tidewheel.ports.connectors import Message


@dataclass(slots=True, eq=False)
class StreamState:
    """A position is a partition and an offset."""

    positions: Positions
    stored: Positions
    polling: bool = False
    next_poll: float = 0
    has_more: bool = False
    suspended: bool = False
    resumed_at: float = 0
    maybe_suspended: dict[int, range] = field(default_factory=dict)  # offsets that may have come during a suspension
    fetched: dict[int, int] = field(default_factory=dict)  # where the next poll goes on
    pending: dict[tuple[int, int], Message] = field(default_factory=dict)  # messages that have no instance yet
    created: set[tuple[int, int]] = field(default_factory=set)  # messages whose instance has no status yet
    failed: dict[str, str] = field(default_factory=dict)  # the names of its failed instances, by UID
    ends: dict[int, int] | None = None
    problem: Cause | None = None

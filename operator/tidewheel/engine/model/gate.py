"""What a gate says of itself."""

from typing import NamedTuple


class Gate(NamedTuple):
    name: str  # as in `status.gate.name`
    position: int  # a run meets the lowest first
    label: str  # for the console
    always_shown: bool = False  # the console lists the others only while they hold a run

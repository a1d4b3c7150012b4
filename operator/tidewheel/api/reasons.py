"""Why an object is in its state."""

from typing import NamedTuple


class Cause(NamedTuple):
    """A reason with its message for people. It goes into a status, so it never holds a credential."""

    reason: str
    message: str

"""Text values that several kinds use: names, durations and timestamps."""

import re
from datetime import UTC, datetime
from functools import lru_cache
from typing import Annotated

from pydantic import Field

_SPAN = r"([0-9]{1,5}d)?([0-9]{1,6}h)?([0-9]{1,7}m)?([0-9]{1,8}s)?"
_UNIT_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1}

Name = Annotated[str, Field(max_length=63, pattern=r"^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$")]
UserName = Annotated[str, Field(max_length=512)]
Note = Annotated[str, Field(max_length=256)]
Duration = Annotated[str, Field(min_length=2, max_length=32, pattern=rf"^{_SPAN}$")]
DurationOrNever = Annotated[str, Field(min_length=2, max_length=32, pattern=rf"^(Never|{_SPAN})$")]
_CLOCK = r"[T ][0-9]{1,2}:[0-9]{2}(:[0-9]{2}(\.[0-9]{1,9})?)?(Z|[-+][0-9]{2}:[0-9]{2})?"
Moment = Annotated[str, Field(max_length=40, pattern=rf"^[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}({_CLOCK})?$")]


@lru_cache(maxsize=1024)
def parse_duration(duration: str) -> int:
    return sum(int(number) * _UNIT_SECONDS[unit] for number, unit in re.findall(r"(\d+)([dhms])", duration))


@lru_cache(maxsize=256)
def _format_second(second: int) -> str:
    return datetime.fromtimestamp(second, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def format_time(instant: float) -> str:
    """RFC 3339 in UTC, to the second, as Kubernetes writes it."""
    return _format_second(int(instant))


def parse_time(text: str) -> int:
    """The Unix time of an RFC 3339 timestamp."""
    return int(datetime.fromisoformat(text).timestamp())


def one_line(message: str, limit: int = 1000) -> str:
    """Text from users and pods, made fit for a table cell."""
    if not message.isprintable():
        message = " ".join("".join(c if c.isprintable() else " " for c in message[: limit * 2]).split())
    return message if len(message) <= limit else message[: limit - 3] + "..."

"""The answer to one check."""

from dataclasses import dataclass
from enum import StrEnum

from tidewheel.api.base import Json


class Result(StrEnum):
    OK = "OK"
    FAILED = "Failed"
    UNKNOWN = "Unknown"


@dataclass(frozen=True)
class Finding:
    result: Result
    message: str
    remedy: str = ""
    command: str = ""

    def as_json(self) -> Json:
        return {
            "result": self.result.value,
            "message": self.message,
            "remedy": self.remedy or None,
            "command": self.command or None,
        }

"""The keys of a connection Secret."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from tidewheel.api.reasons import Cause, Reason
from tidewheel.connectors.errors import ConnectorError

_CREDENTIALS = ("username", "password", "accessKey", "secretKey")
_MAX_DETAIL_LENGTH = 300


@dataclass(frozen=True)
class Connection:
    name: str
    data: dict[str, bytes] = field(repr=False)

    def text(self, key: str) -> str:
        """Empty if absent. The line end that `echo` or an editor adds is removed."""
        try:
            return self.data.get(key, b"").decode("utf-8-sig").rstrip("\r\n")
        except UnicodeDecodeError:
            raise self.invalid(f"{key} is not UTF-8 text") from None

    def optional(self, key: str) -> str:
        value = self.text(key) if key == "password" else self.text(key).strip()
        if any(character < " " for character in value):
            raise self.invalid(f"{key} holds a line break or another control character")
        return value

    def required(self, key: str) -> str:
        if value := self.optional(key):
            return value
        raise self.invalid(f"the key {key} is missing or empty")

    def choice(self, key: str, choices: Sequence[str], default: str) -> str:
        given = (self.optional(key) or default).casefold()
        if chosen := next((choice for choice in choices if choice.casefold() == given), None):
            return chosen
        raise self.invalid(f"{key} must be one of {', '.join(choices)}")

    def invalid(self, message: str) -> ConnectorError:
        return ConnectorError(Reason.INVALID_CONNECTION, message)

    def cause_of(self, error: ConnectorError) -> Cause:
        """The error as a status shows it, with credentials masked."""
        detail = error.detail
        credentials = (self.data.get(key, b"").decode("utf-8-sig", "replace").strip() for key in _CREDENTIALS)
        for credential in sorted(filter(None, credentials), key=len, reverse=True):
            detail = detail.replace(credential, "***")
        detail = " ".join(detail.split())[:_MAX_DETAIL_LENGTH]
        return Cause(error.reason, f"connection {self.name}: {error.message}{f' ({detail})' if detail else ''}")

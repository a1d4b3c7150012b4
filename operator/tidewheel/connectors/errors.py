"""The exception that every connector raises."""


class ConnectorError(Exception):
    """`message` is ours and safe to show. `detail` is a server's or a library's, and may hold a credential."""

    def __init__(self, reason: str, message: str, detail: object = "") -> None:
        super().__init__(message)
        self.reason, self.message, self.detail = reason, message, str(detail)

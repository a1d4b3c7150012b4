"""Log lines, as JSON or for people. Users' text never breaks a line."""

import logging
from datetime import UTC, datetime

import orjson

from tidewheel.api.values import one_line


class _Formatter(logging.Formatter):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        trace = self.formatException(record.exc_info) if record.exc_info else None
        if not self._as_json:
            return f"{time} {record.levelname:7} {one_line(record.getMessage(), 2000)}" + (
                f"\n{trace}" if trace else ""
            )
        line = {"time": time, "level": record.levelname.lower(), "logger": record.name, "message": record.getMessage()}
        return orjson.dumps({**line, **getattr(record, "fields", {}), **({"trace": trace} if trace else {})}).decode()


def configure(*, as_json: bool, verbose: bool) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(as_json))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    logging.getLogger("tidewheel").setLevel(logging.DEBUG if verbose else logging.INFO)
    # `kopf run` has set up logging before this, and hides asyncio's errors.
    logging.getLogger("asyncio").propagate = True
    logging.logThreads = logging.logProcesses = logging.logMultiprocessing = False

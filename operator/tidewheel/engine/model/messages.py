"""A message as an instance holds it, and as its pods and expressions get it. It is never dropped or cut."""

from base64 import b64encode
from contextlib import suppress

import orjson

from tidewheel.api.base import Json
from tidewheel.api.trigger import Event
from tidewheel.ports.connectors import Message, StreamSource

_LARGEST_VALUE = 64 * 1024
_LARGEST_KEY_AND_HEADERS = 16 * 1024
_MOST_HEADERS = 256
_MARK = "base64:"


def event_of(message: Message, source: StreamSource, stream: str) -> Json:
    position = {"partition": message.partition, "offset": message.offset}
    value = message.value or b""
    envelope = len(message.key or b"") + sum(len(name) + len(data or b"") for name, data in message.headers)
    if envelope > _LARGEST_KEY_AND_HEADERS or len(message.headers) > _MOST_HEADERS:
        parts: Json = {"encoding": "position"}
    else:
        headers = {name: _marked(data) for name, data in message.headers}
        parts = {"key": _marked(message.key), "headers": headers}
        text = _as_text(value)
        parts["encoding"] = "position" if len(value) > _LARGEST_VALUE else "base64" if text is None else "text"
    if parts["encoding"] == "position":
        text = orjson.dumps({"topic" if source.kind == "kafka" else "stream": source.stream, **position}).decode()
    return {"stream": stream, **position, **parts, "value": b64encode(value).decode() if text is None else text}


def event_variables(event: Event) -> dict[str, str]:
    return {
        "TIDEWHEEL_EVENT": event.value,
        "TIDEWHEEL_EVENT_ENCODING": event.encoding,
        "TIDEWHEEL_EVENT_PARTITION": str(event.partition),
        "TIDEWHEEL_EVENT_OFFSET": str(event.offset),
        "TIDEWHEEL_EVENT_KEY": event.key,
    }


def event_names(event: Event) -> Json:
    """`json` is there only if the message is JSON, so that `default()` can tell."""
    names = event.model_dump(exclude={"stream"})
    if event.encoding == "text":
        with suppress(orjson.JSONDecodeError):
            names["json"] = orjson.loads(event.value)
    return names


def _as_text(data: bytes) -> str | None:
    try:
        return None if b"\0" in data else data.decode()
    except UnicodeDecodeError:
        return None


def _marked(data: bytes | None) -> str:
    text = _as_text(data or b"")
    return text if text is not None and not text.startswith(_MARK) else _MARK + b64encode(data or b"").decode()

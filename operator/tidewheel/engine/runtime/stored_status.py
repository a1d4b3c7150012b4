"""An object's status as the API server has it, and the request that replaces it."""

import zlib
from collections.abc import Callable
from typing import Any

import orjson

from tidewheel.api.base import Json
from tidewheel.api.status import Condition
from tidewheel.ports.metadata import Meta
from tidewheel.ports.requests import Key, Request, Resource, Response, Verb, encode


class StoredStatus:
    """Kept as bytes, which take a fifth of the memory of the parsed objects."""

    __slots__ = ("_last_sent", "_sent_hash", "_stored", "_write_in_doubt", "failure")

    def __init__(self) -> None:
        self._stored = b"{}"
        self._last_sent: bytes | None = None
        self._sent_hash: int | None = None
        self._write_in_doubt = False
        # Set while the operator keeps failing on the object. Every write then carries these conditions.
        self.failure: list[Condition] | None = None

    def update(self, body: Json, *, compress: bool = False) -> bool:
        """Tells whether it may have to be put right: someone else wrote it, or it is a write that got no response."""
        text = encode(body.get("status", {}))
        if text == self._text():
            return False
        # Copying drops the spare capacity of orjson's buffer.
        self._stored = zlib.compress(text, 1, wbits=11) if compress else bytes(memoryview(text))
        in_doubt, self._write_in_doubt, self._last_sent = self._write_in_doubt, False, None
        return in_doubt or hash(text) != self._sent_hash

    def read(self) -> Any:
        return orjson.loads(self._text())

    def write(
        self, resource: Resource, key: Key, meta: Meta, status: Any, on_stored: Callable[[], None] | None = None
    ) -> Request | None:
        """The request that stores `status`, if it differs. `on_stored` is called once it is known to be stored."""
        text = encode(_with_failure(status, self.failure) if self.failure else _without_failure(status))
        if text in (self._text(), self._last_sent):
            if on_stored:
                on_stored()
            return None

        def on_response(response: Response) -> None:
            self._write_in_doubt |= not (response.ok or response.refused or response.code == 409)
            if response.ok:
                # The server may spell a value differently (1.0 as 1); that is no reason to write again.
                # If someone has written over it since, though, it must be sent again.
                is_respelled = text != self._text() == encode(response.body.get("status", {}))
                self._last_sent = text if is_respelled else None
                if on_stored:
                    on_stored()

        self._sent_hash = hash(text)
        patch = [
            {"op": "replace", "path": "/metadata/resourceVersion", "value": str(meta.version)},
            {"op": "add", "path": "/status", "value": orjson.Fragment(text)},
        ]
        return Request(Verb.PATCH_STATUS, resource, key, encode(patch), uid=meta.uid, on_response=on_response)

    def _text(self) -> bytes:
        return self._stored if self._stored.startswith(b"{") else zlib.decompress(self._stored)


def _with_failure(status: Json, failure: list[Condition]) -> Json:
    """The phase and the reason stay, since a restart goes by them."""
    replaced = {condition["type"] for condition in failure}
    kept = [condition for condition in status.get("conditions", ()) if condition["type"] not in replaced]
    shown = {"message": failure[0]["message"]} if "message" in status and "finishedAt" not in status else {}
    # A list can select by a plain field, and not by a condition.
    return {**status, **shown, "conditions": [*kept, *failure], "internalError": True}


def _without_failure(status: Json) -> Json:
    """A status that was built on the stored one may still have the mark."""
    if "internalError" not in status:
        return status
    return {name: value for name, value in status.items() if name != "internalError"}

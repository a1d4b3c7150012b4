"""The little that the engine keeps of an object's metadata and stored status."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self

import orjson

from tidewheel.api.base import Json
from tidewheel.api.values import parse_time
from tidewheel.ports.requests import Key, Request, Resource, Response, Verb, encode


@lru_cache(maxsize=64)
def _shared(finalizers: tuple[str, ...]) -> tuple[str, ...]:
    return finalizers


@dataclass(slots=True, frozen=True)
class Meta:
    uid: str
    version: int
    generation: int
    created: int
    deleted: int | None
    finalizers: tuple[str, ...]

    @classmethod
    def of(cls, body: Json) -> Self:
        metadata = body["metadata"]
        deleted = metadata.get("deletionTimestamp")
        return cls(
            metadata["uid"],
            int(metadata["resourceVersion"]),
            metadata.get("generation", 1),
            parse_time(metadata["creationTimestamp"]),
            parse_time(deleted) if deleted else None,
            _shared(tuple(metadata.get("finalizers", ()))),
        )


def merge_patch(resource: Resource, key: Key, meta: Meta, patch: Json) -> Request:
    """A patch that lands only on the version that it was decided on."""
    metadata = {**patch.get("metadata", {}), "resourceVersion": str(meta.version)}
    return Request(Verb.MERGE, resource, key, encode({**patch, "metadata": metadata}), uid=meta.uid)


class StoredStatus:
    """The status as the API server has it, kept as bytes, which are a fifth the size of the objects."""

    __slots__ = ("_in_doubt", "_kept", "_sent")

    def __init__(self) -> None:
        self._kept = b"{}"
        self._sent: bytes | None = None
        self._in_doubt = False

    def see(self, body: Json, *, at_rest: bool = False) -> bool:
        """Tells whether a write that got no answer may just have landed, over what has been decided since."""
        text = encode(body.get("status", {}))
        if text == self._text():
            return False
        # Those at rest are many and seldom read. For the others, the copy sheds orjson's spare buffer.
        self._kept = zlib.compress(text, 1, wbits=11) if at_rest else bytes(memoryview(text))
        in_doubt, self._in_doubt, self._sent = self._in_doubt, False, None
        return in_doubt

    def read(self) -> Any:
        return orjson.loads(self._text())

    def _text(self) -> bytes:
        return self._kept if self._kept.startswith(b"{") else zlib.decompress(self._kept)

    def write(
        self, resource: Resource, key: Key, meta: Meta, status: Any, stored: Callable[[], None] | None = None
    ) -> Request | None:
        """The request that stores `status`, if it differs. `stored` is called once it is known to be stored."""
        text = encode(status)
        if text in (self._text(), self._sent):
            if stored:
                stored()
            return None

        def then(answer: Response) -> None:
            self._in_doubt |= not (answer.ok or answer.refused or answer.code == 409)
            if answer.ok:
                # The server may spell a value differently (1.0 as 1); that is no reason to write again.
                self._sent = None if text == self._text() else text
                if stored:
                    stored()

        patch = [
            {"op": "replace", "path": "/metadata/resourceVersion", "value": str(meta.version)},
            {"op": "add", "path": "/status", "value": orjson.Fragment(text)},
        ]
        return Request(Verb.PATCH_STATUS, resource, key, encode(patch), uid=meta.uid, on_response=then)

"""The little that is kept of an object's metadata, and patches that depend on it."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Self

from tidewheel.api.base import Json
from tidewheel.api.values import parse_time
from tidewheel.ports.requests import Key, Request, Resource, Verb, encode


@lru_cache(maxsize=64)
def _shared(finalizers: tuple[str, ...]) -> tuple[str, ...]:
    """One tuple for the many objects that have the same finalizers."""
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

"""The mark that a Backfill puts on instances."""

from __future__ import annotations

from typing import NamedTuple

import orjson

from tidewheel.api import labels
from tidewheel.api.base import Json
from tidewheel.ports.requests import encode


class Claim(NamedTuple):
    """A Backfill's mark on an instance, from which a restart finds the periods that the Backfill has in progress."""

    name: str
    uid: str
    run: int
    live: bool = False  # the Backfill found it waiting, and only counts it
    all_nodes: bool = False
    replaced: dict[str, str | None] | None = None  # the merge patch that takes the Backfill's parameters back
    force: bool = False  # this run is to be marked as succeeded
    by: str | None = None
    note: str | None = None

    @classmethod
    def parse(cls, annotation: str | None) -> Claim | None:
        try:
            return cls(**orjson.loads(annotation)) if annotation else None
        except (ValueError, TypeError):  # anyone may edit an annotation
            return None

    def forces(self, run: int) -> bool:
        return self.force and self.run == run

    def metadata(self) -> Json:
        return {"labels": {labels.BACKFILL: self.name}, "annotations": {labels.CLAIM: encode(self._asdict()).decode()}}

"""Since when an object has waited for a word from the operator."""

from collections.abc import Callable
from contextlib import suppress

from tidewheel.api import labels
from tidewheel.api.base import Json
from tidewheel.api.instance import Phase
from tidewheel.api.provenance import status_written_at
from tidewheel.api.status import internal_error
from tidewheel.api.values import parse_time

SECONDS_TO_ANSWER = 15


def has_unanswered_edit(body: Json) -> bool:
    """The operator has yet to answer a change that was made after the object's creation."""
    generation = body["metadata"]["generation"]
    return bool("status" in body and generation > max(body["status"].get("observedGeneration", 0), 1))


def unanswered_since(body: Json, first_seen: Callable[[], int | None] = lambda: None) -> int | None:
    """None if the operator owes it nothing. For an instance that is not yet due, the time lies ahead.
    `first_seen` stands in for the time of an edit that has left none."""
    metadata, status = body["metadata"], body.get("status", {})
    if "deletionTimestamp" in metadata and labels.FINALIZER not in metadata.get("finalizers", ()):
        return None
    if has_unanswered_edit(body):
        return _edited_at(body) or (None if internal_error(status) else first_seen())
    if status.get("phase") == Phase.SCHEDULED:
        return due_since(body)
    return parse_time(metadata["creationTimestamp"]) if status.get("observedGeneration", 0) < 1 else None


def due_since(scheduled: Json) -> int:
    metadata = scheduled["metadata"]
    created = parse_time(metadata["creationTimestamp"])
    # The operator writes no status for its own instances while their due time is their plan time.
    plan_time = scheduled["spec"].get("planTime") if labels.ORIGIN in metadata.get("labels", ()) else None
    if due := scheduled["status"].get("dueTime") or plan_time:
        with suppress(ValueError):  # a plan time that the operator has not validated yet may be malformed
            return max(parse_time(due), created)
    return created


def _edited_at(body: Json) -> int | None:
    """None if it cannot be told: an edit that only removes a field leaves no time behind."""
    metadata = body["metadata"]
    changes = [each.get("time") for each in metadata.get("managedFields", ()) if not each.get("subresource")]
    times = filter(None, [*changes, metadata["creationTimestamp"], metadata.get("deletionTimestamp")])
    latest = max(map(parse_time, times))
    return latest if latest > (status_written_at(body) or 0) else None

"""Who set a spec field, and when a field or the status was set, as far as an object's metadata tells."""

import orjson

from tidewheel.api.base import Json
from tidewheel.api.values import parse_time

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


def set_at(body: Json, field: str) -> int | None:
    """No earlier than when this field got its value."""
    times = [parse_time(entry["time"]) for entry in _managers(body["metadata"], field) if "time" in entry]
    return min(times, default=None)


def status_written_at(body: Json) -> int | None:
    entries = body["metadata"].get("managedFields", ())
    return max(
        (parse_time(each["time"]) for each in entries if each.get("subresource") and "time" in each), default=None
    )


def _managers(metadata: Json, field: str) -> list[Json]:
    entries = metadata.get("managedFields", ())
    return [entry for entry in entries if f"f:{field}" in entry.get("fieldsV1", {}).get("f:spec", {})]


def is_applied(metadata: Json, field: str) -> bool:
    """Whether only an apply, on the client or on the server, has set this field."""
    try:
        listed = field in orjson.loads(metadata.get("annotations", {})[LAST_APPLIED])["spec"]
    except (KeyError, TypeError, ValueError):
        listed = False
    managers = _managers(metadata, field)
    if not managers:
        return listed
    return all(entry["operation"] == "Apply" or (listed and _applies_client_side(entry)) for entry in managers)


def _applies_client_side(entry: Json) -> bool:
    return f"f:{LAST_APPLIED}" in entry["fieldsV1"].get("f:metadata", {}).get("f:annotations", {})

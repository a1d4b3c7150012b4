"""Who set a spec field, and when, as far as an object's metadata tells."""

import orjson

from tidewheel.api.base import Json
from tidewheel.api.values import parse_time

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
STEERING = ("confirmed", "rerun", "rerunFrom", "cancel", "forceSuccess", "ignoreDependencies", "skipNodes")
_NONE: frozenset[str] = frozenset()


def applied_steering(body: Json) -> frozenset[str]:
    """The steering that only an apply has set. The next apply would set it again, whatever became of the run."""
    present = [field for field in STEERING if body["spec"].get(field)]
    return frozenset(field for field in present if _is_applied(body["metadata"], field)) if present else _NONE


def set_at(body: Json, field: str) -> int | None:
    """No earlier than when this field got its value."""
    times = [parse_time(entry["time"]) for entry in _managers(body["metadata"], field) if "time" in entry]
    return min(times, default=None)


def _managers(metadata: Json, field: str) -> list[Json]:
    entries = metadata.get("managedFields", ())
    return [entry for entry in entries if f"f:{field}" in entry.get("fieldsV1", {}).get("f:spec", {})]


def _is_applied(metadata: Json, field: str) -> bool:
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

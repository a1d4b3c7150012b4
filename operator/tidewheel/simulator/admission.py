"""What the CRDs do to a write: their defaults, and their CEL rules that compare an object with its old self."""

from tidewheel.api.base import Json
from tidewheel.api.kinds import KINDS
from tidewheel.api.steering import Action
from tidewheel.ports.requests import BACKFILLS, INSTANCES, OUR_RESOURCES, Resource

_STATUS_DEFAULTS = {
    resource: kind.status_default if kind.status else {}
    for resource in OUR_RESOURCES
    for kind in KINDS
    if kind.name == resource.kind
}
_SELECTION = {"jobs": None, "ranges": None, "downstream": False, "forceSuccess": False, "existing": "RerunUnsuccessful"}


def first_status(resource: Resource) -> Json:
    return _STATUS_DEFAULTS.get(resource, {})


def with_defaults(resource: Resource, body: Json) -> Json:
    if resource is INSTANCES and "run" not in body["spec"]:
        return {**body, "spec": {**body["spec"], "run": 1}}
    return body


def objection(resource: Resource, old: Json | None, new: Json) -> str | None:
    if resource is INSTANCES:
        return _to_instance(old, new["spec"])
    if resource is BACKFILLS and old and "total" in old["status"]:
        for field, default in _SELECTION.items():
            if old["spec"].get(field, default) != new["spec"].get(field, default):
                return f"spec.{field} is fixed once a Backfill has begun"
    return None


def _to_instance(old: Json | None, spec: Json) -> str | None:
    unfinished = "only a finished or Paused instance can be rerun"
    if old is None:
        return f"spec.rerun: {unfinished}" if spec.get("rerun") else None
    before, status = old["spec"], old["status"]
    for field in ("job", "planTime", "event"):
        if spec.get(field) != before.get(field):
            return f"spec.{field} never changes"
    if spec["run"] < 1:
        return "spec.run should be at least 1"
    at_rest = Action.RERUN.applies_in(status["phase"])
    if spec.get("rerun") and not before.get("rerun") and not (at_rest and status.get("run", 0) >= before["run"]):
        return f"spec.rerun: {unfinished}"
    asks_for_a_run = spec["run"] != before["run"] and spec["run"] > status.get("run", 0)
    return f"spec.run: {unfinished}" if asks_for_a_run and not at_rest else None

"""managedFields, kept for the top level of a spec: the engine reads who set a field there, and when."""

from collections.abc import Iterable

from tidewheel.api.base import Json
from tidewheel.api.values import format_time

APPLIER = "git"


def applied(old: Json | None, manifest: Json, now: float) -> Json:
    """A forced server-side apply. It removes what the last one set, unless someone else has set that too."""
    spec = manifest.get("spec", {})
    if old is None:
        return _with_owners(manifest, {}, APPLIER, spec, now)
    owners = _owners(old)
    shared = {field for manager, fields in owners.items() if manager != APPLIER for field in fields}
    dropped = set(owners.pop(APPLIER, ())) - shared
    whole = {**{field: value for field, value in old["spec"].items() if field not in dropped}, **spec}
    if whole == old["spec"] and list(spec) == _owners(old).get(APPLIER):
        return old
    return _with_owners({**old, "spec": whole}, _unchanged(owners, old["spec"], whole), APPLIER, spec, now)


def updated(old: Json, new: Json, manager: str, now: float) -> Json:
    """Any other write takes the fields that it changes from their owners."""
    before, after = old["spec"], new["spec"]
    if before == after:
        return new
    owners = _unchanged(_owners(old), before, after)
    changed = [field for field in after if before.get(field) != after[field]]
    return _with_owners(new, owners, manager, [*owners.get(manager, ()), *changed], now)


def _owners(body: Json) -> dict[str, list[str]]:
    return {
        entry["manager"]: [field.removeprefix("f:") for field in entry["fieldsV1"]["f:spec"]]
        for entry in body["metadata"].get("managedFields", ())
    }


def _unchanged(owners: dict[str, list[str]], before: Json, after: Json) -> dict[str, list[str]]:
    return {manager: [f for f in fields if before.get(f) == after.get(f)] for manager, fields in owners.items()}


def _with_owners(body: Json, owners: dict[str, list[str]], writer: str, fields: Iterable[str], now: float) -> Json:
    times = {entry["manager"]: entry["time"] for entry in body["metadata"].get("managedFields", ())}
    entries: list[Json] = [
        {
            "manager": manager,
            "operation": "Apply" if manager == APPLIER else "Update",
            "time": format_time(now) if manager == writer else times[manager],
            "fieldsV1": {"f:spec": {f"f:{field}": {} for field in owned}},
        }
        for manager, owned in {**owners, writer: list(fields)}.items()
        if owned
    ]
    return {**body, "metadata": {**body["metadata"], "managedFields": entries}}

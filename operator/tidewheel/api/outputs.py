"""Keeps outputs exact in a status that another tool writes back.

An Argo CD action passes the whole instance through Lua, which has no null, no 64-bit integer and only one kind of empty
table, and it stores the difference. So outputs that hold such a value are also kept as text.
"""

from typing import Any, TypeVar, cast

import orjson

from tidewheel.api.base import Json
from tidewheel.api.status import NodeStatus, UpstreamUse

_Holder = TypeVar("_Holder", NodeStatus, UpstreamUse)
_LARGEST_EXACT_INTEGER = 2**53


def with_outputs(holder: _Holder, outputs: Json) -> _Holder:
    text = {"outputsText": orjson.dumps(outputs).decode()} if any(map(_is_fragile, outputs.values())) else {}
    return cast(_Holder, {**holder, "outputs": outputs, **text})


def with_exact_outputs(instance: Json) -> Json:
    """The instance as the operator stored it, whatever has become of its `outputs` since."""
    status = instance.get("status", {})
    nodes, upstreams = status.get("nodes", {}), status.get("upstreams", ())
    exact: Json = {}
    if any("outputsText" in node for node in nodes.values()):
        exact["nodes"] = {name: _from_text(node) for name, node in nodes.items()}
    if any("outputsText" in use for use in upstreams):
        exact["upstreams"] = [_from_text(use) for use in upstreams]
    return {**instance, "status": {**status, **exact}} if exact else instance


def _from_text(holder: Json) -> Json:
    return {**holder, "outputs": orjson.loads(holder["outputsText"])} if "outputsText" in holder else holder


def _is_fragile(value: Any) -> bool:
    if isinstance(value, dict):
        return not value or any(map(_is_fragile, value.values()))
    if isinstance(value, list):
        return any(map(_is_fragile, value))
    return value is None or (isinstance(value, int) and abs(value) > _LARGEST_EXACT_INTEGER)

"""Reads an attempt's outputs from the termination messages of its work."""

import orjson

from tidewheel.api.base import Json
from tidewheel.api.reasons import Reason
from tidewheel.engine.attempts.containers import Container
from tidewheel.engine.model.workloads import AttemptResult

# The kubelet's limits on termination messages, past which it cuts them in silence.
_MESSAGE_BYTES, _POD_MESSAGE_BYTES = 4096, 12288


def success_with_outputs(containers: list[Container]) -> AttemptResult:
    """A failure after all, if the outputs cannot be read."""
    limit = min(_MESSAGE_BYTES, _POD_MESSAGE_BYTES // len(containers))
    outputs: Json = {}
    for container in containers:
        text = container.end.get("message", "") if container.is_work else ""
        try:
            value = orjson.loads(text) if text.lstrip().startswith("{") else None
        except orjson.JSONDecodeError as error:
            if len(text.encode()) < limit:
                return AttemptResult.failed(Reason.INVALID_OUTPUTS, f"/dev/termination-log is not valid JSON: {error}")
            value = None
        if value is not None:
            if _depth(value) > 32:
                return AttemptResult.failed(
                    Reason.INVALID_OUTPUTS, "/dev/termination-log nests more than 32 levels deep"
                )
            outputs.update(value)
        elif len(text.encode()) >= limit:
            return AttemptResult.failed(
                Reason.INVALID_OUTPUTS, f"/dev/termination-log was cut at {limit} bytes; write less to it"
            )
    return AttemptResult(None, outputs)


def _depth(value: object) -> int:
    level, depth = [value], 0
    while level := [
        child
        for item in level
        if isinstance(item, dict | list)
        for child in (item.values() if isinstance(item, dict) else item)
    ]:
        depth += 1
    return depth

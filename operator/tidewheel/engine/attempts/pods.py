"""Judges a pod from its body: whether it has started, what keeps it from starting, and how it ended."""

import orjson

from tidewheel.api.base import Json
from tidewheel.api.reasons import Cause, Reason
from tidewheel.api.values import one_line, parse_time
from tidewheel.engine.model.workloads import AttemptResult, Pod

POD_DELETED = AttemptResult.failed(Reason.POD_DELETED, "its pod was deleted before it ended")

_STARTING = frozenset({"ContainerCreating", "PodInitializing"})
# The kubelet's limits on termination messages, past which it cuts them in silence.
_MESSAGE_BYTES, _POD_MESSAGE_BYTES = 4096, 12288


def read_pod(body: Json, before: Pod | None = None) -> Pod:
    metadata, spec, status = body["metadata"], body["spec"], body.get("status", {})
    conditions = {condition["type"]: condition for condition in status.get("conditions", ())}
    scheduled = conditions.get("PodScheduled", {})
    starts = _times(status.get("containerStatuses"), "startedAt") or _times(
        status.get("initContainerStatuses"), "startedAt"
    )
    return Pod(
        uid=metadata["uid"],
        version=int(metadata["resourceVersion"]),
        deleting="deletionTimestamp" in metadata,
        running=status.get("phase") == "Running",
        has_deadline=spec.get("activeDeadlineSeconds") == 1,
        mounts_volumes=any(not volume["name"].startswith("kube-api-access") for volume in spec.get("volumes", ())),
        scheduled_at=parse_time(scheduled["lastTransitionTime"]) if scheduled.get("status") == "True" else None,
        started_at=min(starts, default=None),
        obstacle=_obstacle(status, scheduled),
        # The first result stands, since a later deletion must not turn a success into a failure.
        result=(before and before.result) or _result(body, conditions.get("DisruptionTarget", {})),
    )


def _containers(status: Json) -> list[Json]:
    return [*status.get("initContainerStatuses", ()), *status.get("containerStatuses", ())]


def _times(containers: list[Json] | None, name: str) -> list[int]:
    states = (state for container in containers or () for state in container.get("state", {}).values())
    return [parse_time(state[name]) for state in states if state.get(name)]


def _obstacle(status: Json, scheduled: Json) -> Cause | None:
    if scheduled.get("status") == "False":
        return Cause(Reason.UNSCHEDULABLE, one_line(f"waiting for capacity: {scheduled.get('message', '')}", 400))
    for container in _containers(status):
        waiting = container.get("state", {}).get("waiting")
        if waiting and waiting.get("reason", "ContainerCreating") not in _STARTING:
            return Cause(waiting["reason"], one_line(waiting.get("message") or waiting["reason"], 400))
    return None


def _result(body: Json, disruption: Json) -> AttemptResult | None:
    metadata, status = body["metadata"], body.get("status", {})
    deleting = "deletionTimestamp" in metadata
    if status.get("phase") not in ("Succeeded", "Failed"):
        never_ran = deleting and not body["spec"].get("nodeName")
        return AttemptResult.failed(Reason.POD_DELETED, "its pod was deleted before it started") if never_ran else None
    ended = max(_times(status.get("containerStatuses"), "finishedAt"), default=None)
    if disruption.get("status") == "True" and (ended is None or parse_time(disruption["lastTransitionTime"]) <= ended):
        return AttemptResult.failed(
            Reason.EVICTED, f"its pod was evicted before it ended: {disruption.get('message', '')}"
        )
    if deleting and not _ended_before_deletion(metadata, status, ended):
        return POD_DELETED
    return _outputs(body) if status["phase"] == "Succeeded" else _failure(status)


def _ended_before_deletion(metadata: Json, status: Json, ended: int | None) -> bool:
    """A pod that exits 0 on SIGTERM is Succeeded too, and the kubelet's own last delete moves the timestamp."""
    if "observedGeneration" in status:
        # Deletion raises the generation, and a kubelet reports no more on a pod that has ended.
        return bool(status["observedGeneration"] < metadata.get("generation", 0))
    reports = [
        parse_time(entry["time"])
        for entry in metadata.get("managedFields", ())
        if entry.get("subresource") == "status" and entry.get("manager") == "kubelet"
    ]
    asked = parse_time(metadata["deletionTimestamp"]) - int(metadata.get("deletionGracePeriodSeconds", 0))
    return ended is not None and asked > max([ended, *reports]) + 1


def _failure(status: Json) -> AttemptResult:
    if status.get("reason"):
        return AttemptResult.failed(status["reason"], status.get("message") or status["reason"])
    for container in _containers(status):
        end = container.get("state", {}).get("terminated", {})
        if end.get("exitCode"):
            reason = end.get("reason") or Reason.ERROR
            detail = ("" if reason == Reason.ERROR else f" ({reason})") + (
                f": {end['message']}" if "message" in end else ""
            )
            return AttemptResult.failed(reason, f"container {container['name']} exited with {end['exitCode']}{detail}")
    return AttemptResult.failed(Reason.ERROR, "its pod failed")


def _outputs(body: Json) -> AttemptResult:
    spec = body["spec"]
    limit = min(_MESSAGE_BYTES, _POD_MESSAGE_BYTES // (len(spec["containers"]) + len(spec.get("initContainers", ()))))
    outputs: Json = {}
    for container in _containers(body["status"]):
        text = container.get("state", {}).get("terminated", {}).get("message", "")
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

"""What only Kubernetes' Events tell: why a pod is not made or does not start, and that its kubelet killed it."""

from collections.abc import Callable

from tidewheel.api.base import Json
from tidewheel.api.reasons import Cause, Reason
from tidewheel.api.values import one_line
from tidewheel.engine.attempts.results import evicted
from tidewheel.engine.model.workloads import AttemptResult
from tidewheel.ports.requests import EVENTS, Request, Response, Verb, is_quota_refusal, pod_security_violation

# Other warnings, such as those about DNS or an earlier failure to schedule, do not keep a pod from starting.
_BLOCKING = frozenset(
    {
        "FailedCreate",
        "FailedMount",
        "FailedAttachVolume",
        "FailedMapVolume",
        "FailedPrepareDynamicResources",
        "FailedCreatePodContainer",
        "FailedCreatePodSandBox",
        "NetworkNotReady",
    }
)
# Each shows that whatever blocked the pod before it is over.
_PROGRESS = frozenset({"SuccessfulCreate", "SuccessfulAttachVolume", "Pulling", "Pulled", "Created", "Started"})
# These quotas count finished objects too.
_COUNTS_KEPT_OBJECTS = ("count/jobs.batch", "count/pods")


def list_events(namespace: str, uid: str, on_response: Callable[[Response], None]) -> Request:
    query = {"fieldSelector": f"involvedObject.uid={uid}"}
    return Request(Verb.LIST, EVENTS, (namespace, ""), query=query, on_response=on_response)


def full_quota(message: str) -> Cause:
    hint = ""
    if any(resource in message for resource in _COUNTS_KEPT_OBJECTS):
        hint = "; those of finished runs count too, so lower `retention` or raise the quota"
    return Cause(Reason.QUOTA_FULL, one_line(f"waiting for capacity: {message}", 400 - len(hint)) + hint)


def blocking_cause(events: list[Json]) -> Cause | None:
    telling = [event for event in events if event.get("reason") in _BLOCKING | _PROGRESS]
    latest = max(telling, key=lambda event: (_time(event), event["reason"] in _PROGRESS), default=None)
    if latest is None or latest["reason"] in _PROGRESS:
        return None
    message = latest.get("message", "")
    if violation := pod_security_violation(message):
        remedy = "correct the Job, then cancel and rerun this run, or lower the namespace's level"
        return Cause(Reason.INVALID_TEMPLATE, f"its pod {one_line(violation, 800)}; {remedy}")
    return full_quota(message) if is_quota_refusal(message) else Cause(latest["reason"], one_line(message, 400))


def killing(events: list[Json], work_containers: tuple[str, ...]) -> AttemptResult | None:
    """The failure of a pod that looks successful, if its kubelet stopped the work."""
    for event in events:
        if event.get("reason") in ("Evicted", "Preempting"):
            return evicted(event.get("message", ""))
    for name in work_containers:
        own = (event for event in events if event["involvedObject"].get("fieldPath") == f"spec.containers{{{name}}}")
        latest = {event.get("reason"): event.get("message", "") for event in sorted(own, key=_time)}
        if "Killing" in latest:
            why = latest.get("Unhealthy") or latest["Killing"]
            message = f"the kubelet stopped container {name} before it ended: {why}"
            return AttemptResult.failed(Reason.KILLED, message, name)
    return None


def _time(event: Json) -> str:
    """In whole seconds, as only some of these have a fraction."""
    return str(
        (event.get("series") or {}).get("lastObservedTime")
        or event.get("lastTimestamp")
        or event.get("eventTime")
        or ""
    )[:19]

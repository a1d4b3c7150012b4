"""Judges how a pod's work ended. Native sidecars decide nothing, and injected containers only by failing first."""

from tidewheel.api.base import Json
from tidewheel.api.reasons import Reason
from tidewheel.api.values import parse_time
from tidewheel.engine.attempts.containers import Container, last_end, main_containers
from tidewheel.engine.attempts.outputs import success_with_outputs
from tidewheel.engine.model.workloads import AttemptResult, Doubt

POD_DELETED = AttemptResult.failed(Reason.POD_DELETED, "its pod was deleted before it ended")
NEVER_RAN = AttemptResult.failed(Reason.POD_DELETED, "its pod was deleted before it started")

# The Job controller labels its pods, and holds each by a finalizer until it has counted it or given it up.
_JOB_LABEL, _JOB_FINALIZER = "batch.kubernetes.io/controller-uid", "batch.kubernetes.io/job-tracking"


def evicted(why: str) -> AttemptResult:
    return AttemptResult.failed(Reason.EVICTED, f"its pod was evicted before it ended: {why}")


def result_of_work(containers: list[Container]) -> AttemptResult | None:
    """By the exit codes alone, so it holds only if nothing else has stopped the containers."""
    main = main_containers(containers)
    failed = [container for container in containers if container.has_failed and not container.is_sidecar]
    if all(container.has_ended and not container.has_failed for container in main):
        ended = last_end(main) or 0
        failed = [container for container in failed if (container.ended_at or ended) < ended]
        if not failed:
            return success_with_outputs(containers)
    first = min(failed, key=lambda container: (container.ended_at or 0, not container.is_declared), default=None)
    return _failure(first) if first else None


def result_of_pod(body: Json, containers: list[Container], conditions: dict[str, Json]) -> AttemptResult | None:
    """None until the pod has stopped."""
    metadata, status = body["metadata"], body.get("status", {})
    deleting = "deletionTimestamp" in metadata
    if status.get("phase") not in ("Succeeded", "Failed"):
        return NEVER_RAN if deleting and not body["spec"].get("nodeName") else None
    ended, disruption = last_end(main_containers(containers)), conditions.get("DisruptionTarget", {})
    if disruption.get("status") == "True":
        # The kubelet adds its own condition only after it has killed the containers.
        by_kubelet = disruption.get("reason") == "TerminationByKubelet"
        if by_kubelet or ended is None or parse_time(disruption["lastTransitionTime"]) <= ended:
            return evicted(disruption.get("message", ""))
    if deleting and not _ended_before_deletion(metadata, status, ended):
        return POD_DELETED
    if status["phase"] == "Succeeded":
        return success_with_outputs(containers)
    if status.get("reason"):
        return AttemptResult.failed(status["reason"], status.get("message") or status["reason"])
    # A pod can also be failed from outside, with no reason given, and its work may then have exited 0 on SIGTERM.
    explained = any(container.has_failed and not container.is_sidecar for container in containers)
    return (result_of_work(containers) if explained else None) or AttemptResult.failed(Reason.ERROR, "its pod failed")


def doubt_about(
    result: AttemptResult, body: Json, containers: list[Container], conditions: dict[str, Json], ended_by_itself: bool
) -> Doubt | None:
    if result in (POD_DELETED, NEVER_RAN):
        metadata = body["metadata"]
        given_up = _JOB_LABEL in metadata.get("labels", {}) and _JOB_FINALIZER not in metadata.get("finalizers", ())
        return Doubt.PREEMPTED if given_up else None
    if result.failure:
        return None
    if any(container.has_deadly_probe for container in main_containers(containers)):
        return Doubt.KILLED
    return None if ended_by_itself or not _may_have_been_killed(containers, conditions) else Doubt.KILLED


def _may_have_been_killed(containers: list[Container], conditions: dict[str, Json]) -> bool:
    """A kubelet that kills a pod reports the end of its containers and of its sandbox at once. After work that ends
    by itself, the sandbox follows in a later report."""
    sandbox, ready = conditions.get("PodReadyToStartContainers", {}), conditions.get("ContainersReady", {})
    if sandbox.get("status") != "False":
        return False
    ended, unready = last_end(main_containers(containers)), ready.get("lastTransitionTime")
    return not (ended and unready and ended <= parse_time(unready) < parse_time(sandbox["lastTransitionTime"]))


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


def _failure(container: Container) -> AttemptResult:
    end = container.end
    reason = end.get("reason") or Reason.ERROR
    detail = ("" if reason == Reason.ERROR else f" ({reason})") + (f": {end['message']}" if "message" in end else "")
    who = f"{'' if container.is_declared else 'injected '}container {container.name}"
    return AttemptResult.failed(reason, f"{who} exited with {end['exitCode']}{detail}", container.name)

"""Reads a pod from its body: whether its work has started, what keeps it from starting, and how it ended."""

from tidewheel.api.base import Json
from tidewheel.api.reasons import Cause, Reason
from tidewheel.api.values import one_line, parse_time
from tidewheel.engine.attempts.containers import Container, containers_of, first_start, last_end, main_containers
from tidewheel.engine.attempts.results import doubt_about, result_of_pod, result_of_work
from tidewheel.engine.model.workloads import Lingering, Pod

_STARTING = frozenset({"ContainerCreating", "PodInitializing"})


def read_pod(body: Json, before: Pod | None = None) -> Pod:
    metadata, spec, status = body["metadata"], body["spec"], body.get("status", {})
    conditions = {condition["type"]: condition for condition in status.get("conditions", ())}
    containers = containers_of(body)
    pod = Pod(
        uid=metadata["uid"],
        version=int(metadata["resourceVersion"]),
        running=status.get("phase") == "Running" or any(not c.is_init and c.started_at for c in containers),
        has_deadline=spec.get("activeDeadlineSeconds") == 1,
        mounts_volumes=any(not volume["name"].startswith("kube-api-access") for volume in spec.get("volumes", ())),
        grace=spec.get("terminationGracePeriodSeconds", 30),
        deleted_at=parse_time(metadata["deletionTimestamp"]) if "deletionTimestamp" in metadata else None,
        is_deleted_by_force=metadata.get("deletionGracePeriodSeconds") == 0,
        lost_machine=spec.get("nodeName") if _is_marked_by_node_controller(conditions) else None,
        work_containers=tuple(container.name for container in containers if container.is_work),
    )
    before = before or Pod(pod.uid, 0)
    _read_start(pod, before, containers, conditions.get("PodScheduled", {}))
    _read_end(pod, before, body, containers, conditions)
    return pod


def _is_marked_by_node_controller(conditions: dict[str, Json]) -> bool:
    """That only marks the pods of a silent machine as not ready, where a kubelet gives a reason."""
    ready, containers_ready = conditions.get("Ready", {}), conditions.get("ContainersReady", {})
    return ready.get("status") == "False" and not ready.get("reason") and containers_ready.get("status") == "True"


def _read_start(pod: Pod, before: Pod, containers: list[Container], scheduled: Json) -> None:
    main, inits = main_containers(containers), [container for container in containers if container.is_init]
    own_inits = [container for container in inits if container.is_work]
    pod.started_at = first_start(main) or first_start(own_inits) or before.started_at
    pod.work_started = before.work_started or all(container.is_running or container.has_ended for container in main)
    if pod.work_started or any(container.is_running for container in own_inits):
        return
    pod.obstacle = _obstacle(containers, scheduled)
    pod.starting_container = next((container.name for container in reversed(inits) if container.is_running), None)
    if scheduled.get("status") == "True":
        pod.starting_since = last_end(own_inits) or parse_time(scheduled["lastTransitionTime"])


def _obstacle(containers: list[Container], scheduled: Json) -> Cause | None:
    if scheduled.get("status") == "False":
        return Cause(Reason.UNSCHEDULABLE, one_line(f"waiting for capacity: {scheduled.get('message', '')}", 400))
    for container in containers:
        waiting = container.state.get("waiting")
        if waiting and waiting.get("reason", "ContainerCreating") not in _STARTING:
            return Cause(waiting["reason"], one_line(waiting.get("message") or waiting["reason"], 400))
    return None


def _read_end(pod: Pod, before: Pod, body: Json, containers: list[Container], conditions: dict[str, Json]) -> None:
    """The first result stands, since a later deletion or stop must not turn a success into a failure."""
    main = main_containers(containers)
    pod.work_ended_at = last_end(main) if all(container.has_ended for container in main) else None
    has_sandbox = conditions.get("PodReadyToStartContainers", {}).get("status") != "False"
    pod.ended_by_itself = before.ended_by_itself or (pod.work_ended_at is not None and has_sandbox)
    pod.is_preempted, pod.is_abandoned = before.is_preempted, before.is_abandoned
    final = before.result or result_of_pod(body, containers, conditions)
    pod.early_result = before.early_result
    disturbed = pod.deleting or pod.has_deadline or conditions.get("DisruptionTarget", {}).get("status") == "True"
    others_go_on = any(not container.is_init and not container.has_ended for container in containers)
    if not (final or pod.early_result or disturbed) and others_go_on and pod.running:
        pod.early_result = result_of_work(containers)
        pod.lingering = None if pod.early_result else _lingering(main)
    pod.result = final and (pod.early_result or final)
    if before.result or before.early_result:
        pod.doubt = before.doubt
    elif result := pod.result or pod.early_result:
        pod.doubt = doubt_about(result, body, containers, conditions, pod.ended_by_itself)


def _lingering(main: list[Container]) -> Lingering | None:
    ended = max(main, key=lambda container: container.ended_at or 0)
    running = [container.name for container in main if container.is_running]
    return Lingering(ended.ended_at, ended.name, ", ".join(running)) if ended.ended_at and running else None

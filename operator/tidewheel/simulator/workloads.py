"""The Job controller and the kubelet, and the pods' own record of what ran."""

from collections.abc import Callable
from dataclasses import dataclass, field

import orjson

from tidewheel.api import labels
from tidewheel.api.base import Json
from tidewheel.api.values import format_time
from tidewheel.ports.requests import BATCH_JOBS, PODS, Key, Resource, key_of, owner_reference
from tidewheel.simulator.clock import Clock
from tidewheel.simulator.store import Store

# Kubernetes' defaults: until a silent machine is NotReady, and from then until its pods are deleted.
_NODE_GRACE, _TOLERATION = 50, 300


@dataclass(frozen=True, slots=True)
class Fate:
    """How a simulated pod behaves: how it ends by itself, and how it ends when it is stopped. Times are in seconds."""

    seconds: float = 1
    exit_code: int = 0
    outputs: Json | None = None
    startup: float = 0  # from being scheduled until its container starts
    stuck: str | None = None  # why its container never starts, such as ImagePullBackOff
    stopping: float = 1
    exit_code_when_stopped: int = 143


@dataclass(slots=True, eq=False)
class Execution:
    """One pod, as its container saw it."""

    key: Key
    job: str
    instance: str
    instance_uid: str
    run: int
    node: str
    attempt: int
    environment: dict[str, str]
    pod: Json = field(repr=False)  # as it was created
    fate: Fate = field(default=Fate(), repr=False)
    started: float | None = None
    ended: float | None = None
    interrupted: bool = False
    lost: bool = False  # its machine is down, so nothing reports on it

    @property
    def succeeded(self) -> bool:
        return self.ended is not None and not self.interrupted and self.fate.exit_code == 0


class Workloads:
    def __init__(self, clock: Clock, store: Store) -> None:
        self.fate: Callable[[Execution], Fate] = lambda _execution: Fate()
        self.delay: Callable[[], float] = lambda: 0.02  # before a controller reacts
        self.on_start: list[Callable[[Execution], None]] = []
        self.on_end: list[Callable[[Execution], None]] = []
        self.unfinished: dict[Key, Execution] = {}
        self.lost: dict[Key, Execution] = {}  # by `lose_node`, until `restore_node`
        self._clock = clock
        self._store = store
        self._pods = store.objects[PODS]
        store.listeners[BATCH_JOBS].append(self._batch_job_changed)
        store.listeners[PODS].append(self._pod_changed)

    def evict(self, key: Key) -> None:
        target = {"type": "DisruptionTarget", "message": "its node is being drained"}
        self._report(key, condition=target)
        self._store.delete(PODS, key)

    def lose_node(self, key: Key) -> None:
        """The machine of this scheduled, unfinished pod goes down. Its work ends, and the pod stays as it was last
        reported until `restore_node` or `force_delete`. Each pod has a machine of its own."""
        execution = self.unfinished.pop(key)
        execution.interrupted = execution.lost = True
        self.lost[key] = execution
        self._note_end(execution)
        self._clock.after(_NODE_GRACE, self._mark_not_ready, key)
        self._clock.after(_NODE_GRACE + _TOLERATION, self._evict_from_lost_node, key)

    def restore_node(self, key: Key) -> None:
        """The kubelet is back, and reports that the container was killed."""
        if execution := self.lost.pop(key, None):
            self._report_end(execution, 137)

    def force_delete(self, key: Key) -> None:
        """As `kubectl delete pod --force`."""
        if key in self._pods:
            self._store.delete(PODS, key, grace=0)

    def _mark_not_ready(self, key: Key) -> None:
        if key in self.lost and key in self._pods and self.lost[key].started is not None:
            self._report(key, condition={"type": "ContainersReady"})  # as the kubelet last saw them
            self._report(key, condition={"type": "Ready", "status": "False"})

    def _evict_from_lost_node(self, key: Key) -> None:
        if key in self.lost and key in self._pods:
            self._report(key, condition={"type": "DisruptionTarget", "message": "its node is unreachable"})
            self._store.delete(PODS, key)

    def _batch_job_changed(self, _resource: Resource, old: Json | None, new: Json | None) -> None:
        if old is None and new:
            self._clock.after(self.delay(), self._make_pod, key_of(new), new["metadata"]["uid"])

    def _make_pod(self, key: Key, uid: str) -> None:
        batch = self._store.objects[BATCH_JOBS].get(key)
        if batch is None or batch["metadata"]["uid"] != uid or "deletionTimestamp" in batch["metadata"]:
            return
        template = batch["spec"]["template"]
        metadata = {
            **template["metadata"],
            "namespace": key[0],
            "name": f"{key[1]}-{self._store.version:x}",
            "ownerReferences": [owner_reference(BATCH_JOBS, key[1], uid)],
        }
        pod = self._store.create(PODS, {"metadata": metadata, "spec": template["spec"]})
        status = {"startTime": format_time(self._clock.now), "active": 1}
        self._store.update_status(BATCH_JOBS, {**batch, "status": status})
        execution = self.unfinished[key_of(pod)] = _execution_of(pod)
        execution.fate = self.fate(execution)
        self._clock.after(self.delay(), self._schedule, execution)

    def _pod_changed(self, _resource: Resource, old: Json | None, new: Json | None) -> None:
        execution = self.unfinished.get(key_of(old)) if old else None
        if execution is None or execution.interrupted:
            return
        if new is None or "deletionTimestamp" in new["metadata"] or new["spec"].get("activeDeadlineSeconds") == 1:
            execution.interrupted = True
            seconds = self.delay() if execution.started is None else execution.fate.stopping
            self._clock.after(seconds, self._end, execution, execution.fate.exit_code_when_stopped)

    def _schedule(self, execution: Execution) -> None:
        if execution.interrupted:
            return
        pod, fate = self._pods[execution.key], execution.fate
        self._store.update(PODS, {**pod, "spec": {**pod["spec"], "nodeName": "node"}})
        if fate.stuck or fate.startup:
            waiting = {"waiting": {"reason": fate.stuck or "ContainerCreating"}}
            self._report(execution.key, {"phase": "Pending"}, waiting, {"type": "PodScheduled"})
        if not fate.stuck:
            self._clock.after(fate.startup, self._start, execution)

    def _start(self, execution: Execution) -> None:
        if execution.interrupted:
            return
        execution.started = self._clock.now
        running = {"running": {"startedAt": format_time(execution.started)}}
        self._report(execution.key, {"phase": "Running"}, running, {"type": "PodScheduled"})
        self._clock.after(execution.fate.seconds, self._complete, execution)
        for observer in self.on_start:
            observer(execution)

    def _complete(self, execution: Execution) -> None:
        if not execution.interrupted:
            self._end(execution, execution.fate.exit_code)

    def _end(self, execution: Execution, exit_code: int) -> None:
        if not execution.lost:
            del self.unfinished[execution.key]
            self._note_end(execution)
            self._report_end(execution, exit_code)

    def _note_end(self, execution: Execution) -> None:
        execution.ended = self._clock.now
        for observer in self.on_end if execution.started is not None else ():
            observer(execution)

    def _report_end(self, execution: Execution, exit_code: int) -> None:
        key, ran = execution.key, execution.started is not None
        pod = self._pods.get(key)
        status = {"phase": "Succeeded" if ran and exit_code == 0 else "Failed"}
        if pod and pod["spec"].get("nodeName"):
            if pod["spec"].get("activeDeadlineSeconds") == 1:
                status = {"phase": "Failed", "reason": "DeadlineExceeded"}
            self._report(key, status, _terminated(execution, exit_code) if ran else None)
            if "deletionTimestamp" in pod["metadata"]:
                self._store.delete(PODS, key, grace=0)
        self._clock.after(1, self._close_batch_job, execution, status["phase"] == "Succeeded")

    def _close_batch_job(self, execution: Execution, succeeded: bool) -> None:
        owner = execution.pod["metadata"]["ownerReferences"][0]
        batch = self._store.objects[BATCH_JOBS].get((execution.key[0], owner["name"]))
        if batch and batch["metadata"]["uid"] == owner["uid"]:
            count, condition = ("succeeded", "Complete") if succeeded else ("failed", "Failed")
            status = {**batch["status"], "active": 0, count: 1, "conditions": [{"type": condition, "status": "True"}]}
            self._store.update_status(BATCH_JOBS, {**batch, "status": status})

    def _report(
        self, key: Key, fields: Json | None = None, state: Json | None = None, condition: Json | None = None
    ) -> None:
        pod = self._pods[key]
        status = {**pod["status"], **(fields or {})}
        if fields:
            status["observedGeneration"] = pod["metadata"]["generation"]
        if state:
            status["containerStatuses"] = [{"name": pod["spec"]["containers"][0]["name"], "state": state}]
        conditions = status.get("conditions", [])
        if condition and all(condition["type"] != known["type"] for known in conditions):
            since = {"status": "True", "lastTransitionTime": format_time(self._clock.now)}
            status["conditions"] = [*conditions, {**since, **condition}]
        self._store.update_status(PODS, {**pod, "status": status})


def _execution_of(pod: Json) -> Execution:
    pod_labels, variables = pod["metadata"]["labels"], pod["spec"]["containers"][0].get("env", ())
    environment = {variable["name"]: variable.get("value", "").replace("$$", "$") for variable in variables}
    return Execution(
        key=key_of(pod),
        job=pod_labels[labels.JOB],
        instance=pod_labels[labels.INSTANCE],
        instance_uid=pod_labels[labels.INSTANCE_UID],
        run=int(pod_labels[labels.RUN]),
        node=pod_labels[labels.NODE],
        attempt=int(pod_labels[labels.ATTEMPT]),
        environment=environment,
        pod=pod,
    )


def _terminated(execution: Execution, exit_code: int) -> Json:
    assert execution.started is not None and execution.ended is not None
    end = {
        "exitCode": exit_code,
        "startedAt": format_time(execution.started),
        "finishedAt": format_time(execution.ended),
    }
    if execution.fate.outputs is not None and execution.succeeded:
        end["message"] = orjson.dumps(execution.fate.outputs).decode()
    return {"terminated": end}

"""A pod's containers, each with its state and the part that it has in the work."""

from dataclasses import dataclass

from tidewheel.api import labels
from tidewheel.api.base import Json
from tidewheel.api.values import parse_time


@dataclass(slots=True)
class Container:
    name: str
    is_init: bool
    is_sidecar: bool  # a native one: the kubelet restarts it, and stops it after the others
    is_declared: bool  # by the Job, and not injected
    has_deadly_probe: bool
    state: Json

    @property
    def is_work(self) -> bool:
        return self.is_declared and not self.is_sidecar

    @property
    def is_running(self) -> bool:
        return "running" in self.state

    @property
    def has_ended(self) -> bool:
        return "terminated" in self.state

    @property
    def end(self) -> Json:
        end: Json = self.state.get("terminated", {})
        return end

    @property
    def has_failed(self) -> bool:
        return bool(self.end.get("exitCode"))

    @property
    def started_at(self) -> int | None:
        time = self.state.get("running", self.end).get("startedAt")
        return parse_time(time) if time else None

    @property
    def ended_at(self) -> int | None:
        time = self.end.get("finishedAt")
        return parse_time(time) if time else None


def containers_of(body: Json) -> list[Container]:
    """Init containers first, and each kind in the order of the status."""
    spec, status = body["spec"], body.get("status", {})
    declared = set(body["metadata"].get("annotations", {}).get(labels.CONTAINERS, "").split(","))
    # An earlier version made the pod, or a webhook has replaced the Job's containers.
    all_declared = declared.isdisjoint(container["name"] for container in spec["containers"])
    found = []
    for is_init, kind, statuses in (
        (True, "initContainers", "initContainerStatuses"),
        (False, "containers", "containerStatuses"),
    ):
        specs = {container["name"]: container for container in spec.get(kind, ())}
        states = {entry["name"]: entry.get("state", {}) for entry in status.get(statuses, ())}
        for name in states | specs:
            if container := specs.get(name):
                found.append(
                    Container(
                        name,
                        is_init,
                        is_sidecar=is_init and container.get("restartPolicy") == "Always",
                        is_declared=all_declared or name in declared,
                        has_deadly_probe="livenessProbe" in container or "startupProbe" in container,
                        state=states.get(name, {}),
                    )
                )
    return found


def main_containers(containers: list[Container]) -> list[Container]:
    """The regular containers that the Job declares. The work has succeeded once they all have."""
    return [container for container in containers if container.is_declared and not container.is_init]


def first_start(containers: list[Container]) -> int | None:
    return min(filter(None, (container.started_at for container in containers)), default=None)


def last_end(containers: list[Container]) -> int | None:
    return max(filter(None, (container.ended_at for container in containers)), default=None)

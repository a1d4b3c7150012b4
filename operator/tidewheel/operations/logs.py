"""The attempts of an instance that still have a pod, and their logs."""

from collections.abc import AsyncIterator
from dataclasses import dataclass

from tidewheel.api import labels
from tidewheel.api.base import Json
from tidewheel.operations.cluster import Cluster, checked_name
from tidewheel.operations.object_fields import key_of
from tidewheel.ports.requests import PODS, Key


@dataclass(frozen=True, order=True)
class AttemptPod:
    run: int
    created: str
    node: str
    number: int
    pod: Key
    phase: str
    containers: tuple[str, ...]  # the main one first

    def as_json(self) -> Json:
        return {
            "run": self.run,
            "node": self.node,
            "attempt": self.number,
            "pod": self.pod[1],
            "phase": self.phase,
            "createdAt": self.created,
            "containers": self.containers,
        }


async def attempts_of(cluster: Cluster, instance: Json) -> list[AttemptPod]:
    """Oldest first."""
    metadata = instance["metadata"]
    pods = await cluster.list_objects(
        PODS, metadata["namespace"], {"labelSelector": f"{labels.INSTANCE_UID}={metadata['uid']}"}
    )
    return sorted(map(_attempt, pods))


def _attempt(pod: Json) -> AttemptPod:
    pod_labels, spec = pod["metadata"]["labels"], pod["spec"]
    return AttemptPod(
        int(pod_labels[labels.RUN]),
        pod["metadata"]["creationTimestamp"],
        pod_labels[labels.NODE],
        int(pod_labels[labels.ATTEMPT]),
        key_of(pod),
        pod["status"]["phase"],
        tuple(container["name"] for container in (*spec["containers"], *spec.get("initContainers", ()))),
    )


def choose(attempts: list[AttemptPod], node: str | None, run: int | None, number: int | None) -> list[AttemptPod]:
    """Of the attempts that fit, each node's last."""
    fitting = (a for a in attempts if node in (None, a.node) and run in (None, a.run) and number in (None, a.number))
    return sorted({attempt.node: attempt for attempt in sorted(fitting, key=lambda a: (a.run, a.number))}.values())


async def read_log(
    cluster: Cluster, pod: Key, container: str, *, tail: int | None = None, follow: bool = False
) -> AsyncIterator[bytes]:
    query = {"container": container, "follow": str(follow).lower()} | ({} if tail is None else {"tailLines": str(tail)})
    async with cluster.stream(PODS, (checked_name(pod[0]), checked_name(pod[1])), "/log", query) as content:
        async for chunk in content.iter_any():
            yield chunk

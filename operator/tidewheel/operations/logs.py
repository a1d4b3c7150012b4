"""The attempts of an instance that still have a pod, and their logs."""

from collections.abc import AsyncIterator
from dataclasses import dataclass

from tidewheel.api import labels
from tidewheel.api.base import Json
from tidewheel.operations.cluster import Cluster, checked_name
from tidewheel.operations.reading import key_of
from tidewheel.ports.requests import PODS, Key


@dataclass(frozen=True, order=True)
class Attempt:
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


async def attempts_of(cluster: Cluster, instance: Json) -> list[Attempt]:
    """Oldest first."""
    metadata = instance["metadata"]
    pods = await cluster.every(
        PODS, metadata["namespace"], {"labelSelector": f"{labels.INSTANCE_UID}={metadata['uid']}"}
    )
    return sorted(map(_attempt, pods))


def _attempt(pod: Json) -> Attempt:
    marks, spec = pod["metadata"]["labels"], pod["spec"]
    return Attempt(
        int(marks[labels.RUN]),
        pod["metadata"]["creationTimestamp"],
        marks[labels.NODE],
        int(marks[labels.ATTEMPT]),
        key_of(pod),
        pod["status"]["phase"],
        tuple(container["name"] for container in (*spec["containers"], *spec.get("initContainers", ()))),
    )


def choose(attempts: list[Attempt], node: str | None, run: int | None, number: int | None) -> list[Attempt]:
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

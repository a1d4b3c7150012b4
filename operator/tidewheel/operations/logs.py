"""The attempts of an instance that still have a pod, and their logs."""

import asyncio
import re
from collections.abc import AsyncIterator
from dataclasses import dataclass
from itertools import accumulate

from tidewheel.api import labels
from tidewheel.api.base import Json
from tidewheel.api.instance import NodePhase
from tidewheel.kube.client import ApiError
from tidewheel.operations.cluster import Cluster, checked_name
from tidewheel.operations.object_fields import key_of
from tidewheel.ports.requests import PODS, Key

_LAST_LINES, _LAST_SIZE, _LONGEST_LINE = 10, 1 << 18, 500
_LOG_TIMEOUT = 5  # the kubelet of a lost machine never answers
_PIECE = 16 * 1024  # a runtime stores a longer line in pieces, and `tailLines` counts each piece
_TERMINAL_CODES = re.compile(r"\x1b(\[[0-?]*[ -/]*[@-~]|\][^\a\x1b\n]*(\a|\x1b\\)|[ -/]+[0-~])")


@dataclass(frozen=True, order=True)
class AttemptPod:
    run: int
    created: str
    node: str
    number: int
    pod: Key
    phase: str
    containers: tuple[str, ...]  # first the one that failed or holds the others, or else the main one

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
    return sorted(_attempt(pod, instance) for pod in pods)


def _attempt(pod: Json, instance: Json) -> AttemptPod:
    pod_labels, spec = pod["metadata"]["labels"], pod["spec"]
    node = instance["status"].get("nodes", {}).get(pod_labels[labels.NODE], {})
    failed = node.get("container") if node.get("batchJob") == pod_labels.get(labels.BATCH_JOB) else None
    # A webhook may have put its container ahead of the Job's own.
    declared = pod["metadata"].get("annotations", {}).get(labels.CONTAINERS, "").split(",")
    regular = sorted((container["name"] for container in spec["containers"]), key=lambda name: name not in declared)
    names = (*regular, *(container["name"] for container in spec.get("initContainers", ())))
    failed = failed or _container_at_fault(pod, [name for name in regular if name in declared] or regular)
    return AttemptPod(
        int(pod_labels[labels.RUN]),
        pod["metadata"]["creationTimestamp"],
        pod_labels[labels.NODE],
        int(pod_labels[labels.ATTEMPT]),
        key_of(pod),
        pod["status"]["phase"],
        tuple(sorted(names, key=lambda name: name != failed)),
    )


def _container_at_fault(pod: Json, own: list[str]) -> str | None:
    """From the pod, since the instance's status names one only for an attempt that is its latest and has failed."""
    status = pod["status"]
    sidecars = {each["name"] for each in pod["spec"].get("initContainers", ()) if each.get("restartPolicy") == "Always"}
    for container in status.get("initContainerStatuses", ()):
        if container["name"] not in sidecars and container["state"].get("terminated", {}).get("exitCode") != 0:
            return str(container["name"])
    ends = {each["name"]: each["state"].get("terminated", {}) for each in status.get("containerStatuses", ())}
    failed = [name for name in own if ends.get(name, {}).get("exitCode")]
    return min(failed, key=lambda name: ends[name].get("finishedAt") or "", default=None)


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


async def last_lines(cluster: Cluster, pod: Key, container: str, most: int, size: int) -> tuple[list[str], bool]:
    """Whole lines without colour codes, and whether others come before them. They fit in `size` characters, unless
    there is only one."""
    chunks = [chunk async for chunk in read_log(cluster, pod, container, tail=most + size // _PIECE + 2)]
    text = b"".join(chunks).decode(errors="replace")
    lines = text.removesuffix("\n").split("\n") if text else []
    totals = accumulate(len(line) + 1 for line in reversed(lines[-most:]))
    kept = lines[-max(sum(total <= size for total in totals), 1) :]
    return [_TERMINAL_CODES.sub("", line).removesuffix("\r") for line in kept], len(kept) < len(lines)


async def failure_log(cluster: Cluster, instance: Json) -> Json | None:
    """The last lines of the run's first failed attempt, or an `error` that says why the caller cannot have them."""
    status = instance["status"]
    failed = {
        name: node
        for name, node in status.get("nodes", {}).items()
        if "batchJob" in node and node["phase"] in (NodePhase.FAILED, NodePhase.RETRYING)
    }
    if not failed:
        return None
    name = min(failed, key=lambda name: (failed[name]["phase"] != NodePhase.FAILED, failed[name].get("finishedAt", "")))
    found: Json = {"node": name}
    try:
        async with asyncio.timeout(_LOG_TIMEOUT):
            chosen = choose(await attempts_of(cluster, instance), name, status["run"], failed[name]["attempt"])
            if not chosen:
                return None
            found |= {"pod": chosen[0].pod[1], "container": chosen[0].containers[0]}
            lines, _ = await last_lines(cluster, chosen[0].pod, found["container"], _LAST_LINES, _LAST_SIZE)
    except ApiError as error:
        return {**found, "error": error.message}
    except TimeoutError:
        return {**found, "error": f"no answer in {_LOG_TIMEOUT}s"}
    return {**found, "lines": [line[:_LONGEST_LINE] + "…" * (len(line) > _LONGEST_LINE) for line in lines]}

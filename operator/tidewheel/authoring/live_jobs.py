"""Jobs in a cluster, and patches that change only what a diff has shown."""

import asyncio
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from tidewheel.api.base import Json
from tidewheel.api.documents import dump_yaml
from tidewheel.authoring.diffs import diff_lines
from tidewheel.authoring.job_source import Edit, JobSource
from tidewheel.authoring.live import Cluster
from tidewheel.engine import State, load_objects
from tidewheel.kube.client import Client
from tidewheel.ports.metadata import Meta, merge_patch
from tidewheel.ports.requests import JOBS, Key, Request, Resource, Verb, key_of

_PATCHES_AT_ONCE = 8
_TRIES = 10


class LiveJobs(JobSource):
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self.bodies, self.namespace = cluster.jobs()

    @cached_property
    def state(self) -> State:
        return load_objects(self.bodies, time.time())

    def find_existing(self, resource: Resource, keys: Iterable[Key]) -> dict[Key, Json]:
        return self._cluster.find_existing(resource, keys)

    def changes(self, edits: Sequence[Edit]) -> "LiveChanges":
        return LiveChanges(self._cluster, edits)


@dataclass(frozen=True)
class LiveChanges:
    cluster: Cluster
    edits: Sequence[Edit]

    def diff(self) -> Iterator[str]:
        for edit in self.edits:
            yield from diff_lines(edit.name, dump_yaml([{"spec": edit.body["spec"]}]), dump_yaml([{"spec": edit.spec}]))

    def apply(self) -> list[str]:
        async def patch_all(client: Client, _namespace: str) -> list[str]:
            pending, failures = iter(self.edits), []

            async def work() -> None:
                for edit in pending:
                    if failure := await _patch(client, edit):
                        failures.append(f"Job {edit.name}: {failure}")

            await asyncio.gather(*(work() for _ in range(_PATCHES_AT_ONCE)))
            return failures

        return self.cluster.use(patch_all)


async def _patch(client: Client, edit: Edit) -> str | None:
    """Lands only on the spec that the diff showed. A status that was written meanwhile does not matter."""
    key, shown = key_of(edit.body), Meta.of(edit.body)
    meta, patch = shown, {"spec": _difference(edit.body["spec"], edit.spec)}
    for _ in range(_TRIES):
        answer = await client.send(merge_patch(JOBS, key, meta, patch))
        if answer.code != 409:
            return None if answer.ok else answer.message
        answer = await client.send(Request(Verb.GET, JOBS, key))
        if not answer.ok:
            return answer.message
        meta = Meta.of(answer.body)
        if (meta.uid, meta.generation) != (shown.uid, shown.generation):
            break
    return "it was edited since the diff was made; run this again"


def _difference(old: Json, new: Json) -> Json:
    """As a JSON merge patch."""
    patch: Json = dict.fromkeys(old.keys() - new.keys())
    for name, value in new.items():
        if old.get(name) != value:
            patch[name] = _difference(old[name], value) if isinstance(old.get(name), dict) else value
    return patch

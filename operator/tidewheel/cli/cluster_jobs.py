"""Jobs in a cluster, for the verbs that also work on files, and patches that change only what a diff has shown."""

import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from tidewheel.api.base import Invalid, Json
from tidewheel.api.documents import dump_yaml
from tidewheel.authoring.diffs import diff_lines
from tidewheel.authoring.job_source import Edit, JobSource
from tidewheel.cli.oncall.cluster_flags import ClusterFlags
from tidewheel.cli.oncall.session import Session, run
from tidewheel.engine import Job, State, load_objects
from tidewheel.kube.client import ApiError
from tidewheel.operations.cluster import Cluster, map_concurrently, not_found
from tidewheel.operations.job_loading import load, require_record, upstreams_of
from tidewheel.ports.metadata import Meta
from tidewheel.ports.requests import JOBS, Key, Resource, key_of

_MAX_CONCURRENT_PATCHES = 8
_MAX_TRIES = 10


def read_job(flags: ClusterFlags, name: str) -> Job:
    """With its upstreams, and the instances of those that are in its namespace."""

    async def read(session: Session) -> Job:
        cluster, key = session.cluster, (session.namespace, name)
        body = await cluster.get(JOBS, key)
        bodies = {**await cluster.find_existing(JOBS, upstreams_of(body)), key: body}
        jobs = await load(cluster, list(bodies.values()), with_instances=[each for each in bodies if each[0] == key[0]])
        if key not in jobs:
            raise not_found(JOBS, key)
        for job in jobs.values():
            require_record(job)
        return jobs[key]

    return run(flags, read)


class ClusterJobs(JobSource):
    def __init__(self, flags: ClusterFlags) -> None:
        async def read(session: Session) -> tuple[list[Json], str]:
            return await session.cluster.list_objects(JOBS, session.namespace), session.namespace

        self._flags = flags
        self.bodies, self.namespace = run(flags, read)

    @cached_property
    def state(self) -> State:
        """Without their histories, so only for their specs and links."""
        return load_objects(self.bodies, time.time())

    def find_existing(self, resource: Resource, keys: Iterable[Key]) -> dict[Key, Json]:
        return run(self._flags, lambda session: session.cluster.find_existing(resource, keys))

    def changes(self, edits: Sequence[Edit]) -> "ClusterChanges":
        return ClusterChanges(self._flags, edits)


@dataclass(frozen=True)
class ClusterChanges:
    flags: ClusterFlags
    edits: Sequence[Edit]

    def diff(self) -> Iterator[str]:
        for edit in self.edits:
            yield from diff_lines(edit.name, dump_yaml([{"spec": edit.body["spec"]}]), dump_yaml([{"spec": edit.spec}]))

    def apply(self) -> list[str]:
        async def patch_all(session: Session) -> list[Invalid | None]:
            return await map_concurrently(
                self.edits, lambda edit: _patch(session.cluster, edit), _MAX_CONCURRENT_PATCHES
            )

        errors = zip(self.edits, run(self.flags, patch_all), strict=True)
        return [f"Job {edit.name}: {error.message}" for edit, error in errors if error]


async def _patch(cluster: Cluster, edit: Edit) -> None:
    """Patches only the spec that the diff showed. A conflict with a write of the status is retried."""
    key, shown = key_of(edit.body), Meta.of(edit.body)
    current, patch = shown, _difference(edit.body["spec"], edit.spec)
    for _ in range(_MAX_TRIES):
        try:
            await cluster.patch(JOBS, key, patch, str(current.version))
            return
        except ApiError as error:
            if error.code != 409:
                raise
        current = Meta.of(await cluster.get(JOBS, key))
        if (current.uid, current.generation) != (shown.uid, shown.generation):
            break
    raise Invalid("Conflict", "it was edited since the diff was made; run this again")


def _difference(old: Json, new: Json) -> Json:
    """As a JSON merge patch."""
    patch: Json = dict.fromkeys(old.keys() - new.keys())
    for name, value in new.items():
        if old.get(name) != value:
            patch[name] = _difference(old[name], value) if isinstance(old.get(name), dict) else value
    return patch

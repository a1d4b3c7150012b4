"""Objects held in memory, so that many look-ups cost one list request."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from tidewheel.api.base import Invalid, Json
from tidewheel.api.steering import current_run
from tidewheel.operations.cluster import Cluster
from tidewheel.operations.object_fields import job_key, key_of
from tidewheel.operations.unanswered import has_unanswered_edit
from tidewheel.ports.requests import HISTORIES, INSTANCES, Key, Resource


class Snapshot:
    """Of one namespace, or of all. What it does not cover is read from the cluster."""

    def __init__(self, cluster: Cluster, namespace: str) -> None:
        self.cluster = cluster
        self.namespace = namespace
        self.list_errors: dict[Resource, Invalid] = {}  # why a kind could not be listed
        self.watch_errors: dict[Resource, str] = {}  # why the objects of a kind may be out of date
        self.untimed_edits: dict[tuple[Resource, Key, int], int] = {}  # when each generation was first seen unanswered
        self._objects: dict[Resource, dict[Key, Json]] = {}
        self._by_job: dict[Resource, defaultdict[Key, dict[Key, Json]]] = {}

    def replace(self, resource: Resource, bodies: Iterable[Json]) -> None:
        self.list_errors.pop(resource, None)
        self._objects[resource] = {}
        if resource in (INSTANCES, HISTORIES):
            self._by_job[resource] = defaultdict(dict)
        for body in bodies:
            self.put(resource, body)

    def put(self, resource: Resource, body: Json) -> None:
        # managedFields is half of an object's size, and tells only when an edit came and what a rerun ignores.
        if not has_unanswered_edit(body) and (resource is not INSTANCES or current_run(body) == 1):
            body["metadata"].pop("managedFields", None)
        self.drop(resource, key := key_of(body))
        self._objects[resource][key] = body
        if resource in self._by_job:
            self._by_job[resource][job_key(body)][key] = body

    def drop(self, resource: Resource, key: Key) -> None:
        if (body := self._objects[resource].pop(key, None)) and resource in self._by_job:
            del self._by_job[resource][job_key(body)][key]

    async def find(self, resource: Resource, key: Key) -> Json | None:
        if self._covers(resource, key[0]):
            return self._objects[resource].get(key)
        return await self.cluster.find(resource, key)

    async def list_objects(self, resource: Resource, namespace: str) -> list[Json]:
        if not self._covers(resource, namespace):
            return await self.cluster.list_objects(resource, namespace)
        return [body for key, body in self._objects[resource].items() if namespace in ("", key[0])]

    async def instances_of(self, job: Key) -> list[Json]:
        if self._covers(INSTANCES, job[0]):
            return list(self._by_job[INSTANCES].get(job, {}).values())
        return await self.cluster.instances_of(job)

    async def histories_of(self, jobs: Collection[Key]) -> list[Json]:
        held = {job for job in jobs if self._covers(HISTORIES, job[0])}
        found = [body for job in held for body in self._by_job[HISTORIES].get(job, {}).values()]
        others = set(jobs) - held
        return found + (await self.cluster.histories_of(others) if others else [])

    def _covers(self, resource: Resource, namespace: str) -> bool:
        if self.namespace not in ("", namespace):
            return False
        if refusal := self.list_errors.get(resource):
            raise refusal.with_traceback(None)
        return resource in self._objects

"""The objects of the cluster in memory, with the API server's rules for versions, deletion and owners."""

from collections import defaultdict
from collections.abc import Callable

from tidewheel.api.base import Json
from tidewheel.api.values import format_time
from tidewheel.ports.requests import PODS, Key, Resource, key_of
from tidewheel.simulator import admission
from tidewheel.simulator.clock import Clock

# Gets the body before and after a write. There is none before a creation, and none after a removal.
Listener = Callable[[Resource, Json | None, Json | None], None]


class Refused(Exception):
    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code


class Store:
    """A body is never changed once it is stored, so all readers share it and nothing is copied."""

    def __init__(self, clock: Clock) -> None:
        self.objects: dict[Resource, dict[Key, Json]] = defaultdict(dict)
        self.listeners: dict[Resource, list[Listener]] = defaultdict(list)
        self.version = 0
        self.collection_delay: Callable[[], float] = lambda: 0.05
        self._clock = clock
        self._owned: dict[str, dict[tuple[Resource, Key], str]] = {}  # for each live UID, its dependents' UIDs

    def get(self, resource: Resource, key: Key) -> Json:
        body = self.objects[resource].get(key)
        if body is None:
            raise Refused(404, f'{resource.plural} "{key[1]}" not found')
        return body

    def create(self, resource: Resource, body: Json, *, dry: bool = False) -> Json:
        key, body = key_of(body), admission.with_defaults(resource, body)
        if objection := admission.objection(resource, None, body):
            raise Refused(422, objection)
        if key in self.objects[resource]:
            raise Refused(409, f'{resource.plural} "{key[1]}" already exists')
        uid = f"uid-{self.version + 1:08}"
        born = {"uid": uid, "generation": 1, "creationTimestamp": format_time(self._clock.now)}
        body = {**body, "metadata": {**body["metadata"], **born}, "status": admission.first_status(resource)}
        if dry:
            return body
        self._owned[uid] = {}
        self._note_owners(resource, key, body["metadata"])
        return self._put(resource, key, None, body)

    def update(self, resource: Resource, body: Json) -> Json:
        """Writes all but the status. The resourceVersion in `body` is a precondition."""
        key, old = self._current(resource, body)
        body = {**admission.with_defaults(resource, body), "status": old["status"]}
        if body == old:
            return old
        if objection := admission.objection(resource, old, body):
            raise Refused(422, objection)
        metadata = body["metadata"]
        if "deletionTimestamp" in metadata:
            if set(metadata.get("finalizers", ())) - set(old["metadata"].get("finalizers", ())):
                raise Refused(422, "no new finalizers can be added if the object is being deleted")
            if not metadata.get("finalizers") and not metadata["deletionGracePeriodSeconds"]:
                self._remove(resource, key, old)
                return body  # as the real server does: the write is never stored, so its version is the old one
        if metadata.get("ownerReferences") != old["metadata"].get("ownerReferences"):
            self._note_owners(resource, key, metadata)
        if body.get("spec") != old.get("spec"):
            body["metadata"] = {**metadata, "generation": metadata["generation"] + 1}
        return self._put(resource, key, old, body)

    def update_status(self, resource: Resource, body: Json) -> Json:
        key, old = self._current(resource, body)
        if body["status"] == old["status"]:
            return old
        return self._put(resource, key, old, {**old, "status": body["status"]})

    def delete(self, resource: Resource, key: Key, preconditions: Json | None = None, grace: int = 30) -> Json:
        old = self.get(resource, key)
        metadata = old["metadata"]
        for field, value in (preconditions or {}).items():
            if metadata[field] != value:
                raise Refused(409, f"precondition failed: {field} is {metadata[field]}, not {value}")
        if not (resource is PODS and old["spec"].get("nodeName") and not has_ended(old)):
            grace = 0
        if not grace and not metadata.get("finalizers"):
            self._remove(resource, key, old)
            return old
        if grace >= metadata.get("deletionGracePeriodSeconds", grace + 1):
            return old
        marks = {
            "deletionTimestamp": format_time(self._clock.now + grace),
            "deletionGracePeriodSeconds": grace,
            "generation": metadata["generation"] + ("deletionTimestamp" not in metadata),
        }
        return self._put(resource, key, old, {**old, "metadata": {**metadata, **marks}})

    def orphan(self, resource: Resource, key: Key) -> None:
        """As `kubectl delete --cascade=orphan`."""
        old = self.get(resource, key)
        self.update(resource, {**old, "metadata": {**old["metadata"], "finalizers": ["orphan"]}})
        self.delete(resource, key)
        self._clock.after(self.collection_delay(), self._disown, resource, key, old["metadata"]["uid"])

    def _disown(self, resource: Resource, key: Key, uid: str) -> None:
        dependents, self._owned[uid] = self._owned[uid], {}
        for dependent in dependents:
            self._empty_list(*dependent, "ownerReferences")
        self._empty_list(resource, key, "finalizers")

    def _empty_list(self, resource: Resource, key: Key, field: str) -> None:
        body = self.get(resource, key)
        metadata = {name: value for name, value in body["metadata"].items() if name != field}
        self.update(resource, {**body, "metadata": metadata})

    def _note_owners(self, resource: Resource, key: Key, metadata: Json) -> None:
        for owner in metadata.get("ownerReferences", ()):
            if owner["uid"] in self._owned:
                self._owned[owner["uid"]][resource, key] = metadata["uid"]
            else:
                self._clock.after(self.collection_delay(), self._collect, resource, key, metadata["uid"])

    def _current(self, resource: Resource, body: Json) -> tuple[Key, Json]:
        key = key_of(body)
        old = self.get(resource, key)
        if body["metadata"]["resourceVersion"] != old["metadata"]["resourceVersion"]:
            raise Refused(409, f'{resource.plural} "{key[1]}" has been modified')
        return key, old

    def _put(self, resource: Resource, key: Key, old: Json | None, body: Json) -> Json:
        self.version += 1
        body = self.objects[resource][key] = at_version(body, self.version)
        for listener in self.listeners[resource]:
            listener(resource, old, body)
        return body

    def _remove(self, resource: Resource, key: Key, old: Json) -> None:
        self.version += 1
        del self.objects[resource][key]
        for owner in old["metadata"].get("ownerReferences", ()):
            self._owned.get(owner["uid"], {}).pop((resource, key), None)
        for dependent, uid in self._owned.pop(old["metadata"]["uid"]).items():
            self._clock.after(self.collection_delay(), self._collect, *dependent, uid)
        for listener in self.listeners[resource]:
            listener(resource, old, None)

    def _collect(self, resource: Resource, key: Key, uid: str) -> None:
        if uid in self._owned:
            self.delete(resource, key)


def at_version(body: Json, version: int) -> Json:
    return {**body, "metadata": {**body["metadata"], "resourceVersion": str(version)}}


def has_ended(pod: Json) -> bool:
    return pod["status"].get("phase") in ("Succeeded", "Failed")

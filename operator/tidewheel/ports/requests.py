"""What the engine asks of the API server, and what comes back."""

from collections.abc import Callable, Container, Hashable
from dataclasses import dataclass
from enum import Enum, IntEnum, auto
from sys import intern
from typing import Any, NamedTuple

import orjson

from tidewheel.api import kinds, labels
from tidewheel.api.base import Json

Key = tuple[str, str]  # namespace, name


class Resource(NamedTuple):
    api_version: str
    plural: str
    kind: str


def _ours(kind: kinds.Kind) -> Resource:
    return Resource(labels.API_VERSION, kind.plural, kind.name)


JOBS = _ours(kinds.JOB)
INSTANCES = _ours(kinds.INSTANCE)
TASK_GROUPS = _ours(kinds.TASK_GROUP)
CALENDARS = _ours(kinds.CALENDAR)
BACKFILLS = _ours(kinds.BACKFILL)
HISTORIES = _ours(kinds.HISTORY)
BATCH_JOBS = Resource("batch/v1", "jobs", "Job")
PODS = Resource("v1", "pods", "Pod")
EVENTS = Resource("v1", "events", "Event")
REVISIONS = Resource("apps/v1", "controllerrevisions", "ControllerRevision")
LEASES = Resource("coordination.k8s.io/v1", "leases", "Lease")

OUR_RESOURCES = (CALENDARS, TASK_GROUPS, JOBS, INSTANCES, BACKFILLS, HISTORIES)
# Each watched resource, with its label selector.
WATCHED: dict[Resource, str | None] = {
    **dict.fromkeys(OUR_RESOURCES),
    BATCH_JOBS: labels.ACTIVE,
    PODS: labels.ACTIVE,
    REVISIONS: labels.JOB,
}


# A request with the usual timeout has landed, if it ever does, before another replica can lead. The long one is the
# most that the API server gives any write, and is for a request that has run out of time before.
USUAL_TIMEOUT, LONG_TIMEOUT = 5, 34
REFUSALS = frozenset({400, 403, 404, 413, 422})


class Verb(Enum):
    GET = auto()
    LIST = auto()
    CREATE = auto()
    MERGE = auto()  # JSON merge patch
    STRATEGIC_MERGE = auto()
    PATCH_STATUS = auto()  # JSON patch of the status subresource
    DELETE = auto()


class Priority(IntEnum):
    START = 0  # work waits for this write
    STATUS = 1  # a person may be looking
    BACKGROUND = 2


class Response(NamedTuple):
    code: int  # 0 when none came: the request may or may not have taken effect
    body: Json
    warnings: tuple[str, ...] = ()

    @property
    def ok(self) -> bool:
        return 200 <= self.code < 300

    @property
    def refused(self) -> bool:
        """The server looked at the request and will not have it as it is."""
        return self.code in REFUSALS

    @property
    def retry_after(self) -> int:
        """The seconds that a 429 asks this request to wait."""
        return int(self.body.get("retryAfter", 0)) if self.code == 429 else 0

    @property
    def exceeds_quota(self) -> bool:
        return is_quota_refusal(self.message)

    @property
    def without_subject(self) -> str:
        """The message, less any opening that only names the refused object."""
        return self.message.split(" is invalid: ", 1)[-1].split("cannot be handled as a Job: ", 1)[-1]

    @property
    def message(self) -> str:
        return str(self.body.get("message") or f"the API server answered {self.code}")


@dataclass(slots=True, eq=False)
class Request:
    verb: Verb
    resource: Resource
    key: Key
    body: bytes | None = None
    query: dict[str, str] | None = None
    uid: str | None = None  # the object that a 404 proves gone
    on_response: Callable[[Response], None] | None = None
    backoff: tuple[float, float] = (0.2, 15)  # between tries, doubling from the first to the second
    timeout: int = USUAL_TIMEOUT
    shown_codes: Container[int] = ()  # the failures that `on_response` puts into a status
    queue_key: Hashable = None
    is_reread: bool = False


def pod_security_violation(message: str) -> str | None:
    """The part of a refusal that names each field to set. The API server gives it no code of its own."""
    _, found, rest = message.partition("violates PodSecurity")
    return found + rest if found else None


def is_quota_refusal(message: str) -> bool:
    """The API server gives this refusal no code or reason of its own."""
    return "exceeded quota" in message


def encode(body: Any) -> bytes:
    return orjson.dumps(body, option=orjson.OPT_SORT_KEYS)


def as_stored(body: Any) -> bytes:
    """As the API server spells it, with six bytes for each character of markup."""
    text = encode(body)
    for character in "&<>\u2028\u2029":
        text = text.replace(character.encode(), b"\\u%04x" % ord(character))
    return text


def creation(resource: Resource, body: Json, on_response: Callable[[Response], None] | None = None) -> Request:
    key = body["metadata"]["namespace"], body["metadata"]["name"]
    whole = {"apiVersion": resource.api_version, "kind": resource.kind, **body}
    return Request(Verb.CREATE, resource, key, encode(whole), on_response=on_response)


def deletion(resource: Resource, key: Key, uid: str | None, version: int | None = None) -> Request:
    # Without a propagation policy a batch Job leaves its pods behind.
    options: Json = {"propagationPolicy": "Background"}
    if uid:
        options["preconditions"] = {"uid": uid, **({"resourceVersion": str(version)} if version else {})}
    return Request(Verb.DELETE, resource, key, encode(options), uid=uid)


def owner_reference(resource: Resource, name: str, uid: str) -> Json:
    return {"apiVersion": resource.api_version, "kind": resource.kind, "name": name, "uid": uid, "controller": True}


def key_of(body: Json) -> Key:
    return intern(body["metadata"]["namespace"]), body["metadata"]["name"]

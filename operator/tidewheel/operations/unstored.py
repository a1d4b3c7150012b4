"""Objects whose status the operator cannot write. Only its Events tell of those."""

import asyncio

from tidewheel.api.base import Json
from tidewheel.api.provenance import status_written_at
from tidewheel.api.reasons import KEEPS_FAILING
from tidewheel.api.status import internal_error
from tidewheel.api.values import parse_time
from tidewheel.kube.client import ApiError
from tidewheel.operations.cluster import Cluster, map_concurrently
from tidewheel.operations.warnings import STATUS_NOT_STORED, UNREADABLE, warning
from tidewheel.ports.requests import EVENTS, OUR_RESOURCES

_RESOURCES = {resource.kind: resource for resource in OUR_RESOURCES}
_NEWEST = 50
_SECONDS_TO_READ = 10


async def unstored_warnings(cluster: Cluster, namespace: str) -> list[Json]:
    try:
        async with asyncio.timeout(_SECONDS_TO_READ):
            return await _read(cluster, namespace)
    except ApiError as error:
        return [warning(UNREADABLE, f"Cannot read events: {error.message}")]
    except TimeoutError:
        return [warning(UNREADABLE, f"Cannot read events: no answer in {_SECONDS_TO_READ}s")]


async def _read(cluster: Cluster, namespace: str) -> list[Json]:
    events = await cluster.list_objects(EVENTS, namespace, {"fieldSelector": "source=tidewheel,type=Warning"})
    failures = [each for each in events if each.get("reason") in KEEPS_FAILING and each.get("lastTimestamp")]
    newest = sorted(failures, key=lambda event: event["lastTimestamp"], reverse=True)[:_NEWEST]
    verdicts = await map_concurrently(newest, lambda event: _is_unstored(cluster, event))
    by_namespace: dict[str, Json] = {}
    for event, is_unstored in zip(newest, verdicts, strict=True):
        if is_unstored is True:
            by_namespace.setdefault(event["metadata"]["namespace"], event)
    return [_about(where, event) for where, event in sorted(by_namespace.items())]


async def _is_unstored(cluster: Cluster, event: Json) -> bool:
    subject = event["involvedObject"]
    resource = _RESOURCES.get(subject.get("kind"))
    body = resource and await cluster.find(resource, (event["metadata"]["namespace"], subject.get("name", "")))
    if not body or body["metadata"]["uid"] != subject.get("uid") or internal_error(body.get("status", {})):
        return False
    return (status_written_at(body) or 0) < parse_time(event["lastTimestamp"])


def _about(namespace: str, event: Json) -> Json:
    subject = event["involvedObject"]
    message = f"The status of {subject['kind']} {subject['name']} in {namespace} is out of date: {event.get('message')}"
    return warning(STATUS_NOT_STORED, message, [namespace])

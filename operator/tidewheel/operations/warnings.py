"""Why a list of problems may not be the whole truth: no operator is acting, or something could not be read."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import partial

from tidewheel.api.base import Invalid, Json
from tidewheel.api.leases import ActingOperator
from tidewheel.api.selectors import matcher
from tidewheel.api.values import format_time
from tidewheel.operations.cluster import list_if_readable
from tidewheel.operations.label_selectors import job_labels
from tidewheel.operations.leases import read_operators
from tidewheel.operations.remedies import Remedy
from tidewheel.operations.snapshot import Snapshot
from tidewheel.operations.unanswered import SECONDS_TO_ANSWER, unanswered_since
from tidewheel.ports.requests import HISTORIES, JOBS, OUR_RESOURCES, Key, Resource, key_of

NO_OPERATOR, OPERATOR_UNKNOWN, UNREADABLE, WATCH_BROKEN = "NoOperator", "OperatorUnknown", "Unreadable", "WatchBroken"
STATUS_NOT_STORED = "StatusNotStored"
WARNINGS = (NO_OPERATOR, OPERATOR_UNKNOWN, UNREADABLE, WATCH_BROKEN, STATUS_NOT_STORED)
_NAMESPACES_NAMED = 5


async def read_warnings(snapshot: Snapshot, selector: str | None, now: float, connection: Sequence[str]) -> list[Json]:
    """A message does not change as time passes, so a change in the list is news."""
    namespaces = await _namespaces(snapshot, selector)
    unanswered = await unanswered_objects(snapshot, now)
    by_cause: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for namespace, operator in (await read_operators(snapshot.cluster, namespaces, now)).items():
        if cause := _operator_cause(operator, unanswered.get(namespace, ())):
            by_cause[cause].append(namespace)
    return [
        *(_about_operator(reason, cause, where, connection) for (reason, cause), where in by_cause.items()),
        *_about_kinds(UNREADABLE, "Cannot read", {kind: error.message for kind, error in snapshot.list_errors.items()}),
        *_about_kinds(WATCH_BROKEN, "Cannot follow changes to", snapshot.watch_errors),
    ]


def warning(reason: str, message: str, namespaces: Sequence[str] = (), command: str | None = None) -> Json:
    return {"reason": reason, "message": message, "namespaces": list(namespaces), "command": command}


def with_warnings(found: Json, warnings: list[Json]) -> Json:
    """`found` is what needs attention."""
    warnings = warnings + found["warnings"]
    return {**found, "warnings": warnings, "allClear": not found["items"] and not warnings}


def about_hidden_upstreams(namespaces: list[str]) -> Json:
    message = f"Cannot tell whether what runs wait for in {', '.join(namespaces)} is moving: you may not read it"
    return warning(UNREADABLE, message, namespaces)


async def unanswered_objects(snapshot: Snapshot, now: float) -> dict[str, list[tuple[int, str]]]:
    """For each namespace, the time and name of whatever has waited too long for the operator."""
    found, untimed = defaultdict(list), dict[tuple[Resource, Key, int], int]()

    def first_seen(resource: Resource, body: Json) -> int:
        edit = resource, key_of(body), body["metadata"]["generation"]
        return untimed.setdefault(edit, snapshot.untimed_edits.get(edit, int(now)))

    for resource in OUR_RESOURCES:
        # A copy that is out of date would blame the operator for answers that have not reached us.
        if resource is HISTORIES or resource in snapshot.watch_errors:
            continue
        for body in await list_if_readable(snapshot, resource, snapshot.namespace):
            since = unanswered_since(body, partial(first_seen, resource, body))
            if since is not None and since < now - SECONDS_TO_ANSWER:
                namespace, name = key_of(body)
                found[namespace].append((since, f"{resource.kind} {name}"))
    snapshot.untimed_edits = untimed
    return found


async def _namespaces(snapshot: Snapshot, selector: str | None) -> set[str]:
    if snapshot.namespace:
        return {snapshot.namespace}
    if selector:
        matches = matcher(selector)
        return {key_of(job)[0] for job in await list_if_readable(snapshot, JOBS, "") if matches(job_labels(job))}
    kinds = (resource for resource in OUR_RESOURCES if resource is not HISTORIES)
    return {
        body["metadata"]["namespace"]
        for resource in kinds
        for body in await list_if_readable(snapshot, resource, snapshot.namespace)
    }


def _operator_cause(
    operator: ActingOperator | Invalid | None, unanswered: Collection[tuple[int, str]]
) -> tuple[str, str] | None:
    if unanswered:
        since, name = min(unanswered)
        others = f", nor have {len(unanswered) - 1:,} more" if len(unanswered) > 1 else ""
        cause = f"{name} has had no answer since {format_time(since)}{others}"
        if isinstance(operator, ActingOperator):
            cause += f". The operator {operator.identity} holds the Lease, so it is stuck or far behind: read its log"
        return NO_OPERATOR, cause
    if operator is None:
        return NO_OPERATOR, "none holds the Lease there, so nothing will start"
    return (OPERATOR_UNKNOWN, operator.message) if isinstance(operator, Invalid) else None


def _about_operator(reason: str, cause: str, namespaces: list[str], connection: Sequence[str]) -> Json:
    unnamed = len(namespaces) - _NAMESPACES_NAMED
    where = ", ".join(namespaces[:_NAMESPACES_NAMED]) + (f" and {unnamed:,} more" if unnamed > 0 else "")
    opening = "No operator is acting" if reason == NO_OPERATOR else "Cannot tell whether an operator is acting"
    check = Remedy("Check the installation", ("tidewheel", "check"), (namespaces[0], ""))
    command = check.command(connection) if reason == NO_OPERATOR else None
    return warning(reason, f"{opening} in {where}: {cause}", namespaces, command)


def _about_kinds(reason: str, opening: str, errors: Mapping[Resource, str]) -> list[Json]:
    by_message: defaultdict[str, list[str]] = defaultdict(list)
    for resource in OUR_RESOURCES:
        if resource in errors:
            by_message[errors[resource]].append(resource.plural)
    return [warning(reason, f"{opening} {', '.join(kinds)}: {message}") for message, kinds in by_message.items()]

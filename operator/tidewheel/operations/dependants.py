"""Finds the Jobs that depend on some others, in whichever namespace they are."""

from collections import defaultdict, deque
from collections.abc import Sequence

from tidewheel.api.base import Json
from tidewheel.kube.client import ApiError
from tidewheel.operations.cluster import ObjectReader
from tidewheel.operations.job_loading import upstreams_of
from tidewheel.operations.object_fields import key_of
from tidewheel.ports.requests import JOBS, Key


async def with_dependants(reader: ObjectReader, roots: Sequence[Json]) -> tuple[list[Json], list[str]]:
    """These Jobs and all that depend on them, directly or not, and the namespaces that the caller may not list.

    Another namespace is listed only if a Job is shared with it. "*" stands for all of them.
    """
    found, pending = {key_of(job): job for job in roots}, deque(roots)
    dependants: defaultdict[Key, list[Json]] = defaultdict(list)
    may_list: dict[str, bool] = {}
    while pending:
        job = pending.popleft()
        for namespace in (key_of(job)[0], *job["spec"].get("sharedWith", ())):
            if namespace not in may_list:
                listed = await _list_if_allowed(reader, namespace)
                may_list[namespace] = listed is not None
                for other in listed or ():
                    for upstream in upstreams_of(other):
                        dependants[upstream].append(other)
        for dependant in dependants[key_of(job)]:
            if key_of(dependant) not in found:
                found[key_of(dependant)] = dependant
                pending.append(dependant)
    return list(found.values()), sorted(namespace for namespace, allowed in may_list.items() if not allowed)


async def _list_if_allowed(reader: ObjectReader, namespace: str) -> list[Json] | None:
    try:
        return await reader.list_objects(JOBS, "" if namespace == "*" else namespace)
    except ApiError as error:
        if error.code != 403:
            raise
        return None

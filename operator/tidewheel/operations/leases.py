"""Reads from the Leases which operator acts in a namespace, with the caller's own rights."""

import asyncio
from collections.abc import Collection
from contextlib import suppress

from tidewheel.api.base import Invalid, Json
from tidewheel.api.leases import CLAIM, ActingOperator, acting_operator, elected_by
from tidewheel.kube.client import ApiError
from tidewheel.operations.cluster import Cluster, map_concurrently
from tidewheel.ports.requests import LEASES, Key, key_of

_SECONDS_TO_READ = 10

# None if no operator acts there, and an error if that cannot be told.
Operators = dict[str, ActingOperator | Invalid | None]


async def read_operators(cluster: Cluster, namespaces: Collection[str], now: float) -> Operators:
    try:
        async with asyncio.timeout(_SECONDS_TO_READ):
            claims = await _claims(cluster, sorted(namespaces))
            elections = await _elections(cluster, [claim for claim in claims.values() if isinstance(claim, dict)])
    except TimeoutError:
        return dict.fromkeys(namespaces, Invalid("Timeout", f"no answer from the API server in {_SECONDS_TO_READ}s"))
    return {
        namespace: acting_operator(claim, now, elections.get(elected_by(claim))) if isinstance(claim, dict) else claim
        for namespace, claim in claims.items()
    }


async def _claims(cluster: Cluster, namespaces: list[str]) -> dict[str, Json | Invalid | None]:
    if len(namespaces) > 1:
        with suppress(ApiError):  # the chart's roles may only get them, one by one
            listed = await cluster.list_objects(LEASES, "", {"fieldSelector": f"metadata.name={CLAIM}"})
            held = {key_of(claim)[0]: claim for claim in listed}
            return {namespace: held.get(namespace) for namespace in namespaces}
    found = await map_concurrently(namespaces, lambda namespace: cluster.find(LEASES, (namespace, CLAIM)))
    return dict(zip(namespaces, found, strict=True))


async def _elections(cluster: Cluster, claims: list[Json]) -> dict[Key | None, Json]:
    """Those that the caller may read. They only make the answer more recent."""
    keys = list({key for claim in claims if (key := elected_by(claim))})
    found = await map_concurrently(keys, lambda key: cluster.find(LEASES, key))
    return {key: lease for key, lease in zip(keys, found, strict=True) if isinstance(lease, dict)}

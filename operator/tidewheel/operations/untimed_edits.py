"""An edit that only removes a field leaves no time behind, so a command that reads once waits to see it answered."""

import asyncio
from contextlib import suppress

from tidewheel.operations.attention import read_unsucceeded
from tidewheel.operations.cluster import Cluster
from tidewheel.operations.snapshot import Snapshot
from tidewheel.operations.unanswered import SECONDS_TO_ANSWER, has_unanswered_edit
from tidewheel.operations.warnings import unanswered_objects

_READ_EVERY = 0.5
_CLOCK_MARGIN = 2  # the API server tells its time in whole seconds


async def read_after_untimed_edits(cluster: Cluster, namespace: str) -> tuple[Snapshot, float]:
    """With the time before it was read, so that a slow list makes nothing look unanswered."""
    now = await cluster.now()
    first = await read_unsucceeded(cluster, namespace)
    if await unanswered_objects(first, now) or not first.untimed_edits:
        return first, now
    with suppress(TimeoutError):
        async with asyncio.timeout(SECONDS_TO_ANSWER + _CLOCK_MARGIN):
            for resource, key, _ in first.untimed_edits:
                while (body := await cluster.find(resource, key)) and has_unanswered_edit(body):
                    await asyncio.sleep(_READ_EVERY)
    now = await cluster.now()
    second = await read_unsucceeded(cluster, namespace)
    second.untimed_edits = first.untimed_edits
    return second, now

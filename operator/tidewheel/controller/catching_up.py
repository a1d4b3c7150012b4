"""Makes the cache at least as new as the API server was when this began, whatever the watches have missed."""

import asyncio
import logging
import time

from tidewheel.controller.cache import Cache
from tidewheel.controller.watches import PAGE, Scope, Watch
from tidewheel.engine import Resync
from tidewheel.kube.client import ApiError, Client
from tidewheel.ports.requests import WATCHED, Key, Request, Verb, key_of

_WAIT_FOR_WATCH = 1.0  # seconds without progress before what is missing is read directly

log = logging.getLogger(__name__)


async def catch_up(cache: Cache, client: Client, scope: Scope, watch: Watch) -> None:
    """Gives up on a namespace whose watch is refused, since that is no longer served."""
    await watch.settled.wait()
    while not watch.refused:
        try:
            await _catch_up(cache, client, scope, watch)
            return
        except ApiError as error:
            log.warning("cannot list %s: %s", scope[0].plural, error.message)
            await asyncio.sleep(1)


async def _catch_up(cache: Cache, client: Client, scope: Scope, watch: Watch) -> None:
    (resource, namespace), engine, clock = scope, cache.engine, client.clock
    resync = Resync(engine, resource, namespace)
    behind: list[tuple[Key, str, int]] = []
    selector = WATCHED[resource]
    async for page in client.pages(
        resource, namespace, {"labelSelector": selector or "", "limit": str(PAGE)}, only_metadata=True
    ):
        for item in filter(cache.takes, filter(resync.is_newer, page)):
            behind.append((key_of(item), item["metadata"]["uid"], int(item["metadata"]["resourceVersion"])))
    resync.remove_unlisted(clock.now())

    def is_behind(listed: tuple[Key, str, int]) -> bool:
        return listed[0][0] in cache.namespaces and not engine.has_seen(resource, *listed)

    moved_at = time.monotonic()
    while behind and time.monotonic() - moved_at < _WAIT_FOR_WATCH:
        await asyncio.sleep(0.02)
        still = list(filter(is_behind, behind))
        moved_at, behind = moved_at if len(still) == len(behind) else time.monotonic(), still
    if behind:
        log.warning("the watch of %s is behind on %d objects; reconnecting it", resource.plural, len(behind))
        watch.reconnect()
    for key, uid, _ in filter(is_behind, behind):
        response = await client.send(Request(Verb.GET, resource, key))
        if response.ok:
            cache.on_events(resource, [{"type": "ADDED", "object": response.body}])
        elif response.code == 404:
            engine.on_missing(resource, key, uid, clock.now())
        else:
            raise ApiError(response)

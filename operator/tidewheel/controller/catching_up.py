"""Makes the cache at least as new as the API server was when this began, whatever the watches have missed."""

import asyncio
import logging
import time

from tidewheel.controller.watches import PAGE, Scope, Watch
from tidewheel.engine import Engine, Resync
from tidewheel.kube.client import ApiError, Client
from tidewheel.ports.requests import WATCHED, Key, Request, Verb, key_of

_WAIT_FOR_WATCH = 1.0  # seconds without progress before what is missing is read directly

log = logging.getLogger(__name__)


async def catch_up(engine: Engine, client: Client, scope: Scope, watch: Watch) -> None:
    await watch.listed.wait()
    while True:
        try:
            return await _catch_up(engine, client, scope, watch)
        except ApiError as error:
            log.warning("cannot list %s: %s", scope[0].plural, error.message)
            await asyncio.sleep(1)


async def _catch_up(engine: Engine, client: Client, scope: Scope, watch: Watch) -> None:
    resource, namespace = scope
    resync = Resync(engine, resource, namespace)
    behind: list[tuple[Key, str, int]] = []
    selector = WATCHED[resource]
    async for page in client.pages(
        resource, namespace, {"labelSelector": selector or "", "limit": str(PAGE)}, only_metadata=True
    ):
        for item in filter(resync.is_newer, page):
            behind.append((key_of(item), item["metadata"]["uid"], int(item["metadata"]["resourceVersion"])))
    resync.remove_unlisted(time.time())
    moved_at = time.monotonic()
    while behind and time.monotonic() - moved_at < _WAIT_FOR_WATCH:
        await asyncio.sleep(0.02)
        still = [listed for listed in behind if not engine.has_seen(resource, *listed)]
        moved_at, behind = moved_at if len(still) == len(behind) else time.monotonic(), still
    if behind:
        log.warning("the watch of %s is behind on %d objects; reconnecting it", resource.plural, len(behind))
        watch.reconnect()
    for key, uid, version in behind:
        if not engine.has_seen(resource, key, uid, version):
            response = await client.send(Request(Verb.GET, resource, key))
            if response.ok:
                engine.on_object(resource, response.body, time.time())
            elif response.code == 404:
                engine.on_missing(resource, key, uid, time.time())
            else:
                raise ApiError(response)

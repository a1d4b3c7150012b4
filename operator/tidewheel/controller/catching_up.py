"""Makes the state at least as new as the API server was when this began, whatever the watches have missed."""

import asyncio
import logging
import time

from tidewheel.controller.watches import PAGE, Scope, Stream
from tidewheel.engine.engine import Engine
from tidewheel.kube.client import ApiError, Client
from tidewheel.ports.requests import WATCHED, Key, Request, Verb

_WATCH_GETS = 1.0  # seconds without progress before what is missing is read directly

log = logging.getLogger(__name__)


async def catch_up(engine: Engine, client: Client, scope: Scope, stream: Stream) -> None:
    await stream.listed.wait()
    while True:
        try:
            return await _catch_up(engine, client, scope, stream)
        except ApiError as error:
            log.warning("cannot list %s: %s", scope[0].plural, error.message)
            await asyncio.sleep(1)


async def _catch_up(engine: Engine, client: Client, scope: Scope, stream: Stream) -> None:
    resource, namespace = scope
    # Noted before the list: an object that is known now and missing from a later list is surely gone.
    noted = {uid: key for key, uid in engine.inventory(resource) if namespace in ("", key[0])}
    behind: list[tuple[Key, str, int]] = []
    selector = WATCHED[resource]
    async for page in client.pages(
        resource, namespace, {"labelSelector": selector or "", "limit": str(PAGE)}, only_metadata=True
    ):
        for item in page:
            metadata = item["metadata"]
            listed = (metadata["namespace"], metadata["name"]), metadata["uid"], int(metadata["resourceVersion"])
            noted.pop(metadata["uid"], None)
            if not engine.has_seen(resource, *listed):
                behind.append(listed)
    for uid, key in noted.items():
        if not engine.has_seen(resource, key, uid, 2**63):
            engine.on_missing(resource, key, uid, time.time())
    moved_at = time.monotonic()
    while behind and time.monotonic() - moved_at < _WATCH_GETS:
        await asyncio.sleep(0.02)
        still = [listed for listed in behind if not engine.has_seen(resource, *listed)]
        moved_at, behind = moved_at if len(still) == len(behind) else time.monotonic(), still
    if behind:
        log.warning("the watch of %s is behind on %d objects; reconnecting it", resource.plural, len(behind))
        stream.reconnect()
    for key, uid, version in behind:
        if not engine.has_seen(resource, key, uid, version):
            answer = await client.send(Request(Verb.GET, resource, key))
            if answer.ok:
                engine.on_object(resource, answer.body, time.time())
            elif answer.code == 404:
                engine.on_missing(resource, key, uid, time.time())
            else:
                raise ApiError(answer)

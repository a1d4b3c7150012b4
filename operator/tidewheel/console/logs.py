"""The API's reads of an instance's logs: the end of one for its page, and the whole as a file."""

import asyncio

from aiohttp import web
from pydantic import BaseModel

from tidewheel.api.base import Invalid, Json
from tidewheel.api.reasons import Reason
from tidewheel.api.steering import current_run
from tidewheel.console.pages import key_in
from tidewheel.operations import logs
from tidewheel.operations.cluster import require
from tidewheel.operations.object_fields import is_between_runs
from tidewheel.operations.watch_cache import WatchCache
from tidewheel.ports.requests import INSTANCES

_LINES, _BYTES = 2000, 1 << 20
_TIMEOUT = 20  # the kubelet of a lost machine never answers


class _LogQuery(BaseModel):
    pod: str = ""
    container: str = ""


class Logs:
    def __init__(self, cache: WatchCache) -> None:
        self._cache = cache
        self._cluster = cache.cluster

    async def end(self, request: web.Request) -> Json:
        """The instance's attempts, and the end of one's log. A log that cannot be read leaves the attempts."""
        view: Json = {"attempts": []}
        try:
            async with asyncio.timeout(_TIMEOUT):
                attempts, chosen, container = await self._choose(request)
                view["attempts"] = [attempt.as_json() for attempt in attempts]
                if chosen:
                    view |= {"pod": chosen.pod[1], "container": container}
                    lines, is_cut = await logs.last_lines(self._cluster, chosen.pod, container, _LINES, _BYTES)
                    view |= {"text": "\n".join(lines), "lines": len(lines), "cut": is_cut}
        except Invalid as error:
            view["error"] = {"reason": error.reason, "message": error.message}
        except TimeoutError:
            view["error"] = {"reason": "Timeout", "message": f"no answer from the cluster in {_TIMEOUT}s"}
        return view

    async def whole(self, request: web.Request) -> web.Response:
        _, chosen, container = await self._choose(request)
        if chosen is None or chosen.pod[1] != request.query.get("pod"):
            raise Invalid(Reason.NOT_FOUND, f"{key_in(request)[1]} has no such pod")
        chunks = [chunk async for chunk in logs.read_log(self._cluster, chosen.pod, container)]
        return web.Response(body=b"".join(chunks), content_type="application/octet-stream")

    async def _choose(self, request: web.Request) -> tuple[list[logs.AttemptPod], logs.AttemptPod | None, str]:
        """Unless the query names one, it is of the present run: the last that failed, or else the last."""
        query = _LogQuery.model_validate(dict(request.query))
        instance = await require(self._cache, INSTANCES, key_in(request))
        attempts = await logs.attempts_of(self._cluster, instance)
        latest = [] if is_between_runs(instance) else logs.choose(attempts, None, current_run(instance), None)
        named = [attempt for attempt in attempts if attempt.pod[1] == query.pod]
        if not (fitting := named or [attempt for attempt in latest if attempt.phase == "Failed"] or latest):
            return attempts, None, ""
        chosen = fitting[-1]
        return attempts, chosen, query.container if query.container in chosen.containers else chosen.containers[0]

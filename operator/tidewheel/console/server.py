"""The console's routes, and serving them."""

import secrets
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

import orjson
from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import BaseModel, ValidationError

from tidewheel.api.base import Invalid, Json
from tidewheel.api.reasons import Reason
from tidewheel.console.actions import Actions
from tidewheel.console.guard import add_headers, error_response, guard
from tidewheel.console.logs import Logs
from tidewheel.console.pages import Pages
from tidewheel.console.warnings import READ_EVERY, Warnings
from tidewheel.kube.client import ApiError
from tidewheel.operations.cluster import Cluster
from tidewheel.operations.warnings import NO_OPERATOR
from tidewheel.operations.watch_cache import WatchCache

STATIC = Path(__file__).with_name("static")
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_REFRESH_SECONDS = 20  # a page reloads at least this often, since time alone changes what it shows

_Route = Callable[[web.Request], Awaitable[Json | web.Response]]


class _ChangesQuery(BaseModel):
    since: int = -1


@asynccontextmanager
async def serving(cluster: Cluster, namespace: str, port: int, connection: Sequence[str]) -> AsyncIterator[str]:
    """Yields the address to open. The token is in its fragment, which a browser sends nowhere."""
    token, cache = secrets.token_urlsafe(32), WatchCache(cluster, namespace)
    app = web.Application(middlewares=[guard(token)])
    app.on_response_prepare.append(add_headers)
    app.add_routes(_routes(cache, await cluster.user(), connection))
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.2)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, "127.0.0.1", port).start()
        except OSError as error:
            raise Invalid("PortTaken", f"cannot listen on port {port}: {error.strerror}; give another --port") from None
        async with cache.watching():
            yield f"http://127.0.0.1:{runner.addresses[0][1]}/#token={token}"
    finally:
        await runner.cleanup()


def _routes(cache: WatchCache, user: str, connection: Sequence[str]) -> list[web.RouteDef]:
    warnings, logs = Warnings(cache, connection), Logs(cache)
    pages, actions, named = Pages(cache, warnings, connection), Actions(cache), "{namespace}/{name}"

    async def changes(request: web.Request) -> Json:
        since = _ChangesQuery.model_validate(dict(request.query)).since
        for _ in range(_REFRESH_SECONDS // READ_EVERY):
            await cache.change_since(since, READ_EVERY)
            current = await warnings.current()
            if cache.version != since:
                break
        return {
            "noOperator": [warning for warning in current if warning["reason"] == NO_OPERATOR],
            "version": cache.version,
            "outage": cache.outage(),
            "user": user,
            "namespace": cache.namespace,
            "server": cache.cluster.client.credentials.server,
        }

    reads: dict[str, _Route] = {
        "changes": changes,
        "attention": pages.attention,
        "grid": pages.grid,
        "graph": pages.graph,
        "queues": pages.queues,
        "backfills": pages.backfills,
        f"jobs/{named}": pages.job,
        f"instances/{named}": pages.instance,
        f"instances/{named}/logs": logs.end,
        f"instances/{named}/logs/whole": logs.whole,
    }
    writes = {
        f"instances/{named}/{{action}}": actions.on_instance,
        f"jobs/{named}/{{action}}": actions.on_job,
        f"backfills/{named}/{{action}}": actions.on_backfill,
        "backfills/{namespace}": actions.create_backfill,
    }
    return [
        web.get("/", _file(STATIC / "index.html")),
        *(web.get(f"/static/{path.name}", _file(path)) for path in STATIC.iterdir() if path.suffix in _TYPES),
        *(web.get(f"/api/{path}", _handler(cache, read)) for path, read in reads.items()),
        *(web.post(f"/api/{path}", _handler(cache, write)) for path, write in writes.items()),
    ]


def _file(path: Path) -> Handler:
    async def send(_: web.Request) -> web.Response:
        return web.Response(body=path.read_bytes(), content_type=_TYPES[path.suffix], charset="utf-8")

    return send


def _handler(cache: WatchCache, handle: _Route) -> Handler:
    async def send(request: web.Request) -> web.Response:
        await cache.loaded()
        try:
            if isinstance(answer := await handle(request), web.Response):
                return answer
            return web.Response(body=orjson.dumps(answer), content_type="application/json")
        except ValidationError as error:
            first = error.errors()[0]
            return error_response(400, "BadRequest", f"{'.'.join(map(str, first['loc'])) or 'request'}: {first['msg']}")
        except ApiError as error:
            # 401 is kept for the console's own token.
            return error_response(error.code if 402 <= error.code < 500 else 502, error.reason, error.message)
        except Invalid as error:
            return error_response(404 if error.reason == Reason.NOT_FOUND else 422, error.reason, error.message)

    return send

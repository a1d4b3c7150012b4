"""The HTTP endpoints for the kubelet and Prometheus."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, generate_latest

from tidewheel.api.base import Invalid

Check = Callable[[], str | None]  # returns what is wrong, or None


@asynccontextmanager
async def serve(
    host: str, port: int, liveness: Check, readiness: Check, registry: CollectorRegistry
) -> AsyncIterator[None]:
    async def probe(request: web.Request) -> web.Response:
        problem = liveness() or (readiness() if request.path == "/readyz" else None)
        return web.Response(status=503 if problem else 200, text=f"{problem or 'ok'}\n")

    async def metrics(_request: web.Request) -> web.Response:
        return web.Response(body=generate_latest(registry), headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})

    app = web.Application()
    app.add_routes([web.get("/healthz", probe), web.get("/readyz", probe), web.get("/metrics", metrics)])
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
    await runner.setup()
    try:
        try:
            # With no host, the loop opens a socket for each of IPv4 and IPv6 that the machine has.
            await web.TCPSite(runner, host or None, port).start()
        except OSError as error:
            address = f"[{host}]" if ":" in host else host or "*"
            raise Invalid("CannotListen", f"cannot listen on {address}:{port}: {error.strerror}") from None
        yield
    finally:
        await runner.cleanup()

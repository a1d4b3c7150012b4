"""Keeps out other sites and other local users, who could otherwise act with the caller's credentials."""

import hmac

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

_LOOPBACK_NAMES = ("127.0.0.1", "localhost")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def error_response(status: int, reason: str, message: str) -> web.Response:
    return web.json_response({"reason": reason, "message": message}, status=status)


def guard(token: str) -> Middleware:
    """The token travels in a header. A cookie would go to every port of this host, and so to other users' servers."""
    expected = f"Bearer {token}".encode()

    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        host = request.headers.get("Host", "")
        # Any port will do, so that the console can be reached through an SSH tunnel.
        if host.partition(":")[0] not in _LOOPBACK_NAMES:
            return error_response(421, "WrongHost", "the console answers only at 127.0.0.1 and localhost")
        if request.headers.get("Origin", f"http://{host}") != f"http://{host}":
            return error_response(403, "WrongOrigin", "the console takes no requests from other sites")
        given = request.headers.get("Authorization", "").encode(errors="replace")
        if request.path.startswith("/api/") and not hmac.compare_digest(given, expected):
            return error_response(401, "NoToken", "open the address that `tidewheel console` printed, with its token")
        return await handler(request)

    return check


async def add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)

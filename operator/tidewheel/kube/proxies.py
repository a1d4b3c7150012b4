"""Chooses the proxy for the API server by the rules of Go, which kubectl follows.

aiohttp's own rules would proxy loopback, know no address ranges in NO_PROXY, and take passwords from ~/.netrc.
"""

import os
from contextlib import suppress
from ipaddress import ip_address, ip_network

from yarl import URL

from tidewheel.api.base import Invalid


def proxy_for(server: URL, proxy_url: str | None) -> URL | None:
    """The cluster's `proxy-url` holds for any server, whatever the environment says."""
    source = "the cluster's proxy-url"
    if not proxy_url:
        source = f"{server.scheme.upper()}_PROXY"
        proxy_url = _variable(source)
        if not proxy_url or _is_direct(server):
            return None
    with suppress(ValueError):
        proxy = URL(proxy_url if "://" in proxy_url else f"http://{proxy_url}")
        if proxy.host and proxy.scheme in ("http", "https"):
            return proxy
    # The value is not quoted, since it may hold a password.
    raise Invalid("NoCluster", f"{source} must be an http:// or https:// address; SOCKS is not supported")


def _variable(name: str) -> str:
    return os.environ.get(name) or os.environ.get(name.lower(), "")


def _is_direct(server: URL) -> bool:
    host = server.host or ""
    entries = ["127.0.0.0/8", "::1", *_variable("NO_PROXY").lower().replace(" ", "").split(",")]
    return host == "localhost" or any(_covers(entry, host, server.port) for entry in entries if entry)


def _covers(entry: str, host: str, port: int | None) -> bool:
    if entry == "*":
        return True
    if entry.count(":") == 1 or "]:" in entry:
        entry, _, only_port = entry.rpartition(":")
        if only_port != str(port):
            return False
    with suppress(ValueError):
        return ip_address(host) in ip_network(entry.strip("[]"), strict=False)
    if entry.startswith((".", "*.")):
        return host.endswith(entry.removeprefix("*"))
    return host == entry or host.endswith(f".{entry}")

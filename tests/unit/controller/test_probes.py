import asyncio
import errno
import socket

import aiohttp
import pytest
import uvloop
from prometheus_client import CollectorRegistry

from tidewheel.api.base import Invalid
from tidewheel.controller import probes

IPV4, IPV6 = "127.0.0.1", "[::1]"


def has_ipv6():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        return False
    return True


needs_ipv6 = pytest.mark.skipif(not has_ipv6(), reason="the loopback interface has no IPv6 address")


@pytest.fixture
def port():
    with socket.create_server((IPV4, 0)) as free:
        return free.getsockname()[1]


async def answering(host, port):
    """The loopback addresses at which a listener on `host` answers a probe."""
    found = []
    async with probes.serve(host, port, lambda: None, lambda: None, CollectorRegistry()):
        for address in (IPV4, IPV6):
            try:
                async with aiohttp.request("GET", f"http://{address}:{port}/healthz") as response:
                    assert await response.text() == "ok\n"
            except aiohttp.ClientConnectorError:
                continue
            found.append(address)
    return found


@needs_ipv6
@pytest.mark.parametrize("run", [asyncio.run, uvloop.run], ids=["asyncio", "uvloop"])
@pytest.mark.parametrize(("host", "expected"), [("", [IPV4, IPV6]), ("127.0.0.1", [IPV4]), ("::1", [IPV6])])
def test_the_host_chooses_the_addresses(run, host, expected, port):
    assert run(answering(host, port)) == expected


@pytest.mark.parametrize(
    ("missing", "left"), [(socket.AF_INET6, IPV4), pytest.param(socket.AF_INET, IPV6, marks=needs_ipv6)]
)
def test_every_address_needs_only_one_family(missing, left, port, monkeypatch):
    class OneFamily(socket.socket):
        def __init__(self, family=-1, *args, **kwargs):
            if family == missing:
                raise OSError(errno.EAFNOSUPPORT, "Address family not supported by protocol")
            super().__init__(family, *args, **kwargs)

    monkeypatch.setattr(socket, "socket", OneFamily)
    assert asyncio.run(answering("", port)) == [left]


def test_a_port_taken_in_one_family_is_an_error(port):
    with socket.create_server((IPV4, port)), pytest.raises(Invalid, match=rf"cannot listen on \*:{port}: "):
        uvloop.run(answering("", port))

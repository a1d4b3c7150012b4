import asyncio

import pytest
from yarl import URL

from tests.unit.kube.servers import LIST, NAME
from tidewheel.api.base import Invalid
from tidewheel.kube.client import connect
from tidewheel.kube.proxies import proxy_for


async def test_the_proxy_of_the_environment_gets_only_its_own_password(site, monkeypatch):
    monkeypatch.setenv("https_proxy", f"me:secret@{site.proxy}")
    async with connect(site.kubeconfig({"token": "t", "as": "reader"}, {"server": f"https://{NAME}"}), None) as client:
        await client.must(LIST)
        await client.must(LIST)
    (tunnel,) = site.tunnels
    assert tunnel.startswith(f"CONNECT {NAME}:443") and "Proxy-Authorization: Basic bWU6c2VjcmV0" in tunnel
    assert "Bearer" not in tunnel and "reader" not in tunnel and "Proxy-Authorization" not in site.seen[0]


async def test_loopback_is_reached_directly(site, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", site.proxy)
    async with connect(site.kubeconfig({}), None) as client:
        await client.must(LIST)
    assert site.tunnels == []


async def test_proxy_url_holds_whatever_the_environment_says_and_carries_a_renewed_certificate(site, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "*")
    site.issue("first", expirationTimestamp="2020-01-01T00:00:00Z")
    async with connect(site.kubeconfig(site.plugin(), {"proxy-url": f"http://{site.proxy}"}), None) as client:
        await client.must(LIST)
        site.issue("second")
        await asyncio.sleep(1.1)
        await client.must(LIST)
    assert site.names == ["first", "second"] and len(site.tunnels) == 2


async def test_a_refusal_by_the_proxy_does_not_show_its_password(site):
    site.proxy_status = 407
    async with connect(site.kubeconfig({}, {"proxy-url": f"http://me:secret@{site.proxy}"}), None) as client:
        message = (await client.send(LIST)).message
    assert "the proxy answered 407" in message and "secret" not in message


@pytest.mark.parametrize(
    ("server", "no_proxy", "direct"),
    [
        ("https://localhost:6443", "", True),
        ("http://127.0.0.2:8001", "", True),
        ("https://[::1]", "", True),
        ("http://corp.example", "", False),
        ("https://corp.example", "*", True),
        ("https://api.corp.example", "other, CORP.example", True),
        ("https://notcorp.example", "corp.example,", False),
        ("https://corp.example", ".corp.example", False),
        ("https://api.corp.example", "*.corp.example", True),
        ("https://corp.example", "corp.example:443", True),
        ("https://corp.example:6443", "corp.example:443", False),
        ("https://10.96.0.1", "10.96.0.0/12", True),
        ("https://10.96.0.1", "10.0.0.0/16,fd00::/8", False),
        ("https://[fd00::1]", "fd00::/8", True),
        ("https://[fd00::1]:6443", "[fd00::1]:6443", True),
    ],
)
def test_which_servers_are_reached_directly(monkeypatch, server, no_proxy, direct):
    monkeypatch.setenv(f"{URL(server).scheme.upper()}_PROXY", "127.0.0.1:3128")
    monkeypatch.setenv("NO_PROXY", no_proxy)
    assert proxy_for(URL(server), None) == (None if direct else URL("http://127.0.0.1:3128"))


def test_socks_is_refused_by_name():
    with pytest.raises(Invalid, match=r"proxy-url must be .* SOCKS"):
        proxy_for(URL("https://corp.example"), "socks5://127.0.0.1:1080")

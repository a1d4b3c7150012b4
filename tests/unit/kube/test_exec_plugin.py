import asyncio
import os
import pty
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from tests.unit.kube.servers import LIST
from tidewheel.api.base import Invalid
from tidewheel.controller.kopf_session import KopfSessions
from tidewheel.kube.client import connect

EXPIRED = {"expirationTimestamp": "2020-01-01T00:00:00Z"}
PAUSE = 1.1  # a plugin runs at most once a second


@contextmanager
def terminal():
    ours, theirs = pty.openpty()
    before = os.dup(0)
    os.dup2(theirs, 0)
    try:
        yield ours
    finally:
        os.dup2(before, 0)
        for descriptor in (ours, theirs, before):
            os.close(descriptor)


async def test_a_prompt_is_shown_and_answered(site, capfd):
    site.issue(token="TYPED")
    with terminal() as keyboard:
        os.write(keyboard, b"123456\n")
        async with connect(site.kubeconfig(site.plugin(provideClusterInfo=True)), None) as client:
            await client.must(LIST)
    assert "Touch your key" in capfd.readouterr().err
    assert site.seen[0]["Authorization"] == "Bearer 123456"
    (told,) = site.runs()
    assert told["interactive"] and set(told["cluster"]) == {"server", "certificate-authority-data"}


@pytest.mark.parametrize(
    ("settings", "status", "cause"),
    [
        ({}, {}, "login failed with exit status 3"),
        ({"command": "./absent", "installHint": "Ask IT"}, {}, "absent cannot be started: .*Ask IT"),
        ({"interactiveMode": "Always"}, {}, "login needs a terminal"),
        ({"apiVersion": "other/v1"}, {"token": "t"}, "login answered in"),
        ({}, {"token": "t", "expirationTimestamp": "soon"}, "login printed no valid"),
        ({}, {"clientKeyData": "k"}, "login must print a token"),
        ({}, {"clientKeyData": "k", "clientCertificateData": "c"}, "login printed a certificate or key that cannot"),
    ],
)
async def test_a_failure_names_the_plugin(site, settings, status, cause):
    site.issue(**status)
    with pytest.raises(Invalid, match=f"exec plugin .*{cause}"):
        async with connect(site.kubeconfig(site.plugin(**settings)), None):
            pass


async def test_no_request_goes_while_a_renewal_fails(site):
    site.issue(token="old", **EXPIRED)
    async with connect(site.kubeconfig(site.plugin()), None) as client:
        site.issue()
        await asyncio.sleep(PAUSE)
        responses = [*await asyncio.gather(*(client.send(LIST) for _ in range(5))), await client.send(LIST)]
        assert all("login failed with exit status 3" in response.message for response in responses)
        assert site.seen == [] and len(site.runs()) == 2
        site.issue(token="new")
        await asyncio.sleep(PAUSE)
        await client.must(LIST)
    assert site.seen[0]["Authorization"] == "Bearer new"


async def test_a_slow_renewal_outlives_the_request_that_began_it(site):
    site.issue(token="old", **EXPIRED)
    async with connect(site.kubeconfig(site.plugin()), None) as client:
        site.kubeconfig(site.plugin(delay=1.5))
        site.issue(token="new")
        await asyncio.sleep(PAUSE)
        assert (await client.send(LIST, timeout=1)).code == 0
        await client.must(LIST)
    assert len(site.runs()) == 2


async def test_an_answer_is_kept_when_the_kubeconfig_is_read_again(site, monkeypatch):
    monkeypatch.setattr("tidewheel.kube.credentials._RELOAD_AFTER", 0)
    site.issue(token="lasting")
    async with connect(site.kubeconfig(site.plugin()), None) as client:
        await client.must(LIST)
    assert len(site.runs()) == 1


@pytest.mark.parametrize("expires", [True, False], ids=["expired", "refused"])
async def test_a_renewed_certificate_reaches_our_session_and_kopfs(site, expires):
    site.issue("first", **(EXPIRED if expires else {}))
    async with connect(site.kubeconfig({**site.plugin(), "as": "reader"}), None) as client:
        login = await KopfSessions(client, SimpleNamespace(by_scope={}), "kopf").login()
        async with login.aiohttp_session as kopfs:

            async def ask_with_both():
                await client.send(LIST)
                async with kopfs.get(login.server) as response:
                    await response.read()

            site.status = 200 if expires else 401
            await ask_with_both()
            site.issue("second")
            site.status = 200
            await asyncio.sleep(PAUSE)
            await ask_with_both()
    assert site.names == ["first", "first", "second", "second"]
    assert [seen["Impersonate-User"] for seen in site.seen] == ["reader"] * 4


async def test_a_token_in_the_kubeconfig_wins(site):
    async with connect(site.kubeconfig({**site.plugin(), "token": "given"}), None) as client:
        await client.must(LIST)
    assert site.seen[0]["Authorization"] == "Bearer given" and not (site.folder / "runs").exists()

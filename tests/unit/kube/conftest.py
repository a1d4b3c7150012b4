import asyncio
import inspect

import pytest
import uvloop

from tests.unit.kube.servers import Site, certify


@pytest.fixture(autouse=True)
def no_proxy_variables(monkeypatch):
    for name in ("HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.lower(), raising=False)


@pytest.fixture(scope="session")
def certificates(tmp_path_factory):
    folder = tmp_path_factory.mktemp("certificates")
    certify(folder, "server")
    certify(folder, "first")
    certify(folder, "second", ["rsa:2048"])
    return folder


@pytest.fixture(params=[asyncio.new_event_loop, uvloop.new_event_loop], ids=["asyncio", "uvloop"])
def site(request, tmp_path, certificates):
    """The console runs on asyncio's loop, and the operator on uvloop."""
    made = Site(tmp_path, certificates)
    made.new_loop = request.param
    return made


def pytest_pyfunc_call(pyfuncitem):
    """Runs an async test while its `site` is up."""
    if not inspect.iscoroutinefunction(test := pyfuncitem.obj):
        return None
    arguments = {name: pyfuncitem.funcargs[name] for name in inspect.signature(test).parameters}

    async def run():
        async with asyncio.timeout(60), arguments["site"].running():
            await test(**arguments)

    with asyncio.Runner(loop_factory=arguments["site"].new_loop) as runner:
        runner.run(run())
    return True

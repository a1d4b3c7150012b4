import asyncio
import shutil

import pytest

from tests.unit.kube.servers import LIST
from tidewheel.api.base import Invalid
from tidewheel.kube.client import connect


async def test_impersonation_goes_with_each_request(site):
    user = {"token": "admin", "as": "reader", "as-uid": "7", "as-groups": ["a", "b"]}
    async with connect(site.kubeconfig({**user, "as-user-extra": {"corp.example/team": ["x", "y"]}}), None) as client:
        await client.must(LIST)
    (seen,) = site.seen
    assert (seen["Authorization"], seen["Impersonate-User"], seen["Impersonate-Uid"]) == ("Bearer admin", "reader", "7")
    assert seen.getall("Impersonate-Group") == ["a", "b"]
    assert seen.getall("Impersonate-Extra-corp.example%2Fteam") == ["x", "y"]


async def test_groups_without_a_user_are_refused(site):
    with pytest.raises(Invalid, match="need a user in as"):
        async with connect(site.kubeconfig({"token": "admin", "as-groups": ["readers"]}), None):
            pass


async def test_the_first_file_chooses_the_context_and_a_running_client_keeps_it(site, monkeypatch):
    first, second = (site.kubeconfig({"token": name}, name=name) for name in ("first", "second"))
    monkeypatch.setenv("KUBECONFIG", f"{site.folder / 'absent'}:{first}:{second}")
    async with connect(None, None) as client:
        site.status = 401
        await client.send(LIST)
        site.kubeconfig({"token": "rotated"}, name="first")
        first.write_text(first.read_text().replace("current-context: first", "current-context: second"))
        await asyncio.sleep(1.1)
        await client.send(LIST)
    assert [seen["Authorization"] for seen in site.seen] == ["Bearer first", "Bearer rotated"]


async def test_paths_start_at_the_kubeconfigs_folder(site):
    shutil.copytree(site.certificates, site.folder / "keys")
    user = {"client-certificate": "keys/first.crt", "client-key": "keys/first.key"}
    async with connect(site.kubeconfig(user, {"certificate-authority": "keys/server.crt"}), None) as client:
        await client.must(LIST)
    assert site.names == ["first"]


@pytest.mark.parametrize("content", ["", "[", "just text", "users: [{}]", "current-context: gone"])
async def test_a_broken_file_is_a_plain_error(site, content):
    (site.folder / "config").write_text(content)
    with pytest.raises(Invalid, match="cannot read the kubeconfig"):
        async with connect(site.folder / "config", None):
            pass

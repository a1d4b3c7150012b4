"""What a current, healthy cluster cannot show."""

import asyncio
import subprocess
import sys

import pytest

from tests.unit.operations.builders import instance
from tidewheel.api.base import Invalid
from tidewheel.cli.main import VERBS
from tidewheel.kube.client import ApiError
from tidewheel.operations.cluster import Cluster
from tidewheel.ports.requests import INSTANCES, Response


class Kubernetes130:
    async def pages(self, resource, namespace, query, only_metadata):
        if query:
            raise ApiError(Response(400, {"message": "field label not supported"}))
        yield [instance("x", "Failed"), instance("y", "Running", job="b"), instance("z", "Succeeded")]


def test_instances_are_chosen_here_where_the_server_cannot_select_by_field():
    cluster = Cluster(Kubernetes130())
    assert [body["metadata"]["name"] for body in asyncio.run(cluster.instances_in("sales", ["Failed"]))] == ["x"]
    assert [body["metadata"]["name"] for body in asyncio.run(cluster.instances_of(("sales", "b")))] == ["y"]
    assert [body["metadata"]["name"] for body in asyncio.run(cluster.unsucceeded_instances("sales"))] == ["x", "y"]


def test_missing_crds_are_not_taken_for_a_missing_object():
    class WithoutCrds:
        async def send(self, request):
            return Response(404, {"message": "404 page not found"})

    with pytest.raises(Invalid, match="lacks Tidewheel's CRDs"):
        asyncio.run(Cluster(WithoutCrds()).find(INSTANCES, ("sales", "x")))


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout


def test_why_does_without_the_operator_and_the_generated_models():
    code = """
import sys, tidewheel.cli.oncall.status_and_why
heavy = {"kubernetes.client.models.v1_pod", "kubernetes.aio.client.models.v1_pod", "tidewheel.engine", "kopf"}
print(heavy & sys.modules.keys())
"""
    assert python(code) == "set()\n"


def test_the_verbs_show_examples_without_loading_a_client():
    verbs = list(VERBS)[list(VERBS).index("status") : list(VERBS).index("console") + 1]
    code = f"""
import sys
from tidewheel.cli.main import app
for verb in {verbs}:
    app([verb, "--help"], standalone_mode=False)
print({{"aiohttp", "tidewheel.api.base"}} & sys.modules.keys())
"""
    printed = python(code)
    assert printed.count("Examples:") == 13 and printed.endswith("set()\n")

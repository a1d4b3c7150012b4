"""A run whose status would not fit into etcd fails with the cause."""

import json

from tests.cluster.harness import instance, job, shell


def test_parameters_that_do_not_fit_fail_the_run_and_those_that_do_reach_the_pod(ns):
    names = [f"P{number}" for number in range(26)]
    ns.apply(job("load", 'echo "${#P19}"', parameters=dict.fromkeys(names, ""), concurrency=3))
    for name, count, character in (("many", 26, "x"), ("markup", 5, "<"), ("fits", 20, "x")):
        body = instance(name, "load", parameters=dict.fromkeys(names[:count], character * 32768))
        ns.api.call("POST", ns.path("ji"), body).raise_for_status()
    for name in ("many", "markup"):
        assert "its parameters do not fit" in ns.reaches(name, "Failed", "TooLarge")["message"]
    ns.reaches("fits", "Succeeded")
    assert [ns.log(pod) for pod in ns.pods("fits")] == ["32768\n"]


def test_outputs_count_as_the_api_server_stores_them(ns):
    """The parameters take up most of the room, so that a few pods reach the limit."""
    parameters = {f"P{number}": "x" * 32000 for number in range(21)}
    container = shell(f"echo '{json.dumps({'page': '<>' * 2000})}' > /dev/termination-log")
    nodes = [{"name": f"n{number}"} for number in range(10)]
    ns.apply(job("pages", container=container, nodes=nodes, parameters=dict.fromkeys(parameters, "")))
    ns.api.call("POST", ns.path("ji"), instance("once", "pages", parameters=parameters)).raise_for_status()
    status = ns.reaches("once", "Failed", "InvalidOutputs")
    assert any("outputs" in node for node in status["nodes"].values())

"""`tidewheel check`, on a cluster whose CRDs the tests may change."""

import json
import subprocess

import pytest

from tests.cluster.conftest import with_crds
from tests.cluster.harness import BIN, Operator, Workspace, eventually, job
from tests.cluster.oncall.scenes import kubeconfig_of, paste

pytestmark = pytest.mark.xdist_group("check")

RESTRICTED = {
    "securityContext": {"runAsNonRoot": True, "runAsUser": 1000, "seccompProfile": {"type": "RuntimeDefault"}},
    "containers": [
        {"name": "main", "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}}
    ],
}


@pytest.fixture(scope="module")
def api(own_cluster):
    return with_crds(own_cluster)


def check(ns, *flags):
    """The exit status, and the findings by name."""
    done = ns.tidewheel("check", "-o", "json", *flags, check=False)
    return done.returncode, {each["check"]: each for each in json.loads(done.stdout)}


def results(findings):
    return [each["result"] for each in findings.values()]


def test_the_printed_commands_take_a_newcomer_from_nothing_to_all_clear(api, tmp_path):
    ns = Workspace(api, tmp_path)
    paste(ns, "tidewheel crds | kubectl delete -f -")
    eventually(lambda: "not installed" in check(ns)[1]["CRDs"]["message"], "the CRDs to go")
    done = ns.tidewheel("check", check=False)
    assert done.returncode == 1
    assert [line.partition(":")[0].split() for line in done.stdout.splitlines() if not line.startswith(" ")] == [
        ["FAILED", "CRDs"],
        ["FAILED", "Operator"],
        ["ok", "Pods"],
    ]
    findings = check(ns)[1]
    paste(ns, findings["CRDs"]["command"])
    assert findings["Operator"]["command"] == f"tidewheel operator -n {ns.name}"
    try:
        ns.operator.start(wait=False)
        status, findings = check(ns, "--wait", "--timeout", "2m")
        assert (status, results(findings)) == (0, ["OK"] * 3), findings
        assert findings["Operator"]["message"] == f"test leads and serves {ns.name}"
        assert ns.list("pod") == ns.list("batch") == []
    finally:
        ns.close()


def test_crds_of_another_version_are_told_even_to_someone_who_may_not_read_them(ns):
    reader = kubeconfig_of(ns, "reader", ["get", "list"])
    status, findings = check(ns, "--kubeconfig", reader)
    assert (status, results(findings)) == (3, ["OK", "Unknown", "Unknown"])
    assert ns.tidewheel("check", "--kubeconfig", reader, check=False).stdout.count("could not tell") == 2

    field = "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/description"
    ns.kubectl(
        "patch", "crd/taskgroups.tidewheel.dev", "--type=json", "-p", json.dumps([{"op": "remove", "path": field}])
    )
    try:
        eventually(lambda: check(ns, "--kubeconfig", reader)[0] == 1, "the difference to show")
        assert check(ns)[1]["CRDs"]["message"] == "TaskGroup differs from this version at spec.description"
    finally:
        with_crds(ns.api.cluster)
    assert check(ns, "--wait")[0] == 0


def test_an_operator_for_all_namespaces_serves_a_new_one_and_one_for_another_does_not(ns, new_workspace, tmp_path):
    other = new_workspace()
    assert results(check(other)[1]) == ["OK", "Failed", "OK"]
    ns.operator.stop()
    everywhere = Operator(ns.api.cluster.kubeconfig, [], tmp_path / "everywhere.log", "everywhere")
    everywhere.start()
    try:
        assert check(new_workspace(), "--wait")[1]["Operator"]["message"].startswith("everywhere leads and serves")
    finally:
        everywhere.stop()


def test_a_pod_that_a_policy_refuses_is_told_with_what_it_lacks(ns):
    ns.kubectl("label", "namespace", ns.name, "pod-security.kubernetes.io/enforce=restricted")
    status, findings = check(ns)
    assert (status, results(findings)) == (1, ["OK", "OK", "Failed"])
    assert "a plain pod is refused" in findings["Pods"]["message"] and "runAsNonRoot" in findings["Pods"]["message"]
    ns.apply(job("careful", template={"spec": RESTRICTED}))
    assert check(ns)[0] == 0
    ns.apply(job("careless"))
    assert "the pod of Job careless is refused" in check(ns)[1]["Pods"]["message"]


def test_without_a_cluster_there_is_one_error(tmp_path):
    done = subprocess.run(
        [BIN / "tidewheel", "check", "--kubeconfig", tmp_path / "none"], text=True, capture_output=True
    )
    assert (done.returncode, done.stdout) == (1, "") and "Traceback" not in done.stderr

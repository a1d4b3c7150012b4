"""What a cluster's policies and its kernel ask of a pod can be met, or is said before the run."""

import json

import yaml

from tests.cluster.harness import eventually, instance, job, shell
from tests.cluster.policies import BATCH_JOBS, requiring
from tests.cluster.runs import start


def test_the_templates_labels_meet_a_policy_on_batch_jobs(ns):
    def is_in_force():
        return ns.kubectl("create", "job", "probe", "--image=none", "--dry-run=server", check=False).returncode

    with requiring(
        ns, BATCH_JOBS, "CREATE", "has(object.metadata.labels) && 'team' in object.metadata.labels", is_in_force
    ):
        start(ns, job("labelled", template={"metadata": {"labels": {"team": "sales"}}}), job("bare"))
        ns.reaches("labelled", "Succeeded")
        assert "policy forbids it" in ns.ready("bare", "False")["message"]


def test_a_job_whose_pod_a_restricted_namespace_would_refuse_is_not_ready(ns):
    ns.kubectl("label", "namespace", ns.name, "pod-security.kubernetes.io/warn=restricted")
    start(ns, job("warned"))
    ns.reaches("warned", "Succeeded")

    ns.kubectl(
        "label",
        "namespace",
        ns.name,
        "pod-security.kubernetes.io/warn-",
        "pod-security.kubernetes.io/enforce=restricted",
    )
    start(ns, job("load"))
    ready = ns.ready("load", "False")
    assert ready["reason"] == "InvalidTemplate"
    context = {
        "allowPrivilegeEscalation": False,
        "capabilities": {"drop": ["ALL"]},
        "runAsNonRoot": True,
        "seccompProfile": {"type": "RuntimeDefault"},
    }
    assert [field for field in context if f"securityContext.{field}" not in ready["message"]] == []
    ns.apply(job("load", container={**shell("true"), "securityContext": {**context, "runAsUser": 1000}}))
    ns.reaches("load", "Succeeded")


def test_a_parameter_over_the_kernels_limit_in_bytes_is_named(ns):
    def with_bytes(name, count):
        three, one = divmod(count, 3)
        halves = {"A": "数" * (three // 2), "B": "数" * (three - three // 2) + "x" * one}
        return job(name, parameters={**halves, "BIG": "{{ parameters.A }}{{ parameters.B }}"})

    most = 128 * 1024 - len("BIG=") - 1
    ns.kubectl(
        "apply",
        "--server-side",
        "-f",
        "-",
        stdin=yaml.safe_dump_all([with_bytes("fits", most), with_bytes("over", most + 1)]),
    )
    ns.apply(instance("fits", "fits"), instance("over", "over"))
    ns.reaches("fits", "Succeeded")
    assert "parameter BIG is 131,068 bytes" in ns.reaches("over", "Failed", "ExpressionError")["message"]
    assert not ns.pods("over")


def test_a_pod_that_is_refused_without_a_warning_is_listed_at_once_with_what_to_add(ns):
    levels = "pod-security.kubernetes.io/warn=privileged", "pod-security.kubernetes.io/enforce=restricted"
    ns.kubectl("label", "namespace", ns.name, *levels)
    eventually(lambda: ns.kubectl("run", "probe", "--image=none", "--dry-run=server", check=False).returncode)
    start(ns, job("load", startTimeout="1h"))
    eventually(lambda: "stuck" in ns.status("ji", "load"), lambda: ns.status("ji", "load"))
    [item] = json.loads(ns.tidewheel("status", "-o", "json", check=False).stdout)["items"]
    assert (item["problem"], item["reason"]) == ("Stuck", "NotStarting")
    for words in ("runAsNonRoot", "seccompProfile", "cancel and rerun"):
        assert words in item["message"] and words in ns.status("ji", "load")["message"]
    ns.patch("ji", "load", cancel=True)
    ns.reaches("load", "Canceled")

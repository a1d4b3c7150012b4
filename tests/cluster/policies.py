"""Admission policies and quotas that apply to one test's namespace."""

from contextlib import contextmanager

import yaml

from tests.cluster.harness import eventually

_GROUP = "admissionregistration.k8s.io"
PODS, BATCH_JOBS = ("", "pods"), ("batch", "jobs")


@contextmanager
def _policy(ns, version, kind, resource, operation, spec, binding):
    rule = {"apiGroups": [resource[0]], "apiVersions": ["v1"], "resources": [resource[1]], "operations": [operation]}
    match = {"resourceRules": [rule], "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": ns.name}}}
    common = {"apiVersion": f"{_GROUP}/{version}", "metadata": {"name": ns.name}}
    bodies = [
        {**common, "kind": kind, "spec": {"matchConstraints": match, **spec}},
        {**common, "kind": f"{kind}Binding", "spec": {"policyName": ns.name, **binding}},
    ]
    ns.apply(*bodies)
    try:
        yield
    finally:
        ns.kubectl("delete", "-f", "-", stdin=yaml.safe_dump_all(bodies))


@contextmanager
def requiring(ns, resource, operation, expression, is_in_force):
    spec = {"validations": [{"expression": expression, "message": "the test's policy forbids it"}]}
    with _policy(ns, "v1", "ValidatingAdmissionPolicy", resource, operation, spec, {"validationActions": ["Deny"]}):
        eventually(is_in_force, "the policy to be in force")
        yield


@contextmanager
def injecting(ns, script):
    """Puts a container named `mesh` ahead of each pod's own. It runs `script`."""
    value = f'Object.spec.containers{{name: "mesh", image: "busybox:1.37", command: ["sh", "-c", "{script}"]}}'
    patch = {"expression": f'[JSONPatch{{op: "add", path: "/spec/containers/0", value: {value}}}]'}
    spec = {"reinvocationPolicy": "Never", "mutations": [{"patchType": "JSONPatch", "jsonPatch": patch}]}
    probe = {"metadata": {"name": "probe"}, "spec": {"containers": [{"name": "own", "image": "busybox:1.37"}]}}
    with _policy(ns, "v1beta1", "MutatingAdmissionPolicy", PODS, "CREATE", spec, {}):
        eventually(lambda: '"name":"mesh"' in ns.api.call("POST", ns.path("pod"), probe, dryRun="All").text)
        yield


def quota(ns, hard, **spec):
    ns.apply({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "q"}, "spec": {"hard": hard, **spec}})
    path = f"api/v1/namespaces/{ns.name}/resourcequotas/q"
    eventually(lambda: ns.api.call("GET", path).json()["status"].get("hard") == hard, "the quota to be counted")

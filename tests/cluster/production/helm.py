"""The chart's release on a cluster of the test's own."""

import json
import os
import subprocess

from hack.image import TAG
from tests.unit.gitops.chart import CHART

HOME = "tidewheel-system"
ACCOUNT = f"system:serviceaccount:{HOME}:tidewheel"


def helm(cluster, *words, stdin=None):
    environment = {**os.environ, "KUBECONFIG": str(cluster.kubeconfig), "KUBECACHEDIR": str(cluster.folder / "cache")}
    command = [cluster.helm, "-n", HOME, *words, *["--timeout=10m"] * (words[0] != "get")]
    done = subprocess.run(command, input=stdin, text=True, capture_output=True, env=environment)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def install(api, verb="install", chart=CHART, release="tidewheel", **values):
    # The API server itself then refuses any of the chart's pods that is not restricted.
    home = {"name": HOME, "labels": {"pod-security.kubernetes.io/enforce": "restricted"}}
    api.call("POST", "api/v1/namespaces", {"metadata": home})
    repository, tag = TAG.split(":")
    values = {"image": {"repository": repository, "tag": tag}, **values}
    helm(api.cluster, verb, release, chart, "--wait", "-f", "-", stdin=json.dumps(values))


def uninstall(api):
    helm(api.cluster, "uninstall", "tidewheel", "--wait", "--ignore-not-found")


def may(api, user, verb, resource, namespace, name=""):
    """`resource` is written as plural[/subresource][.group]."""
    path, _, group = resource.partition(".")
    plural, _, part = path.partition("/")
    asked = {
        "verb": verb,
        "group": group,
        "resource": plural,
        "subresource": part,
        "namespace": namespace,
        "name": name,
    }
    review = {"spec": {"user": user, "resourceAttributes": asked}}
    return api.call("POST", "apis/authorization.k8s.io/v1/subjectaccessreviews", review).json()["status"]["allowed"]

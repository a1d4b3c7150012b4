"""Renders the chart without a cluster."""

import json
import os
import subprocess
from pathlib import Path

import yaml

from hack.cluster import programs

CHART = Path(__file__).parents[3] / "charts/tidewheel"

DIGEST = "sha256:" + "0a" * 32
PLATFORM_VALUES = {
    "image": {"repository": "registry.example.com:5000/tidewheel", "tag": "unused", "digest": DIGEST},
    "extraEnv": [
        {"name": "SSL_CERT_FILE", "value": "/etc/trust/ca.crt"},
        {"name": "NODE", "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}},
    ],
    "extraEnvFrom": [{"configMapRef": {"name": "settings", "optional": True}}],
    "volumes": [{"name": "trust", "configMap": {"name": "trust", "defaultMode": 0o444}}],
    "volumeMounts": [{"name": "trust", "mountPath": "/etc/trust", "readOnly": True}],
    "serviceAccount": {"annotations": {"example.com/role": "1"}},
    "podSecurityContext": {"fsGroup": 1000680000, "runAsUser": None},
    "containerSecurityContext": {"runAsGroup": 0, "readOnlyRootFilesystem": None},
    "topologySpreadConstraints": [
        {"maxSkew": 1, "topologyKey": "topology.kubernetes.io/zone", "whenUnsatisfiable": "ScheduleAnyway"}
    ],
    "networkPolicy": {"enabled": True},
}


def template(values, *flags, chart=CHART, release="tidewheel"):
    command = [programs.get("helm"), "template", release, chart, "-n", "system", "-f", "-", *flags]
    environment = {**os.environ, "KUBECONFIG": os.devnull}
    return subprocess.run(command, input=json.dumps(values), text=True, capture_output=True, env=environment)


def render(values=None, *flags, **options):
    """By kind and name, and by namespace too if that is not the release's."""
    done = template({"image": {"repository": "image"}, "crds": {"install": False}, **(values or {})}, *flags, **options)
    assert done.returncode == 0, done.stderr
    objects = {}
    for body in filter(None, yaml.load_all(done.stdout, yaml.CSafeLoader)):
        namespace = body["metadata"].get("namespace", "system")
        key = (body["kind"], body["metadata"]["name"], *([] if namespace == "system" else [namespace]))
        assert key not in objects
        objects[key] = body
    return objects

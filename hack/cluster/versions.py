"""The versions of Kubernetes that the local cluster can run: the usual one, and the oldest that is supported."""

import os
from dataclasses import dataclass

from .shell import ClusterError

Package = tuple[str, str]  # its name on conda-forge, and its SHA-256


@dataclass(frozen=True)
class Version:
    server: Package
    node: Package
    client: Package
    kind_image: str
    has_mutating_policies: bool


DEFAULT = "1.34"
VERSIONS = {
    "1.34": Version(
        ("kubernetes-server-1.34.3-h6950dcc_0", "631a0431adb3dde7c9599b4dc0f8b8b2c53d2c7bb3b1dc558f66adef0024c907"),
        ("kubernetes-node-1.34.3-h6950dcc_0", "d1f62e267993e810823d9feecd9937b0295115d285a703e345630a9df4131c16"),
        ("kubernetes-client-1.34.3-h6950dcc_0", "1d64241b9bc5bd6513094543b98e19ce80918b9df392cee6e001aebaafadcc8e"),
        "kindest/node:v1.34.3@sha256:08497ee19eace7b4b5348db5c6a1591d7752b164530a36f855cb0f2bdcbadd48",
        has_mutating_policies=True,
    ),
    "1.30": Version(
        ("kubernetes-server-1.30.3-haa56f51_0", "f56586392571c56af013cdf364167ae8dc7d7ab93acc06bab90d5133f62a60f6"),
        ("kubernetes-node-1.30.3-haa56f51_0", "f68ae0e802d5db2bdbdb46b512a7b64fcf3eac339c10330ce77e48ec2581595e"),
        ("kubernetes-client-1.30.3-haa56f51_0", "88b0ac855600f255ae60a4c58a11ceee2258e520e3f9d2a90dead86ffe89f1a5"),
        "kindest/node:v1.30.13@sha256:397209b3d947d154f6641f2d0ce8d473732bd91c87d9575ade99049aa33cd648",
        has_mutating_policies=False,
    ),
}


def asked_for() -> str | None:
    """`make K8S=...` sets the variable."""
    version = os.environ.get("TIDEWHEEL_K8S") or None
    if version and version not in VERSIONS:
        raise ClusterError(f"the local cluster runs Kubernetes {' or '.join(sorted(VERSIONS))}, not {version!r}")
    return version

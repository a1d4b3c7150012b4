"""The backend where a Docker engine answers."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from . import api, audit, busybox, programs
from .shell import ClusterError, run, step, wait_for
from .state import REPOSITORY, Cluster, Record
from .versions import VERSIONS

_AUDIT_FOLDER = "/var/log/tidewheel-audit"  # as in hack/kind.yaml
_MANIFESTS = "/etc/kubernetes/manifests"
_MUTATING_POLICIES = """
featureGates: {MutatingAdmissionPolicy: true}
runtimeConfig: {admissionregistration.k8s.io/v1beta1: "true"}
"""


def docker_answers() -> bool:
    try:
        return bool(run("docker", "version", "--format={{.Server.Version}}", timeout=20).strip())
    except ClusterError:
        return False


@dataclass
class Kind:
    cluster: Cluster
    record: Record

    def install(self) -> None:
        programs.get("kind")

    def start(self) -> None:
        with step("Starting the cluster with kind"):
            version = VERSIONS[self.record.version]
            config = (REPOSITORY / "hack/kind.yaml").read_text() + _MUTATING_POLICIES * version.has_mutating_policies
            flags = "--config=-", f"--image={version.kind_image}", f"--kubeconfig={self.cluster.kubeconfig}"
            self._kind("create", "cluster", *flags, stdin=config)
            self._exec("cp", "-r", _MANIFESTS, f"{_MANIFESTS}.original")
            self._exec("crictl", "pull", f"docker.io/library/{busybox.IMAGE}")
            if self.record.audit:
                self.restart("kube-apiserver")
            if self.record.controller_manager_flags:
                self.restart("kube-controller-manager")
            api.wait_for_apiserver(self.cluster, self.check)
            api.wait_for_node(self.cluster, self.check)

    def stop(self) -> None:
        if run("docker", "ps", "--all", "--quiet", f"--filter=name=^{self._node}$").strip():
            self._kind("delete", "cluster", f"--kubeconfig={self.cluster.kubeconfig}")

    def alive(self) -> bool:
        return bool(run("docker", "ps", "--quiet", f"--filter=name=^{self._node}$").strip())

    def revive(self) -> None:
        """Nothing to do: the node restarts its own programs."""

    def check(self) -> None:
        if not self.alive():
            raise ClusterError(f"the container {self._node} has ended")

    def restart(self, name: str) -> None:
        """Give a static pod its flags, kill its container, and wait for the kubelet to start another."""
        if name == "kube-apiserver":
            extra = audit.flags(_AUDIT_FOLDER) if self.record.audit else []
        else:
            extra = self.record.controller_manager_flags
        before = self._containers(name)
        manifest = _with_flags(self._exec("cat", f"{_MANIFESTS}.original/{name}.yaml"), extra)
        # Moved into place, so that the kubelet never reads half of it.
        script = f"cat >{_MANIFESTS}.new && mv {_MANIFESTS}.new {_MANIFESTS}/{name}.yaml"
        self._exec("sh", "-c", script, stdin=manifest)
        for container in before:
            self._exec("crictl", "stop", "--timeout=0", container)
        # The kubelet backs off for up to five minutes from a container that keeps ending.
        wait_for(name, lambda: self._containers(name) - before, self.check, timeout=330)

    def restart_kubelet(self, flags: Sequence[str]) -> None:
        self._exec("tee", "/etc/default/kubelet", stdin=f"KUBELET_EXTRA_ARGS={' '.join(flags)}\n")
        self._exec("systemctl", "restart", "kubelet")

    def load_image(self, tar: Path) -> None:
        self._kind("load", "image-archive", str(tar))

    @property
    def _node(self) -> str:
        return f"{self.record.name}-control-plane"

    def _kind(self, *args: str, stdin: str = "") -> None:
        env = {"KUBECONFIG": str(self.cluster.kubeconfig), "KIND_EXPERIMENTAL_PROVIDER": "docker"}
        run(programs.get("kind"), *args, f"--name={self.record.name}", cwd=self.cluster.folder, env=env, stdin=stdin)

    def _exec(self, *argv: str, stdin: str = "") -> str:
        return run("docker", "exec", "--interactive", self._node, *argv, stdin=stdin)

    def _containers(self, name: str) -> set[str]:
        return set(self._exec("crictl", "ps", "--quiet", f"--name=^{name}$").split())


def _with_flags(manifest: str, flags: list[str]) -> str:
    """Add to the command of a manifest written by kubeadm: at its end, where a repeated flag wins."""
    *_, last = re.finditer(r"^( +- )--.*\n", manifest, re.MULTILINE)
    added = "".join(f"{last[1]}{json.dumps(flag)}\n" for flag in flags)
    return manifest[: last.end()] + added + manifest[last.end() :]

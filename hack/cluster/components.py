"""The command line and configuration of each of the cluster's programs."""

import json
from pathlib import Path

from . import audit, layout
from .busybox import SANDBOX_IMAGE
from .debian import CNI_PLUGINS
from .layout import CONFIG
from .state import Record
from .versions import VERSIONS

# On by default from 1.36; the chart uses it where it is served.
_MUTATING_POLICIES = (
    "--feature-gates=MutatingAdmissionPolicy=true",
    "--runtime-config=admissionregistration.k8s.io/v1beta1=true",
)

_CONTAINERD = f"""
version = 2
root = "/var/lib/containerd"
state = "/run/containerd"
disabled_plugins = ["io.containerd.internal.v1.opt"]  # it would make /opt/containerd on the host

[grpc]
address = "{layout.CONTAINERD_SOCKET}"

[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{SANDBOX_IMAGE}"
restrict_oom_score_adj = true
disable_apparmor = true

[plugins."io.containerd.grpc.v1.cri".cni]
bin_dir = "{CNI_PLUGINS}"
conf_dir = "{CONFIG}/cni"
"""

_NETWORK = {
    "cniVersion": "0.4.0",
    "name": "pods",
    "plugins": [
        {
            "type": "bridge",
            "bridge": layout.BRIDGE,
            "isDefaultGateway": True,
            "ipam": {"type": "host-local", "subnet": layout.POD_NETWORK, "gateway": layout.NODE_ADDRESS},
        }
    ],
}

_KUBELET = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1",
    "kind": "KubeletConfiguration",
    "containerRuntimeEndpoint": f"unix://{layout.CONTAINERD_SOCKET}",
    "authentication": {"x509": {"clientCAFile": f"{CONFIG}/ca.crt"}, "webhook": {"enabled": False}},
    "authorization": {"mode": "AlwaysAllow"},  # only the API server has a client certificate
    "maxPods": 250,
    "cgroupDriver": "cgroupfs",
    "cgroupsPerQOS": False,
    "enforceNodeAllocatable": [],
    "failCgroupV1": False,
    "failSwapOn": False,
    "makeIPTablesUtilChains": False,
    "resolvConf": "",
    "volumePluginDir": "/var/lib/kubelet/volume-plugins",
    # A full host disk must not evict pods, or delete images that cannot be pulled again.
    "evictionHard": {},
    "imageGCHighThresholdPercent": 100,
}


def write_configuration(folder: Path) -> None:
    (folder / "containerd.toml").write_text(_CONTAINERD)
    (folder / "kubelet.json").write_text(json.dumps(_KUBELET, indent=2))
    (folder / "cni").mkdir()
    (folder / "cni/pods.conflist").write_text(json.dumps(_NETWORK, indent=2))


def flags(record: Record) -> dict[str, list[str]]:
    """Each program's arguments, in the order they start in."""
    # With one of each there is nothing to elect, and a lost lease would end them when the API server restarts.
    alone = ["--leader-elect=false", "--secure-port=0"]
    return {
        "etcd": [
            f"--data-dir={CONFIG}/etcd",
            "--unsafe-no-fsync",
            f"--quota-backend-bytes={8 << 30}",
            "--listen-client-urls=http://127.0.0.1:2379",
            "--advertise-client-urls=http://127.0.0.1:2379",
            "--listen-peer-urls=http://127.0.0.1:2380",
            "--watch-progress-notify-interval=5s",
            "--log-level=warn",
        ],
        "kube-apiserver": [
            "--etcd-servers=http://127.0.0.1:2379",
            f"--secure-port={layout.API_PORT}",
            f"--advertise-address={layout.NODE_ADDRESS}",
            f"--service-cluster-ip-range={layout.SERVICE_NETWORK}",
            f"--tls-cert-file={CONFIG}/apiserver.crt",
            f"--tls-private-key-file={CONFIG}/apiserver.key",
            f"--token-auth-file={CONFIG}/tokens.csv",
            "--authorization-mode=Node,RBAC",
            "--service-account-issuer=https://kubernetes.default.svc.cluster.local",
            f"--service-account-key-file={CONFIG}/accounts.key",
            f"--service-account-signing-key-file={CONFIG}/accounts.key",
            f"--kubelet-client-certificate={CONFIG}/apiserver.crt",
            f"--kubelet-client-key={CONFIG}/apiserver.key",
            "--kubelet-preferred-address-types=InternalIP",
            *(_MUTATING_POLICIES if VERSIONS[record.version].has_mutating_policies else ()),
            *(audit.flags(f"{layout.STATE}/audit") if record.audit else ()),
        ],
        "containerd": [f"--config={CONFIG}/containerd.toml"],
        "kube-controller-manager": [
            f"--kubeconfig={CONFIG}/kube-controller-manager.kubeconfig",
            f"--service-account-private-key-file={CONFIG}/accounts.key",
            f"--root-ca-file={CONFIG}/ca.crt",
            "--use-service-account-credentials",
            "--flex-volume-plugin-dir=/var/lib/kubelet/volume-plugins",
            *alone,
            *record.controller_manager_flags,
        ],
        "kube-scheduler": [f"--kubeconfig={CONFIG}/kube-scheduler.kubeconfig", *alone],
        "kubelet": [
            f"--config={CONFIG}/kubelet.json",
            f"--kubeconfig={CONFIG}/kubelet.kubeconfig",
            f"--hostname-override={layout.NODE_NAME}",
            f"--node-ip={layout.NODE_ADDRESS}",
        ],
    }

"""A real local Kubernetes cluster for tests, benchmarks and the demo. See docs/local-cluster.md."""

from .image import build_image
from .shell import ClusterError
from .state import Cluster
from .verbs import down, load_image, restart_apiserver, restart_controller_manager, restart_kubelet, status, up

__all__ = [
    "Cluster",
    "ClusterError",
    "build_image",
    "down",
    "load_image",
    "restart_apiserver",
    "restart_controller_manager",
    "restart_kubelet",
    "status",
    "up",
]

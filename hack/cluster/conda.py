"""Take programs from pinned conda-forge packages, without a conda client."""

import hashlib
import shutil
import sys
import zipfile
from pathlib import Path

from .cache import cached, download
from .image import ARCH
from .shell import ClusterError, run, step
from .versions import VERSIONS, Package

_CHANNEL = "https://conda.anaconda.org/conda-forge/linux-64"
_TOOLS = {
    "helm": ("kubernetes-helm-4.2.0-h519d9b9_0", "3ffe57d53a8e727ac8c896efad0c2cd334bda2aa9d79332a0b63beccbbff693b"),
    "kind": ("kubernetes-kind-0.31.0-ha770c72_0", "141b8dc353e84caa5e2d5bcf7ab82f72b984c0f2cd71cb7ba153376843b9a914"),
}


def _packages(version: str) -> dict[str, Package]:
    kubernetes = VERSIONS[version]
    servers = dict.fromkeys(("kube-apiserver", "kube-controller-manager", "kube-scheduler"), kubernetes.server)
    return {**servers, "kubelet": kubernetes.node, "kubectl": kubernetes.client, **_TOOLS}


def offers(program: str, version: str) -> bool:
    is_usable = (sys.platform, ARCH) == ("linux", "amd64") and shutil.which("zstd") is not None
    return is_usable and program in _packages(version)


def fetch(program: str, version: str) -> Path:
    package, sha256 = _packages(version)[program]

    def fill(folder: Path) -> None:
        archive = folder.with_name("package.conda")
        with step(f"Downloading {package} from conda-forge"):
            download(f"{_CHANNEL}/{package}.conda", archive)
        if hashlib.sha256(archive.read_bytes()).hexdigest() != sha256:
            raise ClusterError(f"{package} does not have the pinned checksum")
        with zipfile.ZipFile(archive) as outer:
            payload = outer.extract(f"pkg-{package}.tar.zst", folder.parent)
        wanted = [f"bin/{name}" for name, source in _packages(version).items() if source[0] == package]
        run("tar", "--use-compress-program=zstd", "--strip-components=1", "-xf", payload, *wanted, cwd=folder)

    return cached(package, fill) / program

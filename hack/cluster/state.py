"""A cluster's state folder, and the record of what was started for it."""

import json
import os
import secrets
import shutil
from dataclasses import asdict, dataclass, field
from pathlib import Path

from . import versions
from .shell import ClusterError

REPOSITORY = Path(__file__).resolve().parents[2]
RECORD = "cluster.json"
_CONTENTS = ("kubeconfig", "bin", "audit", "logs", "node", "kubectl-cache")

Folder = str | os.PathLike[str] | None


@dataclass
class Record:
    backend: str
    # A copy of the folder has another inode, and must not take the original's cluster for its own.
    inode: int
    name: str = field(default_factory=lambda: f"tidewheel-{secrets.token_hex(4)}")
    version: str = versions.DEFAULT
    complete: bool = False
    audit: bool = False
    controller_manager_flags: list[str] = field(default_factory=list)
    pid: int = 0
    birth: str = ""
    cgroups: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Cluster:
    """The paths of one cluster, running or not."""

    folder: Path

    @classmethod
    def at(cls, folder: Folder = None) -> "Cluster":
        version = versions.asked_for()
        usual = REPOSITORY / (".cluster" if version in (None, versions.DEFAULT) else f".cluster-{version}")
        return cls(Path(folder or os.environ.get("TIDEWHEEL_CLUSTER_DIR") or usual).resolve())

    @property
    def kubeconfig(self) -> Path:
        return self.folder / "kubeconfig"

    @property
    def kubectl(self) -> Path:
        return self.folder / "bin" / "kubectl"

    @property
    def helm(self) -> Path:
        return self.folder / "bin" / "helm"

    @property
    def audit_log(self) -> Path:
        return self.folder / "audit" / "audit.log"

    @property
    def logs(self) -> Path:
        return self.folder / "logs"


def load(cluster: Cluster) -> Record | None:
    path = cluster.folder / RECORD
    try:
        record = Record(**json.loads(path.read_text()))
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (ValueError, TypeError) as error:
        raise ClusterError(f"{path} is not the record of a cluster: {error}") from error
    return record if record.inode == cluster.folder.stat().st_ino else None


def save(cluster: Cluster, record: Record) -> None:
    draft = cluster.folder / f"{RECORD}.new"
    draft.write_text(json.dumps(asdict(record), indent=2) + "\n")
    draft.replace(cluster.folder / RECORD)


def create(cluster: Cluster, backend: str) -> Record:
    """Claim the folder, unless that would put someone's files within reach of `clear`."""
    for name in _CONTENTS:
        if os.path.lexists(cluster.folder / name):
            raise ClusterError(f"{cluster.folder / name} was not made by this tool: choose another state folder")
    record = Record(backend, cluster.folder.stat().st_ino, version=versions.asked_for() or versions.DEFAULT)
    save(cluster, record)
    return record


def clear(cluster: Cluster) -> None:
    """Delete the cluster's files and no others."""
    if not (cluster.folder / RECORD).exists():
        return
    for name in (*_CONTENTS, RECORD):
        path = cluster.folder / name
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)

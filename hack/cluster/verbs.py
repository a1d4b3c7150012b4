"""What can be done with a cluster. `folder` defaults to $TIDEWHEEL_CLUSTER_DIR, then to .cluster."""

import os
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from . import api, programs, state, versions
from . import audit as audit_log
from .kind import Kind, docker_answers
from .native import Native
from .shell import ClusterError, locked, say
from .state import Cluster, Folder, Record

Backend = Kind | Native


def up(folder: Folder = None, *, audit: bool = False, controller_manager_flags: Sequence[str] | None = None) -> Cluster:
    """Start a cluster or reuse the running one, and return when it can run pods.

    A running cluster gains the options given, and keeps those left out.
    """
    cluster = Cluster.at(folder)
    with locked(cluster.folder):
        record = state.load(cluster)
        if record and record.complete and (backend := _backend(cluster, record)).alive():
            if versions.asked_for() not in (None, record.version):
                raise ClusterError(f"the cluster in {cluster.folder} runs Kubernetes {record.version}: take it down")
            backend.revive()
            api.wait_for_apiserver(cluster, backend.check)
            if audit and not record.audit:
                record.audit = True
                _restart_apiserver(backend)
                state.save(cluster, record)
            if controller_manager_flags is not None and [*controller_manager_flags] != record.controller_manager_flags:
                _restart_controller_manager(backend, controller_manager_flags)
            api.wait_for_node(cluster, backend.check)
        else:
            chosen = _choose_backend()
            if record:
                say("Clearing what is left of an earlier cluster")
            _remove(cluster)
            record = state.create(cluster, chosen)
            record.audit, record.controller_manager_flags = audit, list(controller_manager_flags or ())
            _start(_backend(cluster, record))
    return cluster


def down(folder: Folder = None) -> None:
    """Stop the cluster, if there is one, and delete its data."""
    cluster = Cluster.at(folder)
    if cluster.folder.is_dir():
        with locked(cluster.folder):
            _remove(cluster)


def status(folder: Folder = None) -> bool:
    """Whether the API server answers that it is ready."""
    cluster = Cluster.at(folder)
    return state.load(cluster) is not None and api.answers(cluster)


def restart_apiserver(folder: Folder = None) -> None:
    """Kill the API server, start it on the same port and data, and return when it is ready."""
    with _running(folder) as backend:
        _restart_apiserver(backend)


def restart_controller_manager(flags: Sequence[str] = (), folder: Folder = None) -> None:
    """Restart the controller manager with these extra flags in place of the earlier ones."""
    with _running(folder) as backend:
        _restart_controller_manager(backend, flags)


def restart_kubelet(flags: Sequence[str] = (), folder: Folder = None) -> None:
    """Start the kubelet again with these extra flags, which last until its next start. Its pods go on."""
    with _running(folder) as backend:
        backend.restart_kubelet(flags)


def load_image(tar: str | os.PathLike[str], folder: Folder = None) -> None:
    """Load an archive from `build_image` or `docker save` into the node."""
    if not Path(tar).is_file():
        raise ClusterError(f"no image archive at {tar}")
    with _running(folder) as backend:
        backend.load_image(Path(tar).resolve())


def _choose_backend() -> str:
    wanted = os.environ.get("TIDEWHEEL_CLUSTER_BACKEND", "")
    if wanted not in ("", "kind", "native"):
        raise ClusterError(f"TIDEWHEEL_CLUSTER_BACKEND must be kind or native, not {wanted!r}")
    if wanted != "native" and docker_answers():
        return "kind"
    if wanted != "kind" and sys.platform == "linux" and os.geteuid() == 0:
        return "native"
    needs = {
        "kind": "a running Docker engine that this user may use (`docker info` must succeed)",
        "native": "root on Debian or Ubuntu (`sudo make cluster-up`)",
    }
    raise ClusterError(f"the local cluster needs {needs.get(wanted) or ', or '.join(needs.values())}")


def _backend(cluster: Cluster, record: Record) -> Backend:
    return Kind(cluster, record) if record.backend == "kind" else Native(cluster, record)


@contextmanager
def _running(folder: Folder) -> Iterator[Backend]:
    cluster = Cluster.at(folder)
    if cluster.folder.is_dir():
        with locked(cluster.folder):
            record = state.load(cluster)
            if record and (backend := _backend(cluster, record)).alive():
                yield backend
                return
    raise ClusterError(f"no cluster is running in {cluster.folder}: run `make cluster-up`")


def _start(backend: Backend) -> None:
    cluster = backend.cluster
    try:
        backend.install()
        cluster.kubectl.parent.mkdir()
        for client in (cluster.kubectl, cluster.helm):
            _link_or_copy(programs.get(client.name, backend.record.version), client)
        audit_log.prepare(cluster)
        backend.start()
    except BaseException:
        backend.stop()  # the files stay, for their logs
        raise
    backend.record.complete = True
    state.save(cluster, backend.record)


def _link_or_copy(source: Path, target: Path) -> None:
    # Not a symbolic link: the cache may be in a home folder that the cluster's user cannot enter.
    try:
        target.hardlink_to(source)
    except OSError:
        shutil.copy(source, target)


def _remove(cluster: Cluster) -> None:
    if record := state.load(cluster):
        _backend(cluster, record).stop()
    state.clear(cluster)


def _restart_apiserver(backend: Backend) -> None:
    backend.restart("kube-apiserver")
    api.wait_for_apiserver(backend.cluster, backend.check)


def _restart_controller_manager(backend: Backend, flags: Sequence[str]) -> None:
    record = backend.record
    earlier, record.controller_manager_flags = record.controller_manager_flags, list(flags)
    try:
        backend.restart("kube-controller-manager")
        api.wait_for_job_controller(backend.cluster, backend.check)
    except ClusterError:
        # A mistyped flag must not leave the cluster without controllers.
        record.controller_manager_flags = earlier
        backend.restart("kube-controller-manager")
        raise
    state.save(backend.cluster, record)

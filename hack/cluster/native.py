"""The backend for root without Docker: Kubernetes' own programs in private namespaces."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from . import api, busybox, cgroups, components, credentials, debian, layout, process, programs, state
from .shell import SYSTEM_PATH, ClusterError, run, say, step, wait_for
from .state import REPOSITORY, Cluster, Record

_FETCHED = ("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet")
_UNSHARE = ("unshare", "--net", "--mount", "--pid", "--fork", "--mount-proc", "--kill-child")
# Run as the namespaces' first process. It waits for the list of control groups, so nothing starts before it is on
# record. The outer unshare stays out of them: cgroup v2 needs the group emptied, and it cannot be moved from inside.
_ENTER = """
while read -r group; do echo 0 >"$group/cgroup.procs" || exit; entered=yes; done
[ "$entered" ] && exec unshare --cgroup "$@" </dev/null
"""


@dataclass
class Native:
    cluster: Cluster
    record: Record

    def install(self) -> None:
        debian.install_missing()
        debian.static_busybox()
        for name in _FETCHED:
            programs.get(name, self.record.version)

    def start(self) -> None:
        config = self.cluster.folder / "node"
        config.mkdir(mode=0o700)
        self.cluster.logs.mkdir()
        with step("Starting the cluster"):
            with socket.create_server(("127.0.0.1", 0), backlog=socket.SOMAXCONN) as listener:
                credentials.write(config, self.cluster.kubeconfig, listener.getsockname()[1])
                components.write_configuration(config)
                self._start_supervisor(listener)
            wait_for("the supervisor", lambda: self._ask() == [], lambda: self.check([]))
            first = ("etcd", "kube-apiserver", "containerd")
            for name in first:
                self.restart(name)
            wait_for("containerd", lambda: self._ctr("version"), lambda: self.check(first))
            with tempfile.TemporaryDirectory() as scratch:
                for tar in busybox.build_images(debian.static_busybox(), Path(scratch)):
                    self.load_image(tar)
            api.wait_for_apiserver(self.cluster, lambda: self.check(first))
            for name in components.flags(self.record):
                if name not in first:
                    self.restart(name)
            api.wait_for_node(self.cluster, self.check)

    def stop(self) -> None:
        if self.record.pid:
            _need_root()
        process.end_namespace(self.record.pid, self.record.birth)
        cgroups.remove(self.record.cgroups)

    def alive(self) -> bool:
        return bool(self.record.birth) and process.birth(self.record.pid) == self.record.birth

    def revive(self) -> None:
        """Start again any program that has ended."""
        if os.geteuid() != 0 and api.answers(self.cluster):
            return
        running = self._ask()
        for name in components.flags(self.record):
            if name not in running:
                say(f"Starting {name} again")
                self.restart(name)

    def check(self, expected: Sequence[str] | None = None) -> None:
        """Raise if a program that should run has ended."""
        if not self.alive():
            raise self._ended("supervisor")
        if expected is None:
            expected = list(components.flags(self.record))
        if not expected or os.geteuid() != 0:
            return
        running = self._ask()
        for name in expected:
            if name not in running:
                raise self._ended(name)

    def restart(self, name: str) -> None:
        self._ask([name, *components.flags(self.record)[name]])

    def restart_kubelet(self, flags: Sequence[str]) -> None:
        self._ask(["kubelet", *components.flags(self.record)["kubelet"], *flags])

    def load_image(self, tar: Path) -> None:
        self._ctr("images", "import", tar)

    def _start_supervisor(self, listener: socket.socket) -> None:
        supervisor = [sys.executable, "-B", "-m", f"{__package__}.supervisor", str(listener.fileno())]
        paths = [self.cluster.folder, *(programs.get(name, self.record.version) for name in _FETCHED)]
        with (self.cluster.logs / "supervisor.log").open("w") as log:
            child = subprocess.Popen(
                [*_UNSHARE, "sh", "-c", _ENTER, "sh", *supervisor, *map(str, paths)],
                cwd=REPOSITORY,
                env={"PATH": f"{layout.PROGRAMS}:{SYSTEM_PATH}"},
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                pass_fds=[listener.fileno()],
                start_new_session=True,
            )
        threading.Thread(target=child.wait, daemon=True).start()  # a long-lived caller collects no zombie
        assert child.stdin
        with child.stdin as go_ahead:
            self.record.pid, self.record.birth = child.pid, process.birth(child.pid)
            self.record.cgroups = cgroups.plan(self.record.name)
            state.save(self.cluster, self.record)
            cgroups.create(self.record.cgroups)
            with suppress(BrokenPipeError):  # it has ended already, and its log says why
                go_ahead.write("".join(f"{group}\n" for group in self.record.cgroups).encode())

    def _inside(self, path: str) -> str:
        """A path of the cluster's mount namespace, short enough for a socket wherever the state folder is."""
        _need_root()
        root = f"/proc/{self.record.pid}/root"
        # Until its own /run is mounted, that path would lead to the host's sockets.
        if not os.path.exists(f"{root}{layout.STATE}/{state.RECORD}"):
            raise ClusterError("the cluster's namespaces are not set up")
        return root + path

    def _ctr(self, *args: str | Path) -> str:
        address = self._inside(layout.CONTAINERD_SOCKET)
        return run("ctr", f"--address={address}", "--namespace=k8s.io", *args, env={"PATH": SYSTEM_PATH})

    def _ask(self, start: Sequence[str] = ()) -> list[str]:
        """Have the supervisor start a command, if one is given, and list the running programs."""
        try:
            with socket.socket(socket.AF_UNIX) as control, control.makefile() as lines:
                control.settimeout(60)
                control.connect(self._inside(layout.CONTROL_SOCKET))
                control.sendall(json.dumps(start).encode() + b"\n")
                return list(json.loads(lines.readline()))
        except (OSError, ValueError) as error:
            raise ClusterError(f"the supervisor did not answer ({error}): see {self.cluster.logs}") from error

    def _ended(self, name: str) -> ClusterError:
        log = self.cluster.logs / f"{name}.log"
        tail = log.read_text(errors="replace").strip().splitlines()[-8:]
        return ClusterError("\n".join([f"{name} has ended. From {log}:", *tail]))


def _need_root() -> None:
    if os.geteuid() != 0:
        raise ClusterError("root started this cluster, and only root can change it: use sudo")

"""Finds a context in the kubeconfig files, as kubectl does.

The kubernetes package keeps the user's entry to itself, and lets the last file choose the current context.
"""

import os
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import yaml

from tidewheel.api.base import Json

_FILE_KEYS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")


@dataclass(frozen=True)
class Context:
    name: str
    namespace: str
    cluster: Json
    user: Json
    impersonation: list[tuple[str, str]]  # as headers

    @property
    def plugin(self) -> Json | None:
        """Credentials in the kubeconfig itself take precedence over a plugin."""
        given = ("token", "tokenFile", "username", "client-certificate", "client-certificate-data")
        return None if any(key in self.user for key in given) else self.user.get("exec")

    def without_plugin(self) -> Json:
        """A kubeconfig with only this context. The kubernetes package would hide a plugin's prompt and its failure."""
        return {
            "current-context": "only",
            "contexts": [{"name": "only", "context": {"cluster": "only", "user": "only"}}],
            "clusters": [{"name": "only", "cluster": self.cluster}],
            "users": [{"name": "only", "user": {key: value for key, value in self.user.items() if key != "exec"}}],
        }


def read_context(kubeconfig: Path | None, name: str | None) -> Context:
    """The first file that has a name, or a current context, wins."""
    found: dict[str, dict[str, Json]] = {"context": {}, "cluster": {}, "user": {}}
    for path in _files(kubeconfig):
        with path.open("rb") as file:
            content = yaml.safe_load(file) or {}
        name = name or content.get("current-context")
        for kind, entries in found.items():
            for entry in content.get(f"{kind}s") or ():
                entries.setdefault(entry["name"], _resolved(entry.get(kind) or {}, path.absolute().parent))
    if not name or name not in found["context"]:
        raise ValueError(f"it has no context {name}" if name else "it has no current context")
    context = found["context"][name]
    cluster = found["cluster"].get(context.get("cluster", ""), {})
    if "server" not in cluster:
        raise ValueError(f"the context {name} has no cluster with a server")
    user = found["user"].get(context.get("user", ""), {})
    return Context(name, context.get("namespace", "default"), cluster, user, _impersonation(user))


def _impersonation(user: Json) -> list[tuple[str, str]]:
    headers = [("Impersonate-Group", group) for group in user.get("as-groups", ())]
    for key, values in user.get("as-user-extra", {}).items():
        headers += [(f"Impersonate-Extra-{quote(key, safe='')}", value) for value in values]
    if "as-uid" in user:
        headers.append(("Impersonate-Uid", user["as-uid"]))
    if "as" in user:
        headers.append(("Impersonate-User", user["as"]))
    elif headers:
        raise ValueError("as-groups, as-uid and as-user-extra need a user in as")
    return [(name, str(value)) for name, value in headers]


def _files(kubeconfig: Path | None) -> list[Path]:
    if kubeconfig:
        return [kubeconfig.expanduser()]
    listed = os.environ.get("KUBECONFIG") or "~/.kube/config"
    paths = [Path(name).expanduser() for name in listed.split(os.pathsep) if name]
    if not (existing := [path for path in paths if path.exists()]):
        raise ValueError(f"{listed} does not exist")
    return existing


def _resolved(entry: Json, folder: Path) -> Json:
    """An empty value counts as none, and a relative path starts at the folder of the file that has it."""
    entry = {key: str(folder / value) if key in _FILE_KEYS else value for key, value in entry.items() if value}
    if "exec" in entry and os.sep in (command := entry["exec"]["command"]):
        entry["exec"] = {**entry["exec"], "command": str(folder / command)}
    return entry

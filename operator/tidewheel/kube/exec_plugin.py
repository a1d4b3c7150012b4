"""Runs a kubeconfig's exec plugin, which prints a token or a client certificate."""

import asyncio
import base64
import json
import math
import os
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from subprocess import DEVNULL, PIPE

from tidewheel.api.base import Invalid, Json

_CLUSTER_KEYS = ("server", "tls-server-name", "insecure-skip-tls-verify", "certificate-authority-data", "proxy-url")


@dataclass(frozen=True)
class Issued:
    token: str = field(default="", repr=False)
    certificate_and_key: bytes = field(default=b"", repr=False)
    expires: float = math.inf


def plugin_error(plugin: Json, what: str) -> Invalid:
    return Invalid("NoCredentials", f"the kubeconfig's exec plugin {plugin['command']} {what}")


async def run_plugin(plugin: Json, cluster: Json) -> Issued:
    """The plugin shares our standard error, where its prompts and its own account of a failure appear."""
    mode = plugin.get("interactiveMode")
    interactive = mode != "Never" and os.isatty(0)
    if mode == "Always" and not interactive:
        raise plugin_error(plugin, "needs a terminal, and standard input is not one")
    try:
        process = await asyncio.create_subprocess_exec(
            plugin["command"],
            *map(str, plugin.get("args") or ()),
            env=_environment(plugin, cluster, interactive),
            stdin=None if interactive else DEVNULL,
            stdout=PIPE,
        )
    except KeyError as error:
        raise plugin_error(plugin, f"lacks the key {error}") from None
    except (OSError, TypeError, ValueError) as error:
        hint = f"; {plugin['installHint'].strip()}" if plugin.get("installHint") else ""
        raise plugin_error(plugin, f"cannot be started: {error}{hint}") from None
    try:
        output, _ = await process.communicate()
    except asyncio.CancelledError:
        with suppress(ProcessLookupError):
            process.kill()
        raise
    if process.returncode:
        raise plugin_error(plugin, f"failed with exit status {process.returncode}")
    return _parse(plugin, output)


def _environment(plugin: Json, cluster: Json, interactive: bool) -> dict[str, str]:
    spec: Json = {"interactive": interactive}
    if plugin.get("provideClusterInfo"):
        spec["cluster"] = told = {key: cluster[key] for key in _CLUSTER_KEYS if key in cluster}
        if path := cluster.get("certificate-authority"):
            told.setdefault("certificate-authority-data", base64.b64encode(Path(path).read_bytes()).decode())
        for extension in cluster.get("extensions", ()):
            if extension["name"] == "client.authentication.k8s.io/exec":
                told["config"] = extension["extension"]
    info = {"apiVersion": plugin["apiVersion"], "kind": "ExecCredential", "spec": spec}
    added = {variable["name"]: str(variable["value"]) for variable in plugin.get("env") or ()}
    return {**os.environ, **added, "KUBERNETES_EXEC_INFO": json.dumps(info, default=str)}


def _parse(plugin: Json, output: bytes) -> Issued:
    try:
        answer = json.loads(output)
        version, status = answer["apiVersion"], answer["status"]
        token, expiry = status.get("token"), status.get("expirationTimestamp")
        certificate, key = status.get("clientCertificateData"), status.get("clientKeyData")
        expires = datetime.fromisoformat(expiry).timestamp() if expiry else math.inf
    except (AttributeError, KeyError, TypeError, ValueError):
        # The output is not quoted, since it may hold a secret.
        raise plugin_error(plugin, "printed no valid ExecCredential") from None
    if version != plugin["apiVersion"]:
        raise plugin_error(plugin, f"answered in {version}, not in {plugin['apiVersion']}")
    if bool(certificate) != bool(key) or not (token or key):
        raise plugin_error(plugin, "must print a token, or both a certificate and its key")
    return Issued(token or "", f"{certificate}\n{key}".encode() if key else b"", expires)

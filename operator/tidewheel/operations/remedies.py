"""The steps that clear a blocker: as commands that are safe to paste, and as actions for the console."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field

from tidewheel.api.base import Json
from tidewheel.ports.requests import Key, encode


@dataclass(frozen=True)
class Remedy:
    purpose: str
    words: tuple[str, ...]
    key: Key
    action: str | None = None  # the console's, if it has one
    arguments: Json = field(default_factory=dict)

    def command(self, connection: Sequence[str]) -> str:
        """`connection` is the caller's --context and --kubeconfig, so that the command goes to the same cluster."""
        return shlex.join([*self.words, "-n", self.key[0], *connection])

    def as_json(self, connection: Sequence[str]) -> Json:
        return {
            "purpose": self.purpose,
            "command": self.command(connection),
            "action": self.action,
            "namespace": self.key[0],
            "name": self.key[1],
            "arguments": self.arguments,
        }


def verb(name: str, key: Key, purpose: str) -> Remedy:
    return Remedy(purpose, ("tidewheel", name, key[1]), key, name)


def rerun(key: Key, *, downstream: bool = False) -> Remedy:
    if not downstream:
        return verb("rerun", key, "Run it again")
    words = "tidewheel", "rerun", key[1], "--downstream"
    return Remedy("Run it again, and what depends on it", words, key, "rerun", {"downstream": True})


def force(key: Key) -> Remedy:
    return verb("force-success", key, "Mark it succeeded without running it")


def skip(key: Key, nodes: list[str]) -> Remedy:
    words = "tidewheel", "rerun", key[1], *(word for node in nodes for word in ("--skip-node", node))
    return Remedy(f"Go on without {', '.join(nodes)}", words, key, "rerun", {"skipNodes": nodes})


def backfill(job: Key, first: str, last: str) -> Remedy:
    words = "tidewheel", "backfill", job[1], "--from", first, "--to", last
    return Remedy("Run the missing periods", words, job, "backfill", {"from": first, "to": last})


def force_range(job: Key, first: str, last: str) -> Remedy:
    words = "tidewheel", "backfill", job[1], "--from", first, "--to", last, "--force-success"
    arguments = {"from": first, "to": last, "forceSuccess": True}
    return Remedy("Mark them succeeded without running them", words, job, "backfill", arguments)


def patch(short_name: str, key: Key, spec: Json, purpose: str) -> Remedy:
    body = encode({"spec": spec}).decode()
    return Remedy(purpose, ("kubectl", "patch", short_name, key[1], "--type", "merge", "-p", body), key)


def edit(short_name: str, key: Key, purpose: str) -> Remedy:
    return Remedy(purpose, ("kubectl", "edit", short_name, key[1]), key)


def delete_by_force(pod: Key) -> Remedy:
    purpose = "End the attempt, once you are sure that its pod no longer runs"
    return Remedy(purpose, ("kubectl", "delete", "pod", pod[1], "--force"), pod)

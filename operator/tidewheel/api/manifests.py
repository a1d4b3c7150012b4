"""Reads manifests from files, folders and standard input. One bad file or document never hides the others."""

import json
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any

from pydantic import ValidationError

from tidewheel.api.base import Invalid, Json
from tidewheel.api.documents import documents, dump_yaml
from tidewheel.api.envelope import Envelope
from tidewheel.api.kinds import HISTORY, KINDS, Kind
from tidewheel.api.labels import API_VERSION, GROUP
from tidewheel.api.problems import Problem, explain, suggestion

__all__ = ["Manifest", "Manifests", "Problem", "dump_yaml", "read"]

MAX_FILE_MIB = 128

_SUFFIXES = (".yaml", ".yml", ".json")
_KINDS = {kind.name: kind for kind in KINDS}


@dataclass(frozen=True)
class Manifest:
    source: str
    kind: Kind
    namespace: str
    name: str
    body: Json
    spec: Any  # an instance of `kind.spec`

    @property
    def path(self) -> str:
        return self.source.rpartition(":")[0]

    @property
    def subject(self) -> str:
        return f"{self.kind.name} {self.namespace}/{self.name}"


@dataclass
class Manifests:
    objects: list[Manifest] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    others: list[tuple[str, Json]] = field(default_factory=list)  # of other API groups

    @property
    def authored(self) -> list[Manifest]:
        """Without JobHistories, which a backup or an export holds: manifests have no past."""
        return [manifest for manifest in self.objects if manifest.kind is not HISTORY]


def read(paths: Sequence[str], default_namespace: str = "default") -> Manifests:
    reader = _Reader(default_namespace)
    # A file that is named twice, or also through its folder, holds no duplicates.
    files = {os.path.abspath(file): file for path in paths for file in reader.files(path)}
    for file in files.values():
        reader.read_file(file)
    if paths and reader.found == Manifests():
        reader.refuse(", ".join(paths), "", "holds no objects")
    return reader.found


class Unreadable(Invalid):
    def __init__(self, source: str, cause: str) -> None:
        self.problem = Problem(source, "", cause)
        super().__init__("Unreadable", str(self.problem))


def display_name(path: str) -> str:
    return "<stdin>" if path == "-" else path


def read_text(
    path: str, most_mib: int = MAX_FILE_MIB, encoding: str | None = None, fix: str = "save the file as UTF-8"
) -> str:
    """Of a file, or of standard input for `-`. `fix` is the advice for a file in another encoding."""
    most = most_mib << 20
    try:
        with nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as file:
            # The size of a pipe shows only by reading it.
            if (path != "-" and os.path.getsize(path) > most) or len(data := file.read(most + 1)) > most:
                raise Unreadable(display_name(path), f"is larger than the limit of {most_mib} MiB; split it")
        return data.decode(encoding or json.detect_encoding(data))
    except OSError as error:
        raise Unreadable(display_name(path), f"cannot be read: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise Unreadable(f"{display_name(path)}:{line}", f"is not {encoding or 'UTF-8'}; {fix}") from None


class _Reader:
    def __init__(self, default_namespace: str) -> None:
        self.default_namespace = default_namespace
        self.found = Manifests()
        self.sources: dict[str, str] = {}

    def refuse(self, source: str, subject: str, *messages: str) -> None:
        self.found.problems += [Problem(source, subject, message) for message in messages]

    def files(self, path: str) -> list[str]:
        if path == "-" or not os.path.isdir(path):
            return [path]
        files = sorted(self._walk(path))
        if not files:
            self.refuse(path, "", "the folder has no .yaml, .yml or .json file")
        return files

    def _walk(self, root: str) -> Iterator[str]:
        for folder, folders, names in os.walk(root, onerror=lambda error: self._unreadable(error.filename, error)):
            # .git and .github hold no manifests, and ..data holds a mounted ConfigMap's files a second time.
            folders[:] = [name for name in folders if not name.startswith(".")]
            yield from (os.path.join(folder, name) for name in names if name.endswith(_SUFFIXES) and name[0] != ".")

    def _unreadable(self, path: str, error: OSError) -> None:
        self.refuse(path, "", f"cannot be read: {error.strerror}")

    def read_file(self, path: str) -> None:
        name = display_name(path)
        try:
            text = read_text(path)
        except Unreadable as error:
            return self.found.problems.append(error.problem)
        for document in documents(text):
            source, body = f"{name}:{document.line}", document.value
            if document.error:
                self.refuse(source, "", document.error)
            elif (items := list_items(body)) is None:
                self.read_object(source, body)
            else:
                for item, line in zip(items, document.item_lines or [document.line] * len(items), strict=False):
                    self.read_object(f"{name}:{line}", item)
        return None

    def read_object(self, source: str, body: Any) -> None:
        if not isinstance(body, dict) or not all(isinstance(body.get(key), str) for key in ("apiVersion", "kind")):
            self.refuse(source, "", "is not a Kubernetes object: it needs apiVersion and kind")
        elif body["apiVersion"] != API_VERSION:
            if _is_meant_for_us(body["apiVersion"]):
                self.refuse(source, body["kind"], f"apiVersion: must be {API_VERSION}, not {body['apiVersion']}")
            else:
                self.found.others.append((source, body))
        elif kind := _KINDS.get(body["kind"]):
            self.read_manifest(source, kind, body)
        else:
            hint = suggestion(body["kind"], _KINDS) or f"; choose from {', '.join(_KINDS)}"
            self.refuse(source, "", f"kind: {GROUP} has no {body['kind']}{hint}")

    def read_manifest(self, source: str, kind: Kind, body: Json) -> None:
        metadata = body.setdefault("metadata", {})
        subject, errors, spec = kind.name, [], None
        if isinstance(metadata, dict):
            metadata["namespace"] = metadata.get("namespace") or self.default_namespace
            if "name" in metadata:
                subject += f" {metadata['namespace']}/{metadata['name']}"
                if subject in self.sources:
                    errors.append(f"is already defined at {self.sources[subject]}")
                self.sources.setdefault(subject, source)
        try:
            Envelope.model_validate(body)
        except ValidationError as error:
            errors += explain(error, Envelope)
        try:
            spec = kind.spec.model_validate(body["spec"]) if "spec" in body else None
        except ValidationError as error:
            errors += explain(error, kind.spec, "spec")
        if errors:
            self.refuse(source, subject, *errors)
        else:
            self.found.objects.append(Manifest(source, kind, metadata["namespace"], metadata["name"], body, spec))


def list_items(body: Any) -> list[Any] | None:
    if not isinstance(body, dict) or not str(body.get("kind")).endswith("List"):
        return None
    items = body.get("items", [] if body["kind"] == "List" else None)
    return items if isinstance(items, list) else None


def _is_meant_for_us(api_version: str) -> bool:
    group = api_version.partition("/")[0].lower()
    return group.startswith("tidewheel") or bool(get_close_matches(group[:64], [GROUP], cutoff=0.85))

"""Jobs in files, and changes to them that keep every other character."""

import json
import os
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path

from tidewheel.api.base import Invalid, Json
from tidewheel.api.documents import documents, parts
from tidewheel.api.labels import API_VERSION
from tidewheel.api.manifests import list_items
from tidewheel.authoring.diffs import diff_lines
from tidewheel.authoring.files import Files
from tidewheel.authoring.job_source import Edit, JobSource
from tidewheel.authoring.splicing import CannotSplice, rewrite
from tidewheel.engine import State
from tidewheel.ports.requests import JOBS, Key, Resource, key_of


class FileJobs(JobSource):
    def __init__(self, files: Files, namespace: str | None) -> None:
        self._files = files
        self.namespace = namespace
        self.bodies = [job.body for job in files.jobs]

    @property
    def state(self) -> State:
        return self._files.state

    def find_existing(self, resource: Resource, keys: Iterable[Key]) -> dict[Key, Json]:
        found, wanted = self._files.found, set(keys)
        named = {
            (str(metadata.get("namespace") or self._files.namespace or "default"), str(metadata.get("name"))): body
            for body in (*(each.body for each in found.objects), *(body for _, body in found.others))
            if (body["apiVersion"], body["kind"]) == (resource.api_version, resource.kind)
            and isinstance(metadata := body.get("metadata"), dict)
        }
        return {key: body for key, body in named.items() if key in wanted}

    def changes(self, edits: Sequence[Edit]) -> "FileChanges":
        return FileChanges(self._files, edits)


class FileChanges:
    def __init__(self, files: Files, edits: Sequence[Edit]) -> None:
        paths = {(job.namespace, job.name): job.path for job in files.jobs}
        by_path: defaultdict[str, dict[Key, Json]] = defaultdict(dict)
        for edit in edits:
            by_path[paths[key_of(edit.body)]][key_of(edit.body)] = edit.spec
        self._files = [_File.edited(path, specs, files.namespace or "default") for path, specs in by_path.items()]

    def diff(self) -> Iterator[str]:
        for file in self._files:
            yield from diff_lines(file.path, file.before.decode(file.encoding), file.after)

    def apply(self) -> list[str]:
        return [f"{file.path}: {failure}" for file in self._files if (failure := file.write())]


@dataclass(frozen=True)
class _File:
    path: str
    encoding: str
    before: bytes
    after: str

    @classmethod
    def edited(cls, path: str, specs: dict[Key, Json], namespace: str) -> "_File":
        if not Path(path).is_file():
            raise Invalid("NotAFile", f"{path} cannot be changed in place; give -f a file or a folder")
        data = Path(path).read_bytes()
        encoding = json.detect_encoding(data)
        try:
            after = "".join(_edited_part(part, specs, namespace) for part in parts(data.decode(encoding)))
        except CannotSplice:
            raise Invalid(
                "CannotEdit",
                f"{path} cannot take this change without another; where the value has an &anchor or comes "
                "from a << merge, write it out first. Nothing was changed",
            ) from None
        return cls(path, encoding, data, after)

    def write(self) -> str | None:
        """Replaces the file atomically. Returns the error, if there is one."""
        target = Path(self.path).resolve()
        try:
            if target.read_bytes() != self.before:
                return "it was edited since the diff was made; run this again"
            if not os.access(target, os.W_OK):
                return "it is read-only"
            with tempfile.TemporaryDirectory(prefix=".", dir=target.parent) as folder:
                draft = Path(folder, target.name)
                draft.write_bytes(self.after.encode(self.encoding))
                shutil.copymode(target, draft)
                draft.replace(target)
        except OSError as error:
            return f"cannot be written: {error.strerror}"
        return None


def _edited_part(text: str, specs: dict[Key, Json], namespace: str) -> str:
    for document in documents(text):
        new = deepcopy(document.value)
        for body in list_items(new) or [new]:
            if isinstance(body, dict) and (body.get("apiVersion"), body.get("kind")) == (API_VERSION, JOBS.kind):
                metadata = body.get("metadata")
                if isinstance(metadata, dict):
                    key = str(metadata.get("namespace") or namespace), str(metadata.get("name"))
                    body.update({"spec": specs[key]} if key in specs else {})
        if new != document.value:
            return rewrite(text, document.value, new)
    return text

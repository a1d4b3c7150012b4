"""Manifests in files, with the state that the operator would make of them."""

from collections.abc import Sequence
from dataclasses import dataclass

from tidewheel.api import kinds, manifests
from tidewheel.api.base import Invalid
from tidewheel.api.manifests import Manifest, Manifests
from tidewheel.api.problems import suggestion
from tidewheel.api.reasons import Reason
from tidewheel.engine import Job, State, load_manifests


@dataclass(frozen=True)
class Files:
    found: Manifests
    state: State
    namespace: str | None  # as given with -n

    @classmethod
    def read(cls, paths: Sequence[str], namespace: str | None) -> "Files":
        found = manifests.read(paths, namespace or "default")
        return cls(found, load_manifests(manifest.body for manifest in found.authored), namespace)

    @property
    def jobs(self) -> list[Manifest]:
        return [manifest for manifest in self.found.objects if manifest.kind is kinds.JOB]

    def job(self, name: str) -> Job:
        """Without -n, a name that only one namespace has is enough."""
        candidates = [each for each in self.jobs if self.namespace in (None, each.namespace)]
        spaces = [each.namespace for each in candidates if each.name == name]
        if not spaces:
            where = f" in namespace {self.namespace}" if self.namespace else ""
            hint = suggestion(name, (each.name for each in candidates))
            raise Invalid(Reason.NOT_FOUND, f"the files hold no valid Job {name}{where}{hint}")
        if len(spaces) > 1 and "default" not in spaces:
            raise Invalid("Ambiguous", f"{', '.join(spaces)} each have a Job {name}; choose one with -n")
        return self.state.jobs[spaces[0] if len(spaces) == 1 else "default", name]

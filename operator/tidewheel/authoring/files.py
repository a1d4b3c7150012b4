"""Manifests in files, with the state that the operator would make of them."""

from collections.abc import Sequence
from dataclasses import dataclass

from tidewheel.api import kinds, manifests
from tidewheel.api.base import Invalid
from tidewheel.api.manifests import Manifest, Manifests
from tidewheel.api.problems import suggestion
from tidewheel.api.reasons import Reason
from tidewheel.engine import BackfillPlan, Job, State, load_job_spec, load_manifests, plan_backfill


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

    def plan_of(self, backfill: Manifest, now: int) -> BackfillPlan:
        """Raises Invalid for one that the operator would refuse."""
        jobs = [self.state.job((backfill.namespace, name)) for name in backfill.spec.jobs]
        scheduled = [job for job in jobs if job.record.timetable]
        planning = plan_backfill(backfill.spec, scheduled or [_placeholder_job()], now)
        try:
            while True:
                next(planning)
        except StopIteration as done:
            plan: BackfillPlan = done.value
            return plan


def _placeholder_job() -> Job:
    """Lets the ranges of a Backfill be checked when its Jobs are not among the files."""
    return load_job_spec({"schedule": {"monthly": {"days": [1]}}, "container": {"image": "none"}})

"""Chooses Jobs by name and label selector, the same way in files and in a cluster."""

from collections.abc import Sequence

from tidewheel.api.base import Invalid, Json
from tidewheel.api.problems import suggestion
from tidewheel.api.reasons import Reason
from tidewheel.api.selectors import matcher


def select(jobs: Sequence[Json], names: Sequence[str], selector: str | None, namespace: str | None) -> list[Json]:
    """Raises Invalid for a name that no Job has, and when nothing is chosen."""
    jobs = [job for job in jobs if not namespace or job["metadata"]["namespace"] == namespace]
    where = f" in namespace {namespace}" if namespace else ""
    known, wanted = {job["metadata"]["name"] for job in jobs}, set(names)
    for name in names:
        if name not in known:
            raise Invalid(Reason.NOT_FOUND, f"there is no Job {name}{where}{suggestion(name, known)}")
    matches = matcher(selector)
    chosen = [
        job
        for job in jobs
        if (not names or job["metadata"]["name"] in wanted) and matches(job["metadata"].get("labels", {}))
    ]
    if not chosen:
        raise Invalid(
            Reason.NOT_FOUND, f"no Job{where} matches {selector}" if selector else f"there are no Jobs{where}"
        )
    return chosen

"""What holds other periods until a person acts: the roots of the chains that `why` gives."""

from collections import Counter, defaultdict

from tidewheel.api.base import Json
from tidewheel.kube.client import ApiError
from tidewheel.operations.blockers import Explainer
from tidewheel.operations.cluster import ObjectReader
from tidewheel.operations.object_fields import plan_time_sort_key
from tidewheel.ports.requests import INSTANCES, JOBS, Key


class Blocking:
    """Each root is a row with `blocks`, the number of instances that it holds."""

    def __init__(self, roots: list[Json]) -> None:
        self._counts = Counter(map(_identity, roots))
        self._by_job: defaultdict[Key, list[Json]] = defaultdict(list)  # oldest first
        for row in sorted({_identity(row): row for row in roots}.values(), key=plan_time_sort_key):
            if job := row["name"] if row["kind"] == JOBS.kind else row.get("job"):
                self._by_job[row["namespace"], job].append({**row, "blocks": self.held_by(row)})

    def held_by(self, row: Json) -> int:
        return self._counts[_identity(row)]

    def roots_of(self, job: Key) -> list[Json]:
        return self._by_job.get(job, [])

    def held_by_job(self, job: Key) -> int:
        return sum(row["blocks"] for row in self.roots_of(job))

    def job_link(self, job: Key) -> Json:
        return {"namespace": job[0], "name": job[1], "blocks": self.held_by_job(job)}


async def read_blocking(reader: ObjectReader, namespace: str) -> Blocking:
    """For the instances of this namespace, or of all. What holds them may be in another."""
    explainer, roots = Explainer(reader), []
    for instance in await reader.list_objects(INSTANCES, namespace):
        if "blockedBy" not in instance["status"]:
            continue
        try:
            explanation = await explainer.explain(instance)
        except ApiError as error:
            if error.code != 0:
                raise
            continue  # the chain leaves what is held in memory during an outage, which the header tells of
        if len(explanation.chain) > 1 and explanation.root.needs_a_person:
            roots.append(explanation.root.row)
    return Blocking(roots)


def _identity(row: Json) -> tuple[str, str, str]:
    return row["kind"], row["namespace"], row["name"]

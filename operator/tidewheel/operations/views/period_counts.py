"""Counts and lists a Job's periods in a time range. A period's instance takes precedence over the record."""

from collections import Counter
from collections.abc import Iterator
from heapq import merge
from itertools import islice

from tidewheel.api.base import Json
from tidewheel.api.instance import Phase
from tidewheel.api.reasons import Reason
from tidewheel.engine import Instance, Job
from tidewheel.operations.job_loading import zone_of
from tidewheel.operations.object_fields import instance_row, not_ready
from tidewheel.operations.periods import Period, period_row, state_of
from tidewheel.periods.history import Segment
from tidewheel.ports.requests import Key

_SHOWN_AS_STATE = (Reason.DRY_RUN, Reason.MISSED, Reason.UNKNOWN)


def summary(body: Json) -> Json:
    """The fields of a Job that every page shows."""
    spec, status, problem = body["spec"], body["status"], not_ready(body)
    return {
        "namespace": body["metadata"]["namespace"],
        "name": body["metadata"]["name"],
        "description": spec.get("description", ""),
        "owner": spec.get("owner", ""),
        "schedule": status.get("schedule", ""),
        "scheduled": "schedule" in spec,
        "timeZone": spec.get("timeZone", "UTC"),
        "suspended": spec.get("suspend", False),
        "problem": problem and problem["message"],
    }


class PeriodCounts:
    def __init__(self, job: Job, bodies: dict[Key, Json]) -> None:
        """`job` is loaded with its instances, and `bodies` are theirs."""
        self._job = job
        self._bodies = bodies
        self._instances = sorted(job.instances, key=lambda instance: (instance.plan_time, instance.name))
        self.zone = zone_of(job)

    def cell(self, lo: int, hi: int) -> Json | None:
        """How many are in each state and, if there is just one, its name."""
        counts: Counter[str] = Counter()
        for segment in self._job.record.segments(lo, hi):
            counts[state_of(segment)] += segment.count()
        instances = self._within(lo, hi)
        for instance in instances:
            counts[state(instance_row(self._bodies[instance.key]))] += 1
            if instance.is_period and (hidden := self._job.record.at(instance.plan_time)):
                counts[state_of(hidden)] -= 1
        if not (counts := +counts):
            return None
        late = any(instance_row(self._bodies[instance.key])["late"] for instance in instances)
        only = self.rows(lo, hi, 0, 1)[0]["name"] if counts.total() == 1 else None
        return {"counts": counts, "late": late, "only": only}

    def rows(self, lo: int, hi: int, offset: int, limit: int) -> list[Json]:
        """Oldest first."""
        instances = ((instance.plan_time, instance) for instance in self._within(lo, hi))
        both = merge(instances, self._without_instance(lo, hi), key=lambda timed: timed[0])
        return [self._row(*timed) for timed in islice(both, offset, offset + limit)]

    def _within(self, lo: int, hi: int) -> list[Instance]:
        return [instance for instance in self._instances if lo <= instance.plan_time <= hi]

    def _without_instance(self, lo: int, hi: int) -> Iterator[tuple[int, Instance | Segment]]:
        for segment in self._job.record.segments(lo, hi):
            yield from ((plan_time, segment) for plan_time in segment.periods() if plan_time not in self._job.periods)

    def _row(self, plan_time: int, found: Instance | Segment) -> Json:
        if isinstance(found, Instance):
            shown = instance_row(self._bodies[found.key])
        else:
            shown = period_row(Period(self._job, found.clip(plan_time, plan_time) or found))
        return {**shown, "state": state(shown), "instant": plan_time}


def state(shown: Json) -> str:
    """The phase, except that dry, missed and unknown periods are shown by their reason."""
    if shown["phase"] in (Phase.SUCCEEDED, Phase.SKIPPED) and shown["reason"] in _SHOWN_AS_STATE:
        return str(shown["reason"])
    return str(shown["phase"])

"""Counts and lists a Job's periods in a time range. A period's instance takes precedence over the record."""

from collections import Counter
from collections.abc import Iterator
from heapq import merge
from itertools import islice

from tidewheel.api.base import Json
from tidewheel.api.instance import Phase
from tidewheel.api.reasons import KEEPS_FAILING, STUCK, Reason
from tidewheel.engine import Job, known_runs
from tidewheel.operations.job_loading import zone_of
from tidewheel.operations.object_fields import instance_row, key_of, not_ready, plan_time_sort_key
from tidewheel.operations.periods import Period, period_row, state_of
from tidewheel.operations.unresolved import link_of_run
from tidewheel.operations.views.blocking import Blocking

_SHOWN_AS_STATE = (Reason.DRY_RUN, Reason.MISSED, Reason.UNKNOWN)


def summary(body: Json, blocking: Blocking) -> Json:
    """The fields of a Job that every page shows."""
    spec, status, problem = body["spec"], body["status"], not_ready(body)
    return {
        **blocking.job_link(key_of(body)),
        "description": spec.get("description", ""),
        "owner": spec.get("owner", ""),
        "schedule": status.get("schedule", ""),
        "scheduled": "schedule" in spec,
        "triggered": "trigger" in spec,
        "timeZone": spec.get("timeZone", "UTC"),
        "suspended": spec.get("suspend", False),
        "problem": problem and problem["message"],
    }


class PeriodCounts:
    def __init__(self, job: Job, bodies: list[Json], blocking: Blocking) -> None:
        """`job` is loaded with its instances, and `bodies` are theirs."""
        self._job = job
        self._blocking = blocking
        rows = {key_of(body): with_state(instance_row(body)) for body in bodies}
        runs = [{**rows[each.key], "instant": each.plan_time} for each in job.instances if each.key in rows]
        self._runs = sorted([*runs, *_pruned_messages(job)], key=lambda row: (row["instant"], row["name"]))
        self._roots = [(plan_time_sort_key(row), row) for row in blocking.roots_of(job.key) if "planTime" in row]
        self.zone = zone_of(job)

    def cell(self, lo: int, hi: int) -> Json | None:
        """How many are in each state, the state of the first that blocks others and, if there is just one, its name."""
        runs = self._runs_within(lo, hi)
        counts = Counter(row["state"] for row in runs)
        for segment in self._job.record.segments(lo, hi):
            counts[state_of(segment)] += segment.count()
        for plan_time in self._job.periods:
            if lo <= plan_time <= hi and (hidden := self._job.record.at(plan_time)):
                counts[state_of(hidden)] -= 1
        if not (counts := +counts):
            return None
        return {
            "counts": counts,
            "late": any(row["late"] for row in runs),
            "blocking": next((state(row) for plan_time, row in self._roots if lo <= plan_time <= hi), None),
            "only": self.rows(lo, hi, 0, 1)[0]["name"] if counts.total() == 1 else None,
        }

    def rows(self, lo: int, hi: int, offset: int, limit: int, in_state: str = "") -> list[Json]:
        """Oldest first."""
        runs = (row for row in self._runs_within(lo, hi) if in_state in ("", row["state"]))
        both = merge(runs, self._without_instance(lo, hi, in_state), key=lambda row: row["instant"])
        return [{**row, "blocks": self._blocking.held_by(row)} for row in islice(both, offset, offset + limit)]

    def _runs_within(self, lo: int, hi: int) -> list[Json]:
        return [row for row in self._runs if lo <= row["instant"] <= hi]

    def _without_instance(self, lo: int, hi: int, in_state: str) -> Iterator[Json]:
        for segment in self._job.record.segments(lo, hi):
            for plan_time in segment.periods() if in_state in ("", state_of(segment)) else ():
                if plan_time not in self._job.periods:
                    period = Period(self._job, segment.clip(plan_time, plan_time) or segment)
                    yield {**with_state(period_row(period)), "instant": plan_time}


def _pruned_messages(job: Job) -> Iterator[Json]:
    """A stream's runs are no periods, so once they are pruned only the history's list of runs has them."""
    if job.spec and job.spec.trigger:
        existing = {instance.name for instance in job.instances}
        for name, run in {run["instance"]: run for run in known_runs(job) if "manual" in run}.items():
            if name not in existing:
                yield {**link_of_run(job, run).row, "state": state(dict(run)), "instant": run["planTime"]}


def with_state(shown: Json) -> Json:
    return {**shown, "state": state(shown)}


def state(shown: Json) -> str:
    """The phase, unless the reason says more: that it was dry, missed or unknown, or that it needs a person."""
    reason = shown.get("reason")
    if shown["phase"] in (Phase.SUCCEEDED, Phase.SKIPPED) and reason in _SHOWN_AS_STATE:
        return str(reason)
    return "Stuck" if reason in STUCK else "NotReady" if reason in KEEPS_FAILING else str(shown["phase"])

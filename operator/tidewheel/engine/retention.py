"""Prunes the finished instances that `retention` does not keep and nothing needs."""

from tidewheel.engine import stream_instances
from tidewheel.engine.agenda import Stage
from tidewheel.engine.cycles import may_depend
from tidewheel.engine.making import doom, owed_periods
from tidewheel.engine.objects import Instance, Job
from tidewheel.engine.state import State
from tidewheel.periods.clock import EARLIEST
from tidewheel.periods.windows import match

_GRACE = 61  # a minute, and the second that a timestamp drops


def prune(state: State, job: Job) -> None:
    if job.spec is None:
        return
    needs: _OutputNeeds | None = None
    doomed = []
    for succeeded, finished in job.prunable.items():
        kept = job.spec.retention.succeeded if succeeded else job.spec.retention.failed
        for instance in finished.islice(stop=len(finished) - kept) if len(finished) > kept else ():
            if state.now < instance.facts.finished_at + _GRACE:
                state.agenda.wake_at(instance.facts.finished_at + _GRACE, Stage.UPKEEP, job)
                break
            needs = needs or _OutputNeeds(job)
            # A forced success that is not stored yet is not on the record either.
            if (
                instance.phase == instance.facts.phase
                and is_on_record(instance)
                and not _is_needed(instance, succeeded, needs)
            ):
                doomed.append(instance)
    for instance in doomed:
        doom(state, instance)


def is_on_record(instance: Instance) -> bool:
    """Whether all that the instance proves is stored elsewhere, so that it may go."""
    job, claim = instance.job, instance.claim
    if job.unreadable:
        return False
    if not instance.is_period:
        return stream_instances.is_on_record(instance)
    if instance.recorded is None or instance.recorded[1] > job.stored_version:
        return False
    return not any(
        claim and claim.uid == portion.backfill.meta.uid and portion.holds(instance.plan_time)
        for portion in job.portions
    )


class _OutputNeeds:
    """The periods of a Job whose outputs its dependants have yet to read."""

    def __init__(self, job: Job) -> None:
        self._periods: set[int | None] = set()
        self._all_from: int | None = None
        for dependant in job.dependants:
            if dependant.blueprint and job.name in dependant.blueprint.reads_upstreams and may_depend(dependant, job):
                self._add(job, dependant)

    def __contains__(self, plan_time: int) -> bool:
        return plan_time in self._periods or (self._all_from is not None and plan_time >= self._all_from)

    def _add(self, job: Job, dependant: Job) -> None:
        record, timetable = dependant.record, dependant.record.timetable
        if dependant.unreadable:
            self._all_from = EARLIEST
        if timetable is None or dependant.spec is None:
            return
        unstarted = [t for t, instance in dependant.open_periods.items() if "revision" not in instance.status]
        # Windows only move forward, so the first period without an instance speaks for all later ones.
        unmade = [next(owed_periods(dependant), None), record.after(record.through)]
        unmade += [first for portion in dependant.portions for first, _ in list(portion.remaining)[:1]]
        frontier = min((t for t in unmade if t is not None), default=None)
        for dependency, upstream in zip(dependant.spec.dependencies, dependant.upstreams, strict=True):
            if upstream is job:
                self._periods.update(match(dependency, timetable, t, job.record).last for t in unstarted)
                if frontier is not None:
                    found = match(dependency, timetable, frontier, job.record)
                    start = found.last if found.last is not None and found.require != "Any" else found.lo
                    self._all_from = start if self._all_from is None else min(self._all_from, start)


def _is_needed(instance: Instance, succeeded: bool, needs: _OutputNeeds) -> bool:
    job, plan_time = instance.job, instance.plan_time
    if not instance.is_period:
        return stream_instances.holds_stream(instance)
    # Only instances count: there is no limit to the periods that wait without one.
    held = (waiter for index in (job.waiters, job.followers) for waiter in index.within(plan_time, plan_time))
    holds_others = not succeeded and any(isinstance(waiter, Instance) for waiter in held)
    wanted_outputs = plan_time in needs and any("outputs" in node for node in instance.status.get("nodes", {}).values())
    return holds_others or wanted_outputs or plan_time > job.record.through

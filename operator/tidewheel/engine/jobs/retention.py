"""Prunes the finished instances that `retention` does not keep and nothing needs."""

from tidewheel.engine.model.identity import needs_no_record
from tidewheel.engine.model.indexing import discard_instance
from tidewheel.engine.model.links import may_depend
from tidewheel.engine.model.objects import Instance, Job
from tidewheel.engine.model.stages import Stage
from tidewheel.engine.model.state import State
from tidewheel.engine.triggers.status import holds_stream, position_is_stored
from tidewheel.periods.clock import EARLIEST
from tidewheel.periods.windows import match

_GRACE = 61  # a minute, and the second that a timestamp drops


def prune_instances(state: State, job: Job) -> None:
    if job.spec is None:
        return
    needed_outputs: _NeededOutputs | None = None
    pruned = []
    for succeeded, finished in job.prunable.items():
        kept = job.spec.retention.succeeded if succeeded else job.spec.retention.failed
        for instance in finished.islice(stop=len(finished) - kept) if len(finished) > kept else ():
            if state.now < instance.observed.finished_at + _GRACE:
                state.requeue(Stage.JOB_UPKEEP, job, at=instance.observed.finished_at + _GRACE)
                break
            needed_outputs = needed_outputs or _NeededOutputs(job)
            if is_on_record(instance) and not _is_needed(instance, succeeded, needed_outputs):
                pruned.append(instance)
    for instance in pruned:
        discard_instance(instance)


def is_on_record(instance: Instance) -> bool:
    """Whether all that a finished instance proves is stored elsewhere, so that it may go."""
    job = instance.job
    # A forced success has been decided and not stored, or waits for its finalizer.
    if instance.phase != instance.observed.phase or (instance.active and instance.active.patch):
        return False
    if job.history_problem:
        return needs_no_record(instance)
    if job.histories.head_name and not job.history_is_stored_for(instance):
        return False
    if not instance.is_period:
        return position_is_stored(instance)
    return not any(each.has_marked(instance) and each.is_outstanding(instance.plan_time) for each in job.backfills)


class _NeededOutputs:
    """The periods of a Job whose outputs its dependants have yet to read."""

    def __init__(self, job: Job) -> None:
        self._periods: set[int | None] = set()
        self._all_from: int | None = None
        for dependant in job.dependants:
            if dependant.compiled and job.name in dependant.compiled.reads_upstreams and may_depend(dependant, job):
                self._add(job, dependant)

    def __contains__(self, plan_time: int) -> bool:
        return plan_time in self._periods or (self._all_from is not None and plan_time >= self._all_from)

    def _add(self, job: Job, dependant: Job) -> None:
        record, timetable = dependant.record, dependant.record.timetable
        if dependant.history_problem:
            self._all_from = EARLIEST
        if timetable is None or dependant.spec is None:
            return
        unstarted = [t for t, instance in dependant.open_periods.items() if not instance.has_started]
        # Windows only move forward, so the first period without an instance needs outputs as old as any later one.
        future = [next(dependant.periods_without_instance(), None), record.after(record.through)]
        future += [first for progress in dependant.backfills for first, _ in list(progress.remaining)[:1]]
        earliest = min((t for t in future if t is not None), default=None)
        for dependency, upstream in zip(dependant.spec.dependencies, dependant.upstreams, strict=True):
            if upstream is job:
                self._periods.update(match(dependency, timetable, t, job.record).last for t in unstarted)
                if earliest is not None:
                    found = match(dependency, timetable, earliest, job.record)
                    start = found.last if found.last is not None and found.require != "Any" else found.lo
                    self._all_from = start if self._all_from is None else min(self._all_from, start)


def _is_needed(instance: Instance, succeeded: bool, needed_outputs: _NeededOutputs) -> bool:
    job, plan_time = instance.job, instance.plan_time
    if not instance.is_period:
        return holds_stream(instance)
    indexes = job.recorder.dependants, job.recorder.later_periods
    waiters = (waiter for index in indexes for waiter in index.within(plan_time, plan_time))
    # Only instances count, since there is no limit to the periods that wait without one.
    holds_others = not succeeded and any(isinstance(waiter, Instance) for waiter in waiters)
    has_needed_outputs = plan_time in needed_outputs and any(
        "outputs" in node for node in instance.status.get("nodes", {}).values()
    )
    return holds_others or has_needed_outputs or plan_time > job.record.through

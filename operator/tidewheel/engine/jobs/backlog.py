"""Which periods get an instance: the next one, the oldest hundred that are due, and any later one that could run."""

from itertools import islice

from tidewheel.api import labels
from tidewheel.api.base import Json
from tidewheel.api.instance import HELD_BY_A_GATE, Phase
from tidewheel.api.reasons import Reason
from tidewheel.engine.gates import first_objection
from tidewheel.engine.lookups.candidate import Candidate
from tidewheel.engine.model.indexing import discard_instance
from tidewheel.engine.model.objects import Backlog, Instance, Job, PeriodWithoutInstance
from tidewheel.engine.model.stages import Stage
from tidewheel.engine.model.state import State
from tidewheel.engine.writes.new_instances import create_period_instance
from tidewheel.periods.record import Outcome
from tidewheel.ports.requests import Priority

MOST_WAITING = 100
_CHECKED_AT_ONCE = 200


def create_instances(state: State, job: Job) -> None:
    if not job.recorder.schedule_is_stored:
        return
    upcoming = job.recorder.next_period()
    if upcoming is not None and upcoming not in job.periods:
        _create(state, job, upcoming, Priority.BACKGROUND)
    if len(job.open_periods) <= MOST_WAITING and next(job.periods_without_instance(), None) is None:
        drop_backlog(job)
        return
    if job.spec and job.spec.cross_cycle == "LatestOnly":
        _cancel_superseded(job, state.now)
    due = [job.open_periods[t] for t in job.open_periods.irange(None, job.record.through)]
    waiting = [instance for instance in due if instance.is_live and not (instance.is_discarded or instance.has_started)]
    room = MOST_WAITING - len(waiting)
    for plan_time in islice(job.periods_without_instance(), max(room, 0)):
        _create(state, job, plan_time, Priority.STATUS)
    if room <= 0:
        backlog = job.backlog = job.backlog or Backlog()
        _discard_surplus(job, backlog, waiting[MOST_WAITING:])
        if not any(instance.phase == Phase.QUEUED for instance in waiting):
            _create_runnable(state, job, backlog)


def drop_backlog(job: Job) -> None:
    if job.backlog:
        for plan_time, period in job.backlog.waiting.items():
            period.subscriptions.cancel(period)
            if plan_time not in job.periods:
                job.needing_backfill.discard(plan_time)
        job.backlog = None


def _create(state: State, job: Job, plan_time: int, priority: Priority) -> None:
    def parts() -> Json | None:
        period, schedule = job.record.at(plan_time), job.recorder.schedule
        suspended = plan_time > job.record.through and schedule is not None and schedule.suspended
        if period is None or period.outcome is not Outcome.PENDING or suspended:
            return None
        return {"labels": {labels.ORIGIN: "Schedule"}}

    create_period_instance(state, job, plan_time, priority, parts)


def _cancel_superseded(job: Job, now: float) -> None:
    record, timetable = job.record, job.record.timetable
    newest = max((span.last for span in record.spans_with(Outcome.PENDING)), default=0)
    newest = max([newest, *(t for t, instance in job.periods.items() if instance.is_live and t <= record.through)])
    while timetable and timetable.due(newest) > now and (earlier := record.before(newest)) is not None:
        newest = earlier
    first = next(job.periods_without_instance(), None)
    while first is not None and first < newest:
        last = next(iter(job.open_periods.irange(first, newest)), newest) - 1
        job.recorder.cancel_pending(first, last)
        first = next(job.periods_without_instance(after=last), None)


def _discard_surplus(job: Job, backlog: Backlog, surplus: list[Instance]) -> None:
    # One that was created because it could run stays, or it would be created again at once.
    backlog.over_limit = {t for t in backlog.over_limit if t in job.open_periods or t in backlog.to_check}
    for instance in reversed(surplus):
        if instance.plan_time not in backlog.over_limit and _can_wait_without_instance(instance):
            discard_instance(instance)
            backlog.to_check.add(instance.plan_time)


def _can_wait_without_instance(instance: Instance) -> bool:
    held = instance.phase in HELD_BY_A_GATE or instance.status.get("reason") == Reason.CONCURRENCY
    return held and instance.is_owned and instance.meta.generation == 1 and instance.claim is None


def _create_runnable(state: State, job: Job, backlog: Backlog) -> None:
    free = job.concurrency.free
    if job.problem or free <= 0:
        return
    if len(backlog.to_check) < _CHECKED_AT_ONCE:
        unscanned = list(islice(job.periods_without_instance(after=backlog.scanned_through), _CHECKED_AT_ONCE))
        backlog.to_check.update(unscanned)
        backlog.scanned_through = max(unscanned, default=backlog.scanned_through)
    batch = list(islice(backlog.to_check, _CHECKED_AT_ONCE))
    for plan_time in batch:
        instance = job.periods.get(plan_time)
        if instance and instance.is_discarded:
            return  # its deletion requeues the Job
        if instance or not _could_run(state, job, backlog, plan_time):
            backlog.to_check.discard(plan_time)
        else:
            _create(state, job, plan_time, Priority.STATUS)
            backlog.over_limit.add(plan_time)
            free -= 1
            if not free:
                return
    if len(batch) == _CHECKED_AT_ONCE:
        state.requeue(Stage.JOB_UPKEEP, job, at=state.now + 0.05)


def _could_run(state: State, job: Job, backlog: Backlog, plan_time: int) -> bool:
    waiter = backlog.waiting.setdefault(plan_time, PeriodWithoutInstance(job, plan_time))
    waiter.subscriptions.cancel(waiter)
    period = job.record.at(plan_time)
    if period is None or period.outcome is not Outcome.PENDING or job.compiled is None:
        del backlog.waiting[plan_time]
        return False
    run = Candidate(
        job,
        job.period_name(plan_time, period.timetable),
        plan_time,
        period.timetable,
        job.default_instance_spec,
        live=True,
        now=state.now,
        waiter=waiter,
        subscriptions=waiter.subscriptions,
        pollers=state.pollers,
    )
    verdict = first_objection(run)
    job.set_needing_backfill(plan_time, verdict is not None and verdict.needs_backfill)
    return verdict is None or verdict.phase not in HELD_BY_A_GATE

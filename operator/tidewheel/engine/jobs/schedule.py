"""A Job's schedule: following its edits, and recording its periods as they fall due."""

from tidewheel.api.base import Invalid
from tidewheel.engine.model.history import AppliedSchedule
from tidewheel.engine.model.objects import Job
from tidewheel.engine.model.stages import Stage
from tidewheel.engine.model.state import State
from tidewheel.periods.clock import local_date
from tidewheel.periods.timetable import PeriodClass, Timetable, recurrence_of, timetable

_STILL_ON_TIME = 300  # for catchUp: None


def reconcile_schedule(state: State, job: Job) -> None:
    if job.exists and not job.history_problem and (upcoming := _record_due_periods(state, job, state.now)) is not None:
        state.requeue(Stage.SCHEDULE, job, at=upcoming)
    job.requeue_upkeep()


def apply_schedule(state: State, job: Job) -> None:
    """Periods that fell due under the old schedule are recorded first, so an edit loses none."""
    recorder, spec = job.recorder, job.spec
    if spec is None:
        return
    if recorder.schedule and recorder.schedule.suspended != spec.suspend:
        _record_due_periods(state, job, min(job.suspend_set_at or state.now, state.now))
        recorder.set_suspended(spec.suspend)
    try:
        recurrence = recurrence_of(spec.schedule, spec.time_zone, spec.calendar) if spec.schedule else None
        edited = timetable(recurrence, job.days) if recurrence else None
    except Invalid as error:
        job.spec_problem = error.cause  # the last good schedule goes on making periods, which wait
        return
    if recorder.schedule and recorder.schedule.recurrence != recurrence and not recorder.plan_times_unknown:
        _record_due_periods(state, job, state.now)
        recorder.end_schedule(state.now, edited)
        _record_moved_date(job, edited, state.now)
    recorder.apply_schedule(AppliedSchedule(recurrence, spec.suspend), edited)
    for plan_time in job.record.moved_into_the_past():
        assert edited is not None
        recorder.record_moved(plan_time, edited, state.now, suspended=spec.suspend)


def _record_moved_date(job: Job, edited: Timetable | None, now: float) -> None:
    """An edit that moves today's period from a time to come to one that has passed must not lose the date."""
    record, old = job.record, job.record.timetable
    if old is None or edited is None or min(old.period_class, edited.period_class) < PeriodClass.DAY:
        return
    coming, passed = record.after(record.through), edited.before(record.through + 1)
    if coming is None or passed is None or record.stored(passed, passed):
        return
    if local_date(coming, old.zone) == local_date(passed, edited.zone):
        job.recorder.record_moved(passed, edited, now, suspended=job.spec is not None and job.spec.suspend)


def _record_due_periods(state: State, job: Job, now: float) -> int | None:
    """Records what has fallen due by `now`, and returns when the next period does."""
    recorder, record, today = job.recorder, job.record, job.record.timetable
    if today is None or recorder.schedule is None or recorder.plan_times_unknown:
        return None
    first = record.after(record.through)
    if first is None or _enters_record_at(today, first) > now:
        return first and _enters_record_at(today, first)
    last, following = first, record.after(first)
    if following is not None and following <= now:
        last = record.before(int(now) + 1) or first
        following = record.after(last)
    while following is not None and today.due(following) <= now:
        last, following = following, record.after(following)
    first_to_run = last + 1 if recorder.schedule.suspended else _first_to_catch_up(job, today, first, last, now)
    if first_to_run > first:
        state.monitor.on_missed(job, record.count(first, first_to_run - 1))
    recorder.add_due(first, first_to_run, last)
    supersedes = job.spec is not None and job.spec.cross_cycle == "LatestOnly"
    for plan_time in job.open_periods.irange(None if supersedes else first, last):
        job.open_periods[plan_time].wake()
    return following and _enters_record_at(today, following)


def _enters_record_at(today: Timetable, plan_time: int) -> int:
    return min(plan_time, today.due(plan_time))


def _first_to_catch_up(job: Job, today: Timetable, first: int, last: int, now: float) -> int:
    """The periods before this one are passed over by `catchUp`."""
    policy = job.spec.schedule.catch_up if job.spec and job.spec.schedule else "All"
    if policy == "All":
        return first
    kept, newest = last + 1, None
    while (earlier := job.record.before(kept)) is not None and earlier >= first:
        due = max(today.due(earlier), job.record.created)
        newest = newest or (due if due <= now else None)
        if (now - due >= _STILL_ON_TIME) if policy == "None" else (newest is not None and due < newest):
            break
        kept = earlier
    return kept

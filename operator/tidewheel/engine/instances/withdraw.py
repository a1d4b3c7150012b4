"""Removes an instance that has not run and is no longer wanted: an edit made it obsolete, or it was deleted early."""

from tidewheel.api.instance import FINISHED, Phase
from tidewheel.engine.model.active_run import ActiveRun
from tidewheel.engine.model.indexing import discard_instance
from tidewheel.engine.model.objects import Instance, Removal
from tidewheel.engine.model.stages import Stage
from tidewheel.engine.model.state import State
from tidewheel.periods.clock import local_text
from tidewheel.periods.record import Outcome
from tidewheel.periods.timetable import Timetable


def withdraw_if_unwanted(state: State, instance: Instance, active: ActiveRun) -> bool:
    """Such an instance leaves no trace in the record. Tells whether this is one."""
    job, deleted = instance.job, instance.meta.deleted
    if deleted is not None:
        unwanted = instance.is_period and deleted < instance.due_time
    else:
        scheduled = instance.is_owned and instance.origin is not None and not instance.is_from_stream
        unwanted = scheduled and _is_obsolete(instance, active)
    if not unwanted:
        return False
    if instance.timetable and job.periods.get(instance.plan_time) is instance:
        _take_back_outcome(state, instance, instance.timetable)
    if not (job.recorder.schedule_is_stored and job.recorder.is_stored(instance.withdrawn_in)):
        instance.removal = Removal.WAITING
        job.wake_when_history_is_stored(instance)
    elif deleted is not None:
        instance.removal = Removal.DELETING
    else:
        discard_instance(instance)
    return True


def _is_obsolete(instance: Instance, active: ActiveRun) -> bool:
    job, plan_time, record = instance.job, instance.plan_time, instance.job.record
    today, schedule, phase = record.timetable, job.recorder.schedule, instance.phase
    if instance.timetable is None:
        return phase not in FINISHED and "previousRuns" not in active.status  # a second instance of its period
    if plan_time > record.through:
        # A canceled one stays, or resuming would run the period after all.
        suspended = schedule and schedule.suspended and phase != Phase.CANCELED
        if today is None or not today.has(plan_time) or suspended:
            return True
        is_next = record.after(record.through) == plan_time
        renamed = instance.written_time != local_text(plan_time, today.zone)
        return record.at(plan_time) is None or ((renamed or not is_next) and instance.meta.generation == 1)
    if phase in FINISHED or not instance.is_live:
        return False
    period = record.at(plan_time)
    if period is None:
        return True
    return period.outcome is Outcome.MISSED and phase == Phase.SCHEDULED


def _take_back_outcome(state: State, instance: Instance, own: Timetable) -> None:
    job, plan_time = instance.job, instance.plan_time
    if plan_time > job.record.through:
        changed = job.recorder.remove(plan_time)
    else:
        # It may have been canceled or forced ahead of time, and since then rerun.
        earlier = instance.status.get("previousRuns", ())
        has_ended = instance.observed.outcome is not None or (
            bool(earlier) and not any("startedAt" in run for run in earlier)
        )
        ended_early = has_ended and job.record.at(plan_time) is not None
        changed = ended_early and job.recorder.set_outcome(plan_time, Outcome.PENDING, own)
    if changed:
        instance.withdrawn_in = job.recorder.version
        state.requeue(Stage.SCHEDULE, job)

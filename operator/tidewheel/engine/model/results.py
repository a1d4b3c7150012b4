"""Takes the result of an instance's run into its Job's history."""

from tidewheel.api.reasons import Reason
from tidewheel.api.status import InstanceStatus
from tidewheel.engine.model.objects import Instance
from tidewheel.engine.model.observed_status import ObservedStatus
from tidewheel.engine.model.run_log import logged_run
from tidewheel.periods.clock import EARLIEST, LATEST
from tidewheel.periods.history import Detail, PeriodFacts
from tidewheel.periods.record import Outcome, Segment
from tidewheel.periods.timetable import Timetable


def record_result(instance: Instance, status: InstanceStatus | None = None) -> bool:
    """For the stored status, or for the given one, which must be finished. Tells whether its period changed."""
    job, recorder = instance.job, instance.job.recorder
    observed = ObservedStatus.of(status, instance.meta.uid) if status else instance.observed
    own = _timetable_of(instance)
    period = job.record.at(instance.plan_time, extended=True) if own else None
    last_run = period.facts.runs if period else 0
    # An instance that ran nothing only shows the record, and a copy may be older than the record.
    is_known = period is not None and has_result_of(period, observed.run) and observed.detail is not Detail.FORCED
    # Nor can a live period have run that was missed here.
    is_known |= was_missed(instance, period) and observed.detail is Detail.RESTORED
    is_news = not observed.not_run and not (observed.is_foreign and (observed.run < last_run or is_known))
    # What is pending in a restored history becomes Unknown, once a Job takes that up.
    is_pending = (
        period is not None
        and period.outcome is Outcome.PENDING
        and recorder.contents.restored_at is None
        and not has_ended_too_soon(instance, period)
    )
    changed = False
    if own and observed.outcome and (is_news or is_pending):
        if job.record.at(instance.plan_time) is None:
            # A period from before `start` enters windows whose waiters have not subscribed to its time.
            recorder.dependants.wake(EARLIEST, LATEST)
        # A run that ended before it started has left the outputs of the one before it in place.
        replaces_outputs = observed.started or observed.reason == Reason.DRY_RUN
        has_outputs = period.facts.has_outputs if period and not replaces_outputs else observed.has_outputs
        facts = PeriodFacts(max(observed.run, last_run), observed.detail, has_outputs)
        changed = recorder.set_outcome(instance.plan_time, observed.outcome, own, facts, observed.finished_at)
    if is_news and instance.spec.event:
        recorder.note_message(
            instance.name, instance.plan_time, observed.run, observed.phase, observed.reason, observed.finished_at
        )
    if is_news and recorder.contents.runs.lacks(
        instance.name, observed.phase, observed.finished_at, observed.run, job.runs_kept
    ):
        run = logged_run(
            instance.name, instance.plan_time, job.key[0], status or instance.stored.read(), is_period=own is not None
        )
        run["run"] = max(run["run"], last_run)
        recorder.log_run(run, job.runs_kept)
    instance.recorded_in = recorder.version
    return changed


def has_ended_too_soon(instance: Instance, period: Segment) -> bool:
    """For a pending period: whether its instance has ended without running, only because the history had not come.
    It then took the period for one from before its Job, or for one that had been due in the copy."""
    observed = instance.observed
    is_unfounded = observed.outcome is Outcome.MISSED or period.timetable.due(period.first) > instance.meta.created
    return observed.not_run and instance.is_unasked and is_unfounded


def was_missed(instance: Instance, period: Segment | None) -> bool:
    """Whether it is a live instance whose period the record has passed over since."""
    return instance.is_unasked and period is not None and period.outcome is Outcome.MISSED and not period.virtual


def has_result_of(period: Segment, run: int) -> bool:
    """Whether the record tells how this run, or a later one, has ended."""
    return period.facts.runs >= run and period.outcome not in (Outcome.PENDING, Outcome.UNKNOWN)


def record_paused_run(instance: Instance) -> None:
    """A Paused run that is rerun ends there, and leaves its period open."""
    job = instance.job
    run = logged_run(
        instance.name, instance.plan_time, job.key[0], instance.stored.read(), is_period=instance.is_period
    )
    if job.recorder.contents.runs.lacks(instance.name, run["phase"], run["finishedAt"], run["run"], job.runs_kept):
        job.recorder.log_run(run, job.runs_kept)
    instance.recorded_in = job.recorder.version


def _timetable_of(instance: Instance) -> Timetable | None:
    """None unless it is a period. An instance that has outlived its Job is in no index, but its result counts."""
    job = instance.job
    if instance.timetable or instance.spec.event or (job.exists and not instance.is_orphaned):
        return instance.timetable
    period = job.record.at(instance.plan_time, extended=True)
    if period and (instance.origin or instance.name in job.period_names(instance.plan_time, period.timetable)):
        return period.timetable
    return instance.first_timetable

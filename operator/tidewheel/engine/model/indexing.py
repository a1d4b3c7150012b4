"""Keeps a Job's indexes and record in step with the stored state of its instances, and wakes what reads them."""

from sortedcontainers import SortedKeyList

from tidewheel.api import labels
from tidewheel.api.instance import Phase
from tidewheel.engine.model.copies import is_unstarted_copy
from tidewheel.engine.model.identity import plan_time_of, precedence, timetable_if_period
from tidewheel.engine.model.objects import Instance, Job, Removal
from tidewheel.engine.model.results import has_result_of, record_result
from tidewheel.engine.model.stages import Stage
from tidewheel.engine.model.state import State
from tidewheel.periods.history import PeriodFacts
from tidewheel.periods.record import Outcome
from tidewheel.periods.timetable import Timetable


def add_instance(state: State, instance: Instance) -> None:
    state.instances[instance.key] = instance
    instance.job.instances[instance] = None


def index_instance(state: State, instance: Instance) -> None:
    if instance.is_gone:
        return
    job = instance.job
    if not instance.identified or instance.is_orphaned or (instance.is_open and instance not in job.open):
        _identify(state, instance)
    if instance.is_open and not instance.is_orphaned:
        job.open[instance] = None
    elif instance in job.open:
        del job.open[instance]
        job.requeue_upstream_upkeep()
    if instance.is_period:
        _index_period(instance)
    is_leaving = instance.is_orphaned or instance.is_discarded
    is_unrecorded = instance.observed.outcome and instance.recorded_in is None and not is_leaving
    if is_unrecorded and job.histories.head_name and record_result(instance):
        job.wake_backfills()
    index_in_stream(instance)
    _index_for_pruning(instance)
    settled = not instance.is_open and instance.observed.generation == instance.meta.generation
    if (
        not settled
        or instance.is_orphaned
        or instance.has_lost_its_owner
        or instance.observed.not_run
        or _is_ahead_of_time(instance)
        or instance.active
        or instance.meta.deleted
        or instance.is_discarded
    ):
        instance.wake()
    for attempt in instance.active.attempts.values() if instance.active else ():
        if attempt.result or attempt.stop_requested:
            state.requeue(Stage.ATTEMPT, attempt)
    job.requeue_upkeep()


def reindex_instances(state: State, job: Job, *, reloaded: bool) -> None:
    """After an edit, the instances that have not ended may be other periods, or none. After a reload, all may be."""
    if reloaded:
        job.needing_backfill.clear()
    for instance in job.instances:
        early = _is_ahead_of_time(instance)
        if reloaded or early or instance in job.open or instance.origin == labels.FROM_EVENT:
            instance.identified = False
            instance.recorded_in = None if (reloaded and not instance.is_orphaned) or early else instance.recorded_in
            state.requeue(Stage.INSTANCE_INDEX, instance)


def discard_instance(instance: Instance) -> None:
    """Has the instance deleted, with no effect on the record."""
    instance.removal = Removal.DELETED if instance.removal is Removal.RELEASED else Removal.DELETING
    _index_for_pruning(instance)
    instance.wake()


def remove_instance(state: State, instance: Instance) -> None:
    job, plan_time = instance.job, instance.plan_time
    del state.instances[instance.key]
    if instance.timetable and _is_canceled_by_removal(instance, instance.timetable, state.now):
        job.recorder.set_outcome(plan_time, Outcome.CANCELED, instance.timetable, PeriodFacts(instance.spec.run))
    instance.removal = Removal.GONE
    _unindex_period(instance)
    index_in_stream(instance)
    _index_for_pruning(instance)
    for index in (job.instances, job.open, job.awaiting_history):
        index.pop(instance, None)
    if active := instance.active:
        active.stop_waiting(instance)
        if active.held_slot:
            active.held_slot.release(instance)
        for attempt in active.attempts.values():
            state.requeue(Stage.ATTEMPT, attempt)
    for stage in (Stage.INSTANCE_INDEX, Stage.INSTANCE):
        state.work_queue.discard(stage, instance)
    if waiter := state.name_waiters.pop(instance.key, None):
        waiter.requeue_upkeep()
        waiter.wake_backfills()
    job.requeue_upkeep()
    job.requeue_upstream_upkeep()


def _is_canceled_by_removal(instance: Instance, own: Timetable, now: float) -> bool:
    """If someone has taken the finalizer off, deleting a due instance cancels it all the same."""
    if instance.observed.outcome or instance.is_discarded or instance.is_orphaned:
        return False
    # The cache may be behind an instance that has ended, and that another replica has pruned.
    period = instance.job.record.at(instance.plan_time, extended=True)
    if period and period.outcome is not Outcome.PENDING:
        is_stand_in = instance.is_unasked and not instance.observed.started
        if is_stand_in or has_result_of(period, instance.spec.run):
            return False
    return own.due(instance.plan_time) <= (instance.meta.deleted or now)


def index_in_stream(instance: Instance) -> None:
    stream, event = instance.job.stream, instance.spec.event
    if stream is None or event is None or not instance.is_from_stream:
        return
    previous = instance.status.get("previousRuns", [])[-1:] if instance.is_open and instance.spec.run > 1 else []
    failed = instance.observed.phase in (Phase.FAILED, Phase.PAUSED)
    if (failed or any(run["phase"] == Phase.FAILED for run in previous)) and not instance.is_gone:
        stream.failed[instance.meta.uid] = instance.name
    else:
        stream.failed.pop(instance.meta.uid, None)
    if event.stream != stream.positions.digest or is_unstarted_copy(instance):
        return
    position = event.partition, event.offset
    stream.pending.pop(position, None)
    if instance.observed.run or instance.is_gone:
        stream.created.discard(position)
        stream.positions.add(event.partition, event.offset, event.offset)
    elif not stream.positions.has(*position):
        stream.created.add(position)


def _is_ahead_of_time(instance: Instance) -> bool:
    """An edit can withdraw such a period, even if it has been canceled or forced."""
    return instance.is_period and instance.plan_time > instance.job.record.through


def _identify(state: State, instance: Instance) -> None:
    job, plan_time = instance.job, plan_time_of(instance)
    timetable = None if instance.is_orphaned or not job.exists else timetable_if_period(instance, plan_time)
    other = job.periods.get(plan_time, instance) if timetable else instance
    if other is not instance:
        if precedence(other) <= precedence(instance):
            timetable = None
        else:
            _unindex_period(other)
            state.requeue(Stage.INSTANCE_INDEX, other)
    if timetable is None or plan_time != instance.plan_time:
        _unindex_period(instance)
    if timetable and not instance.timetable:
        instance.recorded_in = None
    instance.plan_time, instance.timetable, instance.identified = plan_time, timetable, True
    if timetable:
        job.periods[plan_time] = instance
        if job.backlog and (period := job.backlog.waiting.pop(plan_time, None)):
            period.subscriptions.cancel(period)


def _index_period(instance: Instance) -> None:
    job, plan_time = instance.job, instance.plan_time
    changed = instance.is_open != (plan_time in job.open_periods)
    if instance.is_open:
        job.open_periods[plan_time] = instance
    else:
        job.open_periods.pop(plan_time, None)
    if changed:
        _wake_readers(job, plan_time)
    for progress in job.backfills:
        progress.adopt_if_marked(instance)
        if progress.is_outstanding(plan_time):
            progress.wake()


def _unindex_period(instance: Instance) -> None:
    job, plan_time = instance.job, instance.plan_time
    if job.periods.get(plan_time) is instance:
        del job.periods[plan_time]
        job.open_periods.pop(plan_time, None)
        job.needing_backfill.discard(plan_time)
        if job.backlog and plan_time <= job.backlog.scanned_through:
            job.backlog.to_check.add(plan_time)  # the search went past it while it had an instance
        _wake_readers(job, plan_time)
    instance.timetable = None


def _wake_readers(job: Job, plan_time: int) -> None:
    job.recorder.wake_waiters(plan_time, plan_time)
    job.wake_backfills()


def _index_for_pruning(instance: Instance) -> None:
    prunable, outcome = instance.job.prunable, instance.observed.outcome
    if instance.prune_key is not None:
        for finished in prunable.values():
            finished.discard(instance)
        instance.prune_key = None
    if outcome and instance.is_owned and not (instance.is_open or instance.is_gone or instance.is_discarded):
        instance.prune_key = instance.observed.finished_at, instance.plan_time
        if outcome.is_success not in prunable:
            prunable[outcome.is_success] = SortedKeyList(key=lambda finished: finished.prune_key or (0, 0))
        prunable[outcome.is_success].add(instance)

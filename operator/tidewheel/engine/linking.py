"""Which period an instance is, and what its stored status means for its Job's record and indexes."""

from sys import intern

from sortedcontainers import SortedKeyList

from tidewheel.api import labels
from tidewheel.api.base import Invalid
from tidewheel.api.instance import FINISHED, Phase
from tidewheel.api.status import InstanceStatus
from tidewheel.api.values import parse_time
from tidewheel.engine.agenda import Stage
from tidewheel.engine.objects import Instance, Job, Stored
from tidewheel.engine.state import State, stop_watching
from tidewheel.engine.stream_instances import note_instance
from tidewheel.periods.clock import EARLIEST, LATEST, name_stamp, parse_bound, parse_stamp, zone
from tidewheel.periods.record import Outcome
from tidewheel.periods.timetable import Timetable

BY_MODE = "mode"  # as `decidedBy`
_PHASES = {phase.value: phase for phase in Phase}


def stored_facts(status: InstanceStatus) -> Stored:
    phase = _PHASES.get(status.get("phase", ""), Phase.SCHEDULED)
    finished = phase in FINISHED
    return Stored(
        phase,
        intern(status.get("reason", "")),
        status.get("run", 0),
        status.get("observedGeneration", -1),
        "revision" in status,
        parse_time(status["finishedAt"]) if finished and "finishedAt" in status else 0,
        outcome_of(status) if finished else None,
    )


def outcome_of(status: InstanceStatus) -> Outcome:
    reason = status.get("reason")
    if reason == "DryRun" and status.get("decidedBy") == BY_MODE:
        return Outcome.DRY_RUN
    return Outcome(reason if reason in (Outcome.MISSED, Outcome.UNKNOWN) else status["phase"])


def period_name(job: Job, plan_time: int, timetable: Timetable) -> str:
    """The name that a period's instance has, or would have."""
    if instance := job.periods.get(plan_time):
        return instance.name
    return labels.instance_name(job.name, name_stamp(plan_time, timetable.zone))


def period_names(job: Job, plan_time: int, timetable: Timetable) -> tuple[str, str]:
    stamp = name_stamp(plan_time, timetable.zone)
    return labels.instance_name(job.name, stamp), labels.spare_instance_name(job.name, stamp, plan_time)


def link(state: State, instance: Instance) -> None:
    if instance.gone:
        return
    job = instance.job
    if not instance.linked or instance.abandoned or (instance.is_open and instance not in job.open):
        _identify(state, instance)
    if instance.is_open and not instance.abandoned:
        job.open[instance] = None
    elif instance in job.open:
        del job.open[instance]
        for upstream in job.upstreams:
            state.touch(Stage.UPKEEP, upstream)  # it may have kept an instance for this one
    if instance.is_period:
        _index_period(state, instance)
    note_instance(instance)
    index_for_pruning(instance)
    settled = not instance.is_open and instance.facts.generation == instance.meta.generation
    early = instance.is_period and instance.plan_time > job.record.through  # an edit may have withdrawn it
    if not settled or early or instance.work or instance.meta.deleted or instance.doomed:
        state.touch(Stage.INSTANCE, instance)
    for attempt in instance.work.attempts.values() if instance.work else ():
        if attempt.result or attempt.stop:
            state.touch(Stage.ATTEMPT, attempt)
    state.touch(Stage.UPKEEP, job)


def forget(state: State, instance: Instance) -> None:
    job, plan_time = instance.job, instance.plan_time
    instance.gone = True
    if instance.is_period and instance.facts.outcome is None and not instance.doomed:
        # Someone has taken the finalizer off. Deleting a due instance cancels it all the same.
        assert instance.timetable is not None
        if instance.timetable.due(plan_time) <= (instance.meta.deleted or state.now) and not instance.abandoned:
            job.record.put(plan_time, Outcome.CANCELED, instance.timetable)
    _unlink(state, instance)
    note_instance(instance)
    index_for_pruning(instance)
    for index in (job.instances, job.open, job.awaiting_store):
        index.pop(instance, None)
    if work := instance.work:
        stop_watching(instance, work.watching)
        for queue, place in work.tickets:
            queue.leave(place)
        if work.seat:
            work.seat.release(instance)
        for attempt in work.attempts.values():
            state.touch(Stage.ATTEMPT, attempt)
    for stage in (Stage.LINK_INSTANCE, Stage.INSTANCE):
        state.agenda.drop(stage, instance)
    if waiter := state.name_waiters.pop(instance.key, None):
        state.touch(Stage.UPKEEP, waiter)
    for kept in (job, *job.upstreams):
        state.touch(Stage.UPKEEP, kept)


def _identify(state: State, instance: Instance) -> None:
    job = instance.job
    plan_time = _plan_time(instance)
    timetable = None if instance.abandoned or not job.exists else _timetable_if_period(instance, plan_time)
    rival = job.periods.get(plan_time, instance) if timetable else instance
    if rival is not instance:
        if _standing(rival) <= _standing(instance):
            timetable = None
        else:
            _unlink(state, rival)
            state.touch(Stage.LINK_INSTANCE, rival)
    if timetable is None or plan_time != instance.plan_time:
        _unlink(state, instance)
    instance.plan_time, instance.timetable, instance.linked = plan_time, timetable, True
    if timetable:
        job.periods[plan_time] = instance
        if job.backlog and (owed := job.backlog.watches.pop(plan_time, None)):
            stop_watching(owed, owed.watching)


def _standing(instance: Instance) -> tuple[bool, int, str]:
    """Of two instances for one period, the one that has been acted on stays, then the older."""
    return instance.phase == Phase.SCHEDULED, instance.meta.created, instance.name


def _plan_time(instance: Instance) -> int:
    job, written = instance.job, instance.written_time
    if instance.origin is None and (seen := instance.status.get("planTime")):
        return parse_time(seen)  # a later change of zone must not move it
    try:
        timetable = job.record.timetable
        local = timetable.zone if timetable else zone(job.spec.time_zone if job.spec else "UTC")
        if written:
            return parse_bound(written, local, end=False)
        named = parse_stamp(instance.name.removeprefix(f"{job.name}-"), local)
        if named is not None and _timetable_if_period(instance, named):
            return named
    except Invalid:
        pass  # the gates report it
    return instance.meta.created


def _timetable_if_period(instance: Instance, plan_time: int) -> Timetable | None:
    job = instance.job
    if instance.spec.event:
        return None
    period = job.record.at(plan_time, extended=instance.origin is not None)
    if instance.origin is not None and instance.owned:
        return period.timetable if period else job.record.timetable or instance.timetable
    if period and instance.name in period_names(job, plan_time, period.timetable):
        return period.timetable
    if period and not period.virtual and period.outcome is not Outcome.PENDING and _is_named_as_written(instance):
        return period.timetable  # the name that it had before a change of zone
    return instance.timetable if instance.phase != Phase.SCHEDULED else None


def _is_named_as_written(instance: Instance) -> bool:
    stamp = (instance.written_time or "")[:16].replace("-", "").replace(":", "").replace("T", "-")
    return instance.name in (labels.instance_name(instance.job.name, stamp + again) for again in ("", "b"))


def _unlink(state: State, instance: Instance) -> None:
    job, plan_time = instance.job, instance.plan_time
    if job.periods.get(plan_time) is instance:
        del job.periods[plan_time]
        job.open_periods.pop(plan_time, None)
        job.stranded.discard(plan_time)
        _announce(state, instance)
    instance.timetable = instance.recorded = None


def _index_period(state: State, instance: Instance) -> None:
    job, plan_time, outcome = instance.job, instance.plan_time, instance.facts.outcome
    assert instance.timetable is not None
    changed = instance.is_open != (plan_time in job.open_periods)
    if instance.is_open:
        job.open_periods[plan_time] = instance
    else:
        job.open_periods.pop(plan_time, None)
    if outcome and (instance.recorded is None or instance.recorded[0] is not outcome):
        if job.record.at(plan_time) is None:  # from before `start`: it joins windows that nobody watched it for
            state.wake(job.waiters, EARLIEST, LATEST)
        changed |= job.record.put(plan_time, outcome, instance.timetable)
        instance.recorded = outcome, job.record.version
    if changed:
        _announce(state, instance)
    claim = instance.claim
    for portion in job.portions:
        if claim and claim.uid == portion.backfill.meta.uid and plan_time in portion.remaining:
            portion.taken[plan_time] = instance
        if portion.holds(plan_time):
            state.touch(Stage.PORTION, portion)


def _announce(state: State, instance: Instance) -> None:
    state.periods_changed(instance.job, instance.plan_time, instance.plan_time)
    for portion in instance.job.portions:
        state.touch(Stage.PORTION, portion)


def index_for_pruning(instance: Instance) -> None:
    prunable, outcome = instance.job.prunable, instance.facts.outcome
    if instance.prune_key is not None:
        for finished in prunable.values():
            finished.discard(instance)
        instance.prune_key = None
    if outcome and instance.owned and not (instance.is_open or instance.gone or instance.doomed):
        instance.prune_key = instance.facts.finished_at, instance.plan_time
        if outcome.is_success not in prunable:
            prunable[outcome.is_success] = SortedKeyList(key=lambda finished: finished.prune_key or (0, 0))
        prunable[outcome.is_success].add(instance)


def due_time(instance: Instance) -> int:
    """By today's calendar, since an edit applies to every run that has not started."""
    if instance.from_stream:
        return min(instance.plan_time, instance.meta.created)  # its producer's clock may be ahead
    timetable = instance.timetable and working_timetable(instance.job, instance.timetable)
    return timetable.due(instance.plan_time) if timetable else instance.plan_time


def working_timetable(job: Job, own: Timetable) -> Timetable:
    """What tells whether a period's date is a day off: today's policy, unless its zone would give another date."""
    today = job.record.timetable
    return today if today and today.zone.key == own.zone.key else own

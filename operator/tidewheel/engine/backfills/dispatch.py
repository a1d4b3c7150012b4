"""One Job's part of a Backfill: counting the periods that have ended, and claiming the next few."""

from collections.abc import Iterator
from typing import Literal

from tidewheel.api import labels
from tidewheel.api.backfill import BackfillSpec
from tidewheel.api.base import Json
from tidewheel.api.instance import FINISHED, HELD_BY_A_GATE, Phase
from tidewheel.api.steering import ONE_RUN_FIELDS
from tidewheel.engine.backfills.force import force_ranges
from tidewheel.engine.backfills.plan import runs_again
from tidewheel.engine.instances.steering import next_run_number, next_run_patch
from tidewheel.engine.jobs.backlog import MOST_WAITING
from tidewheel.engine.model.claim import Claim
from tidewheel.engine.model.objects import Backfill, BackfillJobProgress, Instance, Job
from tidewheel.engine.model.stages import Stage
from tidewheel.engine.model.state import State
from tidewheel.engine.writes.new_instances import create_period_instance
from tidewheel.periods.record import Outcome
from tidewheel.ports.metadata import merge_patch
from tidewheel.ports.requests import INSTANCES, Priority, Request

_Count = Literal["succeeded", "failed", "canceled", "skipped", "kept"]
_ENDINGS: dict[Outcome | None, _Count] = {Outcome.CANCELED: "canceled", Outcome.SKIPPED: "skipped"}
_CHECKED_AT_ONCE = 1000


def count_ended(progress: BackfillJobProgress) -> None:
    for plan_time, instance in list(progress.claimed.items()):
        if instance.is_gone or not instance.is_open:
            del progress.claimed[plan_time]
            progress.note_if_ran(instance)
            outcome = instance.observed.outcome
            count: _Count = "succeeded" if outcome and outcome.is_success else _ENDINGS.get(outcome, "failed")
            _finish_period(progress, plan_time, None if instance.stored.read().get("notRun") else count)


def release_live_periods(progress: BackfillJobProgress) -> None:
    """A Backfill that stops does not cancel the periods that it only found waiting."""
    for plan_time, instance in list(progress.claimed.items()):
        if not instance.is_backfilled:
            del progress.claimed[plan_time]
            _finish_period(progress, plan_time, None)
            instance.wake()


def claim_more(state: State, progress: BackfillJobProgress, spec: BackfillSpec) -> None:
    job, today = progress.job, progress.job.record.timetable
    if job.spec is None or not job.recorder.schedule_is_stored or (today and today.provisional):
        return
    if spec.suspend and spec.force_success:
        return  # a claim holds a waiting period back, but this one's would end it
    for plan_time, waiting in job.open_periods.items():
        if plan_time in progress.remaining and _can_claim(progress, waiting) and not waiting.has_started:
            _claim(state, progress, spec, waiting)
    if spec.suspend:
        return
    if spec.force_success:
        _force_more(state, progress, spec)
        return
    serial = job.spec.cross_cycle == "SelfDependent"
    limit = 1 if serial else spec.concurrency or job.spec.concurrency
    # A period that a gate holds leaves room for another, but only so many may wait.
    room = limit - sum(instance.phase not in HELD_BY_A_GATE for instance in progress.claimed.values())
    spare = MOST_WAITING + limit - len(progress.claimed)
    if serial:
        # A later period that was found waiting may be waiting for the very one that is next.
        following = next_unclaimed(progress) or 0
        held_before = sum(t < following and each.phase in HELD_BY_A_GATE for t, each in progress.claimed.items())
        room = spare = room - held_before
    for checked, plan_time in enumerate(_unclaimed(progress, spec.order == "NewestFirst" and not serial)):
        if checked == _CHECKED_AT_ONCE:
            state.requeue(Stage.BACKFILL_JOB, progress, at=state.now + 0.01)
        if room <= 0 or spare <= 0 or checked == _CHECKED_AT_ONCE:
            return
        instance, period = job.periods.get(plan_time), job.record.at(plan_time, extended=True)
        assert period is not None
        if _belongs_to_another(progress, plan_time) or (instance and instance.is_open):
            spare -= 1
        elif plan_time not in progress.stale and not runs_again(spec.existing, period.outcome):
            _finish_period(progress, plan_time, "kept")
        else:
            room, spare = room - 1, spare - 1
            if instance is None:
                _create(state, progress, spec, plan_time, live=period.outcome is Outcome.PENDING)
            elif _can_claim(progress, instance):
                _claim(state, progress, spec, instance)


def _force_more(state: State, progress: BackfillJobProgress, spec: BackfillSpec) -> None:
    force_ranges(progress, spec, state.now)
    for plan_time, instance in list(progress.job.periods.items()):
        if not instance.is_open and _can_claim(progress, instance):
            if instance.observed.phase == Phase.SUCCEEDED:
                _finish_period(progress, plan_time, "kept")
            else:
                _claim(state, progress, spec, instance)


def next_unclaimed(progress: BackfillJobProgress, *, newest_first: bool = False) -> int | None:
    return next(_unclaimed(progress, newest_first), None)


def describe_obstacle(progress: BackfillJobProgress, spec: BackfillSpec) -> str | None:
    """What keeps it from claiming its next period."""
    job = progress.job
    plan_time = next_unclaimed(progress, newest_first=spec.order == "NewestFirst")
    if plan_time is None:
        return None
    if _belongs_to_another(progress, plan_time):
        holder = next(other for other in job.backfills if other is not progress and other.is_outstanding(plan_time))
        return f"Backfill {holder.backfill.key[1]}"
    instance = job.periods.get(plan_time)
    return f"{instance.name} to end" if instance and instance.is_open and instance.observed.started else None


def _finish_period(progress: BackfillJobProgress, plan_time: int, count: _Count | None) -> None:
    job, status = progress.job, progress.backfill.status
    assert status is not None
    if count:
        status[count] = status.get(count, 0) + 1
    if count in _ENDINGS.values():
        status["failed"] += 1
    progress.unstored.add(plan_time)
    # The time up to its neighbours goes too, so that no range without a period is left to store.
    before, after = job.record.before(plan_time, extended=True), job.record.after(plan_time, extended=True)
    progress.remaining.remove(plan_time if before is None else before + 1, plan_time if after is None else after - 1)
    for claimed in progress.claimed:  # after an edit of the schedule, these may lie between its periods
        progress.remaining.add(claimed, claimed)
    job.recorder.wake_waiters(plan_time, plan_time)


def _unclaimed(progress: BackfillJobProgress, newest_first: bool) -> Iterator[int]:
    record = progress.job.record
    step = record.before if newest_first else record.after
    for lo, hi in list(reversed(progress.remaining) if newest_first else progress.remaining):
        plan_time = step(hi + 1 if newest_first else lo - 1, extended=True)
        while plan_time is not None and lo <= plan_time <= hi:
            if plan_time not in progress.claimed:
                yield plan_time
            plan_time = step(plan_time, extended=True)


def _belongs_to_another(progress: BackfillJobProgress, plan_time: int) -> bool:
    """Overlapping Backfills claim a period in the order of their creation, and never while another has it."""
    earlier = True
    for other in progress.job.backfills:
        earlier &= other is not progress
        in_progress = plan_time in other.claimed or plan_time in other.unstored
        if other is not progress and (in_progress or (earlier and plan_time in other.remaining)):
            return True
    return False


def _can_claim(progress: BackfillJobProgress, instance: Instance) -> bool:
    plan_time, backfill = instance.plan_time, progress.backfill
    if plan_time not in progress.remaining or plan_time in progress.claimed or _belongs_to_another(progress, plan_time):
        return False
    leaving = instance.is_discarded or instance.is_gone or instance.meta.deleted is not None
    ending = instance.phase in FINISHED or not instance.is_open
    changing = instance.wants_next_run or (instance.observed.phase != instance.phase and ending)
    # A suspended Backfill still claims the live periods in its range, or they would wait for it.
    willing = backfill.is_claiming or (instance.is_open and backfill.plan_is_stored and not backfill.is_stopping)
    return willing and not (leaving or changing or instance.has_stale_parameters)


def _parameters(job: Job, spec: BackfillSpec) -> dict[str, str]:
    declared = job.compiled.definition.parameter_names if job.compiled and spec.parameters else set()
    return {name: value for name, value in spec.parameters.items() if name in declared}


def _new_claim(backfill: Backfill, spec: BackfillSpec, run: int) -> Claim:
    return Claim(backfill.key[1], backfill.meta.uid, run, by=spec.requested_by, note=spec.note)


def _create(state: State, progress: BackfillJobProgress, spec: BackfillSpec, plan_time: int, *, live: bool) -> None:
    backfill = progress.backfill

    def parts() -> Json | None:
        if not backfill.is_claiming or plan_time not in progress.remaining or plan_time in progress.claimed:
            return None
        parameters = _parameters(progress.job, spec)
        period = progress.job.record.at(plan_time, extended=True)
        run = (period.facts.runs if period else 0) + 1
        metadata = _new_claim(backfill, spec, run)._replace(live=live, replaced=dict.fromkeys(parameters)).metadata()
        metadata["labels"][labels.ORIGIN] = "Backfill"
        return {**metadata, "spec": {"run": run, **({"parameters": parameters} if parameters else {})}}

    create_period_instance(state, progress.job, plan_time, Priority.BACKGROUND, parts)


def _claim(state: State, progress: BackfillJobProgress, spec: BackfillSpec, instance: Instance) -> None:
    """A waiting instance is marked, so that it runs once and is counted. A finished one is marked and rerun."""
    waiting, backfill = instance.is_open, progress.backfill

    def build() -> Request | None:
        if not _can_claim(progress, instance) or waiting != instance.is_open or (waiting and instance.has_started):
            return None
        if spec.force_success:
            claim = _new_claim(backfill, spec, instance.spec.run)._replace(live=True, force=True)
            return merge_patch(INSTANCES, instance.key, instance.meta, {"metadata": claim.metadata()})
        parameters, old = _parameters(progress.job, spec), instance.spec.parameters
        run = instance.spec.run if waiting else next_run_number(instance)
        patch: Json = {"metadata": {}, "spec": {}} if waiting else next_run_patch(instance, run)
        if not waiting:
            patch["spec"].update(dict.fromkeys((*ONE_RUN_FIELDS, "priority")))
        replaced: Json = {}
        if parameters or not waiting:
            patch["spec"]["parameters"] = {**dict.fromkeys(old), **parameters} if parameters else None
            replaced = {**dict.fromkeys(parameters), **old}
        live = waiting and not instance.is_backfilled
        all_nodes = instance.plan_time in progress.stale or spec.existing == "Rerun" or parameters != old
        claim = _new_claim(backfill, spec, run)._replace(live=live, all_nodes=all_nodes, replaced=replaced)
        for part, values in claim.metadata().items():
            patch["metadata"].setdefault(part, {}).update(values)
        return merge_patch(INSTANCES, instance.key, instance.meta, patch)

    state.queue_write((progress, instance), Priority.STATUS if waiting else Priority.BACKGROUND, build)

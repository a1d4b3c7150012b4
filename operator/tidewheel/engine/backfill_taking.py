"""One Job's part of a Backfill at work: counting the periods that have ended, and taking the next few."""

from collections.abc import Iterator
from typing import Literal

from tidewheel.api import labels
from tidewheel.api.backfill import BackfillSpec
from tidewheel.api.base import Json
from tidewheel.api.instance import FINISHED, Phase
from tidewheel.engine.agenda import Stage
from tidewheel.engine.backfill_plan import runs_again
from tidewheel.engine.backlog import MOST_WAITING
from tidewheel.engine.making import make
from tidewheel.engine.meta import merge_patch
from tidewheel.engine.objects import Claim, Instance, Portion
from tidewheel.engine.state import State
from tidewheel.engine.steering import ONE_RUN, next_run_patch
from tidewheel.periods.record import Outcome
from tidewheel.ports.requests import INSTANCES, Priority, Request, encode

Count = Literal["succeeded", "failed", "kept"]

_HELD = frozenset({Phase.WAITING, Phase.WAITING_CONFIRMATION})
_LOOKED_AT_ONCE = 1000


def count_ended(state: State, portion: Portion) -> None:
    for plan_time, instance in list(portion.taken.items()):
        if instance.gone or not instance.is_open:
            del portion.taken[plan_time]
            succeeded = instance.facts.outcome is not None and instance.facts.outcome.is_success
            how: Count = "succeeded" if succeeded else "failed"
            _count(state, portion, plan_time, None if instance.stored.read().get("notRun") else how)


def let_live_periods_go(state: State, portion: Portion) -> None:
    """A Backfill that stops has no say over the periods that it only found waiting."""
    for plan_time, instance in list(portion.taken.items()):
        if not instance.backfilled:
            del portion.taken[plan_time]
            _count(state, portion, plan_time, None)
            state.touch(Stage.INSTANCE, instance)


def take_more(state: State, portion: Portion, spec: BackfillSpec) -> None:
    job = portion.job
    if job.spec is None or not job.terms_are_stored or (job.record.timetable and job.record.timetable.provisional):
        return
    for plan_time, waiting in job.open_periods.items():
        if plan_time in portion.remaining and _can_take(portion, waiting) and "revision" not in waiting.status:
            _take(state, portion, spec, waiting)
    if spec.suspend:
        return
    serial = job.spec.cross_cycle == "SelfDependent"
    limit = 1 if serial else spec.concurrency or job.spec.concurrency
    # Periods that are held make room for others, up to a point.
    room = limit - sum(instance.phase not in _HELD for instance in portion.taken.values())
    spare = MOST_WAITING + limit - len(portion.taken)
    if serial:
        # A later period that was found waiting may be waiting for the very one that is next.
        following = next(_untaken(portion, False), 0)
        room = spare = room - sum(t < following and taken.phase in _HELD for t, taken in portion.taken.items())
    for looked, plan_time in enumerate(_untaken(portion, spec.order == "NewestFirst" and not serial)):
        if looked == _LOOKED_AT_ONCE:
            state.agenda.wake_at(state.now + 0.01, Stage.PORTION, portion)
        if room <= 0 or spare <= 0 or looked == _LOOKED_AT_ONCE:
            return
        instance, period = job.periods.get(plan_time), job.record.at(plan_time, extended=True)
        assert period is not None
        if _is_anothers(portion, plan_time) or (instance and instance.is_open):
            spare -= 1
        elif plan_time not in portion.stale and not runs_again(spec.existing, period.outcome):
            _count(state, portion, plan_time, "kept")
        else:
            room, spare = room - 1, spare - 1
            if instance is None:
                _make(state, portion, spec, plan_time, live=period.outcome is Outcome.PENDING)
            elif _can_take(portion, instance):
                _take(state, portion, spec, instance)


def is_done(portion: Portion) -> bool:
    return not portion.taken and next(_untaken(portion, False), None) is None


def obstacle(portion: Portion, spec: BackfillSpec) -> str | None:
    """What keeps it from taking its next period."""
    if portion.job.unreadable:
        return f"Job {portion.job.name}, whose history cannot be read"
    plan_time = next(_untaken(portion, spec.order == "NewestFirst"), None)
    if plan_time is None:
        return None
    if _is_anothers(portion, plan_time):
        holder = next(other for other in portion.job.portions if other is not portion and other.holds(plan_time))
        return f"Backfill {holder.backfill.key[1]}"
    instance = portion.job.periods.get(plan_time)
    return f"{instance.name} to end" if instance and instance.is_open and instance.facts.started else None


def _count(state: State, portion: Portion, plan_time: int, how: Count | None) -> None:
    job, status = portion.job, portion.backfill.status
    assert status is not None
    if how:
        status[how] += 1
    portion.unstored.add(plan_time)
    # Up to its neighbours, so that no empty slivers are left to store.
    before, after = job.record.before(plan_time, extended=True), job.record.after(plan_time, extended=True)
    portion.remaining.remove(plan_time if before is None else before + 1, plan_time if after is None else after - 1)
    for taken in portion.taken:  # after an edit of the schedule, these may lie between its periods
        portion.remaining.add(taken, taken)
    state.periods_changed(job, plan_time, plan_time)


def _untaken(portion: Portion, newest_first: bool) -> Iterator[int]:
    record = portion.job.record
    for lo, hi in list(reversed(portion.remaining) if newest_first else portion.remaining):
        step = record.before if newest_first else record.after
        plan_time = step(hi + 1 if newest_first else lo - 1, extended=True)
        while plan_time is not None and lo <= plan_time <= hi:
            if plan_time not in portion.taken:
                yield plan_time
            plan_time = step(plan_time, extended=True)


def _is_anothers(portion: Portion, plan_time: int) -> bool:
    """Overlapping Backfills take a period in the order of their creation, and never from each other's hands."""
    earlier = True
    for other in portion.job.portions:
        earlier &= other is not portion
        in_hand = plan_time in other.taken or plan_time in other.unstored
        if other is not portion and (in_hand or (earlier and plan_time in other.remaining)):
            return True
    return False


def _can_take(portion: Portion, instance: Instance) -> bool:
    leaving = instance.doomed or instance.gone or instance.meta.deleted is not None
    ending = instance.phase in FINISHED or not instance.is_open
    unsettled = instance.wants_next_run or (instance.facts.phase != instance.phase and ending)
    plan_time = instance.plan_time
    ours = plan_time in portion.remaining and plan_time not in portion.taken and not _is_anothers(portion, plan_time)
    backfill = portion.backfill
    # A suspended Backfill still marks the live periods in its range, or they would wait for it.
    willing = backfill.is_taking or (instance.is_open and backfill.plan_is_stored and not backfill.stopping)
    return ours and willing and not (leaving or unsettled or instance.has_stale_parameters)


def _parameters(portion: Portion, spec: BackfillSpec) -> dict[str, str]:
    blueprint = portion.job.blueprint
    declared = blueprint.definition.parameter_names if blueprint and spec.parameters else set()
    return {name: value for name, value in spec.parameters.items() if name in declared}


def _marks(portion: Portion, run: int, replaced: Json, *, live: bool, all_nodes: bool = False) -> Json:
    backfill = portion.backfill
    return claim_marks(Claim(backfill.key[1], backfill.meta.uid, run, live, all_nodes, replaced))


def claim_marks(claim: Claim) -> Json:
    return {"labels": {labels.BACKFILL: claim.name}, "annotations": {labels.CLAIM: encode(claim._asdict()).decode()}}


def _make(state: State, portion: Portion, spec: BackfillSpec, plan_time: int, *, live: bool) -> None:
    def parts() -> Json | None:
        if not portion.backfill.is_taking or plan_time not in portion.remaining or plan_time in portion.taken:
            return None
        parameters = _parameters(portion, spec)
        marks = _marks(portion, 1, dict.fromkeys(parameters), live=live)
        marks["labels"][labels.ORIGIN] = "Backfill"
        return {**marks, "spec": {"parameters": parameters} if parameters else {}}

    make(state, portion.job, plan_time, Priority.BACKGROUND, parts)


def _take(state: State, portion: Portion, spec: BackfillSpec, instance: Instance) -> None:
    """A waiting instance is marked, so that it runs once and is counted. A finished one is marked and rerun."""
    waiting = instance.is_open

    def build() -> Request | None:
        if (
            not _can_take(portion, instance)
            or waiting != instance.is_open
            or (waiting and "revision" in instance.status)
        ):
            return None
        parameters, old = _parameters(portion, spec), instance.spec.parameters
        run = instance.spec.run + (not waiting)
        all_nodes = instance.plan_time in portion.stale or spec.existing == "Rerun" or parameters != old
        patch: Json = {"metadata": {}, "spec": {}} if waiting else next_run_patch(instance, run)
        if not waiting:
            patch["spec"].update(dict.fromkeys((*ONE_RUN, "priority")))
        replaced: Json = {}
        if parameters or not waiting:
            patch["spec"]["parameters"] = {**dict.fromkeys(old), **parameters} if parameters else None
            replaced = {**dict.fromkeys(parameters), **old}
        live = waiting and not instance.backfilled
        for part, values in _marks(portion, run, replaced, live=live, all_nodes=all_nodes).items():
            patch["metadata"].setdefault(part, {}).update(values)
        return merge_patch(INSTANCES, instance.key, instance.meta, patch)

    state.want((portion, instance), Priority.STATUS if waiting else Priority.BACKGROUND, build)

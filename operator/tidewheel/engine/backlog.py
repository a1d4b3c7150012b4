"""Which due periods get to wait as objects: the oldest hundred, and any later one that could run."""

from itertools import islice

from tidewheel.api.instance import Phase
from tidewheel.engine import gates
from tidewheel.engine.agenda import Stage
from tidewheel.engine.candidate import Candidate, plain_spec
from tidewheel.engine.falling_due import next_period
from tidewheel.engine.linking import period_name
from tidewheel.engine.making import doom, make_live, owed_periods
from tidewheel.engine.objects import Backlog, Instance, Job, Owed
from tidewheel.engine.state import State, stop_watching
from tidewheel.periods.record import Outcome
from tidewheel.ports.requests import Priority

MOST_WAITING = 100
_SCANNED_AT_ONCE = 200


def make_instances(state: State, job: Job) -> None:
    record = job.record
    if not job.terms_are_stored:
        return
    upcoming = next_period(job)
    if upcoming is not None and upcoming not in job.periods:
        make_live(state, job, upcoming, Priority.BACKGROUND)
    if len(job.open_periods) <= MOST_WAITING and next(owed_periods(job), None) is None:
        drop_backlog(job)
        return
    if job.spec and job.spec.cross_cycle == "LatestOnly":
        _supersede_owed(state, job)
    waiting = [job.open_periods[t] for t in job.open_periods.irange(None, record.through)]
    waiting = [i for i in waiting if i.live and not i.doomed and "revision" not in i.status]
    room = MOST_WAITING - len(waiting)
    for plan_time in islice(owed_periods(job), max(room, 0)):
        make_live(state, job, plan_time, Priority.STATUS)
    if room <= 0:
        backlog = job.backlog = job.backlog or Backlog()
        # One that was made because it could run stays, or it would be made again at once.
        backlog.extra = {t for t in backlog.extra if t in job.open_periods or t in backlog.recheck}
        surplus = (i for i in reversed(waiting[MOST_WAITING:]) if i.plan_time not in backlog.extra)
        for instance in filter(_can_wait_unmade, surplus):
            doom(state, instance)
            backlog.recheck.add(instance.plan_time)
        if not any(instance.phase == Phase.QUEUED for instance in waiting):
            _find_runnable(state, job, backlog)


def drop_backlog(job: Job) -> None:
    if job.backlog:
        for plan_time, owed in job.backlog.watches.items():
            stop_watching(owed, owed.watching)
            if plan_time not in job.periods:
                job.stranded.discard(plan_time)
        job.backlog = None


def note_stranded(state: State, job: Job, plan_time: int, stranded: bool) -> None:
    if stranded != (plan_time in job.stranded):
        (job.stranded.add if stranded else job.stranded.discard)(plan_time)
        state.wake(job.followers, plan_time, plan_time)


def _can_wait_unmade(instance: Instance) -> bool:
    held = (
        instance.phase in (Phase.WAITING, Phase.WAITING_CONFIRMATION) or instance.status.get("reason") == "Concurrency"
    )
    return held and instance.owned and instance.meta.generation == 1 and instance.claim is None


def _supersede_owed(state: State, job: Job) -> None:
    record, timetable = job.record, job.record.timetable
    newest = max((span.last for span in record.spans_with(Outcome.PENDING)), default=None)
    newest = max([newest or 0, *(t for t, instance in job.periods.items() if instance.live and t <= record.through)])
    while timetable and timetable.due(newest) > state.now and (earlier := record.before(newest)) is not None:
        newest = earlier
    first = next(owed_periods(job), None)
    while first is not None and first < newest:
        last = next(iter(job.open_periods.irange(first, newest)), newest) - 1
        record.replace(first, last, Outcome.PENDING, Outcome.CANCELED)
        state.periods_changed(job, first, last)
        first = next(owed_periods(job, after=last), None)


def _find_runnable(state: State, job: Job, backlog: Backlog) -> None:
    free = job.queue.limit - len(job.queue.holders)
    if job.problem or free <= 0:
        return
    if len(backlog.recheck) < _SCANNED_AT_ONCE:
        unscanned = list(islice(owed_periods(job, after=backlog.scanned), _SCANNED_AT_ONCE))
        backlog.recheck.update(unscanned)
        backlog.scanned = max(unscanned, default=backlog.scanned)
    batch = list(islice(backlog.recheck, _SCANNED_AT_ONCE))
    for plan_time in batch:
        instance = job.periods.get(plan_time)
        if instance and instance.doomed:
            return  # its deletion brings us back
        if instance or not _could_run(state, job, backlog, plan_time):
            backlog.recheck.discard(plan_time)
        else:
            make_live(state, job, plan_time, Priority.STATUS)
            backlog.extra.add(plan_time)
            free -= 1
            if not free:
                return
    if len(batch) == _SCANNED_AT_ONCE:
        state.agenda.wake_at(state.now + 0.05, Stage.UPKEEP, job)


def _could_run(state: State, job: Job, backlog: Backlog, plan_time: int) -> bool:
    owed = backlog.watches.setdefault(plan_time, Owed(job, plan_time))
    stop_watching(owed, owed.watching)
    period = job.record.at(plan_time)
    if period is None or period.outcome is not Outcome.PENDING or job.blueprint is None:
        del backlog.watches[plan_time]
        return False
    name = period_name(job, plan_time, period.timetable)
    run = Candidate(
        job, job.blueprint, name, plan_time, period.timetable, plain_spec(job), True, None, owed, owed.watching
    )
    hold = gates.first_objection(state, run)
    note_stranded(state, job, plan_time, bool(hold and hold.stranded))
    return hold is None or hold.phase not in (Phase.WAITING, Phase.WAITING_CONFIRMATION)

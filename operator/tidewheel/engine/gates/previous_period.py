"""Holds a period until the one before it has succeeded (SelfDependent) or ended (live periods at concurrency 1)."""

from tidewheel.api.instance import Phase
from tidewheel.api.reasons import NOT_BLOCKING, Reason
from tidewheel.engine.lookups.candidate import Candidate
from tidewheel.engine.lookups.survey import ENDINGS, survey
from tidewheel.engine.model.gate import Gate
from tidewheel.engine.model.verdict import Verdict, period_blocker
from tidewheel.periods.record import Outcome

GATE = Gate("PreviousPeriod", 90, "Previous period", always_shown=True)

_HELD = frozenset({Phase.WAITING, Phase.WAITING_CONFIRMATION, Phase.PAUSED})


def check(run: Candidate) -> Verdict | None:
    spec = run.compiled.spec
    if run.timetable is None:
        return None
    if spec.cross_cycle == "SelfDependent":
        return _check_succeeded(run)
    if spec.cross_cycle == "Independent" and spec.concurrency == 1 and run.live:
        return _check_ended(run)
    return None


def _check_ended(run: Candidate) -> Verdict | None:
    job = run.job
    previous = job.record.before(run.plan_time)
    if previous is None or previous <= job.record.created:
        return None
    if instance := job.periods.get(previous):
        unfinished = instance.is_live and instance.is_open
    else:
        period = job.record.at(previous)
        unfinished = period is not None and period.outcome is Outcome.PENDING
    if not unfinished:
        return None
    run.subscribe(job.recorder.later_periods, previous, previous)
    return None if previous in job.needing_backfill else _waiting(run, previous, "end")


def _check_succeeded(run: Candidate) -> Verdict | None:
    job, record = run.job, run.job.record
    previous = record.before(run.plan_time, extended=run.plan_time <= record.created)
    if previous is None or previous <= record.created < run.plan_time:
        return None
    run.subscribe(job.recorder.later_periods, previous, previous)
    found = survey(job, previous, previous)
    if found.unfinished is not None:
        return _waiting(run, previous, "succeed")
    failure = found.failure or found.restored
    if failure is None or (failure.virtual and not record.recorded_before(run.plan_time)):
        return None
    blocker = period_blocker(job, previous)
    message = f"the period before, {blocker['name']}, {ENDINGS[failure.outcome]}: rerun or force it"
    return Verdict(Phase.WAITING, Reason.PREVIOUS_PERIOD, message, blocker, behind_blocked_period=True)


def _waiting(run: Candidate, previous: int, goal: str) -> Verdict:
    blocker, instance = period_blocker(run.job, previous), run.job.periods.get(previous)
    blocked = instance is not None and instance.phase in _HELD and instance.status.get("reason") not in NOT_BLOCKING
    message = f"waiting for {blocker['name']} to {goal}" + (f"; it is {instance.phase}" if instance and blocked else "")
    return Verdict(
        Phase.WAITING, Reason.PREVIOUS_PERIOD, message, blocker, {"needs": "End"}, behind_blocked_period=blocked
    )

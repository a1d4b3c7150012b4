"""A Backfill's life: waiting for its Jobs, planning, progress, and its status."""

from collections.abc import Iterable

from tidewheel.api.backfill import BackfillSpec
from tidewheel.api.base import Invalid
from tidewheel.api.status import BackfillJob, BackfillStatus
from tidewheel.api.values import format_time
from tidewheel.engine import backfill_taking
from tidewheel.engine.agenda import Stage
from tidewheel.engine.backfill_plan import Plan, left_stale, make_plan
from tidewheel.engine.backfill_status import ENDED, PLANNING, finish, say, write_status
from tidewheel.engine.falling_due import move_on
from tidewheel.engine.intervals import Intervals
from tidewheel.engine.jobs import ALL_TIME
from tidewheel.engine.objects import Backfill, Job, Portion
from tidewheel.engine.queues import Queue
from tidewheel.engine.readiness import CHECKING
from tidewheel.engine.state import SUMMARY_GAP, State
from tidewheel.ports.requests import Priority


def read_backfill(state: State, backfill: Backfill) -> None:
    """It is new, edited or gone, or a Job that it waits for has changed."""
    _await_jobs(state, backfill, [])
    if backfill.gone or backfill.meta.deleted:
        backfill.gone = True
        _detach(state, backfill)
        return
    if backfill.status is None:
        backfill.status = backfill.stored.read()
        assert backfill.status is not None
        backfill.plan_is_stored = "total" in backfill.status
        _attach(state, backfill, backfill.status.get("jobs", []))
    spec, status = backfill.spec, backfill.status
    if "total" not in status and status.get("phase") not in ENDED:
        _begin(state, backfill, status)
    for portion in backfill.portions:
        portion.queue.set_limit(spec.concurrency or 1 if spec else 1)
    _touch_all(state, backfill)
    state.touch(Stage.BACKFILL, backfill)


def progress(state: State, backfill: Backfill) -> None:
    spec, status = backfill.spec, backfill.status
    if backfill.gone or status is None:
        return
    if backfill.planning:
        _go_on_planning(state, backfill, status)
    if spec and "total" in status and status.get("phase") not in ENDED and not backfill.unfinished:
        status["running"] = 0
        finish(spec, status)
    priority = Priority.BACKGROUND if backfill.plan_is_stored else Priority.STATUS

    def stored(advanced: list[Portion], ended: bool) -> None:
        for portion in advanced:
            _release(state, portion)
        if ended:
            _detach(state, backfill)

    state.want(backfill, priority, lambda: write_status(state, backfill, status, stored), SUMMARY_GAP)


def _begin(state: State, backfill: Backfill, status: BackfillStatus) -> None:
    spec, backfill.planning = backfill.spec, None
    if spec and spec.cancel:
        say(status, "Canceled", "Canceled", "canceled before it began")
        return
    jobs = [state.job((backfill.key[0], name)) for name in (spec.jobs if spec else ())]
    if problem := backfill.problem or next(filter(None, map(not_ready, jobs)), None):
        say(status, "Pending", problem.reason, problem.message)
    elif spec:
        say(status, "Pending", PLANNING, "finding its periods")
        if all(job.terms_are_stored and _past_reaches(state, job, backfill.meta.created) for job in jobs):
            backfill.planning = make_plan(spec, jobs, backfill.meta.created)
            return
    _await_jobs(state, backfill, jobs)


def _past_reaches(state: State, job: Job, time: int) -> bool:
    """The days from a Job's creation to a `start` that is still to come can be backfilled too, once that is stored."""
    record = job.record
    if record.created != record.through or record.timetable is None:
        return True
    first = record.after(record.through)
    if (first is None or first > time) and (record.timetable.extended.before(time + 1) or 0) > record.through:
        move_on(record, time, had_periods=False)
        state.touch(Stage.UPKEEP, job)
    return bool(job.stored.read().get("since") == format_time(record.created))


def not_ready(job: Job) -> Invalid | None:
    if job.problem and job.problem.reason != CHECKING:
        return Invalid("JobNotReady", f"Job {job.name} is not ready: {job.problem.message}")
    if job.record.timetable is None:
        return Invalid(
            "JobUnscheduled", f"Job {job.name} has no schedule, so no periods; create a JobInstance to run it"
        )
    return None


def undeclared_parameters(spec: BackfillSpec, jobs: Iterable[Job]) -> Invalid | None:
    declared = {name for job in jobs if job.blueprint for name in job.blueprint.definition.parameter_names}
    unknown = ", ".join(sorted(spec.parameters.keys() - declared))
    return Invalid("InvalidParameter", f"parameters: none of its Jobs declares {unknown}") if unknown else None


def _await_jobs(state: State, backfill: Backfill, jobs: list[Job]) -> None:
    for job in backfill.awaited:
        waiters = state.job_waiters.get(job, {})
        waiters.pop(backfill, None)
        if not waiters:
            state.job_waiters.pop(job, None)
            state.touch(Stage.UPKEEP, job)
    backfill.awaited = jobs
    for job in jobs:
        state.job_waiters.setdefault(job, {})[backfill] = None


def _go_on_planning(state: State, backfill: Backfill, status: BackfillStatus) -> None:
    assert backfill.planning is not None
    try:
        for _ in range(10):
            next(backfill.planning)
    except StopIteration as done:
        backfill.planning = None
        _adopt_plan(state, backfill, status, done.value)
    except Invalid as error:
        backfill.planning = None
        say(status, "Pending", error.reason, error.message)
    else:
        state.agenda.wake_at(state.now + 0.001, Stage.BACKFILL, backfill)


def _adopt_plan(state: State, backfill: Backfill, status: BackfillStatus, plan: Plan) -> None:
    assert backfill.spec is not None
    if problem := undeclared_parameters(backfill.spec, plan.shares):
        say(status, "Pending", problem.reason, problem.message)
        _await_jobs(state, backfill, list(plan.shares))
        return
    status.update({"total": plan.total, "kept": plan.kept, "running": 0, "succeeded": 0, "failed": 0})
    if stale := left_stale(plan):
        status["staleDependants"] = stale
    entries: list[BackfillJob] = [
        {"name": job.name, "uid": str(job.uid), "remaining": share.to_run.texts(), "stale": share.stale.texts()}
        for job, share in plan.shares.items()
        if share.to_run
    ]
    _attach(state, backfill, entries)


def _attach(state: State, backfill: Backfill, entries: list[BackfillJob]) -> None:
    for entry in entries:
        job = state.job((backfill.key[0], entry["name"]))
        queue = Queue(state.agenda, Stage.CONCURRENCY, (backfill.spec and backfill.spec.concurrency) or 1)
        remaining, stale = Intervals.parse(entry.get("remaining", [])), Intervals.parse(entry.get("stale", []))
        portion = Portion(backfill, job, entry["uid"], remaining, stale, queue)
        backfill.portions.append(portion)
        backfill.unfinished[portion] = None
        state.touch(Stage.PORTION, portion)
        job.portions.append(portion)
        job.portions.sort(key=lambda other: (other.backfill.meta.created, other.backfill.key))
        for plan_time, instance in job.periods.items():
            if instance.claim and instance.claim.uid == backfill.meta.uid and plan_time in remaining:
                portion.taken[plan_time] = instance
        _announce(state, portion)


def _detach(state: State, backfill: Backfill) -> None:
    for portion in backfill.portions:
        portion.job.portions.remove(portion)
        _announce(state, portion)
        _release(state, portion)
    backfill.portions, backfill.unfinished, backfill.planning = [], {}, None


def _announce(state: State, portion: Portion) -> None:
    state.periods_changed(portion.job, *ALL_TIME)
    for instance in portion.job.open:
        state.touch(Stage.INSTANCE, instance)


def _release(state: State, portion: Portion) -> None:
    """Wakes whatever waits for this Backfill's progress to be stored."""
    job = portion.job
    state.touch(Stage.UPKEEP, job)
    for instance in job.awaiting_store:
        state.touch(Stage.INSTANCE, instance)
    for other in job.portions:
        state.touch(Stage.PORTION, other)


def _touch_all(state: State, backfill: Backfill) -> None:
    for portion in backfill.portions:
        state.touch(Stage.PORTION, portion)
        for instance in portion.taken.values():
            state.touch(Stage.INSTANCE, instance)


def work_on(state: State, portion: Portion) -> None:
    backfill = portion.backfill
    spec, status, was_stopping = backfill.spec, backfill.status, backfill.stopping
    if spec is None or status is None or backfill.gone or status.get("phase") in ENDED:
        return
    if portion.job.unreadable:
        state.touch(Stage.BACKFILL, backfill)
        return
    backfill_taking.count_ended(state, portion)
    if portion.job.uid != portion.job_uid and portion.remaining:
        portion.remaining, portion.taken = Intervals(), {}
        status["failed"] += 1  # the Job was deleted under it
    if backfill.stopping:
        backfill_taking.let_live_periods_go(state, portion)
        if not was_stopping:
            _touch_all(state, backfill)
    elif backfill.plan_is_stored:
        backfill_taking.take_more(state, portion, spec)
    if not portion.taken and (backfill.stopping or backfill_taking.is_done(portion)):
        backfill.unfinished.pop(portion, None)
    else:
        backfill.unfinished[portion] = None
    state.touch(Stage.BACKFILL, backfill)

"""Reconciles a Backfill, in three stages: its spec, each of its Jobs, and then its planning and status."""

from collections.abc import Iterator

from tidewheel.api import labels
from tidewheel.api.backfill import BACKFILL_ENDED, BackfillPhase
from tidewheel.api.base import Invalid
from tidewheel.api.reasons import Cause, Reason
from tidewheel.api.status import BackfillJob, BackfillStatus
from tidewheel.api.values import format_time
from tidewheel.engine.backfills.dispatch import claim_more, count_ended, next_unclaimed, release_live_periods
from tidewheel.engine.backfills.plan import plan_backfill, undeclared_parameters
from tidewheel.engine.backfills.stale import set_planned_stale, settle_stale
from tidewheel.engine.backfills.status import (
    RESTORED_BACKFILL,
    backfill_status_request,
    is_planned,
    set_backfill_phase,
    set_final_phase,
)
from tidewheel.engine.model.history import WAIT_FOR_HISTORY
from tidewheel.engine.model.objects import Backfill, BackfillJobProgress, BackfillPlan, Job
from tidewheel.engine.model.stages import Stage
from tidewheel.engine.model.state import SUMMARY_INTERVAL, State
from tidewheel.engine.runtime.semaphore import Semaphore
from tidewheel.periods.intervals import Intervals
from tidewheel.ports.metadata import merge_patch
from tidewheel.ports.requests import BACKFILLS, Priority, Request

_PLAN_STEPS_AT_ONCE = 10


def reconcile_backfill_spec(state: State, backfill: Backfill) -> None:
    """It is new, edited or gone, or a Job that it waits for has changed."""
    _wait_for_jobs(state, backfill, [])
    if backfill.gone or backfill.meta.deleted:
        backfill.gone = True
        _detach(backfill)
        for job in _named_jobs(state, backfill):
            job.recorder.remove_backfill(backfill.key[1])
            job.requeue_upkeep()
        return
    state.queue_write((backfill, labels.SEEN_AS), Priority.STATUS, lambda: _mark_request(backfill))
    backfill.is_restored |= backfill.is_copy or any(
        job.recorder.is_restored_backfill(backfill.key[1], backfill.meta.created)
        for job in _named_jobs(state, backfill)
    )
    if backfill.is_foreign(backfill.stored.read()):
        _detach(backfill)
        backfill.status, backfill.is_restored = None, True
    status = backfill.status
    if status is None:
        status = backfill.status = backfill.stored.read()
        times = [each["lastTransitionTime"] for each in status.get("conditions", ()) if "lastTransitionTime" in each]
        backfill.status_since = min([format_time(min(state.now, backfill.meta.created)), *times])
        backfill.plan_is_stored = is_planned(status)
        _attach(state, backfill, status.get("jobs", []))
    if not is_planned(status) and status.get("phase") not in BACKFILL_ENDED:
        _begin(state, backfill, status)
    for progress in backfill.jobs:
        progress.concurrency.set_limit(backfill.own_concurrency or 1)
    _wake_all(backfill)
    state.requeue(Stage.BACKFILL, backfill)


def reconcile_backfill_job(state: State, progress: BackfillJobProgress) -> None:
    backfill = progress.backfill
    spec, status, was_stopping = backfill.spec, backfill.status, backfill.is_stopping
    if spec is None or status is None or backfill.gone or status.get("phase") in BACKFILL_ENDED:
        return
    state.requeue(Stage.BACKFILL, backfill)
    if progress.job.history_problem:
        return
    count_ended(progress)
    if progress.job.uid != progress.job_uid and progress.remaining:
        progress.remaining, progress.claimed = Intervals(), {}
        status["failed"] += 1  # the Job was deleted while it had periods left
    if backfill.is_stopping:
        release_live_periods(progress)
        if not was_stopping:
            _wake_all(backfill)
    elif backfill.plan_is_stored:
        claim_more(state, progress, spec)
    if not progress.claimed and (backfill.is_stopping or next_unclaimed(progress) is None):
        backfill.unfinished.pop(progress, None)
    else:
        backfill.unfinished[progress] = None


def reconcile_backfill(state: State, backfill: Backfill) -> None:
    spec, status = backfill.spec, backfill.status
    if backfill.gone or status is None:
        return
    if backfill.planning:
        _continue_planning(state, backfill, backfill.planning, status)
    if backfill.unfinished:
        backfill.stale_search = None
    elif (
        spec
        and is_planned(status)
        and status.get("phase") not in BACKFILL_ENDED
        and settle_stale(state, backfill, status)
    ):
        set_final_phase(backfill, spec, status)
    priority = Priority.BACKGROUND if backfill.plan_is_stored else Priority.STATUS

    def build() -> Request | None:
        return backfill_status_request(state, backfill, status, on_end_stored=lambda: _detach(backfill))

    state.queue_write(backfill, priority, build, SUMMARY_INTERVAL)


def _mark_request(backfill: Backfill) -> Request | None:
    """Nothing else tells a copy that comes without its status, and before its Job's history, from a new Backfill."""
    if backfill.gone or backfill.is_copy or backfill.seen_as == backfill.own_mark:
        return None
    patch = {"metadata": {"annotations": {labels.SEEN_AS: backfill.own_mark}}}
    return merge_patch(BACKFILLS, backfill.key, backfill.meta, patch)


def _begin(state: State, backfill: Backfill, status: BackfillStatus) -> None:
    spec, backfill.planning = backfill.spec, None
    if spec and spec.cancel:
        set_backfill_phase(status, BackfillPhase.CANCELED, Reason.CANCELED, "canceled before it began")
        return
    if backfill.is_restored:
        set_backfill_phase(status, BackfillPhase.CANCELED, *RESTORED_BACKFILL)
        return
    jobs = [state.job((backfill.key[0], name)) for name in (spec.jobs if spec else ())]
    if problem := backfill.problem or next(filter(None, map(_job_problem, jobs)), None):
        set_backfill_phase(status, BackfillPhase.PENDING, *problem)
    elif spec:
        set_backfill_phase(status, BackfillPhase.PENDING, Reason.PLANNING, "finding its periods")
        begins_at = max(map(_past_known_from, jobs))
        if begins_at > state.now:
            state.requeue(Stage.BACKFILL_SPEC, backfill, at=begins_at)
        elif all(job.recorder.schedule_is_stored and _extend_past(job, backfill.meta.created) for job in jobs):
            backfill.planning = plan_backfill(spec, jobs, backfill.meta.created)
            return
    _wait_for_jobs(state, backfill, jobs)


def _named_jobs(state: State, backfill: Backfill) -> list[Job]:
    keys = ((backfill.key[0], name) for name in (backfill.spec.jobs if backfill.spec else ()))
    return [state.jobs[key] for key in keys if key in state.jobs]


def _past_known_from(job: Job) -> int:
    return job.meta.created + WAIT_FOR_HISTORY if job.meta and job.record.created >= job.meta.created else 0


def _extend_past(job: Job, time: int) -> bool:
    """The days from a Job's creation to a `start` that is still to come can be backfilled too, once the Job's history
    counts them as its past. Tells whether it does."""
    record = job.record
    if record.created != record.through or record.timetable is None:
        return True
    first = record.after(record.through)
    if (first is None or first > time) and (record.timetable.extended.before(time + 1) or 0) > record.through:
        job.recorder.pass_time(time)
        job.requeue_upkeep()
    return job.recorder.is_stored(job.recorder.version)


def _job_problem(job: Job) -> Cause | None:
    if job.problem and job.problem.reason != Reason.CHECKING:
        return Cause(Reason.JOB_NOT_READY, f"Job {job.name} is not ready: {job.problem.message}")
    if job.record.timetable is None:
        message = f"Job {job.name} has no schedule, so no periods; create a JobInstance to run it"
        return Cause(Reason.JOB_UNSCHEDULED, message)
    return None


def _wait_for_jobs(state: State, backfill: Backfill, jobs: list[Job]) -> None:
    for job in backfill.awaited_jobs:
        waiters = state.job_waiters.get(job, {})
        waiters.pop(backfill, None)
        if not waiters:
            state.job_waiters.pop(job, None)
            job.requeue_upkeep()
    backfill.awaited_jobs = jobs
    for job in jobs:
        state.job_waiters.setdefault(job, {})[backfill] = None


def _continue_planning(state: State, backfill: Backfill, planning: Iterator[None], status: BackfillStatus) -> None:
    try:
        for _ in range(_PLAN_STEPS_AT_ONCE):
            next(planning)
    except StopIteration as done:
        backfill.planning = None
        _adopt_plan(state, backfill, status, done.value)
    except Invalid as error:
        backfill.planning = None
        set_backfill_phase(status, BackfillPhase.PENDING, *error.cause)
    else:
        state.requeue(Stage.BACKFILL, backfill, at=state.now + 0.001)


def _adopt_plan(state: State, backfill: Backfill, status: BackfillStatus, plan: BackfillPlan) -> None:
    assert backfill.spec is not None
    if problem := undeclared_parameters(backfill.spec, plan.jobs):
        set_backfill_phase(status, BackfillPhase.PENDING, *problem)
        _wait_for_jobs(state, backfill, list(plan.jobs))
        return
    for job in _named_jobs(state, backfill):
        job.recorder.add_backfill(backfill.key[1])
        job.requeue_upkeep()
    status.update({"total": plan.total, "kept": plan.kept, "running": 0, "succeeded": 0, "failed": 0})
    set_planned_stale(status, plan.staleness)
    entries: list[BackfillJob] = [
        {"name": job.name, "uid": str(job.uid), "remaining": periods.to_run.texts(), "stale": periods.stale.texts()}
        for job, periods in plan.jobs.items()
        if periods.to_run
    ]
    _attach(state, backfill, entries)


def _attach(state: State, backfill: Backfill, entries: list[BackfillJob]) -> None:
    for entry in entries:
        progress = BackfillJobProgress(
            backfill,
            state.job((backfill.key[0], entry["name"])),
            entry["uid"],
            Intervals.parse(entry.get("remaining", [])),
            Intervals.parse(entry.get("stale", [])),
            Intervals.parse(entry.get("ran", [])),
            Semaphore(state.work_queue, Stage.ADMIT_RUNS, backfill.own_concurrency or 1),
        )
        backfill.jobs.append(progress)
        backfill.unfinished[progress] = None
        progress.attach()


def _detach(backfill: Backfill) -> None:
    for progress in backfill.jobs:
        progress.detach()
    backfill.jobs, backfill.unfinished, backfill.planning = [], {}, None


def _wake_all(backfill: Backfill) -> None:
    for progress in backfill.jobs:
        progress.wake()
        for instance in progress.claimed.values():
            instance.wake()

"""A Job's status: what it says, and when it is written."""

from typing import cast

from tidewheel.api.base import Json
from tidewheel.api.reasons import Cause, Reason
from tidewheel.api.status import JobStatus
from tidewheel.api.values import format_time
from tidewheel.engine.model.objects import Job
from tidewheel.engine.model.state import SUMMARY_INTERVAL, State
from tidewheel.engine.runtime.conditions import DesiredCondition, build_conditions, not_ready, ready_unless
from tidewheel.engine.triggers.status import trigger_status
from tidewheel.engine.writes.events import report_job_problem
from tidewheel.periods.clock import local_text
from tidewheel.periods.status_spans import recent_spans
from tidewheel.ports.metadata import Meta
from tidewheel.ports.requests import JOBS, Priority, Request


def queue_job_status(state: State, job: Job) -> None:
    if job.history_problem or job.stored_summary != _summary(job):
        is_answer = job.meta and job.stored_summary[:1] != ((job.meta.uid, job.meta.generation),)
        priority = Priority.STATUS if is_answer else Priority.BACKGROUND
        state.queue_write(job, priority, lambda: _build_write(state, job), SUMMARY_INTERVAL)
    elif job.problem and not _is_checking(job):
        report_job_problem(state, job, job.problem)


def _summary(job: Job) -> tuple[object, ...]:
    """Changes whenever the status would, and is far cheaper to make."""
    revisions = job.revisions
    return (
        job.meta and (job.meta.uid, job.meta.generation),
        job.problem or job.histories.refusal or job.instance_refusal,
        trigger_status(job),
        job.recorder.version,
        job.histories.head_name,
        job.days,
        revisions.current,
        len(revisions.earlier),
    )


def _build_write(state: State, job: Job) -> Request | None:
    meta = job.meta
    if meta is None or not job.exists:
        return None
    if job.history_problem:
        return _write_conditions_only(state, job, meta, job.history_problem)
    recorder = job.recorder
    # Until its history is stored, the status may be the only copy of it. An edit is answered once it is in force.
    if job.histories.head is None or (recorder.schedule and not recorder.schedule_is_stored):
        return _write_conditions_only(state, job, meta, job.histories.refusal) if job.histories.refusal else None
    checking = _is_checking(job)
    if checking and job.revisions.refusal is None and "revision" not in job.stored.read() and not job.instances:
        return None  # the check of a new Job takes only a moment, and its end requeues the Job
    revision, summary = job.revisions.current, _summary(job)
    problem = None if checking else _problem(job)
    status = _status(job, meta.generation, state.now)

    def on_stored() -> None:
        if job.uid != meta.uid:
            return
        job.revisions.stored, job.stored_summary = revision, summary
        if problem:
            report_job_problem(state, job, problem)
        job.requeue_upkeep()

    return job.stored.write(JOBS, job.key, meta, status, on_stored)


def _write_conditions_only(state: State, job: Job, meta: Meta, problem: Cause) -> Request | None:
    """Leaves the rest of the status as it is, since it may hold a history that is stored nowhere else."""
    job.conditions = build_conditions(not_ready(problem), job.conditions, meta.generation, state.now)
    status = {**job.stored.read(), "observedGeneration": meta.generation, "conditions": job.conditions}

    def on_stored() -> None:
        if job.uid == meta.uid:  # it may have been replaced since this was sent
            report_job_problem(state, job, problem)

    return job.stored.write(JOBS, job.key, meta, status, on_stored)


def _status(job: Job, generation: int, now: float) -> JobStatus:
    upcoming = job.recorder.next_period()
    job.conditions = build_conditions(_conditions(job, upcoming), job.conditions, generation, now)
    status: JobStatus = {**_record_fields(job), "observedGeneration": generation, "conditions": job.conditions}
    if trigger := trigger_status(job):
        status["trigger"], status["schedule"] = trigger, trigger["stream"]
    elif job.spec:
        status["schedule"] = job.spec.schedule.describe() if job.spec.schedule else "by hand"
    if upcoming is not None and job.record.timetable:
        status["nextPlanTime"] = local_text(upcoming, job.record.timetable.zone)
    if job.revisions.current:
        status["revision"] = job.revisions.current
    if job.revisions.earlier:
        status["revisions"] = job.revisions.earlier
    return status


def _record_fields(job: Job) -> JobStatus:
    record, contents = job.record, job.recorder.contents
    fields: Json = {"jobHistory": job.histories.head_name}
    if contents.troubled_at:
        fields["troubledAt"] = format_time(contents.troubled_at)
    if schedule := contents.schedule:
        fields |= {"since": format_time(record.created), "through": format_time(record.through), **recent_spans(record)}
        fields |= {
            "suspended": schedule.suspended,
            **({"recurrence": schedule.recurrence} if schedule.recurrence else {}),
        }
    return cast(JobStatus, fields)


def _is_checking(job: Job) -> bool:
    return job.problem is not None and job.problem.reason == Reason.CHECKING


def _problem(job: Job) -> Cause | None:
    """A refused instance or an unreadable stream makes a Job not ready too, but holds none of its instances."""
    return job.problem or job.histories.refusal or job.instance_refusal or (job.stream.problem if job.stream else None)


def _conditions(job: Job, upcoming: int | None) -> list[DesiredCondition]:
    if job.problem and _is_checking(job):
        return _reconciling(*job.problem)
    if trigger := trigger_status(job):
        if trigger["reason"] == Reason.CONNECTING and not _problem(job):
            return _reconciling(trigger["reason"], trigger["message"])
        return ready_unless(_problem(job), trigger["reason"], trigger["message"])
    if job.record.timetable is None:
        return ready_unless(_problem(job), Reason.MANUAL, "runs when an instance is created")
    if job.recorder.schedule and job.recorder.schedule.suspended:
        return ready_unless(_problem(job), Reason.SUSPENDED, "suspended: new periods are recorded as Missed")
    if upcoming is None:
        return ready_unless(_problem(job), Reason.ENDED, "its schedule has no more periods")
    return ready_unless(_problem(job), Reason.SCHEDULED, "scheduled")


def _reconciling(reason: str, message: str) -> list[DesiredCondition]:
    return [DesiredCondition("Ready", None, reason, message), DesiredCondition("Reconciling", True, reason)]

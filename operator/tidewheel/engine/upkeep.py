"""What a Job needs once everything urgent is decided: instances, pruning and its own status."""

from typing import cast

from tidewheel.api.base import Invalid
from tidewheel.api.status import JobStatus
from tidewheel.api.values import format_time
from tidewheel.engine import backlog, notices, pinning, retention, streams
from tidewheel.engine.agenda import Stage
from tidewheel.engine.conditions import Fact, health, stamp
from tidewheel.engine.falling_due import next_period
from tidewheel.engine.objects import Job
from tidewheel.engine.positions import Positions
from tidewheel.engine.readiness import CHECKING
from tidewheel.engine.state import SUMMARY_GAP, State
from tidewheel.periods.clock import local_text
from tidewheel.ports.requests import JOBS, Priority, Request


def upkeep(state: State, job: Job) -> None:
    if not job.exists:
        if job.meta is None and not (job.instances or job.dependants or job.portions or job in state.job_waiters):
            _drop(state, job)
        return
    if job.unreadable:
        state.want(job, Priority.STATUS, lambda: _write_conditions(state, job), SUMMARY_GAP)
        return
    backlog.make_instances(state, job)
    streams.follow(state, job)
    retention.prune(state, job)
    pinning.tidy(state, job)
    if job.summary != _summary(job):
        priority = Priority.BACKGROUND if job.terms_are_stored and not job.awaiting_store else Priority.STATUS
        state.want(job, priority, lambda: _write_status(state, job), SUMMARY_GAP)


def _drop(state: State, job: Job) -> None:
    if state.jobs.get(job.key) is job:
        del state.jobs[job.key]
    for stage in Stage:
        state.agenda.drop(stage, job)


def _summary(job: Job) -> tuple[object, ...]:
    """Changes whenever the status would, and is far cheaper to make."""
    record, pinned = job.record, job.pinning
    generation = job.meta and (job.meta.uid, job.meta.generation)
    problem = (invalid := job.problem or job.refusal) and invalid.message
    return (
        generation,
        problem,
        streams.status_of(job),
        job.terms,
        record.version,
        record.through,
        job.days,
        pinned.current,
        len(pinned.earlier),
    )


def _write_status(state: State, job: Job) -> Request | None:
    checking = job.problem is not None and job.problem.reason == CHECKING
    brief = checking and job.pinning.refusal is None
    if job.unreadable:
        return None
    if job.meta is None or not job.exists or (brief and "revision" not in job.stored.read() and not job.instances):
        return None  # a new Job's check takes a moment, and brings us back
    terms, version, revision, summary = job.terms, job.record.version, job.pinning.current, _summary(job)
    uid, problem = job.uid, None if checking else _problem(job)
    status = _status(state, job)

    def stored() -> None:
        if job.uid != uid:
            return
        job.stored_terms, job.stored_version, job.pinning.stored, job.summary = terms, version, revision, summary
        if job.stream:
            job.stream.stored = Positions.read(status.get("trigger", {}))
        if problem:
            notices.about_job(state, job, problem)
        for instance in job.awaiting_store:
            state.touch(Stage.INSTANCE, instance)
        for backfill in state.job_waiters.get(job, ()):
            state.touch(Stage.READ_BACKFILL, backfill)
        for portion in job.portions:
            state.touch(Stage.PORTION, portion)
        state.touch(Stage.UPKEEP, job)

    return job.stored.write(JOBS, job.key, job.meta, status, stored)


def _write_conditions(state: State, job: Job) -> Request | None:
    """Leaves the rest of an unreadable status as it is, for whoever can read or mend it."""
    if job.meta is None or (problem := job.unreadable) is None:
        return None
    job.conditions = stamp(health(problem, ""), job.conditions, job.meta.generation, state.now)
    status = {**job.stored.read(), "observedGeneration": job.meta.generation, "conditions": job.conditions}
    return job.stored.write(JOBS, job.key, job.meta, status, lambda: notices.about_job(state, job, problem))


def _status(state: State, job: Job) -> JobStatus:
    assert job.meta is not None
    record, terms, pinned = job.record, job.terms, job.pinning
    upcoming = next_period(job)
    job.conditions = stamp(_facts(job, upcoming), job.conditions, job.meta.generation, state.now)
    status: JobStatus = {"observedGeneration": job.meta.generation, "conditions": job.conditions}
    if trigger := streams.status_of(job):
        status["trigger"], status["schedule"] = trigger, trigger["stream"]
    elif job.spec:
        status["schedule"] = job.spec.schedule.describe() if job.spec.schedule else "by hand"
    if upcoming is not None and record.timetable:
        status["nextPlanTime"] = local_text(upcoming, record.timetable.zone)
    if terms:
        status["since"], status["through"] = format_time(record.created), format_time(record.through)
        status["suspended"] = terms.suspended
        if terms.recurrence:
            status["recurrence"] = terms.recurrence
        status.update(cast(JobStatus, record.dump()))
    if pinned.current:
        status["revision"] = pinned.current
    if pinned.earlier:
        status["revisions"] = pinned.earlier
    return status


def _problem(job: Job) -> Invalid | None:
    """A refused instance or trouble with its stream makes a Job unhealthy, but holds none of its instances."""
    trouble = Invalid(*job.stream.trouble) if job.stream and job.stream.trouble else None
    return job.problem or job.refusal or trouble


def _facts(job: Job, upcoming: int | None) -> list[Fact]:
    if job.problem and job.problem.reason == CHECKING:
        return [Fact("Ready", None, CHECKING, job.problem.message), Fact("Reconciling", True, CHECKING)]
    if trigger := streams.status_of(job):
        if trigger["state"] == "Connecting" and not job.problem:
            return [Fact("Ready", None, "Connecting", trigger["message"]), Fact("Reconciling", True, "Connecting")]
        return health(_problem(job), trigger["reason"], trigger["message"])
    if job.record.timetable is None:
        return health(job.problem, "Manual", "runs when an instance is created")
    if job.terms and job.terms.suspended:
        return health(_problem(job), "Suspended", "suspended: new periods are recorded as Missed")
    if upcoming is None:
        return health(_problem(job), "Ended", "its schedule has no more periods")
    return health(_problem(job), "Scheduled", "scheduled")

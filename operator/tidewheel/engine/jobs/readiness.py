"""Whether a Job is ready: an ordered list of checks, of which the first to object is the answer."""

from tidewheel.api.base import Invalid
from tidewheel.api.dependency import Dependency
from tidewheel.api.reasons import Cause, Reason
from tidewheel.engine.model.links import may_depend
from tidewheel.engine.model.objects import Job
from tidewheel.engine.model.state import State
from tidewheel.periods import windows
from tidewheel.periods.timetable import Timetable


def reconcile_readiness(state: State, job: Job) -> None:
    before = job.problem
    job.problem = problem_in_files(job, may_read_all=state.settings.may_read_all) or _template_problem(job)
    if before != job.problem:
        job.wake_open_instances()
    state.wake_job_waiters(job)
    job.requeue_upkeep()


def problem_in_files(job: Job, *, may_read_all: bool = True) -> Cause | None:
    """All that can be found without an API server."""
    own_problem = _missing(job) or job.history_problem or job.spec_problem or _calendar_problem(job)
    return own_problem or _dependency_problem(job, may_read_all)


def _missing(job: Job) -> Cause | None:
    return None if job.exists else Cause(Reason.NOT_FOUND, f"there is no Job {job.name} in this namespace; apply it")


def _calendar_problem(job: Job) -> Cause | None:
    return job.calendar.unusable() if job.calendar and job.calendar.days is None else None


def _dependency_problem(job: Job, may_read_all: bool) -> Cause | None:
    own = job.record.timetable
    if job.spec is None or own is None:
        return None
    for dependency, upstream in zip(job.spec.dependencies, job.upstreams, strict=True):
        if problem := _access_problem(job, upstream, may_read_all) or _upstream_problem(job, own, dependency, upstream):
            return Cause(problem.reason, f"dependencies[{upstream.name_seen_from(job)}]: {problem.message}")
    return None


def _access_problem(job: Job, upstream: Job, may_read_all: bool) -> Cause | None:
    if may_depend(job, upstream):
        return None
    unshared = f"is not shared; its sharedWith must list {job.key[0]}"
    if upstream.key[0] != job.key[0] and not may_read_all:
        # One message for both, so that nobody learns what another namespace holds.
        cause = f"does not exist or {unshared}"
    else:
        cause = unshared if upstream.exists else "does not exist; apply it, or correct the name"
    return Cause(Reason.UPSTREAM_NOT_FOUND, f"Job {upstream.name_seen_from(job)} {cause}")


def _upstream_problem(job: Job, own: Timetable, dependency: Dependency, upstream: Job) -> Cause | None:
    name = upstream.name_seen_from(job)
    if job.cycle and upstream.cycle is job.cycle:
        return Cause(Reason.DEPENDENCY_CYCLE, _describe_cycle(job))
    if upstream.history_problem:
        return Cause(
            Reason.UPSTREAM_UNSCHEDULED,
            f"Job {name} has no periods yet: {upstream.history_problem.message}"
            if upstream.key[0] == job.key[0]
            else f"Job {name} is not ready",
        )
    if upstream.record.timetable is None:
        return Cause(Reason.UPSTREAM_UNSCHEDULED, f"Job {name} has no valid schedule, so no periods; give it one")
    try:
        windows.check(dependency, own, upstream.record.timetable)
    except Invalid as error:
        return error.cause
    return None


def _describe_cycle(job: Job) -> str:
    if len(job.cycle) == 1:
        return "a Job cannot depend on itself; use crossCycle: SelfDependent"
    names = sorted(member.name for member in job.cycle[:20] if member.key[0] == job.key[0])
    others = len(job.cycle) - len(names)
    return f"a dependency cycle joins {', '.join(names)}{f' and {others} more' if others else ''}; remove one link"


def _template_problem(job: Job) -> Cause | None:
    revisions = job.revisions
    if revisions.current == revisions.desired:
        return None
    return revisions.refusal or Cause(Reason.CHECKING, "its pod template is being checked")

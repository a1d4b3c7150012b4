"""Whether a Job is ready: an ordered list of checks, of which the first to object is the answer."""

from tidewheel.api.base import Invalid
from tidewheel.engine.agenda import Stage
from tidewheel.engine.cycles import may_depend
from tidewheel.engine.objects import Job
from tidewheel.engine.state import State
from tidewheel.periods import windows

CHECKING = "Checking"


def review(state: State, job: Job) -> None:
    before, job.problem = job.problem, problem_in_files(job) or _unchecked_template(job)
    if (before and before.message) != (job.problem and job.problem.message):
        for instance in job.open:
            state.touch(Stage.INSTANCE, instance)
    for backfill in state.job_waiters.get(job, ()):
        state.touch(Stage.READ_BACKFILL, backfill)
    state.touch(Stage.UPKEEP, job)


def problem_in_files(job: Job) -> Invalid | None:
    """All that can be found without an API server."""
    return _missing(job) or job.unreadable or job.invalid or _calendar(job) or _dependencies(job)


def display_name(upstream: Job, seen_from: Job) -> str:
    return upstream.name if upstream.key[0] == seen_from.key[0] else "/".join(upstream.key)


def _missing(job: Job) -> Invalid | None:
    return None if job.exists else Invalid("NotFound", f"there is no Job {job.name} in this namespace; apply it")


def _calendar(job: Job) -> Invalid | None:
    calendar = job.calendar
    if calendar is None or calendar.days is not None:
        return None
    name = calendar.key[1]
    if calendar.problem:
        return Invalid("InvalidCalendar", f"calendar: SchedulingCalendar {name} is invalid: {calendar.problem.message}")
    return Invalid("CalendarNotFound", f"calendar: there is no SchedulingCalendar {name} in this namespace; apply it")


def _dependencies(job: Job) -> Invalid | None:
    own = job.record.timetable
    if job.spec is None or own is None:
        return None
    for dependency, upstream in zip(job.spec.dependencies, job.upstreams, strict=True):
        name = display_name(upstream, job)
        field = f"dependencies[{name}]"
        if not may_depend(job, upstream):
            # One message for both, so that nobody learns what another namespace holds.
            cause = "does not exist; apply it, or correct the name"
            if upstream.key[0] != job.key[0]:
                cause = f"does not exist or is not shared; its sharedWith must list {job.key[0]}"
            return Invalid("UpstreamNotFound", f"{field}: Job {name} {cause}")
        if job.cycle and upstream.cycle is job.cycle:
            return Invalid("DependencyCycle", f"{field}: {_cycle(job)}")
        if upstream.unreadable:
            return Invalid("UpstreamUnscheduled", f"{field}: the history of Job {name} cannot be read; mend its status")
        if upstream.record.timetable is None:
            return Invalid(
                "UpstreamUnscheduled", f"{field}: Job {name} has no valid schedule, so no periods; give it one"
            )
        try:
            windows.check(dependency, own, upstream.record.timetable)
        except Invalid as error:
            return Invalid(error.reason, f"{field}: {error.message}")
    return None


def _cycle(job: Job) -> str:
    if len(job.cycle) == 1:
        return "a Job cannot depend on itself; use crossCycle: SelfDependent"
    names = sorted(member.name for member in job.cycle[:20] if member.key[0] == job.key[0])
    others = len(job.cycle) - len(names)
    return f"a dependency cycle joins {', '.join(names)}{f' and {others} more' if others else ''}; remove one link"


def _unchecked_template(job: Job) -> Invalid | None:
    pinning = job.pinning
    if pinning.current == pinning.wanted:
        return None
    return pinning.refusal or Invalid(CHECKING, "its pod template is being checked")

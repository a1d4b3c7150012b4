"""The links from a Job to its calendar and to other Jobs, and searches along them."""

from collections.abc import Iterable, Iterator

from tidewheel.engine.model.objects import Job
from tidewheel.engine.model.stages import Stage
from tidewheel.engine.model.state import State
from tidewheel.engine.runtime.graph import reachable, strong_components


def link_job(state: State, job: Job) -> None:
    namespace, spec = job.key[0], job.spec if job.exists else None
    calendar = state.calendar((namespace, spec.calendar.name)) if spec and spec.calendar else None
    if job.calendar and job.calendar is not calendar:
        del job.calendar.users[job.key]
        if job.calendar.is_unused:
            state.calendars.pop(job.calendar.key, None)
    job.calendar = calendar
    if calendar:
        calendar.users[job.key] = None
    for upstream in job.upstreams:
        upstream.dependants.pop(job, None)
    job.requeue_upstream_upkeep()
    job.upstreams = [state.job((d.namespace or namespace, d.job)) for d in (spec.dependencies if spec else ())]
    for upstream in job.upstreams:
        upstream.dependants[job] = None
    _link_predecessors(state, job, spec.previous_names if spec else ())
    if job.cycle or (job.upstreams and job.dependants):
        state.unchecked_for_cycles[job] = None
        state.requeue(Stage.CYCLES, None)


def _link_predecessors(state: State, job: Job, names: Iterable[str]) -> None:
    """A Job that is created under an earlier name, as by a revert, takes its history back from the later one."""
    keys = [(job.key[0], name) for name in names]
    if job.exists and job.key in state.renamed_to:
        keys.append(state.renamed_to[job.key])
    linked = tuple(state.job(key) for key in dict.fromkeys(keys) if key != job.key)
    for former in set(job.predecessors) - set(linked):
        former.successors = tuple(each for each in former.successors if each is not job)
        former.requeue_upkeep()
    for former in linked:
        if job not in former.successors:
            former.successors += (job,)
    job.predecessors = linked


def find_cycles(state: State, _subject: None) -> None:
    """Searches only from the Jobs whose dependencies have changed."""
    roots = [member for job in state.unchecked_for_cycles for member in (job, *job.cycle)]
    state.unchecked_for_cycles.clear()
    for component in upstream_components(roots):
        cycle = component if len(component) > 1 or component[0] in component[0].upstreams else ()
        for job in component:
            if job.cycle or cycle:
                job.cycle = cycle
                state.requeue(Stage.READINESS, job)


def may_depend(job: Job, upstream: Job) -> bool:
    if not upstream.exists:
        return False
    shared = upstream.spec.shared_with if upstream.spec else ()
    return upstream.key[0] == job.key[0] or job.key[0] in shared or "*" in shared


def upstream_components(roots: Iterable[Job]) -> Iterator[tuple[Job, ...]]:
    """These Jobs and all that they depend on, upstream first. The Jobs of a cycle come as one tuple."""
    return strong_components(roots, lambda job: (upstream for upstream in job.upstreams if may_depend(job, upstream)))


def with_downstream(roots: Iterable[Job]) -> list[Job]:
    """These Jobs, and the scheduled Jobs of the same namespace that depend on them, directly or not."""
    return list(reachable(roots, _scheduled_dependants))


def with_all_dependants(roots: Iterable[Job]) -> list[Job]:
    """These Jobs, and the Jobs of any namespace that depend on them, directly or not."""
    return list(reachable(roots, lambda job: (each for each in job.dependants if may_depend(each, job))))


def _scheduled_dependants(job: Job) -> Iterator[Job]:
    return (each for each in job.dependants if each.key[0] == job.key[0] and each.record.timetable)

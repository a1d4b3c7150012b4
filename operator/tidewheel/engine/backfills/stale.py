"""The periods that a Backfill leaves stale: they were built on a result that it replaces, and it does not redo them.

They are found when it is planned, from what it means to run, and again as it ends, from what it ran.
"""

import shlex
from collections.abc import Generator, Iterator, Mapping
from functools import partial

from tidewheel.api.status import BackfillStatus, JobPeriods, StalePeriods
from tidewheel.engine.backfills.built_on import (
    STEPS_AT_ONCE,
    is_dry,
    later_in_chain,
    periods_reading,
    that_succeeded_or_runs,
)
from tidewheel.engine.model.links import may_depend, upstream_components, with_all_dependants
from tidewheel.engine.model.objects import Backfill, Job, Staleness
from tidewheel.engine.model.stages import Stage
from tidewheel.engine.model.state import State
from tidewheel.periods.clock import DAY, local_text
from tidewheel.periods.intervals import Intervals
from tidewheel.ports.requests import Key

MOST_LISTED = 100
_MOST_RANGES_STORED = 2000
_SEARCH_STEPS_AT_ONCE = 10
_COUNTED_AT_ONCE = 1000 * DAY


def find_stale(
    rerun: Mapping[Job, Intervals], until: int, among: Mapping[Key, Intervals] | None = None
) -> Generator[None, None, Staleness]:
    """With `among`, only those periods can be stale."""
    result, changed = Staleness(), dict[Job, Intervals]()
    jobs = dict.fromkeys(with_all_dependants(job for job, periods in rerun.items() if periods))
    for job in [job for component in upstream_components(jobs) for job in component if job in jobs]:
        own = changed[job] = rerun.get(job, Intervals())
        if among is not None and job.key not in among:
            continue
        affected = yield from _affected(job, own, changed, until, None if among is None else among[job.key])
        if affected:
            changed[job], result.affected[job] = Intervals([*own, *affected]), affected
            yield from _list_stale(job, affected.without(own), result)
        if job.upstreams:
            yield
    return result


def _affected(
    job: Job, own: Intervals, changed: Mapping[Job, Intervals], until: int, among: Intervals | None
) -> Generator[None, None, Intervals]:
    """The Job's successful or running periods that were built on a changed one."""
    found, until = Intervals(), max(until, job.record.through)  # a period may have run ahead of its plan time
    for dependency, upstream in list(zip(job.spec.dependencies if job.spec else (), job.upstreams, strict=False)):
        if (sources := changed.get(upstream)) and may_depend(job, upstream):
            reading = yield from periods_reading(job, dependency, upstream, sources, until, among)
            found = Intervals([*found, *reading])
    chain = yield from later_in_chain(job, Intervals([*own, *found]), until, partial(that_succeeded_or_runs, job))
    # A dry period carries the chain on, but has no result of its own.
    periods = ((each, t) for lo, hi in list(chain) for each in job.record.stored(lo, hi) for t in each.periods())
    for index, (span, plan_time) in enumerate(periods, 1):
        if is_dry(job, span, plan_time):
            chain.remove(plan_time, (job.record.after(plan_time) or plan_time + 1) - 1)
        if index % STEPS_AT_ONCE == 0:
            yield
    return Intervals([*found, *(chain if among is None else chain.shared_with(among))])


def _list_stale(job: Job, periods: Intervals, result: Staleness) -> Iterator[None]:
    record, stretches = job.record, list[tuple[int, int]]()
    for index, (lo, hi) in enumerate(periods, 1):
        first, last = record.after(lo - 1, extended=True), record.before(hi + 1, extended=True)
        if first is not None and last is not None and first <= last:
            if stretches and record.after(stretches[-1][1], extended=True) == first:
                first = stretches.pop()[0]
            stretches.append((first, last))
        if index % STEPS_AT_ONCE == 0:
            yield
    if stretches:
        result.jobs.append("/".join(job.key))
    room = MOST_LISTED - len(result.listed)
    result.omitted += len(stretches[room:])
    for first, last in stretches[:room]:
        count = 0
        for lo in range(first, last + 1, _COUNTED_AT_ONCE):
            count += record.count(lo, min(lo + _COUNTED_AT_ONCE - 1, last), extended=True)
            yield
        if period := record.at(first, extended=True):
            zone = period.timetable.zone
            result.listed.append(_entry(job, local_text(first, zone), local_text(last, zone), count))


def _entry(job: Job, first: str, last: str, count: int) -> StalePeriods:
    namespace, name = job.key
    words = ["tidewheel", "backfill", name, "--from", first, "--to", last, "--existing", "Rerun", "-n", namespace]
    return {
        "namespace": namespace,
        "job": name,
        "from": first,
        "to": last,
        "periods": count,
        "command": shlex.join(words),
    }


def stale_fields(found: Staleness) -> BackfillStatus:
    """What the status and a preview say. A field with nothing to say is left out."""
    fields: BackfillStatus = {}
    if found.jobs:
        fields["staleDependants"], fields["stalePeriods"] = sorted(found.jobs), found.listed
    if found.omitted:
        fields["stalePeriodsOmitted"] = found.omitted
    return fields


def set_planned_stale(status: BackfillStatus, found: Staleness) -> None:
    """Also stores which periods had run, since by the end others will have succeeded on the new results."""
    status.update(stale_fields(found))
    if not 0 < len(found.affected) <= _MOST_RANGES_STORED:
        return
    fits = sum(map(len, found.affected.values())) <= _MOST_RANGES_STORED
    affected: list[JobPeriods] = [
        {"namespace": job.key[0], "job": job.name, "ranges": (periods if fits else periods.hull()).texts()}
        for job, periods in found.affected.items()
    ]
    status["affected"] = affected


def settle_stale(state: State, backfill: Backfill, status: BackfillStatus) -> bool:
    """For a Backfill that has nothing more to run. Takes a few steps, and tells whether the status is now final."""
    if "affected" not in status:
        return True
    if backfill.stale_search is None:
        among = {(each["namespace"], each["job"]): Intervals.parse(each["ranges"]) for each in status["affected"]}
        ran = {progress.job: progress.ran for progress in backfill.jobs if progress.job.uid == progress.job_uid}
        backfill.stale_search = find_stale(ran, backfill.meta.created, among)
    try:
        for _ in range(_SEARCH_STEPS_AT_ONCE):
            next(backfill.stale_search)
    except StopIteration as done:
        backfill.stale_search = None
        del status["affected"]
        status.pop("staleDependants", None)
        status.pop("stalePeriods", None)
        status.pop("stalePeriodsOmitted", None)
        status.update(stale_fields(done.value))
        return True
    state.requeue(Stage.BACKFILL, backfill, at=state.now + 0.001)
    return False

"""Holds a period until the upstream periods that it matches have succeeded."""

from tidewheel.api.instance import Phase
from tidewheel.api.reasons import Reason
from tidewheel.engine.lookups.candidate import Candidate, UpstreamMatch
from tidewheel.engine.lookups.survey import ENDINGS, first_to_be_backfilled, survey
from tidewheel.engine.lookups.upstreams import upstream_matches
from tidewheel.engine.model.gate import Gate
from tidewheel.engine.model.objects import Job
from tidewheel.engine.model.verdict import Verdict, blocker_name, object_blocker, period_blocker
from tidewheel.periods.record import Segment
from tidewheel.periods.windows import previous_cycle

GATE = Gate("Dependencies", 80, "Dependencies", always_shown=True)


def check(run: Candidate) -> Verdict | None:
    objections = [verdict for found in upstream_matches(run) if (verdict := _check_one(run, found))]
    return min(objections, key=_severity, default=None)


def _severity(verdict: Verdict) -> tuple[bool, bool, bool]:
    """A cancellation comes first, then what needs a person, then what only needs time."""
    return verdict.phase != Phase.CANCELED, not verdict.needs_backfill, verdict.reason == Reason.UPSTREAM


def _check_one(run: Candidate, found: UpstreamMatch) -> Verdict | None:
    upstream, window, waiters = found.upstream, found.window, found.upstream.recorder.dependants
    if run.spec.ignore_dependencies:
        if upstream.name in run.compiled.reads_upstreams and window.last is not None:
            run.subscribe(waiters, window.last, window.last)
        return None
    if run.backfill_progress:
        run.subscribe(waiters, window.lo, window.hi)
        if (backfilled := first_to_be_backfilled(upstream, window.lo, window.hi)) is not None:
            return _waiting(run, upstream, backfilled)
        if run.backfill_spec and run.backfill_spec.ignore_dependencies:
            return None
    elif upstream.backfills and (window.first is None or window.require == "All"):
        # A period from before the upstream's `start` is in no match until it has ended.
        before_match = window.hi if window.first is None else window.first - 1
        if (backfilled := first_to_be_backfilled(upstream, window.lo, before_match)) is not None:
            run.subscribe(waiters, window.lo, window.hi)
            return _waiting(run, upstream, backfilled)
    if upstream.record.timetable and upstream.record.timetable.provisional:
        run.subscribe(waiters, window.lo, window.hi)
        message = f"the periods of {upstream.name} are unknown while its calendar is missing"
        return Verdict(Phase.WAITING, Reason.UPSTREAM, message, object_blocker("Job", upstream.key))
    return _check_window(run, found) or _check_previous_cycle(run, found)


def _check_window(run: Candidate, found: UpstreamMatch) -> Verdict | None:
    upstream, window, periods = found.upstream, found.window, found.survey
    if periods is None or window.first is None or window.last is None:
        run.subscribe(upstream.recorder.dependants, window.lo, window.hi)
        if window.cancels and run.backfill_progress is None:
            message = f"{upstream.name} has no period in its Traditional window"
            return Verdict(Phase.CANCELED, Reason.NO_UPSTREAM_PERIOD, message)
        return None
    run.subscribe(upstream.recorder.dependants, window.first, window.last)
    if found.any_one_will_do and periods.success is not None:
        return None
    if found.any_one_will_do and periods.unfinished is not None:
        return _waiting(run, upstream, periods.unfinished)
    may_have_succeeded = found.any_one_will_do and periods.restored is not None
    if periods.failure and not may_have_succeeded and found.dependency.on_failure != "Continue":
        return _failed(run, upstream, periods.failure, cancels=found.dependency.on_failure == "Cancel")
    if periods.restored:  # it is not known to have failed, so onFailure does not apply
        return _failed(run, upstream, periods.restored, cancels=False)
    return None if periods.unfinished is None else _waiting(run, upstream, periods.unfinished)


def _check_previous_cycle(run: Candidate, found: UpstreamMatch) -> Verdict | None:
    if not found.dependency.after_previous_cycle or run.timetable is None:
        return None
    upstream = found.upstream
    before = previous_cycle(found.dependency, run.timetable, run.plan_time, upstream.record)
    run.subscribe(upstream.recorder.dependants, before.lo, before.hi)
    unfinished = survey(upstream, before.lo, before.hi).unfinished
    return None if unfinished is None else _waiting(run, upstream, unfinished, " of the cycle before")


def _waiting(run: Candidate, upstream: Job, plan_time: int, which: str = "") -> Verdict:
    blocker = period_blocker(upstream, plan_time)
    message = f"waiting for {blocker_name(blocker, run.job)}{which}"
    return Verdict(Phase.WAITING, Reason.UPSTREAM, message, blocker, {"needs": "End"})


def _failed(run: Candidate, upstream: Job, period: Segment, *, cancels: bool) -> Verdict:
    blocker = period_blocker(upstream, period.first)
    ending = f"is from before {upstream.name} was created" if period.virtual else ENDINGS[period.outcome]
    message = f"{blocker_name(blocker, run.job)} {ending}"
    if cancels:
        return Verdict(Phase.CANCELED, Reason.UPSTREAM_FAILED, message, blocker)
    if period.virtual:
        message += f": backfill {upstream.name}, give it a later schedule.start, or set ignoreDependencies here"
    return Verdict(Phase.WAITING, Reason.UPSTREAM_FAILED, message, blocker, needs_backfill=period.virtual)

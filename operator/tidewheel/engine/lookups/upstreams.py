"""The upstream periods that a run waits for, and the record of those that it uses."""

from dataclasses import replace
from itertools import islice

from tidewheel.api.dependency import Dependency
from tidewheel.api.instance import Phase
from tidewheel.api.outputs import with_outputs
from tidewheel.api.reasons import Reason
from tidewheel.api.status import UpstreamUse
from tidewheel.engine.lookups.candidate import Candidate, UpstreamMatch
from tidewheel.engine.lookups.survey import survey
from tidewheel.engine.model.objects import Instance, Job
from tidewheel.engine.model.run_log import matched_upstreams, merged_outputs
from tidewheel.periods.clock import local_text
from tidewheel.periods.history import Detail
from tidewheel.periods.record import Outcome, Segment
from tidewheel.periods.windows import Match, match

_RUNS_RECORDED = 24


def upstream_matches(run: Candidate) -> list[UpstreamMatch]:
    """One for each dependency. A run that is not a period has none."""
    if run.cached_matches is None:
        links = zip(run.compiled.spec.dependencies, run.job.upstreams, strict=True) if run.timetable else ()
        run.cached_matches = [_match(run, dependency, upstream) for dependency, upstream in links]
    return run.cached_matches


def upstreams_used(run: Candidate) -> list[UpstreamUse]:
    if run.cached_upstreams is None:
        run.cached_upstreams = [_use(run, found) for found in upstream_matches(run)]
    return run.cached_upstreams


def logged_names(upstream: Job) -> set[str]:
    """The names, with their namespace, under which a dependant's run may have recorded it."""
    return {f"{upstream.key[0]}/{name}" for name in (upstream.name, *upstream.recorder.contents.previous_names)}


def _match(run: Candidate, dependency: Dependency, upstream: Job) -> UpstreamMatch:
    assert run.timetable is not None
    window = match(dependency, run.timetable, run.plan_time, upstream.record)
    if run.spec.run > 1:
        window = as_matched_before(window, upstream, _matched_by_last_run(run))
    ignored = run.spec.ignore_dependencies or (run.backfill_spec and run.backfill_spec.ignore_dependencies)
    if ignored or window.first is None or window.last is None:
        return UpstreamMatch(dependency, upstream, window)
    return UpstreamMatch(dependency, upstream, window, survey(upstream, window.first, window.last))


def _matched_by_last_run(run: Candidate) -> list[tuple[str, int]]:
    if earlier := run.instance and run.instance.status.get("earlierUpstreams"):
        return matched_upstreams(earlier, run.job.key[0])
    return (run.job.recorder.contents.runs.last_of_period(run.plan_time) or {}).get("upstreams", [])


def as_matched_before(window: Match, upstream: Job, matched: list[tuple[str, int]]) -> Match:
    """An edit of the upstream's schedule may have added later periods to the window, which the run did not read."""
    names = logged_names(upstream)
    last = max((t for key, t in matched if key in names and window.lo <= t <= window.hi), default=None)
    if last is None or window.first is None or window.last is None or last >= window.last:
        return window
    then, now = upstream.record.at(last), upstream.record.at(window.last)
    if then is None or now is None or then.timetable.recurrence == now.timetable.recurrence:
        return window
    return replace(window, first=min(window.first, last), last=last)


def _use(run: Candidate, found: UpstreamMatch) -> UpstreamUse:
    upstream, first, latest = found.upstream, found.window.first, found.latest
    use: UpstreamUse = {"job": upstream.name}
    if upstream.key[0] != run.job.key[0]:
        use["namespace"] = upstream.key[0]
    period = upstream.record.at(latest) if latest is not None else None
    if period is None or first is None:
        return use
    use["first"] = local_text(first, period.timetable.zone)
    use["last"] = local_text(period.first, period.timetable.zone)
    instance = upstream.periods.get(period.first)
    recorded = Phase.SUCCEEDED if period.outcome.is_success else period.outcome
    use["phase"] = instance.observed.phase if instance else recorded
    times = [period.first] if first == period.first else sorted(upstream.periods, reverse=True)
    existing = (upstream.periods[t] for t in times if first <= t <= period.first and t in upstream.periods)
    if runs := list(islice(existing, _RUNS_RECORDED)):
        use["runs"] = [{"instance": used.name, "run": used.spec.run} for used in reversed(runs)]
    if upstream.name in run.compiled.reads_upstreams:
        use.update(_outputs_of_period(upstream, period, instance))
    return with_outputs(use, use["outputs"]) if "outputs" in use else use


def _outputs_of_period(job: Job, period: Segment, instance: Instance | None) -> UpstreamUse:
    """Whatever was written counts, also if the period was then forced or canceled. No outputs at all are empty for a
    period that ran to its end, and absent for any other."""
    if instance and instance.is_open:
        return {}
    if instance and (outputs := merged_outputs(instance.stored.read())):
        return {"outputs": outputs}
    if period.facts.has_outputs is not False and not (instance and _shows_how_it_ran(instance)):
        logged = job.recorder.contents.runs.last_of_period(period.first, started=True)
        return {"outputs": logged["outputs"]} if logged and "outputs" in logged else {"outputsLost": True}
    ran = period.outcome in (Outcome.SUCCEEDED, Outcome.FAILED) and period.facts.detail is Detail.NONE
    return {"outputs": {}} if ran and not period.virtual else {}


def _shows_how_it_ran(instance: Instance) -> bool:
    return instance.observed.started or (instance.observed.reason == Reason.DRY_RUN and not instance.observed.not_run)

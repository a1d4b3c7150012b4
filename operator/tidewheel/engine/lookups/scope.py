"""The names that a run's expressions see."""

from collections.abc import Iterable, Mapping

from tidewheel.api.base import Json
from tidewheel.api.status import NodeStatus, UpstreamUse
from tidewheel.engine.lookups.candidate import Candidate
from tidewheel.engine.lookups.upstreams import upstreams_used
from tidewheel.engine.model.definition import Definition
from tidewheel.engine.model.messages import event_names
from tidewheel.engine.model.objects import Instance, Job
from tidewheel.periods.expressions import Condition, Scope, Template
from tidewheel.periods.record import Record
from tidewheel.periods.timetable import Timetable


def candidate_scope(run: Candidate, expressions: Iterable[Condition | Template] = ()) -> Scope:
    """Before the start. It has the Job's parameters if one of `expressions` reads them."""
    upstreams = upstreams_used(run) if run.compiled.reads_upstreams else []
    scope = scope_with(run, run.compiled.definition, upstreams, {})
    if any(reads(expression, "parameters") for expression in expressions):
        render_parameters(scope, run.compiled.parameters, run.spec.parameters)
    return scope


def started_scope(instance: Instance, definition: Definition, nodes: Mapping[str, NodeStatus]) -> Scope:
    """After the start, with the upstream runs that the status has pinned."""
    return scope_with(instance, definition, instance.status.get("upstreams", []), nodes)


def render_parameters(scope: Scope, templates: dict[str, Template], literal: Mapping[str, str]) -> dict[str, str]:
    """Also puts them into the scope, for the expressions that follow."""
    values: dict[str, str] = {}
    scope.names["parameters"] = values
    for name, template in templates.items():
        values[name] = literal[name] if name in literal else template.render(scope)
    return values


def reads(expression: Condition | Template, root: str) -> bool:
    return any(name == root for name, _ in expression.references)


def scope_with(
    run: Candidate | Instance, definition: Definition, upstreams: list[UpstreamUse], nodes: Mapping[str, NodeStatus]
) -> Scope:
    job, timetable = run.job, run.timetable
    upstream: Json = {dependency.job: {} for dependency in (job.spec.dependencies if job.spec else ())}
    for use in reversed(upstreams):
        upstream[use["job"]] = {part: value for part, value in use.items() if part in ("phase", "outputs")}
    names = {
        "job": job.name,
        "instance": run.name,
        "upstream": upstream,
        "nodes": {name: {"phase": str(s["phase"]), "outputs": s.get("outputs", {})} for name, s in nodes.items()},
        "parameters": {},
    }
    if run.spec.event:
        names["event"] = event_names(run.spec.event)
    lost = frozenset(use["job"] for use in upstreams if use.get("outputsLost"))
    previous = _previous_plan_time(job, timetable, run.plan_time)
    zone = timetable.zone if timetable else definition.zone
    return Scope(run.plan_time, previous, zone, job.days, names, lost, calendar_is_known=job.exists)


def _previous_plan_time(job: Job, own: Timetable | None, plan_time: int) -> int:
    previous = _previous_on_record(job.record, own, plan_time)
    # A period from before the Job's creation is on record only once it has ended.
    between = job.open_periods.irange(previous + 1, plan_time - 1, reverse=True) if job.open_periods else ()
    return next((time for time in between if job.open_periods[time].has_started), previous)


def _previous_on_record(record: Record, own: Timetable | None, plan_time: int) -> int:
    """The record comes first, so that no time is left out or loaded twice after an edit of the schedule."""
    time = plan_time
    # Extended, or a period from before `start` would reach back to whichever one was last backfilled.
    while (earlier := record.before(time, extended=True)) is not None:
        period = record.at(earlier, extended=True)
        if period is None or period.virtual:
            break
        if not record.is_filler(earlier, period.timetable):
            return earlier
        time = earlier
    schedule = own or record.timetable
    previous = schedule.previous(plan_time) if schedule else plan_time
    # Behind a period that never ran, a later schedule may have backfilled one that is nearer than that.
    nearer = (
        span.last for span in record.stored(previous + 1, time - 1) if not record.is_filler(span.last, span.timetable)
    )
    return max(nearer, default=previous)

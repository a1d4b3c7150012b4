"""Whether a run is real, dry or skipped, and what decided it."""

from tidewheel.engine.lookups.candidate import Candidate, ModeDecision
from tidewheel.engine.lookups.scope import candidate_scope, reads, render_parameters
from tidewheel.engine.model.observed_status import BY_MODE
from tidewheel.periods.expressions import ExpressionError, OutputsAbsent

_NORMAL = ModeDecision("Normal")


def mode_of(run: Candidate) -> ModeDecision:
    """Raises ExpressionError for a rule that cannot be evaluated, and OutputsAbsent for outputs that the run lacks."""
    run.cached_mode = run.cached_mode or decide_mode(run, require_outputs=True)
    return run.cached_mode


def decide_mode(run: Candidate, *, require_outputs: bool) -> ModeDecision:
    spec = run.compiled.spec
    if spec.mode != "Normal":
        return ModeDecision(spec.mode, BY_MODE)
    if run.timetable and run.job.record.is_filler(run.plan_time, run.timetable):
        return ModeDecision("DryRun", "fillOffDays")
    day_off = _by_calendar(run)
    try:
        decision = _by_rule(run) or day_off or _NORMAL
        if require_outputs and decision.mode == "Normal" and run.compiled.reads_upstreams:
            _require_outputs(run)
    except OutputsAbsent:
        if day_off is None:
            raise
        return day_off
    return decision


def _by_rule(run: Candidate) -> ModeDecision | None:
    if not run.compiled.rules:
        return None
    scope = candidate_scope(run)
    for rule, condition in run.compiled.rules:
        if reads(condition, "parameters") and not scope.names["parameters"]:
            render_parameters(scope, run.compiled.parameters, run.spec.parameters)
        if condition.holds(scope):
            return None if rule.mode == "Default" else ModeDecision(rule.mode, f"rule {rule.name}")
    return None


def _by_calendar(run: Candidate) -> ModeDecision | None:
    """For periods only. By today's calendar and policy, since an edit applies to every run that has not started."""
    reference = run.compiled.spec.calendar
    if reference is None or run.job.days is None or run.timetable is None:
        return None
    timetable = run.job.day_off_timetable(run.timetable)
    dry = timetable.day_off(run.plan_time) or timetable.omits(run.plan_time)
    return ModeDecision("DryRun", f"calendar {reference.name}") if dry else None


def _require_outputs(run: Candidate) -> None:
    """A run must not start only to fail on outputs that a rerun of its upstream would supply."""
    scope = candidate_scope(run)
    for _, address in run.compiled.awaited:
        if reads(address, "upstream") or reads(address, "parameters"):
            address.render(candidate_scope(run, [address]))
    for step in run.compiled.definition.steps.values():
        if step.name in run.spec.skip_nodes or not any(reads(part, "upstream") for part in step.expressions()):
            continue
        when = step.when
        try:
            if when is None or reads(when, "parameters") or reads(when, "nodes") or when.holds(scope):
                render_parameters(scope, step.parameters, run.spec.parameters)
                if when:
                    when.holds(scope)
        except OutputsAbsent:
            raise
        except ExpressionError:
            pass  # it may read an earlier node; if it is wrong, it fails when its node is reached

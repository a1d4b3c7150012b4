"""What a run would execute if it started now, for a person who is about to ask for it or allow it."""

import shlex
from collections import Counter
from itertools import islice

from tidewheel.api.backfill import BackfillSpec
from tidewheel.api.base import Json
from tidewheel.engine.instances.confirmation import settled_upstreams
from tidewheel.engine.instances.kept_nodes import kept_nodes
from tidewheel.engine.instances.start import candidate_of
from tidewheel.engine.instances.steering import next_status
from tidewheel.engine.jobs.readiness import problem_in_files
from tidewheel.engine.lookups.candidate import Candidate, ModeDecision
from tidewheel.engine.lookups.parameter_values import parameter_values
from tidewheel.engine.lookups.run_mode import decide_mode
from tidewheel.engine.model.compiled_job import work_digest
from tidewheel.engine.model.definition import Step
from tidewheel.engine.model.objects import Instance, Job, JobPlan
from tidewheel.engine.model.state import State
from tidewheel.engine.preview.plan import UNKNOWN_MODE, upstreams_in_rules
from tidewheel.periods.expressions import ExpressionError, OutputsAbsent

_FAILS = "Fails"  # as a mode: a rule cannot be evaluated, which fails the run
_MOST_CHECKED = 2000  # periods of a Job whose mode a preview works out


def coming_run(state: State, instance: Instance) -> Json:
    """For an instance of a loaded state that has not started, or asks for its next run. Its Job must have compiled."""
    active = instance.activate()
    if instance.wants_next_run:
        active.status = next_status(active.status, instance.spec.run, state.now)
    run, status = candidate_of(state, instance, active), active.status
    upstreams = None if problem_in_files(run.job) else settled_upstreams(run)
    run.cached_upstreams = status["upstreams"] = upstreams or []
    status["steering"] = {**status.get("steering", {}), "parameters": run.spec.parameters}
    definition = run.compiled.definition
    kept = kept_nodes(instance, status.get("nodes", {}), run.spec.rerun_from, definition)
    known, expressions = parameter_values(run, upstreams)
    mode, decided_by = _mode(run, has_upstreams=upstreams is not None)
    return {
        "definition": work_digest(run.compiled.spec),
        "mode": mode,
        "decidedBy": decided_by,
        "parameters": known,
        "expressions": expressions,
        "nodes": [
            _node(step, step.name in kept, step.name in run.spec.skip_nodes) for step in definition.steps.values()
        ],
        "ignoreDependencies": run.spec.ignore_dependencies,
        "needsConfirmation": run.compiled.spec.require_confirmation,
    }


def coming_periods(job: Job, spec: BackfillSpec, plan: JobPlan) -> Json:
    """The modes of the first periods that a Backfill would run of a Job, and the parameters of the very first."""
    if job.compiled is None:
        return {"modes": {}, "parameters": {}, "expressions": {}}
    own = job.default_instance_spec.model_copy(update={"parameters": spec.parameters})
    periods = (
        Candidate(job, job.period_name(time, each.timetable), time, each.timetable, own, False, cached_upstreams=[])
        for lo, hi in plan.to_run
        for each in job.record.segments(lo, hi, extended=True)
        for time in each.periods()
    )
    runs = list(islice(periods, _MOST_CHECKED))
    known, expressions = parameter_values(runs[0], None) if runs else ({}, {})
    return {
        "definition": work_digest(job.compiled.spec),
        "modes": dict(Counter(_mode(run, has_upstreams=False).mode for run in runs)),
        "parameters": known,
        "expressions": expressions,
    }


def _mode(run: Candidate, *, has_upstreams: bool) -> ModeDecision:
    if run.compiled.spec.mode == "Normal" and not has_upstreams and upstreams_in_rules(run.compiled):
        return ModeDecision(UNKNOWN_MODE)
    try:
        return decide_mode(run, require_outputs=False)
    except OutputsAbsent:
        return ModeDecision(UNKNOWN_MODE)
    except ExpressionError:
        return ModeDecision(_FAILS)


def _node(step: Step, is_kept: bool, is_passed_over: bool) -> Json:
    container = step.template["spec"]["containers"][0]
    parts = (container.get(field) for field in ("command", "args"))
    return {
        "name": step.name,
        "mode": "Kept" if is_kept else "PassedOver" if is_passed_over else step.mode,
        "when": step.when.source if step.when else None,
        "image": str(container["image"]),
        "command": shlex.join(str(word) for part in parts if isinstance(part, list) for word in part),
    }

"""Ends a dry or skipped run, and holds a real one that lacks the upstream outputs that it reads."""

from tidewheel.api.instance import Phase
from tidewheel.api.reasons import Reason
from tidewheel.engine.lookups.candidate import Candidate
from tidewheel.engine.lookups.run_mode import mode_of
from tidewheel.engine.lookups.upstreams import upstream_matches, upstreams_used
from tidewheel.engine.model.gate import Gate
from tidewheel.engine.model.observed_status import BY_MODE
from tidewheel.engine.model.verdict import Verdict, blocker_name, period_blocker
from tidewheel.periods.expressions import ExpressionError, OutputsAbsent

GATE = Gate("Mode", 100, "Mode", always_shown=True)


def check(run: Candidate) -> Verdict | None:
    try:
        decision = mode_of(run)
    except OutputsAbsent as error:
        return _outputs_absent(run, error)
    except ExpressionError as error:
        return Verdict(Phase.FAILED, Reason.EXPRESSION_ERROR, str(error))
    cause = "the Job's mode" if decision.decided_by == BY_MODE else decision.decided_by
    if decision.mode == "DryRun":
        return Verdict(Phase.SUCCEEDED, Reason.DRY_RUN, f"dry run, by {cause}")
    if decision.mode == "Skip":
        return Verdict(Phase.SKIPPED, Reason.SKIPPED, f"skipped, by {cause}")
    return None


def _outputs_absent(run: Candidate, error: OutputsAbsent) -> Verdict:
    found = next((found for found in upstream_matches(run) if found.upstream.name == error.job), None)
    if found is None or found.latest is None:
        message = f"{error}: no period of {error.job} is matched; use default()"
        return Verdict(Phase.FAILED, Reason.EXPRESSION_ERROR, message)
    run.subscribe(found.upstream.recorder.dependants, found.latest, found.latest)
    blocker = period_blocker(found.upstream, found.latest)
    lost = any(use["job"] == error.job and use.get("outputsLost") for use in upstreams_used(run))
    cause = "it was pruned, and the history no longer has them" if lost else "it was dry or forced"
    message = f"{blocker_name(blocker, run.job)} has no outputs ({cause}): rerun it"
    return Verdict(Phase.WAITING, Reason.UPSTREAM, message, blocker, {"needs": "Outputs"})

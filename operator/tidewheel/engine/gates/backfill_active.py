"""Holds a backfilled run while its Backfill is suspended, or is about to stop for a failure."""

from tidewheel.api.instance import Phase
from tidewheel.api.reasons import Reason
from tidewheel.engine.lookups.candidate import Candidate
from tidewheel.engine.model.gate import Gate
from tidewheel.engine.model.objects import Backfill
from tidewheel.engine.model.verdict import Verdict, object_blocker

GATE = Gate("BackfillActive", 130, "Backfill")


def check(run: Candidate) -> Verdict | None:
    progress, spec = run.backfill_progress, run.backfill_spec
    if progress is None or spec is None or not (run.instance and run.instance.is_backfilled):
        return None
    if spec.suspend:
        return _waiting(progress.backfill, "suspended")
    # A failure frees its slot at once, but the Backfill counts it only when it is stored.
    claimed = (other for each in progress.backfill.jobs for other in each.claimed.values())
    if spec.stop_on_failure and any(other.phase == Phase.FAILED and not other.wants_next_run for other in claimed):
        run.recheck_at(run.now + 1)
        return _waiting(progress.backfill, "stopping")
    return None


def _waiting(backfill: Backfill, state: str) -> Verdict:
    blocker = object_blocker("Backfill", backfill.key)
    return Verdict(Phase.WAITING, Reason.BACKFILL, f"Backfill {backfill.key[1]} is {state}", blocker)

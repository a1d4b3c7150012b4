"""Under `requireConfirmation`, holds a run until a person has confirmed it."""

from tidewheel.api.instance import Phase
from tidewheel.api.reasons import Reason
from tidewheel.engine.lookups.candidate import Candidate
from tidewheel.engine.model.gate import Gate
from tidewheel.engine.model.verdict import Verdict

GATE = Gate("Confirmation", 110, "Confirmation", always_shown=True)


def check(run: Candidate) -> Verdict | None:
    if run.compiled.spec.require_confirmation and not run.spec.confirmed:
        return Verdict(Phase.WAITING_CONFIRMATION, Reason.NOT_CONFIRMED, "needs confirmation before it can start")
    return None

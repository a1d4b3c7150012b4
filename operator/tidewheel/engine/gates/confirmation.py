"""Under `requireConfirmation`, holds a run until a person has confirmed it."""

from tidewheel.api.instance import Phase
from tidewheel.api.reasons import Reason
from tidewheel.engine.lookups.candidate import Candidate
from tidewheel.engine.model.gate import Gate
from tidewheel.engine.model.verdict import Verdict

GATE = Gate("Confirmation", 110, "Confirmation", always_shown=True)
_CHANGES = {
    "Steering": "its parameters or its choice of nodes",
    "Job": "the Job's definition",
    "Values": "the value of a parameter",
}


def check(run: Candidate) -> Verdict | None:
    if run.spec.confirmed or not run.compiled.spec.require_confirmation:
        return None
    message = "needs confirmation before it can start"
    if run.instance and (change := run.instance.status.get("confirmationWithdrawn")):
        message += f": {_CHANGES[change]} changed after the last one"
    return Verdict(Phase.WAITING_CONFIRMATION, Reason.NOT_CONFIRMED, message)

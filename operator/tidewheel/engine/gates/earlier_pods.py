"""Holds a rerun until the pods of the run before it have stopped."""

from tidewheel.api.instance import Phase
from tidewheel.api.reasons import Reason
from tidewheel.engine.lookups.candidate import Candidate
from tidewheel.engine.model.gate import Gate
from tidewheel.engine.model.verdict import Verdict

GATE = Gate("EarlierPods", 40, "Earlier pods")


def check(run: Candidate) -> Verdict | None:
    active = run.instance and run.instance.active
    if active and any(each.run != active.status["run"] and not each.has_stopped for each in active.attempts.values()):
        return Verdict(Phase.WAITING, Reason.STOPPING, "waiting for the pods of an earlier run to stop")
    return None

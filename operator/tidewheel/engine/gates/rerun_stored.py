"""Holds a rerun until the stored status has its number, and any run while the stored status says that it has ended.
Otherwise its pods would be taken for an old run's."""

from tidewheel.api.instance import Phase
from tidewheel.api.reasons import Reason
from tidewheel.engine.lookups.candidate import Candidate
from tidewheel.engine.model.gate import Gate
from tidewheel.engine.model.verdict import Verdict

GATE = Gate("RerunStored", 150, "Rerun")


def check(run: Candidate) -> Verdict | None:
    instance = run.instance
    if instance and (1 < instance.status["run"] != instance.observed.run or instance.observed.outcome is not None):
        return Verdict(Phase.WAITING, Reason.RERUN, "about to run again")
    return None

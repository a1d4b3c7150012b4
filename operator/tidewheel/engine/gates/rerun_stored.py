"""Holds a rerun until the stored status has its number. Otherwise a restart would take its pods for an old run's."""

from tidewheel.api.instance import Phase
from tidewheel.api.reasons import Reason
from tidewheel.engine.lookups.candidate import Candidate
from tidewheel.engine.model.gate import Gate
from tidewheel.engine.model.verdict import Verdict

GATE = Gate("RerunStored", 150, "Rerun")


def check(run: Candidate) -> Verdict | None:
    if run.instance and 1 < run.instance.status["run"] != run.instance.observed.run:
        return Verdict(Phase.WAITING, Reason.RERUN, "about to run again")
    return None

"""The gates between a run and its start.

`api.reasons.Gate` lists them in order. Each has a file of its name here, whose `check(run)` gives its objection or
None. The first objection is the run's status.
"""

from collections.abc import Callable
from importlib import import_module

from tidewheel.api.reasons import Gate
from tidewheel.engine.lookups.candidate import Candidate
from tidewheel.engine.model.verdict import Verdict

# The last gate is asked for each node, as the run reaches it.
_CHECKS: dict[Gate, Callable[[Candidate], Verdict | None]] = {
    gate: import_module(f"{__name__}.{gate.name.lower()}").check for gate in Gate if gate is not Gate.TASK_GROUP
}


def first_objection(run: Candidate) -> Verdict | None:
    for gate, check in _CHECKS.items():
        if verdict := check(run):
            return verdict._replace(gate={**(verdict.gate or {}), "name": gate})
    return None

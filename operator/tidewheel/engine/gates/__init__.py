"""The table of the gates between a run and its start.

Each file here is a gate. Its `GATE` gives its name and its position, and its `check(run)` gives its objection or None.
The first objection is the run's status.
"""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from tidewheel.engine.gates import task_group
from tidewheel.engine.lookups.candidate import Candidate
from tidewheel.engine.model.gate import Gate
from tidewheel.engine.model.verdict import Verdict


@cache
def _checks() -> dict[Gate, Callable[[Candidate], Verdict | None]]:
    """Without the task group, which is asked for each node as the run reaches it."""
    modules = [import_module(f"{__name__}.{file.name}") for file in iter_modules(__path__)]
    modules.sort(key=lambda module: module.GATE.position)
    return {module.GATE: module.check for module in modules if module is not task_group}


def all_gates() -> list[Gate]:
    """In the order in which a run meets them."""
    return [*_checks(), task_group.GATE]


def has_passed(gate: Gate, current: str | None) -> bool:
    """Whether a run that is at the gate named `current` has passed this one."""
    return any(each.name == current and gate.position < each.position for each in all_gates())


def first_objection(run: Candidate) -> Verdict | None:
    for gate, check in _checks().items():
        if verdict := check(run):
            return verdict._replace(gate={**(verdict.gate or {}), "name": gate.name})
    return None

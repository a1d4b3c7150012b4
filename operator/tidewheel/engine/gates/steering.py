"""Holds a run whose steering names a node or a parameter that the Job lacks."""

from typing import NamedTuple

from tidewheel.api.instance import InstanceSpec, Phase
from tidewheel.api.reasons import Reason
from tidewheel.engine.lookups.candidate import Candidate
from tidewheel.engine.model.definition import Definition
from tidewheel.engine.model.gate import Gate
from tidewheel.engine.model.verdict import Verdict

GATE = Gate("Steering", 60, "Steering")


class SteeringMistake(NamedTuple):
    field: str
    problem: str

    def __str__(self) -> str:
        return f"{self.field}: {self.problem}"


def check(run: Candidate) -> Verdict | None:
    if mistake := steering_mistake(run.spec, run.compiled.definition):
        return Verdict(Phase.WAITING, Reason.INVALID_STEERING, str(mistake), gate={"field": mistake.field})
    return None


def steering_mistake(spec: InstanceSpec, definition: Definition) -> SteeringMistake | None:
    named = [("skipNodes", name) for name in spec.skip_nodes]
    if spec.rerun_from and spec.rerun_from != "*":
        named.append(("rerunFrom", spec.rerun_from))
    for field, name in named:
        if name not in definition.steps:
            return SteeringMistake(field, f"the Job has no node {name}; it has {', '.join(definition.steps)}")
    if spec.parameters and (unknown := sorted(spec.parameters.keys() - definition.parameter_names)):
        return SteeringMistake("parameters", f"the Job does not declare {', '.join(unknown)}; declare or remove it")
    return None

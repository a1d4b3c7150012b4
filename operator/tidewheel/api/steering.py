"""The rules of steering that the operator, the command line and the console share."""

import re
from enum import StrEnum

from tidewheel.api.base import Json
from tidewheel.api.instance import AT_REST, FINISHED, Phase
from tidewheel.api.labels import PREPARED_RUN
from tidewheel.api.provenance import is_applied

ONE_RUN_FIELDS = ("ignoreDependencies", "skipNodes", "rerunFrom")
_STEERING_FIELDS = ("confirmed", "rerun", "rerunFrom", "cancel", "forceSuccess", "ignoreDependencies", "skipNodes")
_NONE: frozenset[str] = frozenset()
_RUN_NUMBER = re.compile("[0-9]{1,7}")


class Action(StrEnum):
    """What a person can ask of an instance, by the name of its verb."""

    CONFIRM = "confirm"
    RERUN = "rerun"
    FORCE_SUCCESS = "force-success"
    CANCEL = "cancel"

    @property
    def fields(self) -> tuple[str, str, str]:
        """The fields of the spec that ask for it, name the person, and hold the note. They are set together."""
        return _FIELDS[self]

    def applies_in(self, phase: str) -> bool:
        return phase in _PHASES[self]


_FIELDS = {
    Action.CONFIRM: ("confirmed", "confirmedBy", "confirmNote"),
    Action.RERUN: ("rerun", "rerunBy", "rerunNote"),
    Action.FORCE_SUCCESS: ("forceSuccess", "forcedBy", "forceNote"),
    Action.CANCEL: ("cancel", "canceledBy", "cancelNote"),
}
_PHASES = {
    Action.CONFIRM: frozenset(Phase) - AT_REST - {Phase.RUNNING},
    Action.RERUN: AT_REST,
    Action.FORCE_SUCCESS: frozenset(Phase) - {Phase.SUCCEEDED},
    Action.CANCEL: frozenset(Phase) - FINISHED,
}


def applied_steering(instance: Json) -> frozenset[str]:
    """The steering that only an apply has set. The next apply would set it again, whatever became of the run."""
    present = [field for field in _STEERING_FIELDS if instance["spec"].get(field)]
    return frozenset(field for field in present if is_applied(instance["metadata"], field)) if present else _NONE


def current_run(instance: Json) -> int:
    """An apply may set `spec.run` back, since git knows nothing of a rerun by a patch. The run's number never falls."""
    prepared = instance["metadata"].get("annotations", {}).get(PREPARED_RUN, "")
    begun = int(prepared) if _RUN_NUMBER.fullmatch(prepared) else 1
    return int(max(instance["spec"].get("run", 1), instance.get("status", {}).get("run", 1), begun))


def effective_spec(instance: Json) -> Json:
    """The spec without the steering that does not count: what came from an apply is for the first run only."""
    spec: Json = instance["spec"]
    if (run := current_run(instance)) == 1:
        return spec
    ignored = applied_steering(instance)
    return {**{field: value for field, value in spec.items() if field not in ignored}, "run": run}


def is_next_run_requested(*, rerun: bool, spec_run: int, status_run: int) -> bool:
    """`status_run` is 0 until the operator has written a status."""
    return rerun or spec_run > status_run > 0

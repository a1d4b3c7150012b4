"""Keeps the mark of a slow creation on a node for as long as its batch Job may appear. See attempts/creation.py."""

from tidewheel.api.instance import NodePhase
from tidewheel.engine.attempts.creation import await_late_creation
from tidewheel.engine.attempts.tracking import add_attempt, attempt_name
from tidewheel.engine.model.active_run import ActiveRun
from tidewheel.engine.model.attempt import Submission
from tidewheel.engine.model.objects import Instance
from tidewheel.engine.model.stages import Stage
from tidewheel.engine.model.state import State


def follow_slow_creations(state: State, instance: Instance, active: ActiveRun) -> None:
    for name, node in active.status.get("nodes", {}).items():
        if node["phase"] != NodePhase.STARTING:
            continue
        attempt = active.attempts.get(node["batchJob"])
        if attempt is None:
            run, number = active.status["run"], node["attempt"]
            # In a restored copy the mark is for a batch Job of another instance.
            if node.get("slowCreation") and node["batchJob"] == attempt_name(instance, run, name, number):
                await_late_creation(state, add_attempt(state, instance, run, name, number, node.get("taskGroup")))
        elif attempt.is_slow and attempt.needs_creating:
            node["slowCreation"] = True
            if attempt.waits_for_mark and instance.stored.read().get("nodes", {}).get(name, {}).get("slowCreation"):
                state.requeue(Stage.ATTEMPT, attempt)
        elif attempt.submission is not Submission.AWAITED:
            node.pop("slowCreation", None)

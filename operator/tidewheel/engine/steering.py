"""What people ask of an instance through its spec, and how each request is kept to one run."""

from tidewheel.api import labels
from tidewheel.api.base import Json
from tidewheel.api.instance import FINISHED, InstanceSpec, NodePhase, Phase
from tidewheel.api.status import InstanceStatus, RunRecord, Steering
from tidewheel.api.values import format_time
from tidewheel.engine.objects import Instance, Work
from tidewheel.engine.state import State
from tidewheel.ports.requests import encode

AT_REST = FINISHED | {Phase.PAUSED}
ONE_RUN = ("ignoreDependencies", "skipNodes", "rerunFrom")
PASSED_OVER = frozenset({"When", "SkipNodes"})  # reasons of skipped nodes that let later ones go on
_OF_THE_LAST_RUN = ("rerun", "confirmed", "confirmedBy", "cancel", "forceSuccess", "forcedBy")
_RUNS_KEPT = 5


def next_run_patch(instance: Instance, run: int) -> Json:
    """The one write that raises `spec.run` and clears what steered the last run."""
    cleared = (*_OF_THE_LAST_RUN, *instance.applied)
    return {
        "metadata": {"annotations": {labels.PREPARED_RUN: str(run)}},
        "spec": {**dict.fromkeys(cleared), "run": run},
    }


def turn_to_next_run(state: State, instance: Instance, work: Work) -> None:
    status, spec = work.status, instance.spec
    if not (status.get("phase") in AT_REST and instance.facts.phase == status["phase"] and instance.wants_next_run):
        return
    if spec.run == status["run"]:
        work.patch = next_run_patch(instance, spec.run + 1)
    elif instance.prepared_run != spec.run:
        work.patch = next_run_patch(instance, spec.run)
    else:
        work.status = _next_status(status, spec.run, state.now)
        work.definition, work.definition_lost = None, False


def _next_status(last: InstanceStatus, run: int, now: float) -> InstanceStatus:
    steering = last.get("steering", {})
    facts: Json = {**last, **steering, "finishedAt": last.get("finishedAt") or format_time(now)}
    record: RunRecord = {name: facts[name] for name in RunRecord.__annotations__ if name in facts}  # type: ignore[assignment]
    status: InstanceStatus = {
        "run": run,
        "phase": Phase.WAITING,
        "requestedAt": format_time(now),
        "previousRuns": [*last.get("previousRuns", []), record][-_RUNS_KEPT:],
        "conditions": last.get("conditions", []),
        "observedGeneration": last.get("observedGeneration", 0),
    }
    if "planTime" in last:
        status["planTime"] = last["planTime"]
    if "inputs" in last:
        status["inputs"] = last["inputs"]
    done = {
        name: node
        for name, node in last.get("nodes", {}).items()
        if node["phase"] == NodePhase.SUCCEEDED or node.get("reason") in PASSED_OVER
    }
    if done:
        status["nodes"] = done
    return status


def in_force(instance: Instance, status: InstanceStatus) -> InstanceSpec:
    """The spec, with the one-run steering that has moved from it into the status."""
    spec, kept = instance.spec, status.get("steering")
    if not kept or not any(field in kept for field in ONE_RUN):
        return spec
    return spec.model_copy(
        update={
            "ignore_dependencies": spec.ignore_dependencies or kept.get("ignoreDependencies", False),
            "skip_nodes": sorted({*spec.skip_nodes, *kept.get("skipNodes", ())}),
            "rerun_from": spec.rerun_from or kept.get("rerunFrom"),
        }
    )


def nodes_to_skip(instance: Instance, status: InstanceStatus) -> list[str]:
    """A confirmed run passes over what it was confirmed with, whatever the spec has come to say."""
    if status.get("confirmed") and "revision" in status:
        return status.get("steering", {}).get("skipNodes", [])
    return in_force(instance, status).skip_nodes


def one_run_steering(spec: InstanceSpec) -> Steering:
    steering: Steering = {}
    if spec.ignore_dependencies:
        steering["ignoreDependencies"] = True
    if spec.skip_nodes:
        steering["skipNodes"] = sorted(spec.skip_nodes)
    if spec.rerun_from:
        steering["rerunFrom"] = spec.rerun_from
    return steering


def has_cleared_one_run_steering(instance: Instance, work: Work) -> bool:
    """Moves it into the status, then out of the spec, before the run ends: whatever the spec holds afterwards,
    even the same value again, was then set for the next run."""
    leftovers = [field for field in one_run_steering(instance.spec) if field not in instance.applied]
    if not leftovers and not (instance.applied & set(ONE_RUN)):
        return True
    counted = in_force(instance, work.status).model_copy(update={"skip_nodes": nodes_to_skip(instance, work.status)})
    steering = work.status["steering"] = work.status.get("steering", {}) | one_run_steering(counted)
    if leftovers and instance.stored.read().get("steering") == steering:
        work.patch = {"spec": dict.fromkeys(leftovers)}
    return not leftovers


def guard_confirmation(instance: Instance, work: Work) -> None:
    """Withdraws a confirmation that was given for other parameters or nodes."""
    status = work.status
    spec = in_force(instance, status)
    inputs = (
        labels.digest(encode([spec.parameters, sorted(spec.skip_nodes)])) if spec.parameters or spec.skip_nodes else ""
    )
    if inputs != status.get("inputs", "") and spec.confirmed:
        seen = max(work.generation or status.get("observedGeneration", 0), 1 if instance.origin else 0)
        # With more than one edit unseen there is no telling which came first, so the safe answer stands.
        if status.get("confirmed") or instance.meta.generation > seen + 1:
            work.patch = {"spec": {"confirmed": None, "confirmedBy": None}}
            return
    work.generation = instance.meta.generation
    status.pop("inputs", None)
    status.pop("confirmed", None)
    if inputs:
        status["inputs"] = inputs
    if spec.confirmed:
        status["confirmed"] = True


def ignored_note(instance: Instance) -> str:
    if not instance.applied or instance.spec.run == 1:
        return ""
    fields = ", ".join(sorted(instance.applied))
    return f" ({fields} came from an apply and counts for the first run only: patch it away, then set it again)"

"""What people ask of an instance through its spec, and how each request is kept to one run."""

from typing import cast

from tidewheel.api import labels
from tidewheel.api.base import Json
from tidewheel.api.instance import InstanceSpec, NodePhase, Phase
from tidewheel.api.reasons import PASSED_OVER, Reason
from tidewheel.api.status import InstanceStatus, RunRecord, Steering, UpstreamUse, has_started
from tidewheel.api.steering import ONE_RUN_FIELDS, Action
from tidewheel.api.values import format_time
from tidewheel.engine.model.active_run import ActiveRun
from tidewheel.engine.model.copies import next_run_is_restored
from tidewheel.engine.model.objects import Instance
from tidewheel.engine.model.results import record_paused_run

_CLEARED_BY_A_RERUN = tuple(field for action in Action for field in action.fields)
_RUNS_KEPT = 5


def next_run_number(instance: Instance) -> int:
    """An instance that revives a pruned period begins at 1, and the record knows how many runs there have been."""
    period = instance.job.record.at(instance.plan_time, extended=True) if instance.is_period else None
    return max(instance.spec.run, period.facts.runs if period else 0) + 1


def next_run_patch(instance: Instance, run: int) -> Json:
    """The one write that raises `spec.run` and clears what steered the last run."""
    cleared = (*_CLEARED_BY_A_RERUN, *instance.applied)
    request = {labels.RERUN_BY: instance.spec.rerun_by, labels.RERUN_NOTE: instance.spec.rerun_note}
    if instance.wants_next_run and next_run_is_restored(instance):
        request[labels.RESTORED_RUN] = str(run)
    return {
        "metadata": {"annotations": {labels.PREPARED_RUN: str(run), **request}},
        "spec": {**dict.fromkeys(cleared), "run": run},
    }


def begin_next_run_if_requested(instance: Instance, active: ActiveRun, now: float) -> None:
    status, spec, phase = active.status, instance.spec, instance.observed.phase
    if not (Action.RERUN.applies_in(phase) and status.get("phase") == phase and instance.wants_next_run):
        return
    if 0 < instance.observed.run < status["run"]:
        return  # the requested run has already ended, in the phase of the last, and is yet to be stored
    is_copied = next_run_is_restored(instance)
    if spec.run == status["run"]:
        active.patch = next_run_patch(instance, next_run_number(instance))
    elif instance.prepared_run != spec.run and not is_copied:
        active.patch = next_run_patch(instance, spec.run)
    elif _last_run_is_stored(instance):
        active.status = {**next_status(status, spec.run, now), "uid": instance.meta.uid}
        active.definition, active.definition_lost = None, False
        if is_copied:
            active.status["restored"] = True


def _last_run_is_stored(instance: Instance) -> bool:
    """The next run replaces the status, so the history must have this one first."""
    job = instance.job
    if job.histories.head_name is None:
        return True
    if instance.recorded_in is None and instance.observed.phase == Phase.PAUSED:
        record_paused_run(instance)
    if not (stored := job.history_is_stored_for(instance)):
        job.wake_when_history_is_stored(instance)
    return stored


def sign_run(instance: Instance, status: InstanceStatus, reason: str) -> None:
    """Notes who asked for a run that has come to rest, and who ended it. Who confirmed it was noted at its start."""
    spec, claim = instance.spec, instance.claim
    of_backfill = (claim.by, claim.note) if claim and claim.run == spec.run else (None, None)
    people = {"rerunBy": of_backfill if instance.is_backfilled else instance.rerun_request or (None, None)}
    if reason == Reason.FORCED:
        people["forcedBy"] = (spec.forced_by, spec.force_note) if spec.force_success else of_backfill
    elif reason == Reason.CANCELED:
        people["canceledBy"] = spec.canceled_by, spec.cancel_note
    steering: Json = {**status.get("steering", {})}
    for field, (name, note) in people.items():
        if name:
            steering[field] = name
        if note and note not in steering.get("notes", ()):
            steering["notes"] = [*steering.get("notes", ()), note]
    if steering:
        status["steering"] = cast(Steering, steering)


def next_status(last: InstanceStatus, run: int, now: float) -> InstanceStatus:
    ended: Json = {**last, **last.get("steering", {}), "finishedAt": last.get("finishedAt") or format_time(now)}
    record = cast(RunRecord, {name: ended[name] for name in RunRecord.__annotations__ if name in ended})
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
    if matched := last.get("upstreams") or last.get("earlierUpstreams"):
        kept = ("job", "namespace", "last")
        status["earlierUpstreams"] = [cast(UpstreamUse, {k: v for k, v in use.items() if k in kept}) for use in matched]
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


def spec_in_force(instance: Instance, status: InstanceStatus) -> InstanceSpec:
    """The spec, with the one-run steering that has moved from it into the status."""
    spec, moved = instance.spec, status.get("steering")
    if not moved or not any(field in moved for field in ONE_RUN_FIELDS):
        return spec
    return spec.model_copy(
        update={
            "ignore_dependencies": spec.ignore_dependencies or moved.get("ignoreDependencies", False),
            "skip_nodes": sorted({*spec.skip_nodes, *moved.get("skipNodes", ())}),
            "rerun_from": spec.rerun_from or moved.get("rerunFrom"),
        }
    )


def nodes_to_skip(instance: Instance, status: InstanceStatus) -> list[str]:
    """A confirmed run passes over the nodes that it was confirmed with, whatever the spec says later."""
    if status.get("confirmed") and has_started(status):
        return status.get("steering", {}).get("skipNodes", [])
    return spec_in_force(instance, status).skip_nodes


def one_run_steering(spec: InstanceSpec) -> Steering:
    steering: Steering = {}
    if spec.ignore_dependencies:
        steering["ignoreDependencies"] = True
    if spec.skip_nodes:
        steering["skipNodes"] = sorted(spec.skip_nodes)
    if spec.rerun_from:
        steering["rerunFrom"] = spec.rerun_from
    return steering


def clear_one_run_steering(instance: Instance, active: ActiveRun) -> bool:
    """Stores it in the status and then removes it from the spec, and tells whether that is done.

    This happens before the run ends, so whatever the spec holds afterwards was set for the next run.
    """
    status = active.status
    in_spec = [field for field in one_run_steering(instance.spec) if field not in instance.applied]
    if not in_spec and instance.applied.isdisjoint(ONE_RUN_FIELDS):
        return True
    used = spec_in_force(instance, status).model_copy(update={"skip_nodes": nodes_to_skip(instance, status)})
    steering = status["steering"] = status.get("steering", {}) | one_run_steering(used)
    if in_spec and instance.stored.read().get("steering") == steering:
        active.patch = {"spec": dict.fromkeys(in_spec)}
    return not in_spec


def ignored_steering_note(instance: Instance) -> str:
    if not instance.applied or instance.spec.run == 1:
        return ""
    fields = ", ".join(sorted(instance.applied))
    return f" ({fields} came from an apply and counts for the first run only: patch it away, then set it again)"

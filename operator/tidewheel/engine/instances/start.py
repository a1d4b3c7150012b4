"""A run that has not started: taking it through the gates, and starting it."""

from typing import cast

import orjson

from tidewheel.api.instance import NodePhase, Phase
from tidewheel.api.reasons import Reason
from tidewheel.api.status import GateStatus, InstanceStatus
from tidewheel.api.values import format_time, parse_time
from tidewheel.engine.gates import first_objection, has_passed, job_ready, task_group
from tidewheel.engine.instances.kept_nodes import kept_nodes
from tidewheel.engine.instances.launch import START_FIELDS
from tidewheel.engine.instances.run import reconcile_running
from tidewheel.engine.instances.steering import one_run_steering, spec_in_force
from tidewheel.engine.lookups.candidate import Candidate
from tidewheel.engine.lookups.run_mode import mode_of
from tidewheel.engine.lookups.upstreams import upstreams_used
from tidewheel.engine.model.active_run import ActiveRun
from tidewheel.engine.model.objects import Instance
from tidewheel.engine.model.sizes import fits_in_instance
from tidewheel.engine.model.state import State
from tidewheel.engine.model.verdict import Verdict


def candidate_of(state: State, instance: Instance, active: ActiveRun) -> Candidate:
    return Candidate(
        instance.job,
        instance.name,
        instance.plan_time,
        instance.timetable,
        spec_in_force(instance, active.status),
        live=instance.is_live,
        now=state.now,
        instance=instance,
        waiter=instance,
        subscriptions=active.subscriptions,
        backfill_progress=instance.backfill_progress,
        default_expiry=state.settings.expire_after,
        pollers=state.pollers,
    )


def reconcile_pending(state: State, instance: Instance, active: ActiveRun) -> Verdict:
    run = candidate_of(state, instance, active)
    verdict = first_objection(run)
    _keep_waiting_since(active.status, verdict)
    if verdict is None:
        return _start(state, instance, active, run)
    if verdict.reason in (Reason.DRY_RUN, Reason.SKIPPED):
        _record_inputs(active.status, run)
        active.status.pop("nodes", None)
        if not fits_in_instance(run.spec, active.status):
            _drop_unused_inputs(active.status)
    return verdict


def recover_start(active: ActiveRun) -> None:
    """After a crash between creating a run's first batch Job and storing its status."""
    for attempt in active.attempts.values():
        if attempt.start_annotation and attempt.run == active.status["run"]:
            start, earlier = orjson.loads(attempt.start_annotation), active.status.get("nodes", {})
            active.status.update(cast(InstanceStatus, {name: start[name] for name in START_FIELDS if name in start}))
            active.status["nodes"] = {
                name: {**earlier[name], "kept": True} for name in start["kept"] if name in earlier
            } | start.get("passedOver", {})
            active.status["phase"] = Phase.RUNNING
            return


def _keep_waiting_since(status: InstanceStatus, verdict: Verdict | None) -> None:
    if verdict and verdict.waiting_since:
        status["waitingForObjectsSince"] = format_time(verdict.waiting_since)
    # A Job that is not ready for a while does not restart the timeout.
    elif verdict is None or (verdict.gate and has_passed(job_ready.GATE, verdict.gate["name"])):
        status.pop("waitingForObjectsSince", None)


def _start(state: State, instance: Instance, active: ActiveRun, run: Candidate) -> Verdict:
    """Tries the run's first nodes. If all of them must wait for a task group, it has not started after all."""
    before, definition = active.status, run.compiled.definition
    status = active.status = before.copy()
    _record_inputs(status, run)
    status["revision"], status["startedAt"] = str(instance.job.revisions.current), format_time(state.now)
    status["nodes"] = kept_nodes(instance, before.get("nodes", {}), run.spec.rerun_from, definition)
    active.definition = definition
    verdict = reconcile_running(state, instance, active, definition)
    launched = any("batchJob" in node and "kept" not in node for node in status["nodes"].values())
    if verdict.reason == Reason.TASK_GROUP and not launched:
        active.status, active.definition = before, None
        queued = next(node for node in status["nodes"].values() if node["phase"] == NodePhase.QUEUED)
        groups = {
            name: node["taskGroup"] for name, node in status["nodes"].items() if node.get("reason") == Reason.TASK_GROUP
        }
        gate: GateStatus = {"name": task_group.GATE.name, "nodes": groups}
        return verdict._replace(phase=Phase.QUEUED, message=queued["message"], gate=gate)
    active.held_slot = instance.concurrency
    active.leave_queue(active.held_slot)
    active.held_slot.hold(instance)
    state.monitor.on_start(instance, state.now - parse_time(status["dueTime"]) if instance.is_live else None)
    instance.job.requeue_upstream_upkeep()
    return verdict


def _record_inputs(status: InstanceStatus, run: Candidate) -> None:
    decision = mode_of(run)
    status["mode"] = decision.mode
    if decision.decided_by:
        status["decidedBy"] = decision.decided_by
    if upstreams := upstreams_used(run):
        status["upstreams"] = upstreams
    steering = one_run_steering(run.spec)
    if not run.spec.confirmed:
        steering.pop("skipNodes", None)  # it stays open to change until the run ends
    if run.spec.parameters:
        steering["parameters"] = run.spec.parameters
    if run.spec.confirmed and run.spec.confirmed_by:
        steering["confirmedBy"] = run.spec.confirmed_by
    if run.spec.confirmed and run.spec.confirm_note:
        steering["notes"] = [run.spec.confirm_note]
    status.pop("earlierUpstreams", None)
    status.pop("toConfirm", None)
    if steering:
        status["steering"] = status.get("steering", {}) | steering


def _drop_unused_inputs(status: InstanceStatus) -> None:
    """No pod has read them, so a run that executes nothing does not fail for their size."""
    status.get("steering", {}).pop("parameters", None)
    for use in status.get("upstreams", ()):
        use.pop("outputs", None)

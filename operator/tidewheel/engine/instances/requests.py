"""The next request that an instance needs: its removal, a patch, or its status."""

from tidewheel.api import labels
from tidewheel.api.instance import FINISHED, NodePhase, Phase
from tidewheel.api.reasons import Cause, Reason
from tidewheel.api.status import InstanceStatus
from tidewheel.engine.instances.status import instance_conditions
from tidewheel.engine.model.active_run import ActiveRun
from tidewheel.engine.model.objects import Instance, Removal
from tidewheel.engine.model.state import State
from tidewheel.engine.runtime.conditions import build_conditions
from tidewheel.engine.writes.events import report_phase, report_run
from tidewheel.ports.metadata import merge_patch
from tidewheel.ports.requests import INSTANCES, Priority, Request, Response, deletion


def queue_instance_write(state: State, instance: Instance, active: ActiveRun) -> None:
    if instance.removal in (Removal.NONE, Removal.WAITING):
        priority = Priority.START if active.patch or _delays_a_start(instance, active.status) else Priority.STATUS
    else:
        priority = Priority.BACKGROUND if instance.meta.deleted is None else Priority.STATUS
    state.queue_write(instance, priority, lambda: _next_request(state, instance))


def _delays_a_start(instance: Instance, status: InstanceStatus) -> bool:
    if status.get("phase") not in FINISHED:
        return status.get("reason") == Reason.RERUN
    recorder, plan_time = instance.job.recorder, instance.plan_time
    awaited = recorder.dependants.any_at(plan_time) or recorder.later_periods.any_at(plan_time)
    return awaited and instance.observed.phase != status["phase"]


def _next_request(state: State, instance: Instance) -> Request | None:
    if active := instance.active:
        _report_if_stored(state, instance, active)  # the response may have been lost
    if instance.removal in (Removal.RELEASING, Removal.DELETING):
        return _removal_request(instance)
    if active is None or instance.removal is not Removal.NONE:
        return None
    if active.patch:
        return merge_patch(INSTANCES, instance.key, instance.meta, active.patch)
    return None if _can_wait(instance, active.status) else _status_request(state, instance, active)


def _can_wait(instance: Instance, status: InstanceStatus) -> bool:
    if status.get("phase") == Phase.SCHEDULED:
        # The CRD's default status says the same.
        untouched = instance.is_owned and instance.meta.generation == 1 and instance.observed.run == 0
        return untouched and status.get("dueTime") == status.get("planTime") and "toConfirm" not in status
    # The response to the batch Job's creation comes in a moment, and one write then tells of both.
    starting = [node for node in status.get("nodes", {}).values() if node["phase"] == NodePhase.STARTING]
    return bool(starting) and not any("message" in node for node in starting)


def _status_request(state: State, instance: Instance, active: ActiveRun) -> Request | None:
    status, meta, spec, before = active.status, instance.meta, instance.spec, instance.observed
    # An old result must never be stamped with the generation that asks for the next run.
    if not (instance.wants_next_run and active.has_finished and status["run"] < spec.run + spec.rerun):
        status["observedGeneration"] = meta.generation
    if before.outcome is None:
        status.setdefault("uid", meta.uid)
    generation = status.get("observedGeneration", 0)
    desired = instance_conditions(instance, status)
    status["conditions"] = build_conditions(desired, status.get("conditions", []), generation, state.now)
    phase, reason, message = status.get("phase", ""), status.get("reason", ""), status.get("message", "")
    blocked = active.behind_blocked_period
    if (before.run, before.phase, before.reason) != (run := status.get("run", 0), phase, reason):
        active.unreported = run, phase, reason, message

    def on_stored() -> None:
        if blocked and not active.reported_blocked:
            active.reported_blocked = True
            report_run(state, instance, Cause(Reason.BLOCKED, message))
        _report_if_stored(state, instance, active)

    request = instance.stored.write(INSTANCES, instance.key, meta, status, on_stored)
    if request is None and not (instance.is_open or active.attempts or meta.deleted):
        instance.active = None
    return request


def _report_if_stored(state: State, instance: Instance, active: ActiveRun) -> None:
    observed, sent = instance.observed, active.unreported
    if sent and sent[:3] == (observed.run, observed.phase, observed.reason):
        active.unreported = None
        state.monitor.on_phase(instance, *sent[1:])
        report_phase(state, instance, *sent[1:])


def _removal_request(instance: Instance) -> Request | None:
    meta = instance.meta
    if labels.FINALIZER in meta.finalizers:
        others = [finalizer for finalizer in meta.finalizers if finalizer != labels.FINALIZER]
        request = merge_patch(INSTANCES, instance.key, meta, {"metadata": {"finalizers": others}})
        is_last = meta.deleted is not None
    elif instance.removal is Removal.DELETING and meta.deleted is None:
        request, is_last = deletion(INSTANCES, instance.key, meta.uid, meta.version), True
    else:
        return None

    def on_response(response: Response) -> None:
        # The object stays in the cache until the watch reports it gone.
        if response.ok and is_last and not instance.is_gone:
            instance.removal = Removal.DELETED if instance.is_discarded else Removal.RELEASED

    request.on_response = on_response
    return request

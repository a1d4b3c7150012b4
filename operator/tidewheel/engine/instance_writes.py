"""The next write that an instance needs: a patch, its status, the end of its finalizer, or its deletion."""

from tidewheel.api import labels
from tidewheel.api.instance import FINISHED, NodePhase, Phase
from tidewheel.api.status import InstanceStatus
from tidewheel.engine import notices
from tidewheel.engine.conditions import Fact, stamp
from tidewheel.engine.meta import merge_patch
from tidewheel.engine.objects import Instance, Work
from tidewheel.engine.state import State
from tidewheel.ports.requests import INSTANCES, Priority, Request, Response, deletion

_BEFORE_DEPENDENCIES = frozenset({"JobNotReady", "InvalidSteering", "Backfill", "Stopping"})
_UNMET = frozenset({"Upstream", "UpstreamFailed", "NoUpstreamPeriod"})


def plan(state: State, instance: Instance, work: Work) -> None:
    if instance.doomed or work.releasing:
        priority = Priority.BACKGROUND if instance.meta.deleted is None else Priority.STATUS
    else:
        priority = Priority.START if work.patch or _holds_up_work(instance, work) else Priority.STATUS
    state.want(instance, priority, lambda: _next_write(state, instance))


def _holds_up_work(instance: Instance, work: Work) -> bool:
    job, status = instance.job, work.status
    if status.get("phase") not in FINISHED:
        return status.get("reason") == "Rerun"
    awaited = job.waiters.any_at(instance.plan_time) or job.followers.any_at(instance.plan_time)
    return awaited and instance.facts.phase != status["phase"]


def _next_write(state: State, instance: Instance) -> Request | None:
    work, meta = instance.work, instance.meta
    if instance.gone or work is None:
        return None
    if instance.doomed or work.releasing:
        return _removal(instance)
    if work.patch:
        return merge_patch(INSTANCES, instance.key, meta, work.patch)
    if work.silent or _says_nothing_yet(instance, work.status):
        return None
    status, before = work.status, (instance.facts.run, instance.facts.phase, instance.facts.reason)
    # An old result must never be stamped with the generation that asks for the next run.
    if not (
        instance.wants_next_run
        and status.get("phase") in FINISHED
        and status["run"] < instance.spec.run + instance.spec.rerun
    ):
        status["observedGeneration"] = meta.generation
    generation = status.get("observedGeneration", 0)
    status["conditions"] = stamp(_facts(instance, status), status.get("conditions", []), generation, state.now)
    phase, reason, message = status.get("phase", ""), status.get("reason", ""), status.get("message", "")

    blocked = work.behind_stuck

    def stored() -> None:
        if blocked and not work.told_blocked:
            work.told_blocked = True
            notices.about_instance(state, instance, "Blocked", message)
        if before != (instance.facts.run, phase, reason):
            state.monitor.changed(instance, phase, reason, message)
            notices.about_phase(state, instance, phase, reason, message)

    request = instance.stored.write(INSTANCES, instance.key, meta, status, stored)
    if request is None and not (instance.is_open or work.attempts or meta.deleted):
        instance.work = None
    return request


def _says_nothing_yet(instance: Instance, status: InstanceStatus) -> bool:
    if status.get("phase") == Phase.SCHEDULED:
        # The CRD's default status says as much.
        untouched = instance.owned and instance.meta.generation == 1 and instance.facts.run == 0
        return untouched and status.get("dueTime") == status.get("planTime")
    # The creation's answer comes in a moment, and one write then tells of both.
    submitting = [node for node in status.get("nodes", {}).values() if node["phase"] == NodePhase.STARTING]
    return bool(submitting) and not any("message" in node for node in submitting)


def _removal(instance: Instance) -> Request | None:
    meta = instance.meta
    if labels.FINALIZER in meta.finalizers and not instance.let_go:
        others = [finalizer for finalizer in meta.finalizers if finalizer != labels.FINALIZER]
        request = merge_patch(INSTANCES, instance.key, meta, {"metadata": {"finalizers": others}})
        last_step = meta.deleted is not None
    elif instance.doomed and meta.deleted is None and not instance.let_go:
        request, last_step = deletion(INSTANCES, instance.key, meta.uid, meta.version), True
    else:
        return None

    def then(answer: Response) -> None:
        instance.let_go = answer.ok and last_step  # the watch tells of its end

    request.on_response = then
    return request


def _facts(instance: Instance, status: InstanceStatus) -> list[Fact]:
    phase, message = status.get("phase", Phase.SCHEDULED), status.get("message", "")
    reason = status.get("reason") or phase
    finished, succeeded = phase in FINISHED, phase == Phase.SUCCEEDED
    needs_confirmation = bool(instance.job.spec and instance.job.spec.require_confirmation)
    if instance.spec.confirmed:
        confirmed = Fact("Confirmed", True, "Confirmed")
    else:
        confirmed = Fact("Confirmed", not needs_confirmation, "NotConfirmed" if needs_confirmation else "NotRequired")
    facts = [
        _dependencies_met(status, phase, reason, message),
        confirmed,
        Fact("Finished", finished, reason),
        Fact("Succeeded", succeeded if finished else None, reason, message if finished else ""),
        Fact("Late", status.get("late", False), "PastDeadline" if status.get("late") else "OnTime"),
        Fact("Ready", succeeded, reason),
    ]
    if phase == Phase.PAUSED or (finished and not succeeded):
        facts.append(Fact("Stalled", True, reason, message))
    return facts


def _dependencies_met(status: InstanceStatus, phase: str, reason: str, message: str) -> Fact:
    if reason in _UNMET:
        return Fact("DependenciesMet", False, reason, message)
    unchecked = phase == Phase.SCHEDULED or phase in FINISHED or reason in _BEFORE_DEPENDENCIES
    return (
        Fact("DependenciesMet", None, "NotChecked")
        if unchecked and "mode" not in status
        else Fact("DependenciesMet", True, "Met")
    )

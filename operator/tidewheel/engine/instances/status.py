"""Puts a verdict into an instance's status, and derives its conditions."""

from tidewheel.api.instance import AT_REST, FINISHED, Phase
from tidewheel.api.reasons import Reason
from tidewheel.api.status import InstanceStatus
from tidewheel.api.values import format_time, one_line
from tidewheel.engine.gates import dependencies, has_passed
from tidewheel.engine.instances.steering import clear_one_run_steering, ignored_steering_note, sign_run
from tidewheel.engine.model.active_run import ActiveRun
from tidewheel.engine.model.objects import Instance
from tidewheel.engine.model.verdict import Verdict
from tidewheel.engine.runtime.conditions import DesiredCondition

_UNMET = frozenset({Reason.UPSTREAM, Reason.UPSTREAM_FAILED, Reason.NO_UPSTREAM_PERIOD})


def set_phase(instance: Instance, active: ActiveRun, verdict: Verdict, now: float) -> None:
    status, job = active.status, instance.job
    before = status.get("phase"), status.get("reason")
    comes_to_rest = verdict.phase in AT_REST and verdict.phase != before[0]
    if comes_to_rest and not clear_one_run_steering(instance, active):
        if not active.has_started:
            return
        verdict = Verdict(Phase.RUNNING, Reason.RUNNING, "finishing")
    status["phase"], status["message"] = verdict.phase, one_line(verdict.message + ignored_steering_note(instance))
    status.pop("reason", None)
    status.pop("blockedBy", None)
    status.pop("gate", None)
    if verdict.gate:
        status["gate"] = verdict.gate
    if verdict.reason:
        status["reason"] = verdict.reason
    if verdict.blocker:
        status["blockedBy"] = verdict.blocker
    if verdict.phase in FINISHED:
        status["finishedAt"] = format_time(now)
    if verdict.reason == Reason.FORCED:
        status.pop("notRun", None)
        status.pop("restored", None)
    if verdict.phase in AT_REST:
        sign_run(instance, status, verdict.reason)
    active.behind_blocked_period = verdict.behind_blocked_period
    if instance.is_period:
        job.set_needing_backfill(instance.plan_time, verdict.needs_backfill)
        if before != (verdict.phase, status.get("reason")):
            job.recorder.later_periods.wake(instance.plan_time, instance.plan_time)


def instance_conditions(instance: Instance, status: InstanceStatus) -> list[DesiredCondition]:
    phase, message, late = status.get("phase", Phase.SCHEDULED), status.get("message", ""), status.get("late", False)
    reason = status.get("reason") or phase
    finished, succeeded = phase in FINISHED, phase == Phase.SUCCEEDED
    conditions = [
        _dependencies_met(status, reason, message),
        _confirmed(instance),
        DesiredCondition("Finished", finished, reason),
        DesiredCondition("Succeeded", succeeded if finished else None, reason, message if finished else ""),
        DesiredCondition("Late", late, Reason.PAST_DEADLINE if late else Reason.ON_TIME),
        DesiredCondition("Ready", succeeded, reason),
    ]
    if phase in AT_REST and not succeeded:
        conditions.append(DesiredCondition("Stalled", True, reason, message))
    return conditions


def _confirmed(instance: Instance) -> DesiredCondition:
    if instance.spec.confirmed:
        return DesiredCondition("Confirmed", True, Reason.CONFIRMED)
    if instance.job.spec and instance.job.spec.require_confirmation:
        return DesiredCondition("Confirmed", False, Reason.NOT_CONFIRMED)
    return DesiredCondition("Confirmed", True, Reason.NOT_REQUIRED)


def _dependencies_met(status: InstanceStatus, reason: str, message: str) -> DesiredCondition:
    if reason in _UNMET:
        return DesiredCondition("DependenciesMet", False, reason, message)
    if "mode" in status or has_passed(dependencies.GATE, status.get("gate", {}).get("name")):
        return DesiredCondition("DependenciesMet", True, Reason.MET)
    return DesiredCondition("DependenciesMet", None, Reason.NOT_CHECKED)

"""Ends a new instance that only stands for something that has happened already: a revived period, or a copy."""

from typing import cast
from zoneinfo import ZoneInfo

from tidewheel.api.base import Invalid, Json
from tidewheel.api.instance import Phase
from tidewheel.api.reasons import Reason
from tidewheel.api.status import InstanceStatus
from tidewheel.engine.instances.launch import START_FIELDS
from tidewheel.engine.model.active_run import ActiveRun
from tidewheel.engine.model.copies import is_copy
from tidewheel.engine.model.objects import Instance
from tidewheel.engine.model.observed_status import BY_MODE, ObservedStatus
from tidewheel.engine.model.results import has_ended_too_soon, has_result_of, was_missed
from tidewheel.engine.model.verdict import Verdict
from tidewheel.engine.triggers.status import repeats_a_message
from tidewheel.periods.clock import local_text, parse_bound, zone
from tidewheel.periods.history import Detail
from tidewheel.periods.record import Outcome

_HOW_TO_RUN = "patch rerun: true to run it"


def resolve_restored(instance: Instance, active: ActiveRun) -> Verdict | None:
    """Also puts the plan time and the due time into the status."""
    status, job = active.status, instance.job
    unseen = "planTime" not in status
    if job.recorder.schedule is None or not job.exists:
        if unseen and instance.origin and instance.plan_time <= instance.meta.created and not job.exists:
            status["notRun"] = True  # so that it shows its period's outcome, if its Job and history follow
            return _if_copied(instance)
        return _if_copied(instance) if unseen and instance.seen_as else None
    _set_times(instance, status)
    # A live period that waits may get its outcome from a history that is merged in.
    is_undecided = unseen or status.get("phase") == Phase.SCHEDULED or instance.is_live
    if "previousRuns" in status or active.attempts or not is_undecided:
        return None
    if instance.is_period:
        verdict = _if_on_record(instance, status) or (_if_brought_forward(instance, status) if unseen else None)
    else:
        verdict = _if_copied(instance) or _if_plan_time_is_impossible(instance)
    if verdict:
        status["phase"] = Phase.SCHEDULED  # so that this is decided again, if its steering must be cleared first
    return verdict


def _if_on_record(instance: Instance, status: InstanceStatus) -> Verdict | None:
    period = instance.job.record.at(instance.plan_time, extended=True)
    if period is None or period.outcome is Outcome.PENDING or instance.backfill_progress:
        return None
    return end_as_recorded(status, period.outcome, "from the history", period.facts.detail)


def _if_brought_forward(instance: Instance, status: InstanceStatus) -> Verdict | None:
    """A new history takes such a period for one that is still to run, since its plan time has not come."""
    if instance.due_time <= instance.meta.created < instance.plan_time and (verdict := _if_copied(instance)):
        status["notRun"] = True  # so that it shows its period's outcome, if the history follows
        return verdict
    return None


def end_if_copy(instance: Instance, active: ActiveRun) -> Verdict | None:
    """A run that was unfinished in a copy may have gone on elsewhere since, so it never goes on here."""
    status = active.status
    if not (status.get("restored") or is_copy(instance)):
        return None
    was_not_due = not active.has_started and status["run"] == 1 and instance.due_time > instance.meta.created
    if was_not_due and status.get("uid") != instance.meta.uid:
        status["uid"] = instance.meta.uid
        for field in ("notRun", "finishedAt"):  # ours, if its status was patched over one that had ended it
            cast(Json, status).pop(field, None)
        return None
    period = instance.job.record.at(instance.plan_time, extended=True) if instance.is_period else None
    if period and (was_missed(instance, period) or has_result_of(period, status["run"])) and not active.attempts:
        for field in (*START_FIELDS, "nodes", "restored"):
            cast(Json, status).pop(field, None)
        status["uid"] = instance.meta.uid
        return end_as_recorded(status, period.outcome, "from the history", period.facts.detail)
    status["restored"] = True
    status.pop("notRun", None)
    if active.has_started:
        return Verdict(Phase.FAILED, Reason.LOST, f"restored while it ran, so its result is unknown; {_HOW_TO_RUN}")
    return Verdict(Phase.SKIPPED, Reason.RESTORED, f"restored before it started, so it may have run; {_HOW_TO_RUN}")


def reopen_if_still_to_come(instance: Instance, active: ActiveRun) -> None:
    """A copy whose period is still to run may have ended for want of a history, which has come since."""
    period = instance.job.record.at(instance.plan_time) if instance.is_period else None
    if period and period.outcome is Outcome.PENDING and has_ended_too_soon(instance, period):
        kept = {name: active.status[name] for name in ("run", "conditions") if name in active.status}
        active.status = cast(InstanceStatus, {**kept, "phase": Phase.SCHEDULED, "uid": instance.meta.uid})


def follow_record(instance: Instance, active: ActiveRun) -> Verdict | None:
    """An instance that ran nothing shows its period's outcome, and that changes if the history is restored later."""
    status = active.status
    period = instance.job.record.at(instance.plan_time, extended=True) if instance.is_period else None
    if not status.get("notRun") or period is None or instance.job.history_problem or instance.is_open:
        return None
    if "planTime" not in status:
        _set_times(instance, status)
    shown = None if status.get("reason") == Reason.RESTORED else ObservedStatus.of(status, instance.meta.uid).outcome
    if period.outcome in (Outcome.PENDING, shown):
        return None
    status.pop("decidedBy", None)
    return end_as_recorded(status, period.outcome, "from the history", period.facts.detail)


def end_as_recorded(status: InstanceStatus, outcome: Outcome, cause: str, detail: Detail = Detail.NONE) -> Verdict:
    """Ends a run that executed nothing with the outcome that its period has on record."""
    status["notRun"] = True
    message = f"{cause}: {outcome}; {_HOW_TO_RUN}"
    if outcome is Outcome.DRY_RUN:
        status["decidedBy"] = BY_MODE
        return Verdict(Phase.SUCCEEDED, Reason.DRY_RUN, message)
    if detail is Detail.DRY:
        return Verdict(Phase.SUCCEEDED, Reason.DRY_RUN, f"{cause}: a dry run; {_HOW_TO_RUN}")
    if outcome in (Outcome.MISSED, Outcome.UNKNOWN):
        return Verdict(Phase.SKIPPED, Reason(outcome), message)
    return Verdict(Phase(outcome), Reason.COMPLETED if outcome.is_success else Reason.REVIVED, message)


def _if_copied(instance: Instance) -> Verdict | None:
    lost_its_owner = instance.origin is not None and not instance.is_owned
    if lost_its_owner or instance.seen_as not in (None, instance.meta.uid) or repeats_a_message(instance):
        return Verdict(
            Phase.SKIPPED, Reason.RESTORED, f"restored without its status, so it may have run; {_HOW_TO_RUN}"
        )
    return None


def _if_plan_time_is_impossible(instance: Instance) -> Verdict | None:
    try:
        parse_bound(instance.written_time or "2000-01-01", zone("UTC"), end=False)
    except Invalid as error:
        return Verdict(Phase.FAILED, Reason.INVALID_PLAN_TIME, f"planTime: {error.message}")
    return None


def _set_times(instance: Instance, status: InstanceStatus) -> None:
    local = _zone_of(instance)
    status["planTime"], status["dueTime"] = local_text(instance.plan_time, local), local_text(instance.due_time, local)


def _zone_of(instance: Instance) -> ZoneInfo:
    if instance.timetable:
        return instance.timetable.zone
    compiled = instance.job.compiled
    return compiled.definition.zone if compiled else zone("UTC")

"""Values derived from an object's JSON alone, without loading the engine."""

import time
from contextlib import suppress

from tidewheel.api.base import Json
from tidewheel.api.history import LISTED_FOR
from tidewheel.api.instance import FINISHED, Phase
from tidewheel.api.reasons import Reason
from tidewheel.api.status import internal_error
from tidewheel.api.steering import current_run, effective_spec, is_next_run_requested
from tidewheel.api.values import parse_time
from tidewheel.operations.unanswered import SECONDS_TO_ANSWER, due_since, unanswered_since
from tidewheel.ports.requests import Key
from tidewheel.ports.requests import key_of as key_of

OVERDUE = "Overdue"
PLANNED = "Planned"  # shown as the phase of a period to come that has no instance yet
_FROM_HISTORY = (Reason.MISSED, Reason.UNKNOWN, Reason.RESTORED, Reason.REVIVED, Reason.JOB_DELETED)


def job_key(instance: Json) -> Key:
    return instance["metadata"]["namespace"], instance["spec"]["job"]


def is_between_runs(instance: Json) -> bool:
    """A rerun has been asked for, and the status still describes the last run."""
    spec = effective_spec(instance)
    return is_next_run_requested(
        rerun=spec.get("rerun", False), spec_run=spec.get("run", 1), status_run=instance["status"].get("run", 0)
    )


def phase_of(instance: Json) -> str:
    return Phase.WAITING if is_between_runs(instance) else str(instance["status"]["phase"])


def is_finished(instance: Json) -> bool:
    return phase_of(instance) in FINISHED


def stuck_part(instance: Json) -> Json | None:
    """What the status says of an attempt that does not start, end or stop as it should."""
    return None if is_between_runs(instance) else instance["status"].get("stuck")


def only_shows_history(instance: Json) -> bool:
    """It stands for a period that was missed, interrupted or restored, and only its Job's history knows which."""
    return phase_of(instance) in (Phase.SKIPPED, Phase.CANCELED) and instance["status"].get("reason") in _FROM_HISTORY


def is_troubled(job: Json, now: float) -> bool:
    """Whether its history may hold something that is still listed."""
    troubled_at = job.get("status", {}).get("troubledAt")
    return troubled_at is not None and parse_time(troubled_at) >= now - LISTED_FOR


def may_have_canceled_periods(job: Json, now: float) -> bool:
    """Whether `onFailure: Cancel` may have ended one that is still listed."""
    if all(each.get("onFailure") != "Cancel" for each in job["spec"].get("dependencies", ())):
        return False
    spans = job.get("status", {}).get("history", ())
    return any(span["outcome"] == Phase.CANCELED and parse_time(span["to"]) >= now - LISTED_FOR for span in spans)


def not_ready(body: Json) -> Json | None:
    """Its Ready condition, if that is False."""
    return _condition(body, "Ready", "False")


def missing_days(calendar: Json) -> Json | None:
    """The condition by which it warns of a year that it lacks."""
    return _condition(calendar, Reason.DAYS_MISSING, "True")


def _condition(body: Json, name: str, status: str) -> Json | None:
    conditions = body.get("status", {}).get("conditions", ())
    return next((each for each in conditions if (each["type"], each["status"]) == (name, status)), None)


def instance_row(instance: Json, now: float | None = None) -> Json:
    """What a listing shows of an instance."""
    metadata, spec, status = instance["metadata"], instance["spec"], instance["status"]
    rerun_requested = is_between_runs(instance)
    shown = {
        "kind": "JobInstance",
        "namespace": metadata["namespace"],
        "name": metadata["name"],
        "job": spec["job"],
        "planTime": status.get("planTime") or spec.get("planTime") or metadata["creationTimestamp"],
        "run": current_run(instance),
        "phase": phase_of(instance),
        "reason": Reason.RERUN.value if rerun_requested else status.get("reason", ""),
        "message": "about to run again" if rerun_requested else status.get("message", ""),
        "late": bool(status.get("late")) and not is_finished(instance),
    }
    if error := internal_error(status):
        return {**shown, "reason": error["reason"], "message": error["message"]}
    if stuck := stuck_part(instance):
        return {**shown, "reason": stuck["reason"], "message": stuck["message"]}
    is_scheduled = shown["phase"] == Phase.SCHEDULED
    since = unanswered_since(instance) if rerun_requested else due_since(instance) if is_scheduled else None
    if since is not None and since < (now or time.time()) - SECONDS_TO_ANSWER:
        what = "a rerun was asked for" if rerun_requested else "it is due"
        message = f"{what}, and the operator has not taken it up; check that the operator is running"
        return {**shown, "reason": OVERDUE, "message": message, "late": True}
    return shown


def plan_time_sort_key(shown: Json) -> int:
    """A plan time that the operator has not validated yet may be malformed, and then sorts first."""
    with suppress(ValueError):
        return parse_time(shown["planTime"]) if "planTime" in shown else 0
    return 0

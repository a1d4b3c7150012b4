"""Values derived from an object's JSON alone, without loading the engine."""

import time
from contextlib import suppress

from tidewheel.api import labels
from tidewheel.api.base import Json
from tidewheel.api.history import LISTED_FOR
from tidewheel.api.instance import FINISHED, Phase
from tidewheel.api.reasons import Reason
from tidewheel.api.status import internal_error
from tidewheel.api.steering import current_run, effective_spec, is_next_run_requested
from tidewheel.api.values import parse_time
from tidewheel.ports.requests import Key
from tidewheel.ports.requests import key_of as key_of

OVERDUE = "Overdue"
_OVERDUE_AFTER = 120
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


def only_shows_history(instance: Json) -> bool:
    """It stands for a period that was missed, interrupted or restored, and only its Job's history knows which."""
    return phase_of(instance) in (Phase.SKIPPED, Phase.CANCELED) and instance["status"].get("reason") in _FROM_HISTORY


def is_troubled(job: Json, now: float) -> bool:
    """Whether its history may hold something that is still listed."""
    troubled_at = job.get("status", {}).get("troubledAt")
    return troubled_at is not None and parse_time(troubled_at) >= now - LISTED_FOR


def not_ready(body: Json) -> Json | None:
    """Its Ready condition, if that is False."""
    conditions = body.get("status", {}).get("conditions", ())
    return next((each for each in conditions if (each["type"], each["status"]) == ("Ready", "False")), None)


def instance_row(instance: Json) -> Json:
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
    if shown["phase"] == Phase.SCHEDULED and _is_overdue(instance):
        message = "it is due, and the operator has not taken it up; check that the operator is running"
        return {**shown, "reason": OVERDUE, "message": message, "late": True}
    return shown


def _is_overdue(instance: Json) -> bool:
    metadata = instance["metadata"]
    # The operator writes no status for its own instances while their due time is their plan time.
    scheduled_time = instance["spec"].get("planTime") if labels.ORIGIN in metadata.get("labels", ()) else None
    due = instance["status"].get("dueTime") or scheduled_time or metadata["creationTimestamp"]
    return (
        max(plan_time_sort_key({"planTime": due}), parse_time(metadata["creationTimestamp"]))
        < time.time() - _OVERDUE_AFTER
    )


def plan_time_sort_key(shown: Json) -> int:
    """A plan time that the operator has not validated yet may be malformed, and then sorts first."""
    with suppress(ValueError):
        return parse_time(shown["planTime"]) if "planTime" in shown else 0
    return 0

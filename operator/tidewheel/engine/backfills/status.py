"""A Backfill's status: what it says, and storing its progress."""

from collections.abc import Callable

from tidewheel.api.backfill import BACKFILL_ENDED, BackfillPhase, BackfillSpec
from tidewheel.api.instance import Phase
from tidewheel.api.reasons import Cause, Reason
from tidewheel.api.status import BackfillJob, BackfillStatus, unsuccessful_counts
from tidewheel.api.values import one_line
from tidewheel.engine.backfills.dispatch import describe_obstacle
from tidewheel.engine.model.objects import Backfill, BackfillJobProgress
from tidewheel.engine.model.state import State
from tidewheel.engine.runtime.conditions import DesiredCondition, build_conditions
from tidewheel.engine.writes.events import emit_event
from tidewheel.ports.requests import BACKFILLS, Request

RESTORED_BACKFILL = Cause(
    Reason.RESTORED, "restored from a copy, so it may have run already; to run it, create it again under another name"
)
_MOVING = frozenset({Phase.RUNNING, Phase.SCHEDULED, Phase.SUCCEEDED})


def is_planned(status: BackfillStatus) -> bool:
    return "total" in status


def set_backfill_phase(status: BackfillStatus, phase: BackfillPhase, reason: str, message: str) -> None:
    status.update({"phase": phase, "reason": reason, "message": one_line(message)})


def set_final_phase(backfill: Backfill, spec: BackfillSpec, status: BackfillStatus) -> None:
    status["running"] = 0
    endings = (f"{count} {name}" for name, count in unsuccessful_counts(status).items() if count or name == "failed")
    counts = f"{status['succeeded']} succeeded, {', '.join(endings)}, {status['kept']} kept"
    if spec.cancel:
        set_backfill_phase(status, BackfillPhase.CANCELED, Reason.CANCELED, f"canceled: {counts}")
    elif backfill.is_restored:
        set_backfill_phase(status, BackfillPhase.CANCELED, *RESTORED_BACKFILL)
    elif status["failed"]:
        left = status["total"] - status["succeeded"] - status["failed"] - status["kept"]
        message = counts + (f", {left} not run" if left > 0 else "")
        set_backfill_phase(status, BackfillPhase.FAILED, Reason.PERIODS_FAILED, message)
    elif status["succeeded"]:
        set_backfill_phase(status, BackfillPhase.SUCCEEDED, Reason.COMPLETED, counts)
    else:
        all_kept = f"all {status['kept']} periods were kept; use existing: Rerun to redo them"
        message = all_kept if status["kept"] else "its ranges hold no period up to its creation"
        set_backfill_phase(status, BackfillPhase.NOTHING_TO_RUN, Reason.NOTHING_TO_RUN, message)


def backfill_status_request(
    state: State, backfill: Backfill, status: BackfillStatus, on_end_stored: Callable[[], None]
) -> Request | None:
    if backfill.gone:
        return None
    planned, generation = is_planned(status), backfill.meta.generation
    if backfill.spec and planned and status.get("phase") not in BACKFILL_ENDED:
        _set_progress(backfill, backfill.spec, status)
    phase, reason, message = status["phase"], status["reason"], status["message"]
    ended = phase in BACKFILL_ENDED
    has_problem = phase == BackfillPhase.FAILED or (phase == BackfillPhase.PENDING and reason != Reason.PLANNING)
    stalled = has_problem or phase == BackfillPhase.CANCELED
    desired = [
        DesiredCondition("Ready", ended and not stalled, reason, message),
        DesiredCondition("Finished", ended, reason),
        DesiredCondition("Succeeded", not stalled if ended else None, reason),
        *([DesiredCondition("Stalled", True, reason, message)] if stalled else []),
    ]
    status["observedGeneration"] = generation
    status["conditions"] = build_conditions(desired, status.get("conditions", []), generation, state.now)
    status["jobs"] = [
        _entry(progress) for progress in backfill.jobs if (progress.remaining or progress.ran) and not ended
    ]
    counted = [(progress, set(progress.unstored)) for progress in backfill.jobs]

    def on_stored() -> None:
        newly_planned = planned and not backfill.plan_is_stored
        backfill.plan_is_stored |= planned
        for progress, periods in counted:
            progress.unstored -= periods
            if periods or newly_planned:
                progress.on_stored()
        if ended:
            on_end_stored()
        if has_problem and backfill.reported_reason != reason:
            backfill.reported_reason = reason
            emit_event(state, BACKFILLS, backfill.key, backfill.meta.uid, Cause(reason, message), reason)

    return backfill.stored.write(BACKFILLS, backfill.key, backfill.meta, status, on_stored)


def _set_progress(backfill: Backfill, spec: BackfillSpec, status: BackfillStatus) -> None:
    claimed = [instance for progress in backfill.unfinished for instance in progress.claimed.values()]
    status["running"] = len(claimed)
    message = f"{status['succeeded'] + status['failed'] + status['kept']}/{status['total']} done"
    obstacles = (describe_obstacle(progress, spec) for progress in backfill.unfinished)
    problems = (
        f"Job {each.job.name}: {cause.message}" for each in backfill.unfinished if (cause := each.job.history_problem)
    )
    if problem := next(problems, None):
        message += f"; waiting for {problem}"
    elif claimed and not any(instance.phase in _MOVING for instance in claimed):
        message += f"; {claimed[0].name}: {claimed[0].status.get('message', '')}"
    elif not claimed and (obstacle := next(filter(None, obstacles), None)):
        message += f"; waiting for {obstacle}"
    if backfill.is_stopping:
        set_backfill_phase(status, BackfillPhase.RUNNING, Reason.STOPPING, message)
    elif spec.suspend:
        set_backfill_phase(status, BackfillPhase.SUSPENDED, Reason.SUSPENDED, message)
    else:
        set_backfill_phase(status, BackfillPhase.RUNNING, Reason.RUNNING, message)


def _entry(progress: BackfillJobProgress) -> BackfillJob:
    return {
        "name": progress.job.name,
        "uid": progress.job_uid,
        "remaining": progress.remaining.texts(),
        "stale": progress.remaining.shared_with(progress.stale).texts(),
        "ran": progress.ran.texts(),
    }

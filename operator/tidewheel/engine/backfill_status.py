"""A Backfill's status: what it says, and storing its progress."""

from collections.abc import Callable

from tidewheel.api.backfill import BackfillSpec
from tidewheel.api.instance import Phase
from tidewheel.api.status import BackfillJob, BackfillStatus
from tidewheel.api.values import one_line
from tidewheel.engine import notices
from tidewheel.engine.backfill_taking import obstacle
from tidewheel.engine.conditions import Fact, stamp
from tidewheel.engine.intervals import Intervals
from tidewheel.engine.objects import Backfill, Portion
from tidewheel.engine.state import State
from tidewheel.ports.requests import BACKFILLS, Request

ENDED = frozenset({"Succeeded", "Failed", "Canceled", "NothingToRun"})
PLANNING = "Planning"


def _tell_progress(backfill: Backfill, spec: BackfillSpec, status: BackfillStatus) -> None:
    taken = [instance for portion in backfill.unfinished for instance in portion.taken.values()]
    status["running"] = len(taken)
    done = f"{status['succeeded'] + status['failed'] + status['kept']}/{status['total']} done"
    if taken and not any(instance.phase in (Phase.RUNNING, Phase.SCHEDULED, Phase.SUCCEEDED) for instance in taken):
        done += f"; {taken[0].name}: {taken[0].status.get('message', '')}"
    elif not taken and (obstacles := [told for part in backfill.unfinished if (told := obstacle(part, spec))]):
        done += f"; waiting for {obstacles[0]}"
    phase = "Suspended" if spec.suspend and not backfill.stopping else "Running"
    say(status, phase, "Stopping" if backfill.stopping else phase, done)


def finish(spec: BackfillSpec, status: BackfillStatus) -> None:
    counts = f"{status['succeeded']} succeeded, {status['failed']} failed, {status['kept']} kept"
    if spec.cancel:
        say(status, "Canceled", "Canceled", f"canceled: {counts}")
    elif status["failed"]:
        left = status["total"] - status["succeeded"] - status["failed"] - status["kept"]
        say(status, "Failed", "PeriodsFailed", counts + (f", {left} not run" if left > 0 else ""))
    elif status["succeeded"]:
        say(status, "Succeeded", "Completed", counts)
    elif status["kept"]:
        say(
            status,
            "NothingToRun",
            "NothingToRun",
            f"all {status['kept']} periods were kept; use existing: Rerun to redo them",
        )
    else:
        say(status, "NothingToRun", "NothingToRun", "its ranges hold no period up to its creation")


def say(status: BackfillStatus, phase: str, reason: str, message: str) -> None:
    status.update({"phase": phase, "reason": reason, "message": one_line(message)})


def write_status(
    state: State, backfill: Backfill, status: BackfillStatus, then: Callable[[list[Portion], bool], None]
) -> Request | None:
    """`then` is told which portions have progress newly stored, and whether the Backfill's end is."""
    if backfill.gone:
        return None
    if backfill.spec and "total" in status and status.get("phase") not in ENDED:
        _tell_progress(backfill, backfill.spec, status)
    phase, reason, message = status["phase"], status["reason"], status["message"]
    ended, planned, generation = phase in ENDED, "total" in status, backfill.meta.generation
    stalled = phase in ("Failed", "Canceled") or (phase == "Pending" and reason != PLANNING)
    facts = [
        Fact("Ready", ended and not stalled, reason, message),
        Fact("Finished", ended, reason),
        Fact("Succeeded", not stalled if ended else None, reason),
        *([Fact("Stalled", True, reason, message)] if stalled else []),
    ]
    status["observedGeneration"] = generation
    status["conditions"] = stamp(facts, status.get("conditions", []), generation, state.now)
    status["jobs"] = [_entry(portion) for portion in backfill.portions if portion.remaining and not ended]
    counted = [(portion, set(portion.unstored)) for portion in backfill.portions]

    def stored() -> None:
        news = planned and not backfill.plan_is_stored
        backfill.plan_is_stored |= planned
        for portion, periods in counted:
            portion.unstored -= periods
        then([portion for portion, periods in counted if periods or news], ended)
        if stalled and phase != "Canceled" and backfill.noticed != reason:
            backfill.noticed = reason
            notices.notify(state, BACKFILLS, backfill.key, backfill.meta.uid, reason, message, reason)

    return backfill.stored.write(BACKFILLS, backfill.key, backfill.meta, status, stored)


def _entry(portion: Portion) -> BackfillJob:
    stale = Intervals(part for lo, hi in portion.remaining for part in portion.stale.within(lo, hi))
    return {
        "name": portion.job.name,
        "uid": portion.job_uid,
        "remaining": portion.remaining.texts(),
        "stale": stale.texts(),
    }

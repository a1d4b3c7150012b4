"""Marks a live period as late when it passes its Job's deadline."""

from tidewheel.api.instance import Phase
from tidewheel.api.reasons import Cause, Reason
from tidewheel.api.values import parse_duration
from tidewheel.engine.model.active_run import ActiveRun
from tidewheel.engine.model.objects import Instance
from tidewheel.engine.model.state import State
from tidewheel.engine.writes.events import report_run


def check_deadline(state: State, instance: Instance, active: ActiveRun) -> None:
    deadline = instance.job.spec and instance.job.spec.deadline
    if not deadline or not instance.is_live or active.status.get("late"):
        return
    limit = max(instance.plan_time, instance.due_time) + parse_duration(deadline)
    if limit > state.now:
        instance.wake_at(limit)
        return
    # If its pods have all ended, they may have done so in time while the operator was down.
    pods_have_ended = bool(active.attempts) and all(attempt.result for attempt in active.attempts.values())
    if not (active.status.get("phase") == Phase.RUNNING and pods_have_ended):
        active.status["late"] = True
        state.monitor.on_late(instance)
        report_run(state, instance, Cause(Reason.LATE, f"unfinished {deadline} after its plan time"))

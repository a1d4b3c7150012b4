"""The gate for `waitForObjects`. Runs that wait for the same object share one lookout."""

from tidewheel.api.instance import Phase
from tidewheel.api.reasons import Cause
from tidewheel.api.trigger import AwaitedObject
from tidewheel.api.values import parse_duration
from tidewheel.engine.agenda import Stage
from tidewheel.engine.candidate import Candidate, Hold, object_blocker
from tidewheel.engine.mode import scope_with_parameters
from tidewheel.engine.objects import Lookout
from tidewheel.engine.state import State
from tidewheel.periods.expressions import ExpressionError
from tidewheel.ports.connectors import ObjectExistsRequest

_LONGEST_PAUSE_AFTER_TROUBLE = 15


def objects(state: State, run: Candidate) -> Hold | None:
    backfill = run.portion.backfill.spec if run.portion else None
    if not run.blueprint.awaited or (backfill and backfill.ignore_objects):
        return None
    run.reached_objects = run.reached_objects or int(state.now)
    try:
        scope = scope_with_parameters(run, [address for _, address in run.blueprint.awaited])
        addresses = [(awaited, address.render(scope)) for awaited, address in run.blueprint.awaited]
    except ExpressionError as error:
        return Hold(Phase.FAILED, "ExpressionError", str(error))
    holds = [hold for awaited, address in addresses if (hold := _await(state, run, awaited, address))]
    return min(holds, key=lambda hold: hold.phase != Phase.FAILED, default=None)


def _await(state: State, run: Candidate, awaited: AwaitedObject, address: str) -> Hold | None:
    connection = run.job.key[0], awaited.connection
    key = connection, address, max(parse_duration(awaited.interval), 1)
    lookout = state.lookouts.get(key)
    if lookout is None or not (lookout.waiters or lookout.asking or lookout.last_watcher is run.waiter):
        lookout = state.lookouts[key] = Lookout(*key)  # what an earlier run found may be gone by now
    run.watch(lookout.waiters, 0, 0)
    lookout.last_watcher = run.waiter
    state.touch(Stage.LOOKOUT, lookout)
    if lookout.found:
        return None
    cause = f": {lookout.trouble.message}" if lookout.trouble else ""
    if awaited.timeout and run.reached_objects:
        deadline = run.reached_objects + parse_duration(awaited.timeout) + 1
        # Only a look after the deadline can tell that it has not come.
        if lookout.asked_at >= deadline and not lookout.asking:
            return Hold(Phase.FAILED, "ObjectTimeout", f"{address} did not come within {awaited.timeout}{cause}")
        if lookout.asked_at < deadline:
            lookout.next_look = min(lookout.next_look, deadline)
    blocker = object_blocker("Secret", connection) if lookout.trouble else None
    return Hold(Phase.WAITING, "Object", f"waiting for {address}{cause}", blocker)


def keep_watch(state: State, lookout: Lookout) -> None:
    key = lookout.connection, lookout.address, lookout.interval
    if lookout.asking:
        return
    if not lookout.waiters:
        if state.lookouts.get(key) is lookout:
            del state.lookouts[key]
        return
    if lookout.found or lookout.next_look > state.now:
        wakeup = state.now + max(lookout.interval, 60) if lookout.found else lookout.next_look
        state.agenda.wake_at(wakeup, Stage.LOOKOUT, lookout)
        return

    def then(reply: bool | Cause) -> None:
        lookout.asking, lookout.found = False, reply is True
        lookout.trouble = reply if isinstance(reply, Cause) else None
        pause = min(lookout.interval, _LONGEST_PAUSE_AFTER_TROUBLE) if lookout.trouble else lookout.interval
        lookout.next_look = state.now + pause
        state.wake(lookout.waiters, 0, 0)
        state.touch(Stage.LOOKOUT, lookout)

    lookout.asking, lookout.asked_at = True, state.now
    state.questions.append(ObjectExistsRequest(lookout.connection, lookout.address, then))

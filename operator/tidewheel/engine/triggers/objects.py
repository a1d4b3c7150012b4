"""Polls an object store for as long as a run waits for an object in it."""

from tidewheel.api.reasons import Cause
from tidewheel.engine.model.object_poller import ObjectPoller
from tidewheel.engine.model.stages import Stage
from tidewheel.engine.model.state import State
from tidewheel.ports.connectors import ObjectExistsRequest

_LONGEST_PAUSE_AFTER_ERROR = 15


def poll_object(state: State, poller: ObjectPoller) -> None:
    connection, address, interval = poller.key
    if poller.polling:
        return
    if not poller.waiters:
        state.pollers.remove(poller)
        return
    if poller.found or poller.next_poll > state.now:
        # One that has found its object only checks now and then whether anyone still waits.
        state.requeue(
            Stage.OBJECT_POLLER, poller, at=state.now + max(interval, 60) if poller.found else poller.next_poll
        )
        return

    def on_response(response: bool | Cause) -> None:
        poller.polling, poller.found = False, response is True
        poller.problem = response if isinstance(response, Cause) else None
        poller.next_poll = state.now + (min(interval, _LONGEST_PAUSE_AFTER_ERROR) if poller.problem else interval)
        poller.waiters.wake(0, 0)
        state.requeue(Stage.OBJECT_POLLER, poller)

    poller.polling, poller.polled_at = True, state.now
    state.connector_requests.append(ObjectExistsRequest(connection, address, on_response))

"""The polling of one object in a store, shared by all the runs that wait for it."""

from dataclasses import dataclass, field

from tidewheel.api.reasons import Cause
from tidewheel.engine.model.stages import Stage
from tidewheel.engine.runtime.waiters import Waiter, Waiters
from tidewheel.engine.runtime.work_queue import WorkQueue
from tidewheel.ports.requests import Key

# The connection, the object's address, and the seconds between polls.
PollerKey = tuple[Key, str, int]


@dataclass(slots=True, eq=False)
class ObjectPoller:
    key: PollerKey
    waiters: Waiters = field(default_factory=Waiters)
    last_waiter: Waiter | None = None
    polling: bool = False
    polled_at: float = 0
    next_poll: float = 0
    found: bool = False
    problem: Cause | None = None


class ObjectPollers:
    def __init__(self, work_queue: WorkQueue) -> None:
        self._work_queue = work_queue
        self._pollers: dict[PollerKey, ObjectPoller] = {}

    def poller_for(self, key: PollerKey, waiter: Waiter | None) -> ObjectPoller:
        poller = self._pollers.get(key)
        # An idle poller is replaced, since the object that it found for an earlier run may be gone by now.
        if poller is None or not (poller.waiters or poller.polling or poller.last_waiter is waiter):
            poller = self._pollers[key] = ObjectPoller(key)
        poller.last_waiter = waiter
        self._work_queue.add(Stage.OBJECT_POLLER, poller)
        return poller

    def remove(self, poller: ObjectPoller) -> None:
        if self._pollers.get(poller.key) is poller:
            del self._pollers[poller.key]

    def forget(self, namespace: str) -> None:
        self._pollers = {key: poller for key, poller in self._pollers.items() if key[0][0] != namespace}

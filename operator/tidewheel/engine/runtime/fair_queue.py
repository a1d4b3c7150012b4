"""The entries of one priority that are ready to be sent."""

from collections import OrderedDict, deque

from tidewheel.engine.runtime.write_entry import Entry


class FairQueue:
    """Namespaces take turns, and each is first in, first out."""

    def __init__(self) -> None:
        self._queues: OrderedDict[str, deque[Entry]] = OrderedDict()

    def __bool__(self) -> bool:
        return bool(self._queues)

    @property
    def first(self) -> Entry:
        return next(iter(self._queues.values()))[0]

    def append(self, entry: Entry) -> None:
        self._queue_for(entry).append(entry)

    def put_back(self, entry: Entry) -> None:
        self._queue_for(entry).appendleft(entry)

    def pop(self) -> Entry:
        namespace, queue = next(iter(self._queues.items()))
        entry = queue.popleft()
        if queue:
            self._queues.move_to_end(namespace)
        else:
            del self._queues[namespace]
        return entry

    def _queue_for(self, entry: Entry) -> deque[Entry]:
        return self._queues.get(entry.lane.namespace) or self._queues.setdefault(entry.lane.namespace, deque())

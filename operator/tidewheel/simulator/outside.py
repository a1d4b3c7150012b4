"""What lies outside the cluster: object stores and streams, which answer the engine's requests."""

from collections import defaultdict
from collections.abc import Callable

from tidewheel.api.reasons import Cause
from tidewheel.ports.connectors import Extent, Message, ObjectExistsRequest, PollRequest, PollResult
from tidewheel.simulator.clock import Clock

_STREAM_ID = "simulated"


class Outside:
    def __init__(self, clock: Clock) -> None:
        self.has_object: Callable[[str], bool | Cause] = lambda _address: True
        self._clock = clock
        self._streams: dict[str, dict[int, list[Message]]] = defaultdict(lambda: {0: []})
        self._ids: dict[str, str] = defaultdict(lambda: _STREAM_ID)

    def recreate(self, stream: str) -> None:
        self._streams[stream], self._ids[stream] = {0: []}, f"recreated at {self._clock.now}"

    def publish(self, stream: str, value: bytes, partition: int = 0) -> None:
        messages = self._streams[stream].setdefault(partition, [])
        messages.append(Message(partition, len(messages), self._clock.now, None, value))

    def respond(self, request: ObjectExistsRequest | PollRequest) -> bool | PollResult | Cause:
        return self.has_object(request.address) if isinstance(request, ObjectExistsRequest) else self._poll(request)

    def _poll(self, poll: PollRequest) -> PollResult:
        partitions, stream_id = self._streams[poll.source.stream], self._ids[poll.source.stream]
        polled = PollResult(stream_id, {number: Extent(0, len(held)) for number, held in partitions.items()}, [], {})
        for number, position in poll.positions.items() if poll.stream_id == stream_id else ():
            read = partitions[number][position : position + poll.most - len(polled.messages)]
            polled.messages.extend(read)
            polled.reached[number] = position + len(read)
        return polled

"""How far a Job has come in its stream: for each partition, the set of offsets that are done."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from tidewheel.api import labels
from tidewheel.api.base import Json
from tidewheel.api.status import PartitionStatus, TriggerStatus
from tidewheel.periods.intervals import Intervals


@dataclass(slots=True)
class Positions:
    stream: str = ""  # kind and name
    stream_id: str | None = None  # None until its first answer
    done: dict[int, Intervals] = field(default_factory=dict)
    skipping_from: dict[int, int] = field(default_factory=dict)  # where a suspension began, under startFrom: Latest
    began_at: dict[int, int] = field(default_factory=dict)  # earlier offsets are done since a first start passed them
    restored: bool = False  # from a copy, so later messages may have run elsewhere
    lost: int = 0  # messages that were not taken when the stream was deleted

    @classmethod
    def read(cls, status: Mapping[str, Any]) -> Self:
        """From a Job's status, or from its history."""
        positions = cls(status.get("stream", ""), status.get("streamId"), restored=status.get("restored", False))
        for entry in status.get("partitions", ()):
            partition = entry["partition"]
            ahead = (map(int, text.split("-")) for text in entry.get("ahead", ()))
            positions.done[partition] = Intervals([(-1, entry["position"] - 1), *((lo, hi) for lo, hi in ahead)])
            if "passingFrom" in entry:
                positions.skipping_from[partition] = entry["passingFrom"]
        positions.began_at = dict(status.get("beganAt", ()))
        positions.lost = status.get("lost", 0)
        return positions

    def write(self) -> TriggerStatus:
        partitions = []
        for partition, done in sorted(self.done.items()):
            entry: PartitionStatus = {"partition": partition, "position": self.position(partition)}
            if len(done) > 1:
                entry["ahead"] = [f"{lo}-{hi}" for lo, hi in list(done)[1:]]
            if partition in self.skipping_from:
                entry["passingFrom"] = self.skipping_from[partition]
            partitions.append(entry)
        status: TriggerStatus = {"stream": self.stream, "partitions": partitions}
        if self.stream_id is not None:
            status["streamId"] = self.stream_id
        if self.restored:
            status["restored"] = True
        return status

    def for_history(self, running: Iterable[tuple[int, int]]) -> Json:
        """`running` is the messages whose first run has not ended. They are done only thanks to their instances."""
        unfinished = sorted(each for each in running if self.has(*each))
        extra = {"beganAt": sorted(self.began_at.items()), "unfinished": unfinished, "lost": self.lost}
        return {**self.write(), **{name: value for name, value in extra.items() if value}}

    def take_back(self, partition: int, offset: int) -> None:
        """Has a message read again."""
        if partition in self.done:
            self.done[partition].remove(offset, offset)

    def add_taken(self, later: "Positions") -> None:
        """Adds what a later reader of the same stream has dealt with."""
        for partition, done in later.done.items():
            for first, last in done.within(later.began_at.get(partition, 0), 2**63):
                self.add(partition, first, last)

    @property
    def digest(self) -> str:
        """It goes into instances' names, so that a stream that is created again collides with nothing."""
        return labels.digest(f"{self.stream}/{self.stream_id}", 6)

    def position(self, partition: int, at_least: int = 0) -> int:
        """The first offset that is not done."""
        found = self.done[partition].first_within(at_least, 2**63)
        return found[1] + 1 if found and found[0] == at_least else at_least

    def has(self, partition: int, offset: int) -> bool:
        return partition in self.done and offset in self.done[partition]

    def add(self, partition: int, first: int, last: int) -> None:
        if first <= last:
            self.done.setdefault(partition, Intervals([(-1, -1)])).add(first, last)

    def left(self, partition: int, end: int) -> int:
        return end - sum(hi - lo + 1 for lo, hi in self.done[partition].within(0, end - 1))

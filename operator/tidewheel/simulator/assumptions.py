"""What a forecast assumes: how long pods take, which fail, and what people do."""

from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Generic, TypeVar

from tidewheel.api.base import Json
from tidewheel.simulator.workloads import Execution, Fate

Value = TypeVar("Value")


@dataclass
class ValuesByPattern(Generic[Value]):
    """Values for names, by shell patterns. The last that matches wins."""

    default: Value
    entries: list[tuple[str, Value]] = field(default_factory=list)
    used: set[str] = field(default_factory=set)  # the patterns that have matched

    def of(self, *names: str) -> Value:
        value = self.default
        for pattern, candidate in self.entries:
            if any(fnmatchcase(name, pattern) for name in names):
                value = candidate
                self.used.add(pattern)
        return value

    def unused(self) -> list[str]:
        return [pattern for pattern, _ in self.entries if pattern not in self.used and pattern != "*"]


@dataclass
class Assumptions:
    """Delays are in seconds, and infinite for what never happens."""

    duration: ValuesByPattern[float]
    failing_attempts: ValuesByPattern[float]  # in an instance's first run
    confirm_after: ValuesByPattern[float]
    rerun_after: ValuesByPattern[float]
    object_after: ValuesByPattern[float]
    outputs: dict[str, Json]  # by Job name

    def fate(self, pod: Execution) -> Fate:
        names = pod.job, pod.instance, f"{pod.job}/{pod.node}", f"{pod.instance}/{pod.node}"
        fails = pod.attempt <= self.failing_attempts.of(*names) and pod.run == 1
        return Fate(self.duration.of(*names), int(fails), self.outputs.get(pod.job), stopping=0)

"""Jobs that are read from, and changed in, either files or a cluster."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

from pydantic import ValidationError

from tidewheel.api.base import Invalid, Json
from tidewheel.api.job import JobSpec
from tidewheel.api.problems import explain
from tidewheel.api.reasons import Reason
from tidewheel.authoring.selection import select
from tidewheel.engine import State
from tidewheel.ports.requests import Key, Resource, key_of


@dataclass(frozen=True)
class Edit:
    body: Json
    spec: Json  # the new one

    @property
    def name(self) -> str:
        return "/".join(key_of(self.body))

    def __post_init__(self) -> None:
        try:
            JobSpec.model_validate(self.spec)
        except ValidationError as error:
            cause = explain(error, JobSpec)[0]
            raise Invalid(Reason.INVALID_SPEC, f"Job {self.name}: {cause}; nothing was changed") from None


class Changes(Protocol):
    def diff(self) -> Iterator[str]: ...

    def apply(self) -> list[str]:
        """Returns a message for each change that failed."""


class JobSource(ABC):
    namespace: str | None  # the one that Jobs are chosen from; all of them if empty
    bodies: list[Json]

    @property
    @abstractmethod
    def state(self) -> State: ...

    @abstractmethod
    def find_existing(self, resource: Resource, keys: Iterable[Key]) -> dict[Key, Json]:
        """Those of these objects that exist."""

    @abstractmethod
    def changes(self, edits: Sequence[Edit]) -> Changes: ...

    def select(self, names: Sequence[str] | None, selector: str | None) -> list[Json]:
        return select(self.bodies, names or (), selector, self.namespace)

"""A chain of blockers, from an instance to the root cause that holds it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from tidewheel.api.base import Json
from tidewheel.operations.remedies import Remedy
from tidewheel.ports.requests import Key

FORBIDDEN = "Forbidden"  # shown as the phase of a blocker that the caller may not read


@dataclass
class ChainLink:
    """One object of a chain. The last link says whether a person must act, and with which commands."""

    row: Json
    needs_a_person: bool = False
    remedies: list[Remedy] = field(default_factory=list)
    instance: Json | None = None

    @property
    def key(self) -> Key:
        return self.row["namespace"], self.row["name"]

    @property
    def job_key(self) -> Key:
        return self.row["namespace"], self.row["job"]

    @property
    def is_unreadable(self) -> bool:
        return bool(self.row["phase"] == FORBIDDEN)


@dataclass
class Explanation:
    chain: list[ChainLink]

    @property
    def root(self) -> ChainLink:
        return self.chain[-1]

    def as_json(self, connection: Sequence[str]) -> Json:
        return {
            "chain": [link.row for link in self.chain],
            "needsAction": self.root.needs_a_person,
            "remedies": [remedy.as_json(connection) for remedy in self.root.remedies],
        }

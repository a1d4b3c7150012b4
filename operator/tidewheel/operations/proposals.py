"""Every change is first a proposal that a person can look at. It is carried out only as it was seen, and only once."""

import re
import secrets
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from tidewheel.api import labels
from tidewheel.api.base import Invalid, Json
from tidewheel.kube.client import ApiError
from tidewheel.operations.cluster import Cluster
from tidewheel.ports.requests import Key, Resource, encode

OUTCOME_UNKNOWN = "OutcomeUnknown"
_MAX_TRIES = 8
_TOKEN = re.compile(r"([0-9]{1,10})-([0-9a-f]{8})((?:-[0-9a-f]{16})*)")


@dataclass(frozen=True)
class Proposal:
    key: Key
    shown: Json
    basis: object = None  # all that must be unchanged when it is carried out
    # Gives the object as written, or None if it has only prepared the way and must be proposed again.
    write: Callable[[], Awaitable[Json | None]] | None = None
    existing: Json | None = None  # in place of `write`, the object for which this has been done already

    @property
    def digest(self) -> str:
        return labels.digest(encode([self.key, self.basis]), labels.LONG_DIGEST)


class Result(NamedTuple):
    proposal: Proposal
    body: Json

    @property
    def changed(self) -> bool:
        return self.proposal.write is not None


@dataclass(frozen=True)
class Expectation:
    """What a person was shown, and when. It travels as a token, from which new objects take their names."""

    shown_at: int
    nonce: str
    digests: tuple[str, ...] | None = None  # None if nobody has looked, and whatever is found will do

    @classmethod
    async def of(cls, cluster: Cluster, token: str | None) -> Self:
        if token is None:
            return cls(int(await cluster.now()), secrets.token_hex(4))
        if not (parts := _TOKEN.fullmatch(token)):
            raise Invalid("InvalidToken", f"expect: {token!r} is not a token that --dry-run has printed")
        return cls(int(parts[1]), parts[2], tuple(parts[3].split("-")[1:]))

    def having_seen(self, proposals: Iterable[Proposal]) -> Self:
        return replace(self, digests=tuple(dict.fromkeys(each.digest for each in proposals if each.write)))

    @property
    def token(self) -> str:
        return "-".join([str(self.shown_at), self.nonce, *(self.digests or ())])

    def name(self, stem: str, suffix: str, identity: str = "") -> str:
        return labels.hashed_name(stem, suffix, f"{self.shown_at}/{self.nonce}/{stem}/{identity}")

    async def already_created(self, cluster: Cluster, resource: Resource, key: Key) -> Proposal | None:
        if self.digests is None or (existing := await cluster.find(resource, key)) is None:
            return None
        return Proposal(key, {"unneeded": f"{key[1]} has been created already"}, existing=existing)


async def carry_out(propose: Callable[[], Awaitable[Proposal]], expectation: Expectation) -> Result:
    """A write names the resourceVersion that its proposal read, so after a conflict all is read and checked again."""
    for _ in range(_MAX_TRIES):
        proposal = await propose()
        if proposal.write is None:
            assert proposal.existing is not None
            return Result(proposal, proposal.existing)
        name = proposal.key[1]
        if expectation.digests is not None and proposal.digest not in expectation.digests:
            raise Invalid("Stale", f"{name} is no longer as it was shown, so nothing was done; look at it again")
        try:
            if body := await proposal.write():
                return Result(proposal, body)
        except ApiError as error:
            if error.code == 0 or error.code >= 500:
                raise Invalid(OUTCOME_UNKNOWN, f"{name} may or may not have been written: {error.message}") from None
            if error.reason != "Conflict":
                raise
    raise Invalid("Conflict", f"{name} keeps changing; try again")


def version_of(body: Json) -> str:
    return str(body["metadata"]["resourceVersion"])

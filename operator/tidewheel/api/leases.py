"""Which operator acts in a namespace, as the Leases tell it.

An operator's replicas elect their leader on one Lease, wherever their flags put it. The leader then claims each
namespace that it serves, by holding the Lease named `CLAIM` in that namespace, and acts only where it holds that.
"""

from dataclasses import dataclass

from tidewheel.api.base import Json
from tidewheel.api.labels import GROUP
from tidewheel.api.values import parse_time

CLAIM = f"operator.{GROUP}"
ELECTED_BY = f"{GROUP}/elected-by"  # on a claim: NAMESPACE/NAME of the Lease on which its holder was elected
PROCESS = f"{GROUP}/process"  # on the Lease of an election: tells its holder from other processes of that name


@dataclass(frozen=True)
class ActingOperator:
    identity: str
    election: tuple[str, str] | None  # the namespace and name of the Lease that its replicas share
    renewed: int  # when it last showed that it is alive


def acting_operator(claim: Json | None, now: float, election: Json | None = None) -> ActingOperator | None:
    """The operator that leads and serves a namespace, or None if none does.

    `claim` is the Lease (coordination.k8s.io/v1) named `CLAIM` in that namespace, or None if there is none. The
    chart's roles for people may get it. A refusal to read it means "unknown", not "none".

    A claim lasts 16 s, and longer under an operator that serves many namespaces. For an answer that is never more
    than 16 s old, ask again with the Lease that the answer's `election` names, if you may read that."""
    if claim is None or not (holder := holder_of(claim)):
        return None
    leases = [claim] if election is None else [claim, election]
    if any(holder_of(lease) != holder or _expiry(lease) < now for lease in leases):
        return None
    return ActingOperator(holder, elected_by(claim), max(map(_renewed, leases)))


def holder_of(lease: Json) -> str:
    return str(lease.get("spec", {}).get("holderIdentity") or "")


def elected_by(claim: Json) -> tuple[str, str] | None:
    namespace, _, name = claim.get("metadata", {}).get("annotations", {}).get(ELECTED_BY, "").partition("/")
    return (namespace, name) if namespace and name else None


def _renewed(lease: Json) -> int:
    renewed = lease["spec"].get("renewTime")
    return parse_time(renewed) if renewed else 0


def _expiry(lease: Json) -> int:
    return _renewed(lease) + int(lease["spec"].get("leaseDurationSeconds") or 0)

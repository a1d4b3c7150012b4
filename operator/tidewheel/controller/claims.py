"""The leader's claims, one for each namespace, which keep operators with different Leases apart."""

import asyncio
import logging
import math
import random
import time
from collections.abc import Callable, Iterable
from contextlib import nullcontext, suppress

from tidewheel.api.base import Json
from tidewheel.api.leases import CLAIM, ELECTED_BY, elected_by, holder_of
from tidewheel.controller.election import Election
from tidewheel.controller.lease import DURATION, RENEW_EVERY, RETRY_EVERY, Lease, Standing
from tidewheel.controller.tasks import Tasks
from tidewheel.kube.client import Client

_RENEWALS_A_SECOND = 5  # of all claims together: with more namespaces, each claim lasts longer
_AT_ONCE = 16
_LONGEST_RETRY = 8
_SLOW_AFTER = 1
_RELEASE_WITHIN = 2  # the claims that are left by then expire, or go to the next leader

log = logging.getLogger(__name__)


class _Claim:
    task: asyncio.Task[None]

    def __init__(self, lease: Lease) -> None:
        self.lease = lease
        self.standing = Standing.UNKNOWN  # the last certain one
        self.tried = False


class Claims:
    """A claim names the Lease on which its holder was elected. Whoever wins that Lease takes the claim at once, so a
    takeover between replicas never waits for one. Any other operator waits until it is released or has expired."""

    def __init__(
        self,
        client: Client,
        election: Election,
        identity: str,
        on_failure: Callable[[BaseException], None],
        on_changed: Callable[[str], None],
    ) -> None:
        self._client = client
        self._election = election
        self._identity = identity
        self._tasks = Tasks(on_failure)
        self._on_changed = on_changed
        self._claims: dict[str, _Claim] = {}
        self._turns = asyncio.Semaphore(_AT_ONCE)

    def holds(self, namespace: str) -> bool:
        claim = self._claims.get(namespace)
        return claim is not None and claim.standing in (Standing.HELD, Standing.ENDING)

    def allows_writes(self, namespace: str) -> bool:
        claim = self._claims.get(namespace)
        if claim is None or not claim.lease.allows_writes:
            return False
        # After the election has moved, the winner of the old Lease could take a claim that still names it.
        return claim.standing is Standing.ENDING or elected_by(claim.lease.body) == self._election.key

    def count_unserved(self) -> int:
        return sum(claim.standing in (Standing.TAKEN, Standing.REFUSED) for claim in self._claims.values())

    def add(self, namespace: str) -> None:
        if namespace not in self._claims:
            claim = self._claims[namespace] = _Claim(Lease(self._client, (namespace, CLAIM), self._identity))
            claim.task = self._tasks.spawn(self._keep(namespace, claim))

    async def wait_until_tried(self, namespaces: Callable[[], Iterable[str]]) -> None:
        """Once one has been tried, it does not wait for those that are slow."""
        count, give_up_at = 0, math.inf
        while time.monotonic() < give_up_at:
            tried = [self._claims[name].tried for name in namespaces() if name in self._claims]
            if all(tried):
                return
            if sum(tried) > count:
                count, give_up_at = sum(tried), time.monotonic() + _SLOW_AFTER
            await asyncio.sleep(0.01)

    def keep_only(self, namespaces: set[str]) -> None:
        """Releases the others. No write of ours may be under way in those."""
        for namespace in self._claims.keys() - namespaces:
            claim = self._claims.pop(namespace)
            claim.task.cancel()
            self._tasks.spawn(self._release(claim))

    async def close(self) -> None:
        await self._tasks.close()
        with suppress(TimeoutError):
            async with asyncio.timeout(_RELEASE_WITHIN):
                await asyncio.gather(*map(self._release, self._claims.values()))

    async def _release(self, claim: _Claim) -> None:
        async with self._turns:
            await claim.lease.release()

    async def _keep(self, namespace: str, claim: _Claim) -> None:
        failures = 0
        while True:
            # A slow claim would keep the others from their renewals.
            async with nullcontext() if claim.lease.is_slow else self._turns:
                interval = max(RENEW_EVERY, len(self._claims) / _RENEWALS_A_SECOND)
                duration = DURATION + math.ceil(2 * (interval - RENEW_EVERY))
                annotations = {ELECTED_BY: "/".join(self._election.key or ())}
                standing = await claim.lease.hold(self._is_of_our_replicas, duration, annotations)
            if standing is Standing.REFUSED and claim.lease.allows_writes:
                standing = Standing.UNKNOWN  # an API server that has just started refuses for a moment
            failures = failures + 1 if standing is Standing.UNKNOWN else 0
            if failures == 3:
                log.warning("cannot claim namespace %s: %s", namespace, claim.lease.failure.message)
            if not failures and standing is not claim.standing:
                _report(namespace, claim, standing)
                claim.standing = standing
                self._on_changed(namespace)
            if failures == 1:
                continue  # a conflict or a lost response is settled by the next try
            claim.tried = True
            await asyncio.sleep(_pause(standing, interval))

    def _is_of_our_replicas(self, claim: Json) -> bool:
        election = self._election
        return election.key is not None and election.allows_writes and elected_by(claim) == election.key


def _pause(standing: Standing, interval: float) -> float:
    if standing is Standing.UNKNOWN:
        return min(interval * RETRY_EVERY / RENEW_EVERY, _LONGEST_RETRY)
    if standing is Standing.ENDING:
        return RENEW_EVERY
    # The random part spreads the renewals of many claims over the interval.
    return interval * random.uniform(0.8, 1) / (2 if standing is Standing.TAKEN else 1)


def _report(namespace: str, claim: _Claim, standing: Standing) -> None:
    lease = claim.lease
    if standing is Standing.TAKEN:
        election = elected_by(lease.body)
        who = (holder_of(lease.body) or "another") + (f" (Lease {'/'.join(election)})" if election else "")
        log.warning(
            "namespace %s is served by the operator %s; this one stays out until that one stops", namespace, who
        )
    elif standing in (Standing.REFUSED, Standing.NO_NAMESPACE):
        log.warning("cannot claim namespace %s, so it is not served: %s", namespace, lease.failure.message)
    elif standing is Standing.HELD and claim.standing is not Standing.UNKNOWN:
        log.info("serving namespace %s", namespace)

"""Chooses the leader among an operator's replicas."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from tidewheel.api.base import Invalid, Json
from tidewheel.api.leases import PROCESS, holder_of
from tidewheel.controller.lease import RENEW_EVERY, RETRY_EVERY, Lease, Standing
from tidewheel.controller.process_mark import new_mark
from tidewheel.kube.client import ApiError, Client
from tidewheel.ports.requests import Key

# Why a namespace cannot hold the Lease, with the answer that counts for most first.
_NO_PLACE = (Standing.ENDING, Standing.REFUSED, Standing.NO_NAMESPACE)
_RELEASE_WITHIN = 10  # then it is left to expire

log = logging.getLogger(__name__)


class LeaseLost(Invalid):
    def __init__(self, holder: str) -> None:
        super().__init__(
            "LeaseLost", f"the lease has gone to {holder or 'nobody'}; exiting, to start afresh as a standby"
        )


class Election:
    """The Lease is in the first of `namespaces` that can hold it. If the only ones left are being deleted, there is
    no Lease and every replica leads, since their deletion waits for an operator."""

    def __init__(self, client: Client, namespaces: list[str], name: str, identity: str) -> None:
        self.key: Key | None = None  # of the Lease that we hold
        self._leases = [Lease(client, (namespace, name), identity) for namespace in dict.fromkeys(namespaces)]
        self._current = self._leases[0]
        self._identity = identity
        self.mark = new_mark()  # only a process that has ended may have had the same one

    @property
    def allows_writes(self) -> bool:
        return self._current.allows_writes

    async def acquire(self) -> None:
        leader = None
        while (standing := await self._hold()) not in (Standing.HELD, Standing.ENDING):
            if standing in _NO_PLACE:
                raise ApiError(self._current.failure)
            if standing is Standing.TAKEN and leader != (leader := holder_of(self._current.body)):
                log.info("the Lease %s/%s is held by another process, %s", *self._current.key, leader)
            await asyncio.sleep(RETRY_EVERY)

    async def keep(self, on_renewed: Callable[[], None]) -> NoReturn:
        """A late renewal only pauses writes; the lease is lost once someone else has held it."""
        while True:
            await asyncio.sleep(RENEW_EVERY)
            while (standing := await self._hold()) not in (Standing.HELD, Standing.ENDING):
                if standing is Standing.TAKEN:
                    raise LeaseLost(holder_of(self._current.body))
                if standing is Standing.NO_NAMESPACE:
                    raise ApiError(self._current.failure)
                log.warning("cannot write the lease: %s", self._current.failure.message)
                await asyncio.sleep(RETRY_EVERY)
            on_renewed()

    async def release(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(_RELEASE_WITHIN):
                await asyncio.gather(*(lease.release() for lease in self._leases))

    def _is_our_own(self, lease: Json) -> bool:
        """A process that restarts need not wait for its own Lease to expire."""
        return holder_of(lease) == self._identity and lease["metadata"].get("annotations", {}).get(PROCESS) == self.mark

    async def _hold(self) -> Standing:
        before, unplaced = self._current, dict[Standing, Lease]()
        for lease in sorted(self._leases, key=lambda lease: lease is not before):
            standing = await lease.hold(self._is_our_own, annotations={PROCESS: self.mark})
            if standing not in _NO_PLACE:
                break
            unplaced.setdefault(standing, lease)
        else:
            standing = min(unplaced, key=_NO_PLACE.index)
            lease = unplaced[standing]
        self._current = lease
        if lease is not before and standing not in _NO_PLACE:
            log.warning("using the Lease %s/%s, since %s", *lease.key, before.failure.message)
        if standing is Standing.HELD:
            self.key = lease.key
        elif lease is not before or standing is Standing.ENDING:
            self.key = None
        return standing

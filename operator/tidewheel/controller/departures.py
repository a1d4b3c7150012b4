"""Takes our finalizers off in a namespace that has left the selector, unless another operator has taken it over."""

import asyncio
import logging
import time
from collections.abc import Callable
from typing import NamedTuple, NoReturn

from tidewheel.api.base import Invalid
from tidewheel.api.leases import CLAIM, elected_by
from tidewheel.controller import finalizers
from tidewheel.controller.claims import Claims
from tidewheel.controller.election import Election
from tidewheel.controller.namespaces import list_namespaces
from tidewheel.kube.client import ApiError, Client
from tidewheel.ports.requests import LEASES, LONG_TIMEOUT, Request, Verb

# Another operator has this long to claim the namespace, and by then no creation of ours can land.
_WAIT = LONG_TIMEOUT + 1
_RETRY_AFTER = 10

log = logging.getLogger(__name__)


class _Departure(NamedTuple):
    due: float
    was_claimed: bool  # by this process


class Departures:
    """A claim that is given up still names its election, so a later leader can tell that the namespace was ours."""

    def __init__(self, client: Client, election: Election, claims: Claims, on_done: Callable[[], None]) -> None:
        self.releasing: set[str] = set()  # the namespaces whose claim it needs just now
        self._client = client
        self._election = election
        self._claims = claims
        self._on_done = on_done
        self._waiting: dict[str, _Departure] = {}

    def add(self, namespace: str) -> None:
        if namespace not in self.releasing:
            self._waiting.setdefault(namespace, _Departure(time.monotonic() + _WAIT, self._claims.holds(namespace)))

    def discard(self, namespace: str) -> None:
        self._waiting.pop(namespace, None)

    async def run(self) -> NoReturn:
        while True:
            await asyncio.sleep(1)
            for namespace, departure in list(self._waiting.items()):
                if departure.due <= time.monotonic():
                    await self._try(namespace, departure)

    async def _try(self, namespace: str, departure: _Departure) -> None:
        try:
            if await self._was_last_ours(namespace, departure) and self._waiting.get(namespace) is departure:
                await self._release(namespace)
        except Invalid as error:
            log.warning("cannot take the finalizers off in %s: %s", namespace, error.message)
            if self._waiting.get(namespace) is departure:
                self._waiting[namespace] = departure._replace(due=time.monotonic() + _RETRY_AFTER)
        if self._waiting.get(namespace) is departure:
            del self._waiting[namespace]

    async def _was_last_ours(self, namespace: str, departure: _Departure) -> bool:
        response = await self._client.send(Request(Verb.GET, LEASES, (namespace, CLAIM)))
        if response.code == 404:  # a namespace that is being deleted loses its Leases
            by_name = f"kubernetes.io/metadata.name={namespace}"
            return departure.was_claimed and bool(await list_namespaces(self._client, by_name))
        if not response.ok:
            raise ApiError(response)
        return elected_by(response.body) == self._election.key

    async def _release(self, namespace: str) -> None:
        self.releasing.add(namespace)
        try:
            self._claims.add(namespace)
            await self._claims.wait_until_tried(lambda: [namespace])
            if not self._claims.allows_writes(namespace):
                raise Invalid("NotClaimed", "this operator could not claim it")
            if any((await finalizers.release(self._client, namespace)).values()):
                log.info("took the finalizers off in %s, which no operator serves any more", namespace)
        finally:
            self.releasing.remove(namespace)
            self._on_done()

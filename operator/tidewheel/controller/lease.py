"""Leader election on a Lease, by compare-and-swap and the monotonic clock."""

import asyncio
import logging
import time
from collections.abc import Callable
from datetime import UTC, datetime

from tidewheel.api.base import Json
from tidewheel.kube.client import ApiError, Client
from tidewheel.ports.requests import Key, Request, Resource, Response, Verb, creation, encode

LEASES = Resource("coordination.k8s.io/v1", "leases", "Lease")

_DURATION = 16
WRITE_TIMEOUT = 5
# A write sent at the last moment has timed out before anyone else may lead.
_MAY_WRITE_FOR = _DURATION - WRITE_TIMEOUT - 1
_RENEW_EVERY = 2.0
_LOOK_EVERY = 0.5

log = logging.getLogger(__name__)


class LeaseLost(Exception):
    pass


class Lease:
    def __init__(self, client: Client, key: Key, identity: str) -> None:
        self._client = client
        self._key = key
        self._identity = identity
        self._lease: Json = {}
        self._good_until = 0.0

    @property
    def allows_writes(self) -> bool:
        return time.monotonic() < self._good_until

    async def acquire(self) -> None:
        version, unchanged_since = None, 0.0
        while True:
            answer = await self._read()
            if answer.code == 404:
                namespace, name = self._key
                body = {"metadata": {"namespace": namespace, "name": name}, "spec": {}}
                answer = await self._client.send(creation(LEASES, body), WRITE_TIMEOUT)
                self._lease = answer.body
            if answer.refused:
                raise ApiError(answer)
            if answer.ok:
                spec = answer.body.get("spec", {})
                if version != answer.body["metadata"]["resourceVersion"]:
                    version, unchanged_since = answer.body["metadata"]["resourceVersion"], time.monotonic()
                # By our own clock: the holder's timestamps may be skewed.
                expired = time.monotonic() - unchanged_since > spec.get("leaseDurationSeconds", _DURATION)
                if expired or spec.get("holderIdentity") in (None, "", self._identity):
                    taken = {"acquireTime": _now(), "leaseTransitions": spec.get("leaseTransitions", -1) + 1}
                    if await self._write(self._identity, taken):
                        return
            await asyncio.sleep(_LOOK_EVERY)

    async def keep(self, renewed: Callable[[], None]) -> None:
        """Renews for ever. A lapse only pauses writes; what ends it is that someone else has led meanwhile."""
        transitions = self._lease["spec"]["leaseTransitions"]
        while True:
            await asyncio.sleep(_RENEW_EVERY)
            while not await self._write(self._identity, {}):
                answer = await self._read()
                spec = answer.body.get("spec", {})
                usurped = (spec.get("holderIdentity"), spec.get("leaseTransitions")) != (self._identity, transitions)
                if answer.code == 404 or (answer.ok and usurped):
                    self._good_until = 0
                    raise LeaseLost(f"the lease has gone to {spec.get('holderIdentity') or 'nobody'}")
                await asyncio.sleep(_LOOK_EVERY)
            renewed()

    async def release(self) -> None:
        if (
            self.allows_writes
            and (await self._read()).ok
            and self._lease["spec"].get("holderIdentity") == self._identity
        ):
            await self._write("", {})
        self._good_until = 0

    async def _read(self) -> Response:
        answer = await self._client.send(Request(Verb.GET, LEASES, self._key), WRITE_TIMEOUT)
        if answer.ok:
            self._lease = answer.body
        return answer

    async def _write(self, holder: str, extra: Json) -> bool:
        asked = time.monotonic()
        spec = {"holderIdentity": holder, "leaseDurationSeconds": _DURATION, "renewTime": _now(), **extra}
        version = self._lease.get("metadata", {}).get("resourceVersion", "1")
        patch = encode({"metadata": {"resourceVersion": version}, "spec": spec})
        answer = await self._client.send(Request(Verb.MERGE, LEASES, self._key, patch), WRITE_TIMEOUT)
        if answer.ok:
            self._lease, self._good_until = answer.body, asked + _MAY_WRITE_FOR
        else:
            log.warning("cannot write the lease: %s", answer.message)
        return answer.ok


def _now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")

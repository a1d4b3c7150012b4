"""Leader election on a Lease, by compare-and-swap and the monotonic clock."""

import asyncio
import logging
import time
from collections.abc import Callable
from datetime import UTC, datetime

from tidewheel.api.base import Invalid, Json
from tidewheel.kube.client import ApiError, Client
from tidewheel.ports.requests import Key, Request, Resource, Response, Verb, creation, encode

LEASES = Resource("coordination.k8s.io/v1", "leases", "Lease")

_DURATION = 16
WRITE_TIMEOUT = 5
# A write sent at the last moment has timed out before anyone else may lead.
_MAY_WRITE_FOR = _DURATION - WRITE_TIMEOUT - 1
_RENEW_EVERY = 2.0
_RETRY_EVERY = 0.5

log = logging.getLogger(__name__)


class LeaseLost(Invalid):
    def __init__(self, holder: str | None) -> None:
        super().__init__(
            "LeaseLost", f"the lease has gone to {holder or 'nobody'}; exiting, to start afresh as a standby"
        )


class Lease:
    def __init__(self, client: Client, key: Key, identity: str) -> None:
        self._client = client
        self._key = key
        self._identity = identity
        self._lease: Json = {}
        self._may_write_until = 0.0
        self._last_write: asyncio.Task[bool] | None = None

    @property
    def allows_writes(self) -> bool:
        return time.monotonic() < self._may_write_until

    async def acquire(self) -> None:
        version, unchanged_since = None, 0.0
        while True:
            response = await self._read()
            if response.code == 404:
                namespace, name = self._key
                body = {"metadata": {"namespace": namespace, "name": name}, "spec": {}}
                response = await self._client.send(creation(LEASES, body), WRITE_TIMEOUT)
                self._lease = response.body
            if response.refused:
                raise ApiError(response)
            if response.ok:
                spec = response.body.get("spec", {})
                if version != response.body["metadata"]["resourceVersion"]:
                    version, unchanged_since = response.body["metadata"]["resourceVersion"], time.monotonic()
                # Expiry is judged by our own clock, because the holder's may be wrong.
                expired = time.monotonic() - unchanged_since > spec.get("leaseDurationSeconds", _DURATION)
                if expired or spec.get("holderIdentity") in (None, "", self._identity):
                    taken = {"acquireTime": _now(), "leaseTransitions": spec.get("leaseTransitions", -1) + 1}
                    if await self._write(self._identity, taken):
                        return
            await asyncio.sleep(_RETRY_EVERY)

    async def keep(self, on_renewed: Callable[[], None]) -> None:
        """Renews for ever. A late renewal only pauses writes; the lease is lost once someone else has held it."""
        transitions = self._lease["spec"]["leaseTransitions"]
        while True:
            await asyncio.sleep(_RENEW_EVERY)
            while not await self._write(self._identity, {}):
                response = await self._read()
                spec = response.body.get("spec", {})
                taken_over = (spec.get("holderIdentity"), spec.get("leaseTransitions")) != (self._identity, transitions)
                if response.code == 404 or (response.ok and taken_over):
                    self._may_write_until = 0
                    raise LeaseLost(spec.get("holderIdentity"))
                await asyncio.sleep(_RETRY_EVERY)
            on_renewed()

    async def release(self) -> None:
        if self._last_write:
            await self._last_write  # it may yet take or renew the lease, though its caller was cancelled
        if (
            self.allows_writes
            and (await self._read()).ok
            and self._lease["spec"].get("holderIdentity") == self._identity
        ):
            await self._write("", {})
        self._may_write_until = 0

    async def _read(self) -> Response:
        response = await self._client.send(Request(Verb.GET, LEASES, self._key), WRITE_TIMEOUT)
        if response.ok:
            self._lease = response.body
        return response

    async def _write(self, holder: str, extra: Json) -> bool:
        self._last_write = asyncio.create_task(self._patch(holder, extra))
        return await asyncio.shield(self._last_write)

    async def _patch(self, holder: str, extra: Json) -> bool:
        sent_at = time.monotonic()
        spec = {"holderIdentity": holder, "leaseDurationSeconds": _DURATION, "renewTime": _now(), **extra}
        version = self._lease.get("metadata", {}).get("resourceVersion", "1")
        patch = encode({"metadata": {"resourceVersion": version}, "spec": spec})
        response = await self._client.send(Request(Verb.MERGE, LEASES, self._key, patch), WRITE_TIMEOUT)
        if response.ok:
            self._lease, self._may_write_until = response.body, sent_at + _MAY_WRITE_FOR
        else:
            log.warning("cannot write the lease: %s", response.message)
        return response.ok


def _now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")

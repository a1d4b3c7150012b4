"""One Lease, held by compare-and-swap and the monotonic clock."""

import asyncio
import time
from collections.abc import Callable
from datetime import UTC, datetime
from enum import Enum, auto

from tidewheel.api import labels
from tidewheel.api.base import Json
from tidewheel.api.leases import holder_of
from tidewheel.kube.client import Client
from tidewheel.ports.requests import LEASES, LONG_TIMEOUT, USUAL_TIMEOUT, Key, Request, Response, Verb, creation, encode

DURATION = 16
RENEW_EVERY = 2.0
RETRY_EVERY = 0.5
# Writes stop this long before the lease runs out, so that the last one has timed out before anyone else may lead.
_MARGIN = USUAL_TIMEOUT + 1
# Two writes that take longer, with the pause between them, outlast the time for which the first allows writes.
_SLOW_AFTER = (DURATION - _MARGIN - RENEW_EVERY) / 2


class Standing(Enum):
    """The outcome of one try to hold a Lease."""

    HELD = auto()
    TAKEN = auto()  # someone else holds it, or has since we did
    ENDING = auto()  # its namespace is being deleted, so nobody can hold it
    NO_NAMESPACE = auto()
    REFUSED = auto()
    UNKNOWN = auto()


class Lease:
    def __init__(self, client: Client, key: Key, identity: str) -> None:
        self.key = key
        self.body: Json = {}  # as last seen
        self.failure = Response(0, {})  # the last request that failed
        self.is_slow = False  # its last write needed more than the usual time, as behind a webhook that does not answer
        self._client = client
        self._identity = identity
        self._tenure: tuple[str, str, int] | None = None  # tells our holding from anyone's later one
        self._unchanged_since = 0.0
        self._may_write_until = 0.0
        self._last_write: asyncio.Task[bool] | None = None

    @property
    def allows_writes(self) -> bool:
        return time.monotonic() < self._may_write_until

    async def hold(
        self, may_take: Callable[[Json], bool], duration: int = DURATION, annotations: Json | None = None
    ) -> Standing:
        """Renews it, or takes it if it is free, has expired or satisfies `may_take`."""
        # A slow one must last through this write and the next.
        duration += 2 * LONG_TIMEOUT if self.is_slow else 0
        spec = {"holderIdentity": self._identity, "leaseDurationSeconds": duration}
        if self._tenure and await self._write(spec, annotations):
            return Standing.HELD
        response = await self._send(Request(Verb.GET, LEASES, self.key))
        if response.code == 404:
            if not self._tenure and not self._is_free():
                return Standing.TAKEN  # its holder may not know yet that it has been deleted
            return await self._create(spec, annotations, duration)
        if not response.ok:
            return Standing.REFUSED if response.refused else Standing.UNKNOWN
        if self._tenure:
            if self._tenure == _tenure(self.body):
                return self._after_failure()
            self._tenure, self._may_write_until = None, 0
            return Standing.TAKEN
        if self._is_free() or may_take(self.body):
            return await self._take(spec, annotations)
        return Standing.TAKEN

    async def release(self) -> None:
        if self._last_write:
            await self._last_write  # it may yet take or renew the lease, though its caller was cancelled
        held = self._tenure and self.allows_writes
        if held and (await self._send(Request(Verb.GET, LEASES, self.key))).ok and _tenure(self.body) == self._tenure:
            await self._write({"holderIdentity": "", "leaseDurationSeconds": DURATION}, None)
        self._tenure, self._may_write_until = None, 0

    def _is_free(self) -> bool:
        """Expiry is judged by our own clock, because the holder's may be wrong."""
        duration = self.body.get("spec", {}).get("leaseDurationSeconds", DURATION)
        return not holder_of(self.body) or time.monotonic() - self._unchanged_since > duration

    async def _create(self, spec: Json, annotations: Json | None, duration: int) -> Standing:
        namespace, name = self.key
        sent_at = time.monotonic()
        metadata = {"namespace": namespace, "name": name, "labels": labels.EXCLUDE_FROM_BACKUP}
        response = await self._send(creation(LEASES, {"metadata": metadata, "spec": {}}))
        if response.ok:
            return await self._take(spec, annotations)
        causes = response.body.get("details", {}).get("causes", ())
        if any(cause.get("reason") == "NamespaceTerminating" for cause in causes):
            self._tenure, self.body, self._may_write_until = None, {}, sent_at + min(duration, DURATION) - _MARGIN
            return Standing.ENDING
        if response.code == 404:
            self._tenure, self.body, self._may_write_until = None, {}, 0
            return Standing.NO_NAMESPACE
        return self._after_failure()

    async def _take(self, spec: Json, annotations: Json | None) -> Standing:
        transitions = self.body.get("spec", {}).get("leaseTransitions", -1) + 1
        taken = await self._write({**spec, "acquireTime": self._now(), "leaseTransitions": transitions}, annotations)
        return Standing.HELD if taken else self._after_failure()

    def _after_failure(self) -> Standing:
        return Standing.REFUSED if self.failure.refused else Standing.UNKNOWN

    async def _write(self, spec: Json, annotations: Json | None) -> bool:
        self._last_write = asyncio.create_task(self._patch(spec, annotations))
        return await asyncio.shield(self._last_write)

    async def _patch(self, spec: Json, annotations: Json | None) -> bool:
        sent_at = time.monotonic()
        metadata = {"resourceVersion": self.body["metadata"]["resourceVersion"]}
        metadata |= {"annotations": annotations} if annotations else {}
        patch = encode({"metadata": metadata, "spec": {**spec, "renewTime": self._now()}})
        until = sent_at + spec["leaseDurationSeconds"] - _MARGIN
        self._may_write_until = min(self._may_write_until, until)  # a shorter duration may be stored unanswered
        response = await self._send(Request(Verb.MERGE, LEASES, self.key, patch))
        if response.ok:
            self._tenure, self._may_write_until = _tenure(self.body), until
        return response.ok

    async def _send(self, request: Request) -> Response:
        is_write, sent_at = request.verb is not Verb.GET, time.monotonic()
        response = await self._client.send(request, LONG_TIMEOUT if is_write and self.is_slow else USUAL_TIMEOUT)
        if is_write and response.code:
            self.is_slow = time.monotonic() - sent_at > _SLOW_AFTER
        if not response.ok:
            self.failure = response
        elif response.body["metadata"]["resourceVersion"] != self.body.get("metadata", {}).get("resourceVersion"):
            self.body, self._unchanged_since = response.body, time.monotonic()
        return response

    def _now(self) -> str:
        return datetime.fromtimestamp(self._client.clock.now(), UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def _tenure(lease: Json) -> tuple[str, str, int]:
    return lease["metadata"]["uid"], holder_of(lease), lease.get("spec", {}).get("leaseTransitions", 0)
